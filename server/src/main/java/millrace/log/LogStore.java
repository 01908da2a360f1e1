package millrace.log;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.metrics.Heap;
import millrace.types.Bytes;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;
import org.rocksdb.WriteBatch;

/**
 * Stores all logs and the engine's records under one checkpoint.
 *
 * <p>Nothing new reaches the disk but by {@link #checkpoint}: one atomic, synced write of every log's new messages and of
 * whatever else was staged. There is no write-ahead log of our own, because the replication slot is one: it is
 * confirmed only up to the last checkpoint, and a restart replays the rest.
 *
 * <p>Owned by the engine thread, except where a method says otherwise.
 */
public final class LogStore implements AutoCloseable {
    private static final String NODE_RECORD = "node";
    private static final int SCRATCH_BYTES = 256 * 1024;
    private static final long SORT_BYTES = Heap.atMost(32 << 20, 16);

    private final KeyValueStore keyValues;
    private final ChunkFiles chunks;
    private final Tallies tallies;
    private final Journals journals;
    private final SortSpace sortSpace;
    private final Upkeep upkeep;
    private final Disk disk;
    private final int chunkBytes;
    private final InstantSource clock;
    private final ExecutorService writer;
    private final ExecutorService syncer = thread("chunk-syncer");
    private final Set<Log> awaitingProgress = ConcurrentHashMap.newKeySet();
    /** Those whose drop is not durable yet. Nobody else knows of them, to wake their readers if the store closes. */
    private final Set<Log> dropping = ConcurrentHashMap.newKeySet();

    /** Held for a checkpoint's write and for a {@link #rewrite}, so that none follows the erasure of its log. */
    private final Object writes = new Object();

    private final List<Log> advanced = new ArrayList<>();
    /** The writer thread's, for encoding blocks. */
    private final Bytes scratch = new Bytes(SCRATCH_BYTES);

    private List<Log> dirty = new ArrayList<>();
    private long dirtyBytes;
    private Checkpoint next = new Checkpoint();
    private CompletableFuture<Void> writing = CompletableFuture.completedFuture(null);
    private boolean urgent;
    private long lastId;
    private String nameSuffix = "";

    private volatile BiConsumer<Log, String> onDamage = (_, _) -> {};
    private volatile long lastSeen;
    private volatile long horizon;
    private volatile boolean closed;

    /** A log that a checkpoint held, with the definition that it was sealed with. */
    public record Recovered(Log log, ByteBuffer definition) {}

    public LogStore(DataFolder folder, int chunkBytes, Disk disk) {
        this(folder, chunkBytes, disk, thread("log-writer"), InstantSource.system(), SORT_BYTES);
    }

    /**
     * @param writer runs checkpoints one at a time, and is closed with the store
     * @param sortBytes the memory of the {@link #sortSpace}
     */
    public LogStore(
            DataFolder folder, int chunkBytes, Disk disk, ExecutorService writer, InstantSource clock, long sortBytes) {
        this.writer = writer;
        this.clock = clock;
        this.chunkBytes = chunkBytes;
        this.disk = disk;
        try {
            keyValues = KeyValueStore.open(folder.store(), folder.scratch());
            try {
                chunks = new ChunkFiles(folder.snapshots(), keyValues);
                disk.sync(folder.root());
            } catch (IOException e) {
                keyValues.close();
                throw e;
            }
        } catch (IOException e) {
            throw new StorageException(StorageException.Kind.FAILED, e);
        }
        tallies = new Tallies(keyValues);
        journals = new Journals(keyValues, this::nextId);
        sortSpace = new SortSpace(folder.scratch(), sortBytes);
        upkeep = new Upkeep(this, folder.store());
    }

    private static ExecutorService thread(String name) {
        return Executors.newSingleThreadExecutor(
                Thread.ofPlatform().name(name).daemon().factory());
    }

    /** The records of the last checkpoint. */
    public Map<String, ByteBuffer> recoverRecords() {
        return new Recovery(this).records();
    }

    /**
     * Ends logs' names with a random word that this store keeps. Ids come from the clock, so another node could give
     * the same one to a log of the same shape. Call it before any log is named.
     */
    public void nameLogsApart(Map<String, ByteBuffer> records) {
        ByteBuffer stored = records.get(NODE_RECORD);
        long node = stored == null ? new SecureRandom().nextLong() : stored.getLong();
        putRecord(NODE_RECORD, ByteBuffer.allocate(Long.BYTES).putLong(node).array());
        nameSuffix = "-" + Long.toUnsignedString(node, Character.MAX_RADIX);
    }

    String nameSuffix() {
        return nameSuffix;
    }

    /** The logs of the last checkpoint. Call it once, before any other use, as it also clears away the rest. */
    public List<Recovered> recoverLogs() {
        var recovery = new Recovery(this);
        List<Recovered> logs = recovery.sealedLogs();
        logs.forEach(stored -> lastId = Math.max(lastId, stored.log().id()));
        recovery.unsealedLogs().forEach(id -> next.add(batch -> erase(id, batch)));
        recovery.clearAllBut(logs);
        return logs;
    }

    /** The journals of the last checkpoint. Call it once, before any is created. */
    public List<Journals.Recovered> recoverJournals() {
        List<Journals.Recovered> recovered = journals.recover();
        recovered.forEach(stored -> lastId = Math.max(lastId, stored.journal().id()));
        return recovered;
    }

    public Log create() {
        return new Log(this, nextId(), Log.State.LOADING, History.of(List.of()), Tip.EMPTY);
    }

    /** The time in microseconds, made unique. */
    public long nextId() {
        lastId = Math.max(lastId + 1, ChronoUnit.MICROS.between(Instant.EPOCH, clock.instant()));
        return lastId;
    }

    /** For any thread. */
    public SnapshotWriter snapshotWriter(Log log) {
        return new SnapshotWriter(this, log, 0);
    }

    /** Makes a log part of the next checkpoint, after which readers see all of it. */
    public CompletableFuture<Void> seal(Log log, SnapshotWriter.Finished snapshot, byte[] definition) {
        Bytes record = Chunk.addAll(snapshot.chunks, new Bytes(64));
        log.sealed = true;
        next.add(batch -> {
            batch.delete(Keys.of(Keys.UNSEALED, log.id()));
            batch.put(Keys.of(Keys.SEALED, log.id()), record.add(definition).toArray());
            if (snapshot.inline != null) {
                batch.put(Keys.inlineChunk(log.id(), 0), snapshot.inline);
            }
        });
        next.then(() -> log.open(snapshot.chunks));
        return soon();
    }

    /** Deletes a log. Readers are told once a crash could no longer bring it back. */
    public CompletableFuture<Void> drop(Log log) {
        boolean sealed = log.sealed;
        log.end(sealed ? Log.State.CLOSING : Log.State.GONE);
        dropping.add(log);
        next.add(batch -> erase(log.id(), batch));
        next.then(() -> {
            log.end(Log.State.GONE);
            dropping.remove(log);
            upkeep.noteDropped(log.size().keyValueBytes());
            // Until the seal the files are the loader's. Deleting them under it could fail, and this checkpoint too.
            if (sealed) {
                for (Generation generation : log.history().generations()) {
                    Disk.deleteTree(chunks.folder(log.id(), generation.base()));
                }
            }
        });
        return soon();
    }

    private static void erase(long log, WriteBatch batch) throws RocksDBException {
        batch.delete(Keys.of(Keys.SEALED, log));
        batch.delete(Keys.of(Keys.UNSEALED, log));
        batch.delete(Keys.of(Keys.HISTORY, log));
        batch.deleteRange(Keys.dataStart(log), Keys.dataStart(log + 1));
    }

    /**
     * Stores a log's next history with the edits that go with it, and then shows it to readers. Gives false, and does
     * nothing, if the log has been dropped. For the thread that uses {@link Upkeep}.
     *
     * @param losesData whether readers must see it before the write instead, lest one take a gap for the next message
     */
    boolean rewrite(Log log, History history, boolean losesData, KeyValueStore.Edits edits) {
        synchronized (writes) {
            if (!log.isOpen()) {
                return false;
            }
            if (losesData) {
                log.setHistory(history);
            }
            keyValues.write(true, 256, batch -> {
                batch.put(Keys.of(Keys.HISTORY, log.id()), history.toBytes());
                edits.addTo(batch);
            });
            log.setHistory(history);
            return true;
        }
    }

    /** The first stored block that has a message after an offset. For any thread. */
    @Nullable
    StoredBlock blockAfter(Log log, LogOffset offset) {
        byte[] block = keyValues.first(Keys.blocks(log.id()), Keys.blockAfter(log.id(), offset));
        return block == null ? null : new StoredBlock(block);
    }

    public void putRecord(String name, byte[] value) {
        next.add(batch -> batch.put(Keys.record(name), value));
    }

    /** Replaces the one note that a log's owner may keep with it, and tells when that is durable. */
    public CompletableFuture<Void> putNote(Log log, byte[] note) {
        boolean unsealed = !log.sealed;
        next.add(batch -> {
            if (unsealed) {
                batch.put(Keys.of(Keys.UNSEALED, log.id()), new byte[0]);
            }
            batch.put(Keys.note(log.id()), note);
        });
        return soon();
    }

    public byte @Nullable [] storedNote(Log log) {
        return keyValues.get(Keys.note(log.id()));
    }

    public void deleteRecord(String name) {
        next.add(batch -> batch.delete(Keys.record(name)));
    }

    /** Asks for a checkpoint without delay, and tells when what is staged now is durable. */
    public CompletableFuture<Void> soon() {
        urgent = true;
        return next.durable();
    }

    public boolean isUrgent() {
        return urgent;
    }

    public boolean isWriting() {
        return !writing.isDone();
    }

    /** The memory that the next checkpoint would free. */
    public long dirtyBytes() {
        return dirtyBytes + tallies.changedBytes() + journals.changedBytes();
    }

    /** Waits for the checkpoint being written, and throws if it failed. */
    public void awaitCheckpoint() {
        try {
            writing.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof StorageException failure ? failure : e;
        }
    }

    /**
     * Starts to write everything staged. It first awaits the checkpoint before: that is how a slow disk slows the
     * stream, and no checkpoint may follow a lost one.
     */
    public CompletableFuture<Void> checkpoint() {
        awaitCheckpoint();
        // Data goes first, so that erasing a log in the same checkpoint takes it too.
        var checkpoint = next;
        checkpoint.addFirst(tallies.takeChanged());
        checkpoint.addFirst(journals.takeChanged());
        for (Log log : dirty) {
            log.dirty = false;
            stage(log, log.freezeTail(), checkpoint);
        }
        int expectedBytes = (int) Math.min(dirtyBytes, 64 << 20);
        dirty = new ArrayList<>();
        dirtyBytes = 0;
        urgent = false;
        next = new Checkpoint();
        writing = checkpoint.durable();
        writer.execute(() -> {
            synchronized (writes) {
                checkpoint.write(keyValues, expectedBytes);
            }
        });
        return writing;
    }

    private void stage(Log log, List<Block> blocks, Checkpoint checkpoint) {
        boolean unsealed = !log.sealed;
        checkpoint.addFirst(batch -> {
            if (unsealed) {
                batch.put(Keys.of(Keys.UNSEALED, log.id()), new byte[0]);
            }
            for (Block block : blocks) {
                block.writeTo(scratch.truncate(0));
                byte[] stored = scratch.toArray();
                scratch.clear(SCRATCH_BYTES);
                batch.put(Keys.block(log.id(), block.tip().appended()), stored);
            }
        });
        checkpoint.then(() -> log.forget(blocks));
    }

    void noteAppend(Log log, int bytes, boolean endsTransaction) {
        dirtyBytes += bytes;
        if (!log.dirty) {
            log.dirty = true;
            dirty.add(log);
        }
        if (endsTransaction && !log.advanced) {
            log.advanced = true;
            advanced.add(log);
        }
    }

    /** Announces that every log that is not held has all transactions through {@code position}, and wakes readers. */
    public void publish(long position) {
        lastSeen = position;
        for (Log log : advanced) {
            log.advanced = false;
            log.wake();
        }
        advanced.clear();
        if (!awaitingProgress.isEmpty()) {
            for (Log log : List.copyOf(awaitingProgress)) {
                awaitingProgress.remove(log);
                log.wake();
            }
        }
    }

    /** Notes that an earlier process may have served offsets below {@code position}, which a replay will reach. */
    public void setHorizon(long position) {
        horizon = position;
    }

    /** The listener is called on a reader's thread, and must have the log dropped. */
    public void onDamage(BiConsumer<Log, String> listener) {
        onDamage = listener;
    }

    void readFailed(Log log, StorageException failure) {
        if (failure.kind() != StorageException.Kind.DAMAGED) {
            throw new MillraceException(ErrorCode.UNAVAILABLE, "Cannot read the shape's log: " + failure.getMessage());
        }
        if (log.end(Log.State.CLOSING)) {
            onDamage.accept(log, String.valueOf(failure.getMessage()));
        }
    }

    void wakeOnProgress(Log log) {
        awaitingProgress.add(log);
    }

    public Journals journals() {
        return journals;
    }

    /** For any thread. */
    public SortSpace sortSpace() {
        return sortSpace;
    }

    /** For any thread. */
    public Upkeep upkeep() {
        return upkeep;
    }

    public Tallies tallies() {
        return tallies;
    }

    long lastSeen() {
        return lastSeen;
    }

    long horizon() {
        return horizon;
    }

    boolean isClosed() {
        return closed;
    }

    int chunkBytes() {
        return chunkBytes;
    }

    ChunkFiles chunks() {
        return chunks;
    }

    KeyValueStore keyValues() {
        return keyValues;
    }

    Disk disk() {
        return disk;
    }

    Executor syncer() {
        return syncer;
    }

    /** Waits for a checkpoint that has begun, and starts none. What was staged is lost, as in a crash. */
    @Override
    public void close() {
        closed = true;
        writer.close();
        dropping.forEach(Log::wake);
        syncer.shutdown();
        sortSpace.close();
        keyValues.close();
        next.durable().completeExceptionally(new StorageException(StorageException.Kind.FAILED, "the store is closed"));
    }
}

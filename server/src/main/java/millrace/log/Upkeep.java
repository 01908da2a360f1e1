package millrace.log;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The slow work that keeps a store small. One thread does all of it, beside the engine and the readers. */
public final class Upkeep {
    private static final long MIN_GARBAGE_BYTES = 256 << 10;

    private final LogStore store;
    private final Path folder;
    /** What has been deleted from the key-value store, before compression, and may still lie in its files. */
    private final AtomicLong garbageBytes = new AtomicLong();

    private volatile boolean holdsDroppedLogs;

    /** @param journalBytes the part that is RocksDB's write-ahead log, which is not compressed */
    private record Footprint(long bytes, long journalBytes) {}

    Upkeep(LogStore store, Path folder) {
        this.store = store;
        this.folder = folder;
    }

    /** Starts a compaction, or gives null if no transaction has been stored since the log's last. */
    public @Nullable Compaction compact(Log log) {
        Generation current = log.history().current();
        Tip stored = log.stored();
        return log.isOpen() && stored.committed().isAfter(current.end())
                ? new Compaction(store, log, current, stored)
                : null;
    }

    /**
     * Drops what no reader at or after an offset needs, unless new readers need it, and says how many bytes that was.
     *
     * @param spareBytes how much of the messages before the current snapshot's base to keep in any case
     */
    public long trim(Log log, LogOffset needed, long spareBytes) throws IOException {
        History history = log.history();
        Generation current = history.current();
        LogOffset limit = needed.isAfter(current.end()) ? current.end() : needed;
        LogOffset newest = log.stored().appended();
        LogOffset floor = history.floor();
        long dropped = history.droppedBytes();
        for (StoredBlock block; (block = store.blockAfter(log, floor)) != null; ) {
            LogOffset last = block.offset(block.count() - 1);
            long through = dropped + block.bytes(0, block.count());
            // The newest block stays, because recovery learns from it where the log stands.
            if (last.isAfter(limit) || !newest.isAfter(last) || current.folded().bytes() - through < spareBytes) {
                break;
            }
            floor = last;
            dropped = through;
        }
        List<Generation> kept = history.generations().stream()
                .filter(generation -> !limit.isAfter(generation.end()))
                .toList();
        return drop(log, history, new History(kept, floor, dropped));
    }

    private long drop(Log log, History before, History after) throws IOException {
        List<Generation> gone = before.generations()
                .subList(0, before.generations().size() - after.generations().size());
        long messageBytes = after.droppedBytes() - before.droppedBytes();
        if (gone.isEmpty() && messageBytes == 0) {
            return 0;
        }
        // A reader may be refused before this is durable: a crash brings back no handle that new readers are given.
        boolean stored = store.rewrite(log, after, true, batch -> {
            if (messageBytes > 0) {
                batch.deleteRange(Keys.blocks(log.id()), Keys.blockAfter(log.id(), after.floor()));
            }
            for (Generation generation : gone) {
                batch.delete(Keys.inlineChunk(log.id(), generation.base()));
            }
        });
        if (!stored) {
            return 0;
        }
        long freed = messageBytes;
        noteGarbage(messageBytes);
        for (Generation generation : gone) {
            freed += generation.bytes();
            noteGarbage(generation.bytes() - generation.fileBytes());
            Disk.deleteTree(store.chunks().folder(log.id(), generation.base()));
        }
        return freed;
    }

    /** Has a log dropped if a failure to read it shows that it is damaged. */
    public void dropIfDamaged(Log log, StorageException failure) {
        if (failure.kind() == StorageException.Kind.DAMAGED) {
            store.readFailed(log, failure);
        }
    }

    /** For any thread. */
    void noteGarbage(long bytes) {
        garbageBytes.addAndGet(bytes);
    }

    /** For any thread, once a log is erased. */
    void noteDropped(long messageBytes) {
        noteGarbage(messageBytes);
        holdsDroppedLogs = true;
    }

    /**
     * Whether a {@link #rewrite} may gain more than {@link #reclaim} knows of. The tallies and journals that go with a
     * log are not counted as garbage.
     */
    public boolean holdsDroppedLogs() {
        return holdsDroppedLogs;
    }

    /**
     * Gives the space of deleted data back to the file system, if there is enough of it. That rewrites the key-value
     * store, so it waits for a fixed share of it, and the work is in proportion to what was deleted.
     *
     * @param pressed whether space is short, which makes a smaller gain worth the work
     */
    public void reclaim(boolean pressed) throws IOException {
        long garbage = garbageBytes.get();
        Footprint files = footprint();
        boolean worthwhile = pressed
                ? garbage + files.journalBytes() >= Math.max(MIN_GARBAGE_BYTES / 4, files.bytes() / 8)
                : garbage >= Math.max(MIN_GARBAGE_BYTES, files.bytes() / 2);
        if (worthwhile) {
            rewrite();
        }
    }

    /** Gives the space of all deleted data back, however little that is. */
    public void rewrite() {
        long garbage = garbageBytes.get();
        holdsDroppedLogs = false;
        store.keyValues().rewriteFiles();
        noteGarbage(-garbage);
    }

    /** Ends a {@link #rewrite} early, and all later ones. For any thread. */
    public void cancel() {
        store.keyValues().cancelRewrites();
    }

    /** The size of the key-value store's files. */
    public long storeBytes() throws IOException {
        return footprint().bytes();
    }

    private Footprint footprint() throws IOException {
        long bytes = 0;
        long journalBytes = 0;
        try (DirectoryStream<Path> files = Files.newDirectoryStream(folder)) {
            for (Path file : files) {
                // Unlike Files.size, this gives 0 for a file that RocksDB has just deleted.
                long length = file.toFile().length();
                bytes += length;
                journalBytes += file.toString().endsWith(".log") ? length : 0;
            }
        }
        return new Footprint(bytes, journalBytes);
    }
}

package millrace.log;

import it.unimi.dsi.fastutil.objects.ObjectOpenHashSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One log: a snapshot in chunks, then messages in commit order.
 *
 * <p>Messages are served from memory before they are stored. That is safe because they are a function of the stream:
 * after a crash the same transactions come again and give the same offsets and chunk ends, and {@link #append} skips
 * what the log already holds. A snapshot cannot be made again, so its last chunk and everything after it stay hidden
 * until the log is durable.
 *
 * <p>A {@link Compaction} adds a later snapshot, and {@link Upkeep#trim} drops the past. Each snapshot is a way into the
 * same messages: see {@link #from}. As a {@link LogReader} the log is entered by its first load.
 *
 * <p>The engine thread appends, any thread reads, and the log's own monitor guards all mutable fields.
 */
public final class Log implements LogReader {
    private static final int BLOCK_BYTES = 128 * 1024;
    /** Copying more than this would keep a caller that must not block from its other work. */
    private static final int QUICK_READ_BYTES = 256 * 1024;

    /** LOADING to OPEN to CLOSING to GONE. A log that was never sealed may go straight to GONE. */
    enum State {
        LOADING,
        OPEN,
        /** Dropped, but not durably: a crash would bring it back, so no reader is told yet. */
        CLOSING,
        GONE
    }

    private final LogStore store;
    private final long id;
    private State state;
    private History history;

    /** The ends of a chain of the blocks that are not stored yet. */
    private @Nullable Block oldest;

    private @Nullable Block newest;

    private Tip stored;
    private LogOffset appended;
    private LogOffset committed;
    private long chunkBytes;
    /** Two {@link Volume}s, unboxed since each append changes them. */
    private long writtenBytes;

    private long writtenObsoleteBytes;
    private long settledBytes;
    private long settledObsoleteBytes;
    /** What readers have done since these were last taken. */
    private boolean used;

    private @Nullable LogOffset lowestAsked;
    private long heldAt = Long.MAX_VALUE;
    private @Nullable Watermark source;
    private long recoveredThrough;
    private @Nullable Set<Runnable> watchers;
    private int lastWoken;

    /** The engine thread's notes of which of the store's lists this log is on. */
    boolean dirty;

    boolean advanced;
    boolean sealed;

    Log(LogStore store, long id, State state, History history, Tip tip) {
        this.store = store;
        this.id = id;
        this.state = state;
        this.history = history;
        sealed = state == State.OPEN;
        stored = tip;
        writtenBytes = tip.written().bytes();
        writtenObsoleteBytes = tip.written().obsoleteBytes();
        settledBytes = tip.settled().bytes();
        settledObsoleteBytes = tip.settled().obsoleteBytes();
        appended = tip.appended();
        committed = tip.committed();
        chunkBytes = tip.chunkBytes();
    }

    public long id() {
        return id;
    }

    /** The id as clients see it, which no log of another node shares. */
    public String name() {
        return id + store.nameSuffix();
    }

    /** The position through which the newest snapshot has the changes: 0 until the first compaction. */
    public synchronized long base() {
        return history.current().base();
    }

    /** The log for readers who started from the snapshot that had this {@link #base}. */
    public LogReader from(long base) {
        return new EntryPoint(this, base);
    }

    /** Adds a message that makes no other obsolete. */
    public void append(long position, long op, byte[] start, byte[] finish, boolean endsTransaction) {
        append(position, op, start, finish, endsTransaction, 0);
    }

    /**
     * Adds the message {@code start + finish}, which ends in {@link Page}'s separator. Neither array may change again.
     * Readers see a transaction's messages once the last is in. Engine thread only.
     *
     * @param op above 0, since clients use 0 to mean a whole transaction
     * @param obsoleteBytes how much of it, and of earlier messages, a snapshot taken after it would not need
     */
    public void append(
            long position, long op, byte[] start, byte[] finish, boolean endsTransaction, int obsoleteBytes) {
        var offset = new LogOffset(position, op);
        synchronized (this) {
            if (!offset.isAfter(appended) || state == State.CLOSING || state == State.GONE) {
                return;
            }
            Block block = newest == null || newest.isFrozen() ? addBlock() : newest;
            block.add(position, op, start, finish);
            appended = offset;
            writtenBytes += start.length + finish.length;
            writtenObsoleteBytes += obsoleteBytes;
            if (endsTransaction) {
                committed = offset;
                settledBytes = writtenBytes;
                settledObsoleteBytes = writtenObsoleteBytes;
            }
            chunkBytes += start.length + finish.length;
            chunkBytes = chunkBytes >= store.chunkBytes() ? 0 : chunkBytes;
            if (chunkBytes == 0 || block.bytes() >= BLOCK_BYTES) {
                block.freeze(tip());
            }
        }
        store.noteAppend(this, start.length + Block.OVERHEAD_BYTES, endsTransaction);
    }

    private Tip tip() {
        return new Tip(
                appended,
                committed,
                chunkBytes,
                new Volume(writtenBytes, writtenObsoleteBytes),
                new Volume(settledBytes, settledObsoleteBytes));
    }

    private Block addBlock() {
        var block = new Block();
        if (newest == null) {
            oldest = block;
        } else {
            newest.next = block;
        }
        newest = block;
        return block;
    }

    /** Promises readers nothing past {@code position}, however far the engine gets. */
    public synchronized void holdAt(long position) {
        heldAt = position;
    }

    /**
     * Notes how far a recovered log is complete. The engine may replay from further back for another log's sake, and
     * the rows of this one are not those of so early a position.
     */
    public synchronized void setRecoveredThrough(long position) {
        recoveredThrough = position;
    }

    /** Promises readers nothing that its source has yet to deliver. */
    public synchronized void follow(Watermark watermark) {
        source = watermark;
    }

    /** Tells readers that the log is gone. For when its whole store has been discarded. */
    public void abandon() {
        end(State.GONE);
    }

    @Override
    public synchronized LogOffset head() {
        return state == State.LOADING ? LogOffset.SNAPSHOT_END : committed;
    }

    @Override
    public Standing standing(LogOffset after) {
        return standing(0, after);
    }

    synchronized Standing standing(long base, LogOffset after) {
        if (state == State.GONE) {
            return Standing.Gone.GONE;
        }
        if (store.isClosed()) {
            return Standing.Unreached.CLOSED;
        }
        if (state == State.CLOSING) {
            return Standing.Unreached.PENDING;
        }
        if (!serves(base, after)) {
            return Standing.Gone.GONE;
        }
        used = true;
        boolean inSnapshot = chunk(base, after) != null;
        if (state == State.LOADING) {
            return inSnapshot ? new Standing.Behind(LogOffset.SNAPSHOT_END, 0) : Standing.Unreached.PENDING;
        }
        // The engine appends before it moves lastSeen, and this monitor keeps the head still, so the two agree.
        long complete =
                Math.min(Math.min(store.lastSeen(), heldAt), source == null ? Long.MAX_VALUE : source.through());
        long lastSeen = Math.max(complete, Math.max(recoveredThrough, committed.position()));
        LogOffset from = normalize(base, after);
        if (inSnapshot || committed.isAfter(from)) {
            lowestAsked = lowestAsked == null || lowestAsked.isAfter(from) ? from : lowestAsked;
            return new Standing.Behind(committed, lastSeen);
        }
        if (after.position() <= lastSeen) {
            return new Standing.UpToDate(after.position() == 0 ? LogOffset.SNAPSHOT_END : after, lastSeen);
        }
        // A held log may have served more before a crash, even once the replay is over.
        return after.position() < store.horizon() || after.position() <= store.lastSeen()
                ? Standing.Unreached.PENDING
                : Standing.Unreached.OUT_OF_BOUNDS;
    }

    /** The snapshot chunk that follows an offset; past the last if none does. */
    private static long chunkAfter(LogOffset after) {
        if (after.position() < 0) {
            return 0;
        }
        return after.position() > 0 || after.op() == LogOffset.INFINITY ? Long.MAX_VALUE : after.op() + 1;
    }

    /** The place among the messages that an offset means. It is never one that the reader's snapshot has. */
    private static LogOffset normalize(long base, LogOffset after) {
        if (after.position() <= base) {
            return Generation.endOf(base);
        }
        return after.op() == 0 ? new LogOffset(after.position(), LogOffset.INFINITY) : after;
    }

    /** Whether all that follows an offset is still here. Once false, it stays so. */
    private synchronized boolean serves(long base, LogOffset after) {
        return chunkAfter(after) == Long.MAX_VALUE
                ? !history.floor().isAfter(normalize(base, after))
                : history.at(base) != null;
    }

    @Override
    public @Nullable Page readFromMemory(LogOffset after, LogOffset head) {
        return readFromMemory(0, after, head);
    }

    @Nullable
    Page readFromMemory(long base, LogOffset after, LogOffset head) {
        Chunk chunk = chunk(base, after);
        if (chunk != null) {
            boolean ready = chunk.verified() && !chunk.inline();
            return ready ? store.chunks().page(id, base, (int) chunkAfter(after), chunk) : null;
        }
        LogOffset from = normalize(base, after);
        var page = new PageBuilder(from, head);
        List<Run> runs;
        synchronized (this) {
            if (stored.appended().isAfter(from) || !serves(base, after)) {
                return null;
            }
            runs = tailRuns();
        }
        addAll(runs, page);
        return page.isComplete() && page.bytes() <= QUICK_READ_BYTES ? page.build() : null;
    }

    @Override
    public @Nullable Page read(LogOffset after, LogOffset head) {
        return read(0, after, head);
    }

    @Nullable
    Page read(long base, LogOffset after, LogOffset head) {
        try {
            Chunk chunk = chunk(base, after);
            Page page = chunk != null
                    ? readChunk(base, (int) chunkAfter(after), chunk)
                    : readMessages(normalize(base, after), head);
            // Asked afterwards, because a read that a trim overtakes finds later messages and no fault.
            return serves(base, after) ? page : null;
        } catch (StorageException e) {
            if (serves(base, after)) {
                store.readFailed(this, e);
            }
            return null;
        }
    }

    private Page readChunk(long base, int number, Chunk chunk) {
        Page page = store.chunks().read(id, base, number, chunk);
        if (!chunk.verified()) {
            synchronized (this) {
                history = history.withVerified(base, number);
            }
        }
        return page;
    }

    private Page readMessages(LogOffset after, LogOffset head) {
        var page = new PageBuilder(after, head);
        // A block leaves memory only once it is stored, so looking here first can miss none.
        List<Run> runs = tailRuns();
        store.keyValues().scan(Keys.blocks(id), Keys.block(id, after), (_, block) -> page.add(new StoredBlock(block)));
        addAll(runs, page);
        synchronized (this) {
            if (!page.isComplete() || state != State.OPEN) {
                throw new StorageException(StorageException.Kind.DAMAGED, "messages are missing");
            }
        }
        return page.build();
    }

    private static void addAll(List<Run> runs, PageBuilder page) {
        for (int i = 0; i < runs.size() && !page.isComplete(); i++) {
            page.add(runs.get(i));
        }
    }

    private synchronized List<Run> tailRuns() {
        var runs = new ArrayList<Run>(2);
        for (Block block = oldest; block != null; block = block.next) {
            runs.add(block.view());
        }
        return runs;
    }

    private synchronized @Nullable Chunk chunk(long base, LogOffset after) {
        long number = chunkAfter(after);
        Generation generation = number == Long.MAX_VALUE ? null : history.at(base);
        return generation != null && number < generation.chunks().size()
                ? generation.chunks().get((int) number)
                : null;
    }

    @Override
    public void watch(LogOffset after, Standing known, Runnable wake) {
        watch(0, after, known, wake);
    }

    void watch(long base, LogOffset after, Standing known, Runnable wake) {
        synchronized (this) {
            Standing now = standing(base, after);
            if (now.equals(known) || (now instanceof Standing.UpToDate && known instanceof Standing.UpToDate)) {
                watchers = watchers == null ? new ObjectOpenHashSet<>(1) : watchers;
                watchers.add(wake);
                if (!(now instanceof Standing.Unreached) || state != State.OPEN) {
                    return;
                }
                // Progress on any table can bring such an offset within reach.
                store.wakeOnProgress(this);
                if (standing(base, after).equals(known)) {
                    return;
                }
                watchers.remove(wake);
            }
        }
        wake.run();
    }

    @Override
    public synchronized void unwatch(Runnable wake) {
        if (watchers != null && watchers.remove(wake) && watchers.isEmpty()) {
            watchers = null;
        }
    }

    /**
     * A log at one moment, for operators.
     *
     * @param lastWoken how many watchers it had when it last woke any
     */
    public record Status(boolean loading, boolean held, int watchers, int lastWoken) {}

    public synchronized Status status() {
        return new Status(
                state == State.LOADING, heldAt != Long.MAX_VALUE, watchers == null ? 0 : watchers.size(), lastWoken);
    }

    /** Has those who watch it look again. */
    public void wake() {
        Set<Runnable> woken;
        synchronized (this) {
            woken = watchers;
            lastWoken = woken == null ? lastWoken : woken.size();
            watchers = null;
        }
        if (woken != null) {
            woken.forEach(Runnable::run);
        }
    }

    /** Ends the open block, and gives all that are not stored. */
    synchronized List<Block> freezeTail() {
        if (newest != null && !newest.isFrozen()) {
            newest.freeze(tip());
        }
        var blocks = new ArrayList<Block>(1);
        for (Block block = oldest; block != null; block = block.next) {
            blocks.add(block);
        }
        return blocks;
    }

    /** Lets go of the oldest blocks, which the store now has. */
    synchronized void forget(List<Block> blocks) {
        if (oldest != null && !blocks.isEmpty()) {
            stored = blocks.getLast().tip();
            oldest = blocks.getLast().next;
            newest = oldest == null ? null : newest;
        }
    }

    /** Whether anyone waits on it, or has looked at it since the last call. */
    public synchronized boolean takeUsed() {
        boolean was = used || watchers != null;
        used = false;
        return was;
    }

    /** The earliest place among the messages from which a reader had more to read, since the last call. */
    public synchronized @Nullable LogOffset takeLowestAsked() {
        LogOffset lowest = lowestAsked;
        lowestAsked = null;
        return lowest;
    }

    /** As of the last checkpoint. It reads nothing from the disk. */
    public synchronized LogSize size() {
        Generation current = history.current();
        long snapshots = 0;
        long files = 0;
        for (Generation generation : history.generations()) {
            snapshots += generation.bytes();
            files += generation.fileBytes();
        }
        long snapshot = current.bytes();
        long changes = stored.settled().bytes() - current.folded().bytes();
        long obsolete = stored.settled().obsoleteBytes() - current.folded().obsoleteBytes();
        long retired = snapshots - snapshot + current.folded().bytes() - history.droppedBytes();
        return new LogSize(snapshot, changes, Math.min(obsolete, snapshot + changes), retired, files);
    }

    synchronized boolean isOpen() {
        return state == State.OPEN;
    }

    synchronized Tip stored() {
        return stored;
    }

    synchronized History history() {
        return history;
    }

    synchronized void setHistory(History next) {
        history = next;
    }

    void addChunk(Chunk chunk) {
        synchronized (this) {
            var more = new ArrayList<>(history.current().chunks());
            more.add(chunk);
            history = History.of(more);
        }
        wake();
    }

    /** Shows the last chunk and the messages, unless the log was dropped meanwhile. */
    void open(List<Chunk> allChunks) {
        synchronized (this) {
            if (state == State.LOADING) {
                history = History.of(allChunks);
                state = State.OPEN;
            }
        }
        wake();
    }

    /** Moves on to CLOSING or GONE, and says whether the log was still in use. */
    boolean end(State next) {
        boolean inUse;
        synchronized (this) {
            inUse = state == State.LOADING || state == State.OPEN;
            state = state == State.GONE ? state : next;
            oldest = null;
            newest = null;
        }
        if (next == State.GONE) {
            wake();
        }
        return inUse;
    }
}

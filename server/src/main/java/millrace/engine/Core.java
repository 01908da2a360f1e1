package millrace.engine;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import millrace.change.Bookmark;
import millrace.change.ChangeSink;
import millrace.change.DeliveredTransactions;
import millrace.change.Fences;
import millrace.change.Transaction;
import millrace.error.MillraceException;
import millrace.filter.RoutingStats;
import millrace.log.DataFolder;
import millrace.log.Log;
import millrace.log.LogStore;
import millrace.log.ServedMark;
import millrace.metrics.Heap;
import millrace.postgres.TableReader;
import millrace.shape.Pace;
import millrace.shape.ShapeContext;
import millrace.shape.ShapeDefinition;
import millrace.shape.ShapeKey;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Everything that the engine thread owns, from one recovery to the next.
 *
 * <p>There is no orderly shutdown. Closing loses what a crash would lose, and the next start replays it from the slot,
 * so recovery is the one way to start and is exercised by every restart.
 *
 * <p>Other threads reach the fields through {@link #loop}, except where a field's class says otherwise.
 */
final class Core implements ChangeSink, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Core.class);
    private static final int QUEUED_BYTES = Heap.atMost(32 << 20, 16);

    final Loop loop = new Loop();
    final LogStore store;
    final DataFolder folder;
    final Subqueries subqueries;
    final SubquerySweep sweep;
    final Shapes shapes;
    final Tables tables;
    final HeldShapes held;
    final Views views;
    final ShapeContext context;
    final Checkpointer checkpointer;
    final Housekeeper housekeeper;
    private final Fences fences = new Fences();
    final DeliveredTransactions delivered = new DeliveredTransactions();

    private final Semaphore queueRoom = new Semaphore(QUEUED_BYTES);
    final EngineMetrics metrics;
    private final Applier applier;
    /** The checkpoint that this started from. Its held shapes stay behind until the replay has passed it. */
    private final Progress recovered;

    /** The latest of the SQL port's snapshots whose fence has been reached. For any thread. */
    volatile TableReader.@Nullable View covered;

    /** That of the latest run of the stream. For any thread. */
    volatile @Nullable ServedMark served;

    private Bookmark bookmark;
    private long applied;
    /** The position of the latest transaction, which is behind {@link #applied} while held shapes replay. */
    private long current;

    private long walEndAtStart = Long.MAX_VALUE;
    private boolean streaming;
    private int streamRun;

    Core(
            DataFolder folder,
            LogStore store,
            Progress start,
            EngineSettings settings,
            Tuning tuning,
            Function<Core, HeldShapes.Queries> queries,
            EngineMetrics metrics) {
        this.folder = folder;
        this.store = store;
        this.metrics = metrics;
        recovered = start;
        bookmark = start.bookmark();
        applied = start.applied();
        current = Math.min(applied, start.resumeAt() - 1);
        start.unseen().forEach(delivered::add);
        var answers = new AnswerCache();
        var routing = new RoutingStats(nanos -> metrics.seeds.record(nanos, TimeUnit.NANOSECONDS));
        checkpointer = new Checkpointer(store, loop, this::progress, tuning, metrics);
        context = new ShapeContext(
                answers, tuning.queueSpace(), store, new Pace(tuning.sliceSteps()), checkpointer::relieve);
        subqueries = new Subqueries(store);
        sweep = new SubquerySweep(subqueries, routing, tuning.clockNanos());
        shapes = new Shapes(store, subqueries, settings.maxShapes(), metrics);
        tables = new Tables(shapes, store, settings.onAddColumn(), routing);
        held = new HeldShapes(shapes, context, answers, queries.apply(this), loop);
        subqueries.onHeld(held::wake);
        var dispatch = new Dispatch(shapes, held, context, checkpointer::relieve);
        views = new Views(tables, shapes, held, dispatch, store, answers, tuning, settings.viewMemoryBytes());
        applier = new Applier(tables, views, dispatch);
        housekeeper = new Housekeeper(this, settings, tuning);
    }

    /** Restores tables and shapes from the checkpoint, and starts the engine thread. */
    void start(Map<String, ByteBuffer> records, Consumer<Throwable> onFailure) {
        recover(records);
        loop.start(this::endOfTurn, onFailure);
        housekeeper.start();
    }

    /** As {@link #start}, for a caller that takes the loop's turns itself. */
    void recover(Map<String, ByteBuffer> records) {
        tables.restore(records);
        List<LogStore.Recovered> logs = new ArrayList<>(store.recoverLogs());
        views.restore(records, this::recoveredThrough);
        logs.sort(
                Comparator.comparingLong(stored -> recoveredThrough(stored.log().id())));
        subqueries.startRecovery(this::recoveredThrough, current);
        for (LogStore.Recovered stored : logs) {
            restore(stored.log(), ShapeKey.read(stored.definition()), records);
        }
        shapes.all().forEach(entry -> Expiry.restore(entry, records));
        subqueries.endRecovery();
        views.endRecovery();
        context.setStreamedThrough(streamedThrough());
        store.setHorizon(walEndAtStart);
        store.publish(current);
        store.onDamage((log, reason) -> loop.execute(() -> dropDamaged(log, reason)));
    }

    private long recoveredThrough(long reader) {
        return recovered.held().getOrDefault(reader, passed());
    }

    private void restore(Log log, ShapeKey key, Map<String, ByteBuffer> records) {
        TrackedTable table = tables.byOid(key.table());
        try {
            if (table != null) {
                // A view's plain shapes are not held when it lags. They stand where it does.
                long through = recovered
                        .held()
                        .getOrDefault(log.id(), table.view == null ? passed() : table.view.promisedThrough);
                log.setRecoveredThrough(Math.min(through, applied));
                boolean superseded = records.containsKey(Shapes.supersededRecord(log));
                shapes.restore(
                        ShapeDefinition.of(key, table.version, tables::version), tables, log, through, superseded);
                return;
            }
        } catch (MillraceException e) {
            LOG.warn("Dropped a stored shape of {}: {}", key.table(), e.getMessage());
        }
        store.deleteRecord(Shapes.supersededRecord(log));
        store.deleteRecord(Expiry.record(log));
        var _ = store.drop(log);
    }

    private void dropDamaged(Log log, String reason) {
        for (ShapeEntry entry : List.copyOf(shapes.all())) {
            if (entry.shape.log().equals(log)) {
                LOG.warn("Clients of shape {} must refetch, as its log is damaged: {}", entry.shape.handle(), reason);
                shapes.drop(entry, reason);
            }
        }
    }

    /** Called on the replication thread, which waits here while the engine is behind. */
    @Override
    public void accept(List<Transaction> transactions, Bookmark after, long heapBytes) throws InterruptedException {
        int room = (int) Math.min(heapBytes + 256, QUEUED_BYTES);
        queueRoom.acquire(room);
        Runnable release = () -> {
            transactions.forEach(Transaction::close);
            queueRoom.release(room);
        };
        loop.execute(
                () -> {
                    apply(transactions, after);
                    release.run();
                },
                release);
    }

    private void apply(List<Transaction> transactions, Bookmark after) {
        long changes = 0;
        for (Transaction transaction : transactions) {
            delivered.add(transaction.xid());
            changes += applier.apply(transaction, transaction.position() <= applied);
            current = transaction.position();
            applied = Math.max(applied, current);
        }
        if (after.reached() >= bookmark.reached()) {
            bookmark = after;
        }
        current = Math.max(current, Math.min(applied, after.reached() - 1));
        context.setStreamedThrough(streamedThrough());
        store.publish(current);
        if (after.reached() >= walEndAtStart) {
            store.setHorizon(0);
        }
        metrics.transactions.increment(transactions.size());
        metrics.changes.increment((double) changes);
        if (!transactions.isEmpty()) {
            metrics.noteApplied(after);
        }
        checkpointer.noteProgress();
        fences.reach(after.reached());
    }

    void endOfTurn() {
        if (views.advance(passed())) {
            loop.requestTurn();
        }
        held.advance();
        sweep.endOfTurn();
        tables.save();
        store.publish(current);
        checkpointer.endOfTurn();
    }

    private Progress progress() {
        Map<Long, Long> behind = new HashMap<>();
        if (current < recovered.applied()) {
            recovered.held().forEach((log, through) -> behind.put(log, Math.max(through, current)));
        }
        behind.putAll(held.positions());
        behind.putAll(views.prepareCheckpoint());
        return new Progress(bookmark, applied, behind, IntArrayList.wrap(delivered.unseen()));
    }

    /** Every transaction up to here has been applied. */
    long passed() {
        return Math.max(applied, bookmark.reached() - 1);
    }

    private long streamedThrough() {
        return current < applied ? current : passed();
    }

    /** A load or an adoption may begin only while the stream runs, since it relies on hearing that it has ended. */
    void requireStreaming() {
        if (!streaming) {
            throw new Stale("the replication stream is not running");
        }
    }

    /** Changes at each break in the stream, after which no earlier snapshot can be trusted. */
    int streamRun() {
        requireStreaming();
        return streamRun;
    }

    void addFence(long point, CompletableFuture<Void> passed) {
        try {
            requireStreaming();
            fences.add(point, passed);
        } catch (Stale e) {
            passed.completeExceptionally(e);
        }
    }

    void streamStarted(long walEnd) {
        streaming = true;
        if (walEndAtStart == Long.MAX_VALUE) {
            walEndAtStart = walEnd;
            store.setHorizon(walEnd);
            context.setReplayedBelow(walEnd);
        }
    }

    /** If Postgres crashed, a snapshot may have seen commits that are now lost, so unfinished loads start again. */
    void streamEnded() {
        streaming = false;
        streamRun++;
        covered = null;
        delivered.distrustSnapshots();
        fences.breakAll(new Stale("the replication stream was interrupted"));
        for (ShapeEntry entry : List.copyOf(shapes.all())) {
            if (entry.loading) {
                shapes.drop(entry, "the replication stream was interrupted");
            }
        }
    }

    @Override
    public void close() {
        housekeeper.close();
        loop.close();
        store.close();
        var closed = new Stale("the sync engine is restarting");
        fences.breakAll(closed);
        views.close(closed);
        for (SubqueryEntry entry : subqueries.all()) {
            entry.dropped = true;
            entry.materializer.close();
        }
        for (ShapeEntry entry : shapes.all()) {
            entry.dropped = true;
            entry.shape.close();
            entry.shape.log().wake();
            entry.readable().completeExceptionally(closed);
        }
    }
}

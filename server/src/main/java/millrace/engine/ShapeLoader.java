package millrace.engine;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import millrace.change.Snapshot;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.postgres.Catalog;
import millrace.postgres.Database;
import millrace.postgres.PostgresOracle;
import millrace.postgres.TableReader;
import millrace.shape.LocalCondition;
import millrace.shape.ShapeDefinition;
import millrace.view.BatchedOracle;
import millrace.view.ViewRows;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Creates shapes, and takes each through its {@link FirstLoad} on a worker thread. */
final class ShapeLoader {
    private static final Logger LOG = LoggerFactory.getLogger(ShapeLoader.class);
    private static final Duration FENCE_PATIENCE = Duration.ofHours(1);

    private static final int MAX_LOADS = 10_000;

    private final Semaphore room = new Semaphore(MAX_LOADS);
    private final Seam seam;
    private final Executor queries;
    private final EngineMetrics metrics;

    private final Catalog catalog;
    private final PostgresOracle oracle;

    ShapeLoader(Seam seam, Catalog catalog, PostgresOracle oracle, Executor queries, EngineMetrics metrics) {
        this.seam = seam;
        this.catalog = catalog;
        this.oracle = oracle;
        this.queries = queries;
        this.metrics = metrics;
    }

    /** Finds or starts the shape for a definition. Engine thread only. */
    static ShapeEntry create(Core core, ShapeDefinition definition) {
        ShapeEntry existing = core.shapes.byKey(definition.key());
        if (existing != null) {
            return existing;
        }
        core.requireStreaming();
        // A view can get another key from its tables, and stay the same in Postgres.
        if (!definition.tablesRead().stream()
                .allMatch(table -> core.tables.isAt(table)
                        && (table.view() == null
                                || core.tables.tracking(table).version.sameKeyAs(table)))) {
            throw new Stale("a table's definition changed");
        }
        return core.shapes.create(definition, core.tables, core.passed());
    }

    /** Begins a shape's query, once its subqueries' values are there. Engine thread only. */
    void start(Core core, ShapeEntry entry) {
        if (!room.tryAcquire()) {
            var _ = core.shapes.drop(
                    entry,
                    new MillraceException(
                            ErrorCode.UNAVAILABLE, "Over " + MAX_LOADS + " shapes are waiting to be loaded."));
            return;
        }
        var load = new FirstLoad(core, entry);
        queries.execute(() -> run(core, entry, load));
    }

    private void run(Core core, ShapeEntry entry, FirstLoad load) {
        long start = System.nanoTime();
        try (load;
                LoadProgress progress = load.report()) {
            ViewEntry view = entry.table.view;
            if (view == null) {
                copyTable(core, entry, load, progress);
            } else {
                copyView(core, view, load);
            }
            CompletableFuture<Void> durable;
            while ((durable = Seam.onEngine(core, load::trySeal)) == null) {
                Thread.sleep(5);
            }
            Waits.await(durable, FENCE_PATIENCE, "the disk");
            entry.markReadable();
            progress.noteLoaded();
            metrics.loads.record(System.nanoTime() - start, TimeUnit.NANOSECONDS);
        } catch (IOException | InterruptedException | RuntimeException e) {
            RuntimeException failure = Failures.translate(e, "where");
            if (!(failure instanceof Stale)) {
                LOG.warn("Could not load a shape of {}: {}", load.table.name(), failure.getMessage());
            }
            core.loop.execute(() -> {
                var _ = core.shapes.drop(entry, failure);
            });
        } finally {
            room.release();
        }
    }

    private void copyTable(Core core, ShapeEntry entry, FirstLoad load, LoadProgress progress)
            throws IOException, InterruptedException {
        int sqlLength = load.print();
        if (entry.level > 0) {
            metrics.loadQueries.record(sqlLength);
        }
        TableReader.View read = seam.read(Database.Pool.LOADS, load.table, load.requirement, (reader, view) -> {
            load.copy(view, reader::copy);
            return view;
        });
        progress.noteCopied();
        Waits.await(seam.fence(core, read), FENCE_PATIENCE, "replication to catch up");
        load.passFence();
    }

    /** It waits for a fence too, so that a client which has just written finds that in its first rows. */
    private void copyView(Core core, ViewEntry view, FirstLoad load) throws IOException, InterruptedException {
        LocalCondition condition = load.copyCondition();
        TableReader.View now = catalog.now();
        Waits.await(seam.fence(core, now), FENCE_PATIENCE, "replication to catch up");
        ViewRows rows = ViewQueries.read(core, view, condition.lookups());
        // If the view lags, the log brings the rest. Waiting for it would take this thread from other loads.
        load.copy(
                rows,
                condition,
                new BatchedOracle(oracle::answerAll),
                rows.position() >= now.fence() - 1 ? now.snapshot() : Snapshot.NOTHING);
    }
}

package millrace.engine;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import millrace.catalog.Table;
import millrace.catalog.TableName;
import millrace.change.DeliveredTransactions.Requirement;
import millrace.dataflow.Dataflow;
import millrace.postgres.Database;
import millrace.postgres.DatabaseException;
import millrace.postgres.TableReader;
import millrace.view.BatchedOracle;
import millrace.view.PostgresStatistics;
import millrace.view.ViewBuild;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Builds flows on a thread of their own, and starts over after a passing failure for as long as any view is wanted. */
final class ViewBuilder {
    private static final Logger LOG = LoggerFactory.getLogger(ViewBuilder.class);
    private static final Duration FENCE_PATIENCE = Duration.ofDays(1);
    private static final Duration STALL = Duration.ofSeconds(2);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(1);

    /** What one attempt works from, all as of one moment on the engine thread. */
    private record Attempt(
            int streamRun,
            Requirement requirement,
            List<ViewEntry> views,
            List<Table> versions,
            Dataflow.Layout existing) {}

    private final Core core;
    private final Database database;
    private final ReaderQueries.Means means;

    ViewBuilder(Core core, Database database, ReaderQueries.Means means) {
        this.core = core;
        this.database = database;
        this.means = means;
    }

    void start(Flow flow) {
        means.moves().execute(() -> run(flow));
    }

    private void run(Flow flow) {
        long start = System.nanoTime();
        for (long pause = 5; flow.wanted; pause = Math.min(2 * pause, LONGEST_PAUSE.toMillis())) {
            try {
                try {
                    attempt(flow);
                    means.metrics().viewBuilds.record(System.nanoTime() - start, TimeUnit.NANOSECONDS);
                    return;
                } catch (IOException | RuntimeException e) {
                    RuntimeException failure = Failures.translate(e, "table");
                    if (!Failures.isPassing(failure)) {
                        core.loop.execute(() -> core.views.failAll(flow, failure));
                        return;
                    }
                    flow.stalled |= e instanceof DatabaseException && System.nanoTime() - start > STALL.toNanos();
                    LOG.debug("The load of a view will be repeated: {}", failure.getMessage());
                }
                Thread.sleep(pause);
            } catch (InterruptedException closing) {
                return;
            } catch (Error e) {
                // Left unbuilt, the flow would hold the slot and every later view.
                core.loop.execute(() -> core.views.failAll(flow, new IllegalStateException(e)));
                throw e;
            }
        }
    }

    private void attempt(Flow flow) throws IOException, InterruptedException {
        Attempt attempt = Seam.onEngine(
                core,
                () -> new Attempt(
                        core.streamRun(),
                        core.delivered.requirement(),
                        List.copyOf(flow.views),
                        flow.views.stream()
                                .flatMap(view -> core.views.inputsOf(view).stream())
                                .distinct()
                                .map(table -> table.version)
                                .toList(),
                        core.views.layout()));
        var build = new ViewBuild(core.views.budget, attempt.existing(), new BatchedOracle(means.oracle()::answerAll));
        boolean handedOver = false;
        try {
            build.plan(
                    attempt.views().stream().map(view -> view.definition).toList(),
                    attempt.versions(),
                    new PostgresStatistics(database),
                    means.oracle());
            TableReader.View read = build.tables().isEmpty() ? null : load(flow, build, attempt.requirement());
            build.finish();
            if (read != null) {
                Waits.await(means.seam().fence(core, read), FENCE_PATIENCE, "replication to catch up");
            }
            handedOver = Waits.await(
                    core.loop.call(() -> {
                        // After a break in the stream, Postgres may have lost commits that the snapshot saw.
                        if (core.streamRun() != attempt.streamRun()) {
                            throw new Stale("the replication stream was interrupted");
                        }
                        core.views.built(flow, attempt.views(), build, read);
                        return true;
                    }),
                    FENCE_PATIENCE,
                    "the engine");
        } finally {
            if (!handedOver) {
                build.close();
            }
        }
    }

    private TableReader.@Nullable View load(Flow flow, ViewBuild build, Requirement requirement)
            throws IOException, InterruptedException {
        List<Table> tables = build.tables();
        List<TableName> names = tables.stream().map(Table::stored).toList();
        try {
            return means.seam().read(Database.Pool.LOADS, tables.getFirst(), names, requirement, (first, view) -> {
                for (Table table : tables) {
                    if (!table.source()
                            .equals(first.beside(table.stored()).takeSnapshot().definition())) {
                        throw new Stale("a table's definition changed");
                    }
                }
                for (Table table : tables) {
                    build.load(table, first.beside(table.stored()), () -> {
                        if (!flow.wanted || !build.isAlive()) {
                            throw new Stale("no view is left to load");
                        }
                    });
                }
                return view;
            });
        } catch (Stale e) {
            if (build.isAlive()) {
                throw e;
            }
            return null;
        }
    }
}

package millrace.engine;

import java.io.IOException;
import java.time.Duration;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import millrace.catalog.Table;
import millrace.change.DeliveredTransactions.Requirement;
import millrace.change.Snapshot;
import millrace.expression.Answer;
import millrace.expression.Question;
import millrace.postgres.Database;
import millrace.postgres.DatabaseException;
import millrace.postgres.PostgresOracle;
import millrace.postgres.TableReader;
import millrace.shape.BoundCondition;
import millrace.shape.FetchedRows;
import millrace.shape.RowRequest;
import millrace.shape.Supporters;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the queries that one engine's held readers wait for. Their clients already hold rows, so a query that fails for
 * a passing reason, such as a restart of Postgres, is repeated for as long as anyone wants it.
 */
final class ReaderQueries implements HeldShapes.Queries {
    private static final Logger LOG = LoggerFactory.getLogger(ReaderQueries.class);
    private static final Duration FIRST_PAUSE = Duration.ofMillis(5);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(1);

    /** What outlives an engine. */
    record Means(
            Seam seam,
            ShapeLoader loader,
            Executor loads,
            Executor moves,
            PostgresOracle oracle,
            EngineMetrics metrics) {}

    /**
     * Where the rows of one attempt go.
     *
     * @param deliver runs on the engine thread, past the snapshot's fence
     * @param close runs last, whether or not they were delivered
     */
    private record Collector(TableReader.RowSink sink, Runnable deliver, Runnable close) {}

    /** A reader that outlives a schema change uses no column that it changed, so any later version will do. */
    private record Attempt(int streamRun, Table version, Requirement requirement) {}

    private final Core core;
    private final Means means;

    ReaderQueries(Core core, Means means) {
        this.core = core;
        this.means = means;
    }

    @Override
    public void load(ShapeEntry shape) {
        means.loader().start(core, shape);
    }

    @Override
    public void load(SubqueryEntry entry) {
        BoundCondition condition = entry.materializer.conditionAtStart();
        new Job(entry.table, List.of(entry), entry.materializer.usedSlots(), Database.Pool.LOADS) {
            @Override
            String print() {
                try (condition) {
                    String clauses = condition.clauses();
                    if (entry.level > 0) {
                        means.metrics().loadQueries.record(clauses.length());
                    }
                    return clauses;
                }
            }

            @Override
            Collector collect(Snapshot snapshot) {
                var counted = new Supporters(entry.subquery());
                return new Collector(
                        Headroom.counting(core, entry, counted),
                        () -> entry.materializer.joinSnapshot(counted, snapshot),
                        () -> {});
            }

            @Override
            void ended() {
                condition.close();
            }
        }.start();
    }

    @Override
    public void fetch(TrackedTable table, RowRequest request, List<ReaderEntry> readers) {
        new Job(table, readers, request.slots(), Database.Pool.MOVES) {
            @Override
            String print() {
                String clauses = request.clauses();
                means.metrics().moveQueries.record(clauses.length());
                return clauses;
            }

            @Override
            Collector collect(Snapshot snapshot) {
                var rows = new FetchedRows(request, snapshot, core.store.sortSpace());
                return new Collector(
                        rows::add, () -> readers.forEach(entry -> entry.reader().receiveRows(rows)), rows::close);
            }

            @Override
            void ended() {
                core.held.fetchEnded(table);
            }
        }.start();
    }

    /** One query, through all its attempts. It passes between the engine thread and a worker, and none waits. */
    private abstract class Job {
        private final TrackedTable table;
        private final List<ReaderEntry> readers;
        private final BitSet slots;
        private final Database.Pool pool;
        private @Nullable String clauses;
        private long pauseMillis = FIRST_PAUSE.toMillis();

        Job(TrackedTable table, List<ReaderEntry> readers, BitSet slots, Database.Pool pool) {
            this.table = table;
            this.readers = readers;
            this.slots = slots;
            this.pool = pool;
        }

        /** Gives the SQL that follows {@code FROM}. Called once, by a worker. */
        abstract String print();

        abstract Collector collect(Snapshot snapshot);

        /** Called once, on the engine thread. */
        abstract void ended();

        final void start() {
            if (readers.stream().allMatch(entry -> entry.dropped)) {
                ended();
                return;
            }
            try {
                var attempt = new Attempt(core.streamRun(), table.version, core.delivered.requirement());
                (pool == Database.Pool.MOVES ? means.moves() : means.loads()).execute(() -> run(attempt));
            } catch (Stale e) {
                failed(e);
            }
        }

        private void run(Attempt attempt) {
            var passed = new CompletableFuture<Void>();
            // A thread that waits for a future may run its dependents, and that of `passed` is for the engine's alone.
            CompletableFuture<Void> watched = passed.copy();
            try {
                TableReader.View view = read(attempt, passed);
                try {
                    means.seam().prompt(view, watched);
                } catch (InterruptedException | RuntimeException e) {
                    core.loop.execute(() -> passed.completeExceptionally(e));
                }
            } catch (IOException | InterruptedException | RuntimeException e) {
                failed(e);
            }
        }

        /** Hands the rows over before their transaction has ended, so that no client waits for that round trip. */
        private TableReader.View read(Attempt attempt, CompletableFuture<Void> passed)
                throws IOException, InterruptedException {
            String sql = clauses == null ? print() : clauses;
            clauses = sql;
            return means.seam().read(pool, attempt.version(), attempt.requirement(), (reader, view) -> {
                Collector collector = collect(view.snapshot());
                try {
                    copy(reader, attempt.version(), sql, collector.sink());
                } catch (IOException | RuntimeException e) {
                    collector.close().run();
                    throw e;
                }
                var _ = passed.whenComplete((_, broken) -> settle(attempt, view.snapshot(), collector, broken));
                Seam.addFence(core, view.fence(), passed);
                return view;
            });
        }

        private void copy(TableReader reader, Table version, String sql, TableReader.RowSink sink) throws IOException {
            if (pool == Database.Pool.MOVES) {
                reader.copy(version.columnsIn(slots), List.of(), sql, sink);
                return;
            }
            try (var progress = new LoadProgress("subquery", version.name())) {
                reader.copy(version.columnsIn(slots), List.of(), sql, row -> {
                    progress.countRow();
                    sink.accept(row);
                });
                progress.noteLoaded();
            }
        }

        private void settle(Attempt attempt, Snapshot snapshot, Collector collector, @Nullable Throwable broken) {
            if (broken == null && core.streamRun() == attempt.streamRun()) {
                core.delivered.forgetSeenBy(snapshot);
                collector.deliver().run();
                readers.forEach(core.held::wake);
                ended();
            } else {
                failed(new Stale("the replication stream was interrupted"));
            }
            collector.close().run();
        }

        /** For any thread. */
        private void failed(Exception cause) {
            RuntimeException failure = Failures.translate(cause, "where");
            if (Failures.isPassing(failure)) {
                LOG.debug("A query of {} will be repeated: {}", table.version.name(), failure.getMessage());
                Executor later =
                        CompletableFuture.delayedExecutor(pauseMillis, TimeUnit.MILLISECONDS, core.loop::execute);
                pauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE.toMillis());
                later.execute(this::start);
            } else {
                core.loop.execute(() -> {
                    readers.forEach(entry -> core.shapes.fail(entry, failure));
                    ended();
                });
            }
        }
    }

    @Override
    public void ask(Set<Question> questions) {
        Thread.ofVirtual().name("oracle").start(() -> answer(questions));
    }

    private void answer(Set<Question> questions) {
        var learnt = new HashMap<Question, Answer>();
        try {
            try {
                learnt.putAll(means.oracle().answerAll(questions));
            } catch (DatabaseException e) {
                LOG.warn("Some shapes are waiting for Postgres to compare values: {}", e.getMessage());
                Thread.sleep(LONGEST_PAUSE);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            core.loop.execute(() -> core.held.learn(learnt));
        }
    }
}

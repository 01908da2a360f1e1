package millrace.engine;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import millrace.catalog.Table;
import millrace.catalog.TableName;
import millrace.change.DeliveredTransactions.Requirement;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.postgres.Database;
import millrace.postgres.TableReader;
import org.jspecify.annotations.Nullable;

/**
 * Joins a Postgres snapshot to the stream, from a worker thread.
 *
 * <p>Two rules make every transaction count exactly once. The snapshot must see all that the stream had delivered when
 * the reader joined it, or it is taken again. And nothing may be built on the snapshot until the stream reaches its
 * fence, since only then is all that it saw both delivered and safe from a crash of Postgres.
 */
final class Seam {
    static final Duration PATIENCE = Duration.ofSeconds(20);
    private static final Duration LONGEST_PAUSE = Duration.ofMillis(250);
    /** On a busy database, some other commit flushes the fence this soon. */
    private static final Duration UNPROMPTED = Duration.ofMillis(2);

    private final Database database;
    private final EngineMetrics metrics;

    @FunctionalInterface
    interface Query<T> {
        T run(TableReader reader, TableReader.View view) throws IOException;
    }

    Seam(Database database, EngineMetrics metrics) {
        this.database = database;
        this.metrics = metrics;
    }

    /** Runs a task on the engine thread, between transactions, and waits for its result. */
    static <T extends @Nullable Object> T onEngine(Core core, Supplier<T> task) throws InterruptedException {
        return Waits.await(core.loop.call(task), Duration.ofMinutes(10), "the engine to finish a large transaction");
    }

    /**
     * Runs a query under a snapshot that meets the requirement.
     *
     * @throws Stale if the table is not at this version
     */
    <T> T read(Database.Pool pool, Table table, Requirement requirement, Query<T> query)
            throws IOException, InterruptedException {
        return read(pool, table, List.of(), requirement, query);
    }

    /** As above, for a query that reads other tables too. */
    <T> T read(Database.Pool pool, Table table, List<TableName> alsoRead, Requirement requirement, Query<T> query)
            throws IOException, InterruptedException {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        for (long pause = 1; System.nanoTime() - deadline < 0; pause = Math.min(2 * pause, LONGEST_PAUSE.toMillis())) {
            try (TableReader reader = TableReader.lock(database, pool, table.stored(), alsoRead)) {
                TableReader.View view = reader.takeSnapshot();
                if (!table.source().equals(view.definition())) {
                    throw new Stale("the table's definition changed");
                }
                if (requirement.isMetBy(view.snapshot())) {
                    return query.run(reader, view);
                }
            }
            metrics.snapshotsRetaken.increment();
            Thread.sleep(pause);
        }
        throw new MillraceException(
                ErrorCode.UNAVAILABLE, "A commit is not yet visible in Postgres. It may be waiting for a standby.");
    }

    /** Completes when the stream reaches the view's fence, which it is made sure to do. */
    CompletableFuture<Void> fence(Core core, TableReader.View view) throws InterruptedException {
        var passed = new CompletableFuture<Void>();
        addFence(core, view.fence(), passed);
        prompt(view, passed);
        return passed;
    }

    /**
     * The half of {@link #fence} that does not wait. What already depends on the future runs on the engine thread,
     * unless the fence is broken.
     */
    static void addFence(Core core, long point, CompletableFuture<Void> passed) {
        core.loop.execute(
                () -> core.addFence(point, passed),
                () -> passed.completeExceptionally(new Stale("the engine restarted")));
    }

    /** The half of {@link #fence} that makes sure the stream gets there. */
    void prompt(TableReader.View view, CompletableFuture<?> passed) throws InterruptedException {
        if (!view.fenceIsFlushed() && !Waits.isDoneWithin(passed, UNPROMPTED)) {
            database.flushWal();
        }
    }
}

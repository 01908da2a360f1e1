package millrace.engine;

import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.log.DataFolder;
import millrace.log.Disk;
import millrace.postgres.Catalog;
import millrace.postgres.Database;
import millrace.postgres.DatabaseSettings;
import millrace.postgres.Mirrors;
import millrace.postgres.PostgresOracle;
import millrace.postgres.Publication;
import millrace.postgres.ReplicationConnection;
import millrace.postgres.SlotMonitor;
import millrace.postgres.Upstream;
import millrace.shape.ShapeFeed;
import millrace.shape.ShapeRequest;
import millrace.shape.Subset;
import millrace.shape.SubsetRequest;
import millrace.view.ViewCatalog;
import org.jspecify.annotations.Nullable;

/**
 * Follows one database and keeps its shapes.
 *
 * <pre>
 * replication thread (Follower) --transactions--> engine thread (Core) --checkpoints--> log writer thread
 *                                                    ^             \--wake-ups--> readers
 * workers (ShapeRequests, ShapeLoader, Adoption) --tasks
 * </pre>
 */
public final class Engine implements ShapeService, AutoCloseable {
    private static final int ATTEMPTS = 5;

    private final Availability availability = new Availability();
    private final Headroom headroom = new Headroom();
    private final ExecutorService waiters = Executors.newVirtualThreadPerTaskExecutor();
    /** Platform threads, because a query's rows keep one busy. There is one for each pooled connection. */
    private final ThreadPoolExecutor queries;

    /** A few for each table at most, since {@link HeldShapes} limits its queries, and one that builds views. */
    private final ExecutorService moves = Executors.newCachedThreadPool(
            Thread.ofPlatform().name("move-", 1).daemon().factory());

    private final Database database;
    private final Activity activity;
    private final Follower follower;
    private final CatalogMonitor monitor;
    private final SlotMonitor slot;
    private final ShapeRequests requests;
    private final MaintainedViews views;
    private final Inspector inspector;

    @FunctionalInterface
    interface Attempt<T> {
        T run(boolean fresh) throws IOException, InterruptedException;
    }

    private Engine(
            EngineSettings settings,
            Database database,
            int poolSize,
            Disk disk,
            Mirrors mirrors,
            Upstream.Factory upstreams,
            EngineMetrics metrics) {
        this.database = database;
        queries = new ThreadPoolExecutor(
                poolSize,
                poolSize,
                1,
                TimeUnit.MINUTES,
                new LinkedBlockingQueue<>(),
                Thread.ofPlatform().name("query-", 1).daemon().factory());
        queries.allowCoreThreadTimeOut(true);
        activity = new Activity(settings.idleTimeout());
        slot = new SlotMonitor(database, metrics.registry, activity);
        var catalog = new Catalog(database, mirrors);
        var publication = new Publication(database);
        var seam = new Seam(database, metrics);
        var adoption = new Adoption(database, catalog, publication, seam);
        var loader = new ShapeLoader(seam, catalog, new PostgresOracle(database), queries, metrics);
        requests = new ShapeRequests(settings, availability, database, catalog, adoption, seam);
        var readerQueries =
                new ReaderQueries.Means(seam, loader, queries, moves, new PostgresOracle(database), metrics);
        var viewCatalog = new ViewCatalog(database, catalog);
        var resyncs = new ResyncWorker.Means(database, catalog, viewCatalog, adoption);
        follower = new Follower(
                settings,
                database,
                upstreams,
                publication,
                readerQueries,
                resyncs,
                disk,
                metrics,
                activity,
                availability);
        views = new MaintainedViews(
                new TableAllowList(settings.tables()),
                availability,
                activity,
                catalog,
                viewCatalog,
                adoption,
                seam,
                database.liveViewRepair());
        inspector = new Inspector(availability, activity, new TableAllowList(settings.tables()));
        monitor = new CatalogMonitor(
                catalog, viewCatalog, adoption, availability, activity, metrics, follower::reconnect);
    }

    /**
     * Returns once the settings and the database have been checked. Recovery goes on in the background.
     *
     * @throws MillraceException with the fix, if they will not do
     */
    public static Engine start(EngineSettings settings, DatabaseSettings database, MeterRegistry registry) {
        return start(settings, database, registry, Disk.REAL);
    }

    public static Engine start(EngineSettings settings, DatabaseSettings database, MeterRegistry registry, Disk disk) {
        return start(settings, database, registry, disk, Mirrors.NONE);
    }

    /** As above, for a database that is one of several regions. */
    public static Engine start(
            EngineSettings settings, DatabaseSettings database, MeterRegistry registry, Disk disk, Mirrors mirrors) {
        return start(settings, database, registry, disk, mirrors, ReplicationConnection::open);
    }

    /** As above, with the commits coming from somewhere that may not be the database's slot. */
    public static Engine start(
            EngineSettings settings,
            DatabaseSettings database,
            MeterRegistry registry,
            Disk disk,
            Mirrors mirrors,
            Upstream.Factory upstreams) {
        DataFolder.check(settings.dataDir());
        var metrics = new EngineMetrics(registry);
        Database opened = Database.open(database);
        try {
            var engine = new Engine(settings, opened, database.poolSize(), disk, mirrors, upstreams, metrics);
            engine.measure(metrics);
            engine.follower.start();
            engine.monitor.start();
            engine.slot.start();
            return engine;
        } catch (RuntimeException e) {
            opened.close();
            throw e;
        }
    }

    private void measure(EngineMetrics metrics) {
        metrics.gauge("replication.up", "1 while the stream is running", () -> availability.isStreaming() ? 1 : 0);
        metrics.gauge(
                "replication.durable.lsn", "Where a restart would resume", () -> of(c -> c.checkpointer.durable()));
        metrics.gauge(
                "shapes",
                "Shapes that exist",
                () -> of(core -> core.shapes.all().size()));
        metrics.gauge(
                "subqueries",
                "Distinct subqueries, each held once",
                () -> of(core -> core.subqueries.all().size()));
        metrics.gauge(
                "disk.bytes",
                "The size of the stored logs and state",
                () -> of(core -> core.housekeeper.budget.usedBytes()));
        metrics.gauge(
                "disk.budget.spent",
                "1 while new shapes are refused for --disk-budget",
                () -> of(core -> core.housekeeper.budget.isSpent() ? 1 : 0));
        metrics.measureSubqueries(() -> {
            Core core = availability.core();
            return core == null ? new SubquerySweep.Census() : core.sweep.census();
        });
        metrics.gauge(
                "views",
                "Views that are maintained, those of subqueries included",
                () -> of(core -> core.views.all().size()));
        metrics.gauge(
                "views.behind",
                "Views that are loading or waiting for Postgres",
                () -> of(core -> core.views.census().behind()));
        metrics.gauge(
                "views.arrangements",
                "Indexes that views' joins share",
                () -> of(core -> core.views.census().arrangements()));
        metrics.gauge(
                "views.rows",
                "Rows in all views",
                () -> of(core -> core.views.census().rows()));
        metrics.gauge(
                "views.bytes",
                "The part of --view-memory that is in use",
                () -> of(core -> core.views.budget.usedBytes()));
        metrics.gauge("sql.subscriptions", "Open SUBSCRIBE statements", () -> of(core -> core.views.subscribers()));
        metrics.gauge("shapes.held", "Shapes and subqueries waiting for Postgres", () -> of(core -> core.held.count()));
        metrics.gauge(
                "tables",
                "Tables that are tracked",
                () -> of(core -> core.tables.all().size()));
    }

    private long of(ToLongFunction<Core> measure) {
        Core core = availability.core();
        return core == null ? 0 : measure.applyAsLong(core);
    }

    /** Completes when the engine has been closed, and fails if it stops for a reason that no retry can mend. */
    public CompletableFuture<Void> stopped() {
        return follower.stopped();
    }

    public Inspector inspector() {
        return inspector;
    }

    public MaintainedViews views() {
        return views;
    }

    /** Fails if the engine is not running. */
    public CompletableFuture<List<TableVersion>> tableVersions() {
        return submit(waiters, "table", 0, _ -> {
            Core core = availability.await(false);
            return Seam.onEngine(core, core.tables::versions);
        });
    }

    public Database database() {
        return database;
    }

    @Override
    public Health health() {
        return availability.health();
    }

    @Override
    public @Nullable ShapeFeed find(ShapeRequest request, String handle, boolean live) {
        activity.noteRequest();
        return requests.find(request, handle, live);
    }

    @Override
    public CompletableFuture<ShapeFeed> open(ShapeRequest request, @Nullable String handle, boolean live) {
        return submit(waiters, "where", request.chars(), fresh -> requests.open(request, handle, live, fresh));
    }

    @Override
    public CompletableFuture<Subset> subset(ShapeFeed shape, ShapeRequest request, SubsetRequest subset) {
        return submit(queries, "subset", subset.chars(), fresh -> requests.subset(shape, request, subset, fresh));
    }

    @Override
    public CompletableFuture<Boolean> delete(@Nullable ShapeRequest request, @Nullable String handle) {
        return submit(waiters, "where", request == null ? 0 : request.chars(), _ -> requests.delete(request, handle));
    }

    private <T> CompletableFuture<T> submit(Executor executor, String blamed, int chars, Attempt<T> attempt) {
        activity.noteRequest();
        Runnable leave;
        try {
            leave = headroom.admit(chars);
        } catch (MillraceException full) {
            return CompletableFuture.failedFuture(full);
        }
        var result = new CompletableFuture<T>();
        executor.execute(() -> {
            try {
                result.complete(retrying(blamed, attempt));
            } catch (RuntimeException | Error e) {
                result.completeExceptionally(e);
            } finally {
                leave.run();
            }
        });
        return result;
    }

    static <T> T retrying(String blamed, Attempt<T> attempt) {
        for (int tries = 1; ; tries++) {
            try {
                return attempt.run(tries > 1);
            } catch (IOException | InterruptedException | RuntimeException e) {
                RuntimeException failure = Failures.translate(e, blamed);
                if (!(failure instanceof Stale)) {
                    throw failure;
                }
                if (tries == ATTEMPTS) {
                    throw new MillraceException(ErrorCode.UNAVAILABLE, "Try again: " + failure.getMessage() + ".");
                }
            }
        }
    }

    @Override
    public void close() {
        slot.close();
        monitor.close();
        follower.close();
        waiters.shutdownNow();
        queries.shutdownNow();
        moves.shutdownNow();
        database.close();
    }
}

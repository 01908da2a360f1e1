package millrace.console;

import io.micrometer.core.instrument.MeterRegistry;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import millrace.engine.Engine;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.postgres.DatabaseException;
import millrace.region.Regions;
import org.jspecify.annotations.Nullable;

/** Keeps a history of the server's measurements, and makes reports as JSON. Thread-safe. */
public final class WebConsole implements AutoCloseable {
    private static final int THREADS = 4;
    private static final int MAX_QUEUED = 32;

    /** Printing a plan recurses as deeply as its expressions are nested. */
    private static final long STACK_BYTES = 32 << 20;

    private final Map<String, Report> reports;
    private final Sampler sampler;
    private final ThreadPoolExecutor threads = new ThreadPoolExecutor(
            THREADS,
            THREADS,
            1,
            TimeUnit.MINUTES,
            new ArrayBlockingQueue<>(MAX_QUEUED),
            Thread.ofPlatform()
                    .name("console-", 1)
                    .daemon()
                    .stackSize(STACK_BYTES)
                    .factory());

    /**
     * Starts sampling.
     *
     * @param regions null for a node that stands alone
     */
    public WebConsole(
            String version, Engine engine, @Nullable Regions regions, boolean takesPushes, MeterRegistry registry) {
        threads.allowCoreThreadTimeOut(true);
        var history = new History();
        sampler = new Sampler(registry, history);
        reports = Map.of(
                "status", new StatusReport(version, engine, regions, takesPushes, history),
                "shapes", new ShapesReport(engine.inspector()),
                "subqueries", new SubqueriesReport(engine.inspector()),
                "views", new ViewsReport(engine.inspector()),
                "plan", new PlanReport(engine.inspector()),
                "push", new PushReport(engine.database()),
                "regions", new RegionsReport(regions, registry),
                "tables", new TablesReport(engine));
    }

    /**
     * Completes with nothing if there is no such report, or no such thing to report on.
     *
     * @param parameters gives a parameter's value, or null
     * @throws RejectedExecutionException if too many reports are waiting
     */
    public CompletableFuture<Optional<byte[]>> report(String name, Function<String, @Nullable String> parameters) {
        Report report = reports.get(name);
        if (report == null) {
            return CompletableFuture.completedFuture(Optional.empty());
        }
        return CompletableFuture.supplyAsync(() -> make(report, new Parameters(parameters)), threads);
    }

    private static Optional<byte[]> make(Report report, Parameters parameters) {
        try {
            return Optional.ofNullable(report.make(parameters)).map(JsonDocument::of);
        } catch (DatabaseException e) {
            throw new MillraceException(ErrorCode.UNAVAILABLE, "Postgres did not answer: " + e.getMessage());
        }
    }

    @Override
    public void close() {
        sampler.close();
        threads.shutdownNow();
    }
}

package millrace.console;

import java.util.List;
import millrace.engine.Engine;
import millrace.engine.Inspector;
import millrace.engine.ShapeService;
import millrace.region.Regions;
import org.jspecify.annotations.Nullable;

/** How the server stands, with the samples that the asker lacks. It waits for neither the engine nor Postgres. */
final class StatusReport implements Report {
    /**
     * Times are in milliseconds since 1970.
     *
     * @param series the names of each sample's values
     * @param latest null until the first sample is taken
     */
    record Document(
            String version,
            String database,
            @Nullable String region,
            boolean takesPushes,
            long startedAt,
            long now,
            ShapeService.Health health,
            Inspector.Standing engine,
            List<Series> series,
            @Nullable Sample latest,
            long stepMillis,
            List<Sample> samples) {}

    private final String version;
    private final Engine engine;
    private final @Nullable String region;
    private final boolean takesPushes;
    private final History history;
    private final long startedAt = System.currentTimeMillis();

    StatusReport(String version, Engine engine, @Nullable Regions regions, boolean takesPushes, History history) {
        this.version = version;
        this.engine = engine;
        this.region = regions == null ? null : regions.topology().here();
        this.takesPushes = takesPushes;
        this.history = history;
    }

    @Override
    public Object make(Parameters parameters) {
        History.Window window = parameters.choice("window", history.windows(), "5m");
        long after = parameters.number("after", 0, Long.MAX_VALUE, 0);
        return new Document(
                version,
                engine.database().settings().url().database(),
                region,
                takesPushes,
                startedAt,
                System.currentTimeMillis(),
                engine.health(),
                engine.inspector().standing(),
                List.of(Series.values()),
                history.latest(),
                window.step().toMillis(),
                window.after(after));
    }
}

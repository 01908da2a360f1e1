package millrace.engine;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.DistributionSummary;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import millrace.change.Bookmark;
import millrace.engine.SubquerySweep.Census;
import millrace.engine.SubquerySweep.Spread;

/** The engine's measurements. They outlive its restarts. */
final class EngineMetrics {
    private static final Instant POSTGRES_EPOCH = Instant.parse("2000-01-01T00:00:00Z");

    /** From 100 microseconds to 500 seconds. */
    private static final Duration[] LATENCY_BUCKETS = LongStream.iterate(100, micros -> micros * 10)
            .limit(7)
            .flatMap(micros -> LongStream.of(micros, 2 * micros, 3 * micros, 5 * micros))
            .mapToObj(micros -> Duration.of(micros, ChronoUnit.MICROS))
            .toArray(Duration[]::new);

    final Counter transactions;
    final Counter changes;
    final Counter connections;
    final Counter shapesCreated;
    final Counter shapesDropped;
    final Counter shapeFailures;
    final Counter shapesExpired;
    final Counter shapesEvicted;
    final Counter historyDropped;
    final Counter compactionFailures;
    final Counter snapshotsRetaken;
    final DistributionSummary moveQueries;
    final DistributionSummary loadQueries;
    final Counter viewRowsRead;
    final Timer viewBuilds;
    final Timer loads;
    final Timer seeds;
    final Timer removals;
    final Timer checkpoints;
    final Timer compactions;

    final MeterRegistry registry;
    private final Timer latency;
    private final MultiGauge versions;
    private final MultiGauge versionReaders;

    EngineMetrics(MeterRegistry registry) {
        this.registry = registry;
        transactions = counter("replication.transactions", "Transactions applied");
        changes = counter("replication.changes", "Row changes applied to tracked tables");
        connections = counter("replication.connections", "Times that the stream was started");
        shapesCreated = counter("shapes.started", "Shapes created");
        shapesDropped = counter("shapes.dropped", "Shapes dropped, for any reason");
        shapeFailures = counter("shapes.failures", "Shapes dropped because a change could not be applied to them");
        shapesExpired = counter("shapes.expired", "Shapes dropped because they were idle");
        shapesEvicted = counter("shapes.evicted", "Shapes dropped for --disk-budget");
        historyDropped = counter("history.dropped.bytes", "Messages and snapshots dropped after compactions");
        compactionFailures =
                counter("compaction.failures", "Attempts to compact a log or drop its history that failed");
        compactions = timer("compaction", "Writing a log's next snapshot");
        snapshotsRetaken = counter("snapshots.retaken", "Snapshots that missed a commit which had been streamed");
        moveQueries = summary("moves.query", "Queries for the rows that moves flip, and the characters of SQL in each");
        loadQueries = summary(
                "subqueries.bound", "First loads that bind subqueries' values, and the characters of SQL in each");
        seeds = timer("subqueries.seed", "Routing a subquery's values to its first reader in a group");
        removals = timer("shapes.removal", "Taking a shape out of the filter, with the subqueries that only it read");
        viewRowsRead = counter("views.rows.read", "Rows of views that first loads, moves and subsets looked at");
        viewBuilds = timer("views.build", "Planning and loading views");
        loads = timer("shapes.load", "First loads, until they are durable");
        checkpoints = timer("checkpoint", "Writing and syncing a checkpoint");
        latency = Timer.builder("millrace.replication.latency")
                .description("From a commit in Postgres to its being applied, for the last of each batch")
                .serviceLevelObjectives(LATENCY_BUCKETS)
                .register(registry);
        versions = MultiGauge.builder("millrace.table.version")
                .description("The number of a table's present schema version")
                .register(registry);
        versionReaders = MultiGauge.builder("millrace.table.readers")
                .description("Shapes or views that were bound to one version of a table")
                .register(registry);
    }

    /** Compares two machines' clocks, so a commit can seem to lie ahead. */
    void noteApplied(Bookmark batchEnd) {
        long micros = ChronoUnit.MICROS.between(POSTGRES_EPOCH, Instant.now()) - batchEnd.lastCommitMicros();
        latency.record(Math.max(0, micros), TimeUnit.MICROSECONDS);
    }

    void show(List<TableVersion> all) {
        List<MultiGauge.Row<?>> numbers = new ArrayList<>();
        List<MultiGauge.Row<?>> readers = new ArrayList<>();
        for (TableVersion version : all) {
            Tags table = Tags.of("table", version.table().toString());
            if (version.current()) {
                numbers.add(MultiGauge.Row.of(table, version.number()));
            }
            Tags numbered = table.and("version", Integer.toString(version.number()));
            readers.add(MultiGauge.Row.of(numbered.and("kind", "shape"), version.shapes()));
            readers.add(MultiGauge.Row.of(numbered.and("kind", "view"), version.views()));
        }
        versions.register(numbers, true);
        versionReaders.register(readers, true);
    }

    private Counter counter(String name, String description) {
        return Counter.builder("millrace." + name).description(description).register(registry);
    }

    private DistributionSummary summary(String name, String description) {
        return DistributionSummary.builder("millrace." + name)
                .description(description)
                .register(registry);
    }

    void measureSubqueries(Supplier<Census> census) {
        spread("values", "Values", () -> census.get().values);
        spread("histories", "Values with a retained history", () -> census.get().histories);
        spread("lag", "Moves that the slowest reader has yet to make", () -> census.get().lags);
        spread("readers", "Shapes and subqueries that read them", () -> census.get().readers);
        gauge("subqueries.history.length.max", "Toggles in the longest history", () -> census.get().historyLengths.max);
        gauge(
                "subqueries.history.length.mean",
                "Toggles in the mean history",
                () -> census.get().meanHistoryLength());
        gauge("subqueries.groups", "Routing groups", () -> census.get().groups);
        gauge("subqueries.children", "Child nodes in all groups", () -> census.get().children.total);
        gauge("subqueries.children.max", "Child nodes in the largest group", () -> census.get().children.max);
    }

    private void spread(String name, String subject, Supplier<Spread> spread) {
        gauge("subqueries." + name, subject + ", summed over subqueries", () -> spread.get().total);
        gauge("subqueries." + name + ".max", subject + ", for the subquery with most", () -> spread.get().max);
    }

    private Timer timer(String name, String description) {
        return Timer.builder("millrace." + name).description(description).register(registry);
    }

    void gauge(String name, String description, Supplier<Number> value) {
        Gauge.builder("millrace." + name, value).description(description).register(registry);
    }
}

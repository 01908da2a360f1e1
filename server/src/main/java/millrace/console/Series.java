package millrace.console;

import io.micrometer.core.instrument.Meter;
import java.util.Arrays;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;

/** What the console samples, and from which meters. */
@SuppressWarnings("ImmutableEnumChecker") // A recipe holds no state; the probes that it makes do.
enum Series {
    LAG_BYTES(level("millrace.replication.lag.bytes")),
    RETAINED_WAL_BYTES(level("millrace.replication.retained.wal.bytes")),
    KAFKA_LAG(level("millrace.kafka.lag.offsets")),
    CHANGES(rate("millrace.replication.changes")),
    TRANSACTIONS(rate("millrace.replication.transactions")),
    LATENCY_MEAN(new Recipe(() -> Probe.mean("millrace.replication.latency", _ -> true), false)),
    LATENCY_P99(new Recipe(() -> Probe.quantile("millrace.replication.latency", 0.99), true)),
    REQUESTS(requests(_ -> true)),
    REFETCHES(requests(tagged("status", "409"))),
    SERVER_ERRORS(requests(tagged("status", "500", "503"))),
    RESPONSE_TIME(new Recipe(
            () -> Probe.mean("millrace.http.requests", tagged("kind", "initial", "catch_up", "subset")), false)),
    WAITING(level("millrace.http.admitted.requests", tagged("limit", "existing"))),
    CONNECTIONS(level("millrace.http.connections")),
    SQL_SESSIONS(level("millrace.sql.sessions")),
    SHAPES(level("millrace.shapes")),
    SHAPES_HELD(level("millrace.shapes.held")),
    SHAPES_STARTED(rate("millrace.shapes.started")),
    SHAPES_DROPPED(rate("millrace.shapes.dropped")),
    SUBQUERIES(level("millrace.subqueries")),
    SUBQUERY_READERS(level("millrace.subqueries.readers")),
    SUBQUERY_HISTORIES(level("millrace.subqueries.histories")),
    SUBQUERY_LAG(level("millrace.subqueries.lag.max")),
    MOVE_QUERIES(rate("millrace.moves.query")),
    VIEWS(level("millrace.views")),
    VIEW_ROWS(level("millrace.views.rows")),
    VIEW_BYTES(level("millrace.views.bytes")),
    DISK_BYTES(level("millrace.disk.bytes")),
    DISK_BUDGET_SPENT(level("millrace.disk.budget.spent")),
    HEAP_BYTES(level("jvm.memory.used", tagged("area", "heap"))),
    CPU(level("process.cpu.usage")),
    PUSH_APPLIED(rate("millrace.push.events", tagged("outcome", "applied"))),
    PUSH_SKIPPED(rate("millrace.push.events", tagged("outcome", "skipped"))),
    LOCAL_HITS(rate("millrace.region.local.hits")),
    RIGHT_HINTS(rate("millrace.region.hints.right")),
    FAN_OUTS(rate("millrace.region.fan.outs")),
    IN_DOUBT_AGE(level("millrace.region.in.doubt.age"));

    /** {@code peaks} says that a long step shows its highest sample and not their mean, so that no spike is lost. */
    private record Recipe(Supplier<Probe> probes, boolean peaks) {}

    private final Recipe recipe;

    Series(Recipe recipe) {
        this.recipe = recipe;
    }

    Probe newProbe() {
        return recipe.probes().get();
    }

    /** One value for a run of samples. */
    double merge(DoubleStream samples) {
        DoubleStream known = samples.filter(Double::isFinite);
        return (recipe.peaks() ? known.max() : known.average()).orElse(Double.NaN);
    }

    private static Recipe level(String name) {
        return level(name, _ -> true);
    }

    private static Recipe level(String name, Predicate<Meter.Id> wanted) {
        return new Recipe(() -> meters -> meters.sum(name, wanted), true);
    }

    private static Recipe rate(String name) {
        return rate(name, _ -> true);
    }

    private static Recipe rate(String name, Predicate<Meter.Id> wanted) {
        return new Recipe(() -> Probe.rate(name, wanted), false);
    }

    /** Those of users: not the console's own, nor probes of health. */
    private static Recipe requests(Predicate<Meter.Id> wanted) {
        return rate(
                "millrace.http.requests",
                wanted.and(tagged("kind", "console", "health", "other").negate()));
    }

    private static Predicate<Meter.Id> tagged(String tag, String... values) {
        return id -> Arrays.asList(values).contains(id.getTag(tag));
    }
}

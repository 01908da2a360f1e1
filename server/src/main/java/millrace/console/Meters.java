package millrace.console;

import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The meters that a registry has at one moment, by name. */
final class Meters {
    private final Map<String, List<Meter>> byName;
    private final long nanos;

    Meters(MeterRegistry registry) {
        byName = registry.getMeters().stream()
                .collect(Collectors.groupingBy(meter -> meter.getId().getName()));
        nanos = registry.config().clock().monotonicTime();
    }

    long nanos() {
        return nanos;
    }

    double sum(String name) {
        return sum(name, _ -> true);
    }

    /** Of gauges' values, or of counters' and timers' counts. NaN if there is no such meter. */
    double sum(String name, Predicate<Meter.Id> wanted) {
        return find(name, wanted)
                .mapToDouble(meter -> meter.measure().iterator().next().getValue())
                .reduce(Double::sum)
                .orElse(Double.NaN);
    }

    Stream<Timer> timers(String name, Predicate<Meter.Id> wanted) {
        return find(name, wanted).map(Timer.class::cast);
    }

    private Stream<Meter> find(String name, Predicate<Meter.Id> wanted) {
        return byName.getOrDefault(name, List.of()).stream().filter(meter -> wanted.test(meter.getId()));
    }
}

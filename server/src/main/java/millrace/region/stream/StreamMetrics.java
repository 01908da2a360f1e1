package millrace.region.stream;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.util.function.Supplier;

/** What the streams have done. */
final class StreamMetrics {
    final Counter changes;
    final Timer loads;
    private final MeterRegistry registry;

    StreamMetrics(MeterRegistry registry) {
        this.registry = registry;
        changes = Counter.builder("millrace.region.mirror.changes")
                .description("Row changes that streams have brought to mirrors")
                .register(registry);
        loads = Timer.builder("millrace.region.mirror.loads")
                .description("Loads of mirrors, first and later ones")
                .register(registry);
    }

    void gauge(String name, String description, Supplier<Number> value, String... tags) {
        Gauge.builder("millrace.region." + name, value)
                .description(description)
                .tags(tags)
                .register(registry);
    }
}

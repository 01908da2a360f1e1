package millrace.kafka;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/** The feed's measurements. Thread-safe. */
final class FeedMetrics {
    final Counter bytes;
    final Counter histories;

    private final Counter transactions;
    private final Timer batches;
    private final AtomicLong position = new AtomicLong();

    FeedMetrics(MeterRegistry registry, BooleanSupplier up) {
        bytes = counter(registry, "bytes", "Bytes sent to the topic, before compression");
        histories = counter(registry, "histories", "Histories begun, each of which retires every handle");
        transactions = counter(registry, "transactions", "Postgres transactions that Kafka has acknowledged");
        batches = Timer.builder("millrace.feed.batches")
                .description("Time to write a batch and have it acknowledged")
                .register(registry);
        Gauge.builder("millrace.feed.published.lsn", position::get)
                .description("The topic has every commit below this point")
                .register(registry);
        Gauge.builder("millrace.feed.up", () -> up.getAsBoolean() ? 1 : 0)
                .description("1 while this feed is publishing")
                .register(registry);
    }

    private static Counter counter(MeterRegistry registry, String name, String description) {
        return Counter.builder("millrace.feed." + name).description(description).register(registry);
    }

    void published(int count, long reached, long nanos) {
        transactions.increment(count);
        position.set(reached);
        batches.record(nanos, TimeUnit.NANOSECONDS);
    }
}

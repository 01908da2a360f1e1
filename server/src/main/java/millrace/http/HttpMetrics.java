package millrace.http;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Timer;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.netty.channel.Channel;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The HTTP server's measurements. No label holds anything that a client chose. Thread-safe. */
final class HttpMetrics {
    /** The status recorded for a client that left unanswered, as nginx does. */
    static final int CLIENT_LEFT = 499;

    private static final int STATUSES = 600;
    private static final Duration[] BUCKETS = LongStream.of(1, 5, 25, 100, 500, 2_500, 10_000)
            .mapToObj(Duration::ofMillis)
            .toArray(Duration[]::new);

    private final PrometheusMeterRegistry registry;
    private final AtomicReferenceArray<@Nullable Timer> timers =
            new AtomicReferenceArray<>(RequestKind.values().length * STATUSES);
    private final AtomicInteger connections = new AtomicInteger();
    private final Counter bodyBytes;
    private final Counter stalled;
    private final Counter turnedAway;

    HttpMetrics(
            PrometheusMeterRegistry registry, Limit initial, Limit existing, PayloadStore store, ClientMemory memory) {
        this.registry = registry;
        this.bodyBytes = Counter.builder("millrace.http.response.bytes")
                .description("Bytes of response bodies, after compression")
                .register(registry);
        this.stalled = Counter.builder("millrace.http.stalled.readers")
                .description("Clients cut off for not reading their response")
                .register(registry);
        this.turnedAway = Counter.builder("millrace.http.turned.away")
                .description("Sockets and streams closed for want of room to read their request")
                .register(registry);
        gauge("client.memory.bytes", "Memory set aside for clients' sockets, requests and buffers", memory.bytes::used);
        gauge("client.memory.limit.bytes", "The most that can be set aside for clients", memory.bytes::maximum);
        gauge("connections", "Open client sockets", connections::get);
        gauge("admitted.requests", "Requests that count against a limit", initial::used, "limit", "initial");
        gauge("admitted.requests", "Requests that count against a limit", existing::used, "limit", "existing");
        gauge("held.bytes", "Bytes of responses cached or being sent", store::memoryBytes, "place", "memory");
        gauge("held.bytes", "Bytes of responses cached or being sent", store::spilledBytes, "place", "disk");
    }

    void track(Channel socket) {
        connections.incrementAndGet();
        socket.closeFuture().addListener(_ -> connections.decrementAndGet());
    }

    void record(RequestKind kind, int status, long nanos, long bytes) {
        @SuppressWarnings("EnumOrdinal") // The registry's own lookup would allocate on every request.
        int index = kind.ordinal() * STATUSES + status;
        Timer timer = timers.get(index);
        if (timer == null) {
            timer = Timer.builder("millrace.http.requests")
                    .description("Time from a request's arrival to the end of its response")
                    .tags("kind", kind.name().toLowerCase(Locale.ROOT), "status", Integer.toString(status))
                    .serviceLevelObjectives(BUCKETS)
                    .register(registry);
            timers.set(index, timer);
        }
        timer.record(nanos, NANOSECONDS);
        bodyBytes.increment((double) bytes);
    }

    void turnedAway() {
        turnedAway.increment();
    }

    void stalled() {
        stalled.increment();
    }

    String scrape() {
        return registry.scrape();
    }

    private void gauge(String name, String description, Supplier<Number> value, String... tags) {
        Gauge.builder("millrace.http." + name, value)
                .description(description)
                .tags(tags)
                .register(registry);
    }
}

package millrace.http;

import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.util.concurrent.atomic.AtomicReference;
import millrace.console.WebConsole;
import millrace.engine.ShapeService;
import millrace.metrics.Heap;
import millrace.push.Limits;
import millrace.push.PushService;
import org.jspecify.annotations.Nullable;

/**
 * What all the connections of one server share.
 *
 * @param push null if pushing is off
 * @param console null if there is none
 * @param initial counts requests that are opening a shape or querying Postgres
 * @param existing counts requests that are waiting on a log that is open
 * @param uploads counts the bytes of request bodies that are still arriving
 * @param pushUploads does the same for pushes
 */
record Services(
        HttpSettings settings,
        ShapeService shapes,
        @Nullable PushService push,
        @Nullable WebConsole console,
        Workers workers,
        Encoder encoder,
        PageCache pages,
        Limit initial,
        Limit existing,
        Limit uploads,
        Limit pushUploads,
        ClientMemory memory,
        AtomicReference<Phase> phase,
        CommonHeaders commonHeaders,
        LogHeaders logHeaders,
        HttpMetrics metrics) {
    private static final int MAX_UPLOAD_BYTES = 32 << 20;

    static Services create(
            HttpSettings settings,
            ShapeService shapes,
            @Nullable PushService push,
            @Nullable WebConsole console,
            PrometheusMeterRegistry registry) {
        var workers = new Workers();
        // The JVM allows as much direct memory as heap.
        long cacheBytes = Math.min(settings.pageCacheBytes(), Heap.share(8));
        var memory = ClientMemory.standard();
        var store = new PayloadStore(cacheBytes, workers);
        var encoder = new Encoder(store);
        var initial = new Limit(settings.maxInitialRequests());
        var existing = new Limit(settings.maxExistingRequests());
        return new Services(
                settings,
                shapes,
                push,
                console,
                workers,
                encoder,
                new PageCache(cacheBytes, encoder, workers),
                initial,
                existing,
                new Limit(Heap.atMost(MAX_UPLOAD_BYTES, 32)),
                new Limit(Math.max(Limits.BODY_BYTES, Heap.atMost(MAX_UPLOAD_BYTES, 16))),
                memory,
                new AtomicReference<>(Phase.SERVING),
                new CommonHeaders(settings),
                new LogHeaders(settings),
                new HttpMetrics(registry, initial, existing, store, memory));
    }

    void close() {
        workers.close();
        pages.clear();
    }
}

package millrace.cli;

import java.time.Duration;
import millrace.http.HttpSettings;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that tune the HTTP server. Who can reach it is for each command to say. */
final class HttpOptions {
    static final String LOOPBACK = "127.0.0.1";

    @Option(
            names = "--port",
            paramLabel = "N",
            converter = Values.Port.class,
            description = "The HTTP port, or 0 for any free one (${DEFAULT-VALUE}).")
    int port = 3000;

    @Option(
            names = "--metrics-port",
            paramLabel = "N",
            converter = Values.Port.class,
            description = "Serve /metrics on this port alone.")
    @Nullable
    Integer metricsPort;

    @Option(names = "--allow-delete", description = "Turn on DELETE /v1/shape.")
    boolean allowDelete;

    @Option(
            names = "--long-poll-timeout",
            paramLabel = "TIME",
            converter = Values.Timeout.class,
            description = "How long a live request waits for a change (20s).")
    Duration longPollTimeout = Duration.ofSeconds(20);

    @Option(
            names = "--cache-max-age",
            paramLabel = "SECONDS",
            converter = Values.NotNegative.class,
            description = "How long a cache may hold a catch-up response as fresh (${DEFAULT-VALUE}).")
    int cacheMaxAgeSeconds = 60;

    @Option(
            names = "--cache-stale-age",
            paramLabel = "SECONDS",
            converter = Values.NotNegative.class,
            description = "How much longer it may serve one while it revalidates (${DEFAULT-VALUE}).")
    int cacheStaleAgeSeconds = 300;

    @Option(
            names = "--max-initial-requests",
            paramLabel = "N",
            converter = Values.NotNegative.class,
            description = "Concurrent requests that open a shape or query Postgres (${DEFAULT-VALUE}).")
    int maxInitialRequests = 300;

    @Option(
            names = "--max-existing-requests",
            paramLabel = "N",
            converter = Values.NotNegative.class,
            description = "Concurrent requests with a known handle, waiting ones included (${DEFAULT-VALUE}).")
    int maxExistingRequests = 10_000;

    @Option(
            names = "--send-timeout",
            paramLabel = "TIME",
            converter = Values.Timeout.class,
            description = "Close a connection that reads nothing of a response for this long (30s).")
    Duration sendTimeout = Duration.ofSeconds(30);

    @Option(
            names = "--read-timeout",
            paramLabel = "TIME",
            converter = Values.Timeout.class,
            description = "Close a connection that sends no request for this long (60s).")
    Duration readTimeout = Duration.ofSeconds(60);

    @Option(names = "--compression", description = "Gzip responses for clients that ask.")
    boolean compression;

    @Option(
            names = "--page-cache-mib",
            paramLabel = "N",
            converter = Values.NotNegative.class,
            description = "Memory outside the heap for responses that are ready to send (${DEFAULT-VALUE}).")
    int pageCacheMib = (int) (HttpSettings.DEFAULT_PAGE_CACHE_BYTES >> 20);

    HttpSettings settings(String host, @Nullable String secret, HttpSettings.@Nullable Tls tls) {
        return settings(host, port, metricsPort, secret, tls);
    }

    HttpSettings settings(
            String host,
            int port,
            @Nullable Integer metricsPort,
            @Nullable String secret,
            HttpSettings.@Nullable Tls tls) {
        return new HttpSettings(
                host,
                port,
                secret,
                allowDelete,
                longPollTimeout,
                Duration.ofSeconds(cacheMaxAgeSeconds),
                Duration.ofSeconds(cacheStaleAgeSeconds),
                maxInitialRequests,
                maxExistingRequests,
                sendTimeout,
                readTimeout,
                tls,
                compression,
                metricsPort,
                (long) pageCacheMib << 20,
                Main.VERSION);
    }
}

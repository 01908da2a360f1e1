package millrace.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;

/** A server on loopback over fake shapes. A test sets the fields it cares about; its first request starts the server. */
@Timeout(30)
abstract class ServerFixture {
    static final String ITEMS = "/v1/shape?table=items";
    static final String AT_HEAD = ITEMS + "&handle=items-1&offset=0_inf";
    static final Duration BRIEF = Duration.ofMillis(200);

    final FakeShapes shapes = new FakeShapes();
    final FakeShape items = shapes.shape("items");
    final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

    int port;
    String secret;
    boolean allowDelete;
    Duration longPollTimeout = Duration.ofSeconds(20);
    int maxInitial = 300;
    int maxExisting = 10_000;
    Duration sendTimeout = Duration.ofSeconds(30);
    Duration readTimeout = Duration.ofSeconds(60);
    HttpSettings.Tls tls;
    boolean compression = true;
    Integer metricsPort;
    long pageCacheBytes = HttpSettings.DEFAULT_PAGE_CACHE_BYTES;
    HttpClient.Builder clientBuilder = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1);

    private final List<Socket> sockets = new ArrayList<>();
    private HttpServer server;
    private HttpClient client;

    /** Also holds every test to giving back all that its requests took. */
    @AfterEach
    void stop() throws IOException {
        if (client != null) {
            client.shutdownNow();
        }
        for (Socket socket : sockets) {
            socket.close();
        }
        if (server != null) {
            server.close();
            eventually(() -> gauge("held.bytes", "place", "memory") + gauge("held.bytes", "place", "disk") == 0);
            assertThat(gauge("admitted.requests", "limit", "initial")).isZero();
            assertThat(gauge("admitted.requests", "limit", "existing")).isZero();
            assertThat(gauge("client.memory.bytes")).isZero();
            assertThat(items.watchers()).isZero();
        }
    }

    HttpSettings settings() {
        return new HttpSettings(
                "127.0.0.1",
                port,
                secret,
                allowDelete,
                longPollTimeout,
                Duration.ofSeconds(60),
                Duration.ofSeconds(300),
                maxInitial,
                maxExisting,
                sendTimeout,
                readTimeout,
                tls,
                compression,
                metricsPort,
                pageCacheBytes,
                "1.2.3");
    }

    HttpServer server() {
        if (server == null) {
            server = HttpServer.start(settings(), shapes, null, registry);
        }
        return server;
    }

    HttpClient client() {
        if (client == null) {
            client = clientBuilder.build();
        }
        return client;
    }

    HttpRequest.Builder request(String target) {
        return HttpRequest.newBuilder(
                URI.create((tls == null ? "http" : "https") + "://127.0.0.1:" + server().port() + target));
    }

    CompletableFuture<HttpResponse<String>> begin(HttpRequest.Builder request) {
        return client().sendAsync(request.build(), BodyHandlers.ofString());
    }

    HttpResponse<String> send(HttpRequest.Builder request) {
        return begin(request).join();
    }

    HttpResponse<String> get(String target) {
        return send(request(target));
    }

    HttpResponse<String> post(String target, String body) {
        return send(request(target).POST(HttpRequest.BodyPublishers.ofString(body)));
    }

    /** Starts a request, and returns when the server has begun to wait for {@code items} on its behalf. */
    CompletableFuture<HttpResponse<String>> hold(String target) {
        int before = items.watchers();
        var response = begin(request(target));
        eventually(() -> items.watchers() > before);
        return response;
    }

    /** Sends bytes as they are, on a socket whose small window makes the server feel it when nobody reads. */
    Socket connect(String text) throws IOException {
        var socket = new Socket();
        sockets.add(socket);
        socket.setReceiveBufferSize(32 << 10);
        socket.setSoTimeout(20_000);
        socket.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), server().port()));
        socket.getOutputStream().write(text.getBytes(ISO_8859_1));
        return socket;
    }

    /** All that the server says to one request, whose target is not checked or escaped. */
    String raw(String target) throws IOException {
        return readAll(connect("GET " + target + " HTTP/1.1\r\nhost: x\r\nconnection: close\r\n\r\n"));
    }

    double gauge(String name, String... tags) {
        return registry.get("millrace.http." + name).tags(tags).gauge().value();
    }

    double stalledReaders() {
        return registry.get("millrace.http.stalled.readers").counter().count();
    }

    static String getLine(String target) {
        return "GET " + target + " HTTP/1.1\r\nhost: x\r\n\r\n";
    }

    static String readAll(Socket socket) throws IOException {
        return new String(socket.getInputStream().readAllBytes(), UTF_8);
    }

    static String header(HttpResponse<?> response, String name) {
        return response.headers().firstValue(name).orElse(null);
    }

    static String upToDate(long lastSeen) {
        return "{\"headers\":{\"control\":\"up-to-date\",\"global_last_seen_lsn\":\"" + lastSeen + "\"}}";
    }

    static String array(List<String> messages, String... more) {
        List<String> all = new ArrayList<>(messages);
        all.addAll(List.of(more));
        return "[" + String.join(",\n", all) + "]";
    }

    static void eventually(BooleanSupplier condition) {
        long deadline = System.nanoTime() + Duration.ofSeconds(15).toNanos();
        while (!condition.getAsBoolean()) {
            assertThat(deadline - System.nanoTime())
                    .as("time left for the condition")
                    .isPositive();
            try {
                Thread.sleep(5);
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }
    }
}

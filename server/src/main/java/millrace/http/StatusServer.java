package millrace.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Locale;
import java.util.function.Supplier;
import millrace.engine.ShapeService.Health;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Health and metrics alone, for a process that has no shapes to serve. */
public final class StatusServer implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(StatusServer.class);

    private final com.sun.net.httpserver.HttpServer server;

    private StatusServer(com.sun.net.httpserver.HttpServer server) {
        this.server = server;
    }

    public static StatusServer start(String host, int port, Supplier<Health> health, PrometheusMeterRegistry registry) {
        try {
            var server = com.sun.net.httpserver.HttpServer.create(
                    new InetSocketAddress(host, port), 0, "/", exchange -> answer(exchange, health.get(), registry));
            server.setExecutor(Thread::startVirtualThread);
            server.start();
            LOG.info(
                    "Health and metrics are on port {} of {}",
                    server.getAddress().getPort(),
                    host);
            return new StatusServer(server);
        } catch (IOException e) {
            throw new MillraceException(
                    ErrorCode.MISCONFIGURED,
                    "Cannot listen on port %d of %s (%s). Give another --port or --host."
                            .formatted(port, host, e.getMessage()));
        }
    }

    private static void answer(HttpExchange exchange, Health health, PrometheusMeterRegistry registry)
            throws IOException {
        try (exchange) {
            switch (exchange.getRequestURI().getPath()) {
                case "/v1/health" ->
                    send(
                            exchange,
                            health == Health.ACTIVE ? 200 : 202,
                            CommonHeaders.JSON.toString(),
                            "{\"status\":\"" + health.name().toLowerCase(Locale.ROOT) + "\"}");
                case "/metrics" -> send(exchange, 200, Router.PROMETHEUS_TEXT, registry.scrape());
                default -> exchange.sendResponseHeaders(404, -1);
            }
        }
    }

    private static void send(HttpExchange exchange, int status, String type, String text) throws IOException {
        byte[] body = text.getBytes(UTF_8);
        boolean head = exchange.getRequestMethod().equals("HEAD");
        exchange.getResponseHeaders().set("content-type", type);
        exchange.getResponseHeaders().set("cache-control", "no-store");
        exchange.sendResponseHeaders(status, head ? -1 : body.length);
        if (!head) {
            exchange.getResponseBody().write(body);
        }
    }

    @Override
    public void close() {
        server.stop(0);
    }
}

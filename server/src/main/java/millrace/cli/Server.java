package millrace.cli;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static millrace.error.MillraceException.misconfigured;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import millrace.console.WebConsole;
import millrace.engine.Engine;
import millrace.engine.EngineSettings;
import millrace.engine.ShapeService.Health;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.gateway.Gateway;
import millrace.gateway.GatewaySettings;
import millrace.http.HttpServer;
import millrace.http.HttpSettings;
import millrace.kafka.KafkaSettings;
import millrace.kafka.TopicUpstream;
import millrace.log.Disk;
import millrace.metrics.Metrics;
import millrace.postgres.DatabaseSettings;
import millrace.postgres.Mirrors;
import millrace.postgres.ReplicationConnection;
import millrace.push.PushService;
import millrace.push.PushSettings;
import millrace.region.Regions;
import millrace.region.topology.RegionSettings;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The engine with its two front doors. HTTP starts last, so it stops first. */
final class Server {
    private static final Logger LOG = LoggerFactory.getLogger(Server.class);

    private final Engine engine;
    private final String url;
    private final HttpServer http;
    private final @Nullable Gateway gateway;

    private Server(Engine engine, String url, HttpServer http, @Nullable Gateway gateway) {
        this.http = http;
        this.gateway = gateway;
        this.engine = engine;
        this.url = url;
    }

    static Server start(
            Lifetime lifetime,
            DatabaseSettings database,
            EngineSettings shapes,
            HttpSettings http,
            boolean withConsole,
            @Nullable GatewaySettings sql,
            @Nullable PushSettings push,
            @Nullable RegionSettings region,
            @Nullable KafkaSettings kafka,
            Metrics metrics) {
        requireWritable(shapes.dataDir());
        Regions regions = region == null ? null : lifetime.own(Regions.start(region, database, metrics.registry()));
        Engine engine = lifetime.own(Engine.start(
                shapes,
                database,
                metrics.registry(),
                Disk.REAL,
                regions == null ? Mirrors.NONE : regions.streams(),
                kafka == null ? ReplicationConnection::open : new TopicUpstream(kafka, metrics.registry())));
        Gateway gateway = sql == null ? null : lifetime.own(Gateway.start(sql, engine, regions, metrics.registry()));
        PushService pushes = push == null ? null : lifetime.own(new PushService(push, database, metrics.registry()));
        WebConsole console = withConsole
                ? lifetime.own(new WebConsole(Main.VERSION, engine, regions, pushes != null, metrics.registry()))
                : null;
        HttpServer door = lifetime.own(HttpServer.start(http, engine, pushes, console, metrics.registry()));
        lifetime.<AutoCloseable>own(() -> LOG.info("Stopping"));

        String host = http.host().contains(":") ? "[" + http.host() + "]" : http.host();
        String url = (http.tls() == null ? "http://" : "https://") + host + ":" + door.port();
        LOG.info(
                "Millrace {} serves {} at {}, with its data in {}",
                Main.VERSION,
                database.url(),
                url,
                shapes.dataDir());
        if (console != null) {
            LOG.info("The console is at {}/console", url);
        }
        if (gateway != null) {
            LOG.info("Postgres clients can connect at {}:{}", host, gateway.port());
        }
        return new Server(engine, url, door, gateway);
    }

    static void requireWritable(Path dir) {
        try {
            if (Files.isWritable(Files.createDirectories(dir))) {
                return;
            }
        } catch (IOException _) {
            // Refused below: whatever the cause, the fix is the same.
        }
        throw misconfigured("Cannot write to " + dir + ": give --data-dir a folder that this user can write to.");
    }

    /** Has the front doors drain before anything is closed. */
    Server drainingAtEnd(Lifetime lifetime, DrainOptions options) {
        lifetime.<AutoCloseable>own(() -> options.drain(http, gateway));
        return this;
    }

    String url() {
        return url;
    }

    /** Zero if it is off. */
    int sqlPort() {
        return gateway == null ? 0 : gateway.port();
    }

    /** Waits until shapes are served. Gives false if the engine stopped first. */
    boolean awaitActive() throws InterruptedException {
        while (!engine.stopped().isDone()) {
            if (engine.health() == Health.ACTIVE) {
                return true;
            }
            MILLISECONDS.sleep(20);
        }
        return false;
    }

    /** Returns once the engine has been closed, and throws if it stopped by itself. */
    void awaitStop() {
        awaitStop(List.of(this));
    }

    /** As {@link #awaitStop()}, for the first of them to stop. */
    static void awaitStop(List<Server> servers) {
        try {
            CompletableFuture.anyOf(servers.stream()
                            .map(server -> server.engine.stopped())
                            .toArray(CompletableFuture<?>[]::new))
                    .join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof MillraceException known) {
                throw known;
            }
            throw new MillraceException(ErrorCode.UNAVAILABLE, "The engine stopped: " + e.getCause());
        }
    }
}

package millrace.testing;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import millrace.console.WebConsole;
import millrace.engine.Engine;
import millrace.engine.EngineSettings;
import millrace.engine.EngineSettings.OnAddColumn;
import millrace.engine.ShapeService.Health;
import millrace.engine.StorageSettings;
import millrace.gateway.Gateway;
import millrace.gateway.GatewaySettings;
import millrace.http.HttpServer;
import millrace.http.HttpSettings;
import millrace.log.Disk;
import millrace.postgres.DatabaseSettings;
import millrace.postgres.DatabaseSettings.SlotMode;
import millrace.postgres.DatabaseUrl;
import millrace.postgres.Mirrors;
import millrace.push.PushService;
import millrace.push.PushSettings;
import millrace.region.Regions;
import millrace.region.topology.RegionSettings;
import millrace.shape.ShapeRequest.Moves;

/**
 * The engine and its HTTP server in this JVM. Set its fields before starting it. Stopping it is a crash, since the
 * engine stores nothing at shutdown.
 */
public final class TestServer implements AutoCloseable {
    public DatabaseUrl url;
    public Path dataDir;
    public int chunkBytes = 10 << 20;
    public int maxShapes;
    public List<String> tables = List.of();
    public OnAddColumn onAddColumn = OnAddColumn.LAZY;
    public Duration idleTimeout = Duration.ZERO;
    public long viewMemoryBytes = 256 << 20;
    public StorageSettings storage = StorageSettings.DEFAULT;
    public Duration cacheAge = Duration.ofMinutes(1);
    public boolean manualPublishing;
    public SlotMode slotMode = SlotMode.PERMANENT;
    public Disk disk = Disk.REAL;

    /** Null to leave the SQL port off. */
    public GatewaySettings gateway;

    /** Null to leave pushing off. */
    public PushSettings push;

    /** Null for a node that stands alone. */
    public RegionSettings region;

    /** Null to serve anyone. The methods that make requests do not send it. */
    public String secret;

    /** Zero for any free one at each start. */
    public int port;

    private final TestDatabase database;
    private final Path ownDir;
    private PrometheusMeterRegistry metrics;
    private Engine engine;
    private HttpServer http;
    private Regions regions;
    private Gateway sql;
    private PushService pushes;
    private WebConsole console;
    private StrictClient barrier;

    public TestServer(TestDatabase database) {
        this.database = database;
        url = database.url();
        try {
            ownDir = Files.createTempDirectory("millrace-data");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        dataDir = ownDir;
    }

    /** Slots are common to a cluster's databases, so each database has a stream id of its own. */
    public String streamId() {
        return database.url().database();
    }

    public String slot() {
        return "electric_slot_" + streamId();
    }

    public String publication() {
        return "electric_publication_" + streamId();
    }

    /** Starts it without waiting for it to become active. */
    public TestServer launch() {
        metrics = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
        var settings = new DatabaseSettings(url, url, 4, streamId(), manualPublishing, true, slotMode);
        regions = region == null ? null : Regions.start(region, settings, metrics);
        engine = Engine.start(
                new EngineSettings(
                        dataDir,
                        chunkBytes,
                        maxShapes,
                        tables,
                        onAddColumn,
                        idleTimeout,
                        Moves.ROWS,
                        viewMemoryBytes,
                        storage),
                settings,
                metrics,
                disk,
                regions == null ? Mirrors.NONE : regions.streams());
        sql = gateway == null ? null : Gateway.start(gateway, engine, regions, metrics);
        pushes = push == null ? null : new PushService(push, settings, metrics);
        console = new WebConsole("test", engine, regions, pushes != null, metrics);
        Duration minute = Duration.ofMinutes(1);
        Duration longPoll = Duration.ofMillis(300);
        http = HttpServer.start(
                new HttpSettings(
                        "127.0.0.1",
                        port,
                        secret,
                        true,
                        longPoll,
                        cacheAge,
                        cacheAge,
                        300,
                        1000,
                        minute,
                        minute,
                        null,
                        false,
                        null,
                        1 << 20,
                        "test"),
                engine,
                pushes,
                console,
                metrics);
        return this;
    }

    public TestServer start() {
        return launch().awaitHealth(Health.ACTIVE);
    }

    public TestServer awaitHealth(Health health) {
        eventually(() -> {
            engine.stopped().getNow(null);
            assertThat(engine.health()).isEqualTo(health);
        });
        return this;
    }

    public void crash() {
        if (engine != null) {
            if (regions != null) {
                regions.close();
            }
            if (sql != null) {
                sql.close();
            }
            engine.close();
            http.close();
            console.close();
            if (pushes != null) {
                pushes.close();
            }
            engine = null;
        }
    }

    public void crashAndRestart() {
        crash();
        start();
    }

    /** The superuser's way in through the SQL port. */
    public DatabaseUrl sqlUrl() {
        DatabaseUrl direct = database.url();
        return new DatabaseUrl("127.0.0.1", sql.port(), direct.database(), direct.options());
    }

    public Regions regions() {
        return regions;
    }

    public Engine engine() {
        return engine;
    }

    /** The first measurement of the meter {@code millrace.<name>}. */
    public double metric(String name) {
        return metrics.get("millrace." + name)
                .meter()
                .measure()
                .iterator()
                .next()
                .getValue();
    }

    public MeterRegistry registry() {
        return metrics;
    }

    public String base() {
        return "http://127.0.0.1:" + http.port();
    }

    /** A client that has yet to make a request. After the table come names and values of other parameters. */
    public StrictClient client(String table, String... parameters) {
        return new StrictClient(this::base, database, query(table, parameters));
    }

    /** A client that is up to date. */
    public StrictClient subscribe(String table, String... parameters) {
        return client(table, parameters).converge();
    }

    /** One request, from offset -1 unless the parameters say otherwise. */
    public Reply get(String table, String... parameters) {
        Map<String, String> query = query(table, parameters);
        query.putIfAbsent("offset", "-1");
        return Reply.to("GET", base(), query);
    }

    public Reply delete(String table, String... parameters) {
        return Reply.to("DELETE", base(), query(table, parameters));
    }

    private static Map<String, String> query(String table, String... parameters) {
        var query = new HashMap<>(Map.of("table", table));
        for (int i = 0; i < parameters.length; i += 2) {
            query.put(parameters[i], parameters[i + 1]);
        }
        return query;
    }

    /** Waits until the engine has applied everything committed so far, and gives a position that covers it. */
    public long settle() {
        if (barrier == null) {
            database.execute("CREATE TABLE IF NOT EXISTS barrier (id int PRIMARY KEY, n int);"
                    + "INSERT INTO barrier VALUES (1, 0) ON CONFLICT DO NOTHING;"
                    + "ALTER TABLE barrier OWNER TO " + url.options().get("user"));
            barrier = subscribe("barrier").staysLive();
        }
        database.execute("UPDATE barrier SET n = n + 1");
        return barrier.converge().announced();
    }

    /** Runs SQL, after which each client must equal Postgres under the handle that it had. */
    public void step(String sql, StrictClient... clients) {
        database.execute(sql);
        verify(clients);
    }

    public void verify(StrictClient... clients) {
        long position = settle();
        for (StrictClient client : clients) {
            int refetches = client.refetches();
            assertThat(client.verifyAt(position).refetches()).as("refetches").isEqualTo(refetches);
        }
    }

    @Override
    public void close() throws IOException {
        crash();
        Disk.deleteTree(ownDir);
    }
}

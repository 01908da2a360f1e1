package millrace.cli;

import static millrace.error.MillraceException.misconfigured;

import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.Callable;
import millrace.engine.EngineSettings;
import millrace.http.HttpSettings;
import millrace.metrics.Metrics;
import millrace.postgres.DatabaseSettings;
import millrace.postgres.DatabaseSettings.SlotMode;
import millrace.postgres.DatabaseUrl;
import millrace.postgres.EmbeddedPostgres;
import millrace.push.PushSettings;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code millrace dev}. It asks readers for no secret, so it listens on loopback alone. */
@Command(name = "dev", description = "Run an embedded Postgres with demo data, serve it, and show what to try.")
final class DevCommand implements Callable<Integer> {
    @Option(
            names = "--data-dir",
            paramLabel = "DIR",
            description = "Where the database and its shapes are kept (./.millrace).")
    Path dataDir = Path.of(".millrace");

    @Option(
            names = "--postgres-port",
            paramLabel = "N",
            converter = Values.Port.class,
            description = "The embedded Postgres's port (any free one).")
    int postgresPort;

    @Option(
            names = "--postgres-bin",
            paramLabel = "DIR",
            description = "The bin folder of an installed Postgres to run (the bundled one).")
    @Nullable
    Path postgresBin;

    @Option(
            names = "--regions",
            paramLabel = "N",
            converter = Values.Positive.class,
            description = "Run this many regions, from 2 to 6, each with a Postgres and ports of its own.")
    @Nullable
    Integer regions;

    @Option(names = "--region-delay", paramLabel = "TIME", description = "The round trip between regions (100ms).")
    @Nullable
    Duration regionDelay;

    @Mixin
    HttpOptions http = new HttpOptions();

    @Mixin
    GatewayOptions gateway = new GatewayOptions();

    @Mixin
    PushFlags push = new PushFlags();

    @Mixin
    EngineOptions engine = new EngineOptions();

    @Mixin
    TelemetryOptions telemetry = new TelemetryOptions();

    @Override
    public Integer call() throws IOException, SQLException, InterruptedException {
        // Any web page can send a request to loopback, so even here a push needs a secret. The user's is not shown.
        String shownSecret = push.secret == null ? UUID.randomUUID().toString() : "$MILLRACE_PUSH_SECRET";
        push.secret = Objects.requireNonNullElse(push.secret, shownSecret);
        gateway.port = Objects.requireNonNullElse(gateway.port, 0);
        EngineSettings shapes = engine.settings(dataDir.resolve("shapes"));
        PushSettings pushes = push.settings(null);
        if (regions == null && regionDelay != null) {
            throw misconfigured("--region-delay is the delay between regions: give --regions too.");
        }
        DevRegions several = regions == null
                ? null
                : new DevRegions(this, regions, Objects.requireNonNullElse(regionDelay, DevRegions.DEFAULT_DELAY));
        Server.requireWritable(dataDir);
        try (var lifetime = new Lifetime()) {
            Metrics metrics = telemetry.start(lifetime);
            if (several != null) {
                several.run(lifetime, pushes, metrics);
                return ExitCode.OK;
            }
            DatabaseUrl url = lifetime.own(
                            EmbeddedPostgres.start(dataDir.resolve("postgres"), postgresBin, postgresPort, List.of()))
                    .url();
            Demo.loadOnce(url, "demo.sql");
            HttpSettings web = http.settings(HttpOptions.LOOPBACK, null, null);
            Server server = Server.start(
                    lifetime,
                    database(url),
                    shapes,
                    web,
                    /* withConsole= */ true,
                    gateway.settings(web, shapes, false),
                    pushes,
                    null,
                    null,
                    metrics);
            if (server.awaitActive()) {
                System.out.println(Demo.tour(server.url(), url, server.sqlPort(), shownSecret, dataDir));
            }
            server.awaitStop();
        }
        return ExitCode.OK;
    }

    static DatabaseSettings database(DatabaseUrl url) {
        return new DatabaseSettings(
                url,
                url,
                DatabaseOptions.DEFAULT_POOL_SIZE,
                DatabaseOptions.DEFAULT_STREAM_ID,
                /* manualPublishing= */ false,
                /* ddlLog= */ true,
                SlotMode.PERMANENT);
    }
}

package millrace.cli;

import static millrace.error.MillraceException.misconfigured;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import millrace.engine.EngineSettings;
import millrace.http.HttpSettings;
import millrace.kafka.KafkaSettings;
import millrace.metrics.Metrics;
import millrace.postgres.DatabaseSettings;
import millrace.push.PushSettings;
import millrace.region.topology.RegionSettings;
import org.apache.commons.io.file.PathUtils;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code millrace serve}. */
@Command(name = "serve", description = "Follow a Postgres database and serve its shapes over HTTP.")
final class ServeCommand implements Callable<Integer> {
    @Mixin
    DatabaseOptions database = new DatabaseOptions();

    @Option(names = "--data-dir", paramLabel = "DIR", description = "Where shapes are kept (./persistent).")
    Path dataDir = Path.of("persistent");

    @Option(names = "--temporary-storage", description = "Keep shapes in a temporary folder that is deleted at exit.")
    boolean temporaryStorage;

    @Option(names = "--host", paramLabel = "ADDRESS", description = "The address to listen on (${DEFAULT-VALUE}).")
    String host = HttpOptions.LOOPBACK;

    @Option(names = "--secret", paramLabel = "TEXT", description = "What every shape request must carry.")
    @Nullable
    String secret;

    @Option(names = "--insecure", description = "Serve anyone who can connect, with no secret.")
    boolean insecure;

    @Option(names = "--tls-cert", paramLabel = "PEM", description = "Serve HTTPS with this certificate chain.")
    @Nullable
    Path tlsCertificate;

    @Option(names = "--tls-key", paramLabel = "PEM", description = "The certificate's unencrypted PKCS #8 key.")
    @Nullable
    Path tlsKey;

    @Option(
            names = "--console",
            negatable = true,
            defaultValue = "true",
            fallbackValue = "true",
            description = "Serve the web console at /console (on).")
    boolean console;

    @Mixin
    HttpOptions http = new HttpOptions();

    @Mixin
    DrainOptions drain = new DrainOptions();

    @Mixin
    GatewayOptions gateway = new GatewayOptions();

    @Mixin
    PushFlags push = new PushFlags();

    @Mixin
    RegionOptions region = new RegionOptions();

    @Mixin
    KafkaOptions kafka = new KafkaOptions();

    @Mixin
    EngineOptions engine = new EngineOptions();

    @Mixin
    TelemetryOptions telemetry = new TelemetryOptions();

    @Override
    public Integer call() {
        DatabaseSettings databaseSettings = database.settings();
        HttpSettings httpSettings = httpSettings();
        PushSettings pushSettings = push.settings(secret);
        KafkaSettings kafkaSettings = kafkaSettings(databaseSettings);
        RegionSettings regionSettings = region.settings(database);
        try (var lifetime = new Lifetime()) {
            Metrics metrics = telemetry.start(lifetime);
            Path dir = temporaryStorage ? temporaryFolder(lifetime) : dataDir;
            EngineSettings shapes = engine.settings(dir);
            Server.start(
                            lifetime,
                            databaseSettings,
                            shapes,
                            httpSettings,
                            console,
                            gateway.settings(httpSettings, shapes, insecure),
                            pushSettings,
                            regionSettings,
                            kafkaSettings,
                            metrics)
                    .drainingAtEnd(lifetime, drain)
                    .awaitStop();
        }
        return ExitCode.OK;
    }

    private @Nullable KafkaSettings kafkaSettings(DatabaseSettings followed) {
        KafkaSettings settings = kafka.settings(followed.streamId());
        if (settings != null && region.name != null) {
            throw misconfigured("--region does not work with --kafka: a region has one node, with slots of its own.");
        }
        if (settings != null && database.temporarySlot) {
            throw misconfigured("--temporary-slot does not work with --kafka: the slot is the feed's.");
        }
        if (settings != null && !engine.idleTimeout.isZero()) {
            throw misconfigured("--idle-timeout does not work with --kafka: the feed keeps the database awake.");
        }
        return settings;
    }

    HttpSettings httpSettings() {
        if (secret == null && !insecure) {
            throw misconfigured("No secret is set: give --secret, or --insecure to serve anyone who can connect.");
        }
        if (secret != null && insecure) {
            throw misconfigured("Both --secret and --insecure are set, by flags or variables: keep one.");
        }
        if (secret != null && secret.isBlank()) {
            throw misconfigured("--secret is empty: give a long random string.");
        }
        if ((tlsCertificate == null) != (tlsKey == null)) {
            throw misconfigured("HTTPS needs both --tls-cert and --tls-key.");
        }
        return http.settings(
                host,
                secret,
                tlsCertificate == null || tlsKey == null ? null : new HttpSettings.Tls(tlsCertificate, tlsKey));
    }

    private static Path temporaryFolder(Lifetime lifetime) {
        try {
            Path dir = Files.createTempDirectory("millrace");
            lifetime.<AutoCloseable>own(() -> PathUtils.deleteDirectory(dir));
            return dir;
        } catch (IOException e) {
            throw misconfigured("Cannot create the temporary folder " + e.getMessage() + ": use --data-dir instead.");
        }
    }
}

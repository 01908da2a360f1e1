package millrace.cli;

import static millrace.error.MillraceException.misconfigured;

import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.http.StatusServer;
import millrace.kafka.Feed;
import millrace.kafka.KafkaSettings;
import millrace.metrics.Metrics;
import millrace.postgres.Database;
import millrace.postgres.DatabaseSettings;
import millrace.postgres.SlotMonitor;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code millrace feed}. */
@Command(name = "feed", description = "Publish a database's transactions to Kafka, for nodes that serve --kafka.")
final class FeedCommand implements Callable<Integer> {
    @Mixin
    DatabaseOptions database = new DatabaseOptions();

    @Mixin
    KafkaOptions kafka = new KafkaOptions();

    @Option(
            names = "--data-dir",
            paramLabel = "DIR",
            description = "Where large transactions wait (./persistent/feed).")
    Path dataDir = Path.of("persistent", "feed");

    @Option(names = "--host", paramLabel = "ADDRESS", description = "The address to listen on (${DEFAULT-VALUE}).")
    String host = HttpOptions.LOOPBACK;

    @Option(
            names = "--port",
            paramLabel = "N",
            converter = Values.Port.class,
            description = "The port for health and metrics (${DEFAULT-VALUE}).")
    int port = 3100;

    @Mixin
    TelemetryOptions telemetry = new TelemetryOptions();

    @Override
    public Integer call() {
        DatabaseSettings databaseSettings = database.settings();
        KafkaSettings kafkaSettings = kafka.settings(databaseSettings.streamId());
        if (kafkaSettings == null) {
            throw misconfigured("No broker is set: give --kafka HOST:PORT.");
        }
        try (var lifetime = new Lifetime()) {
            Metrics metrics = telemetry.start(lifetime);
            Database opened = lifetime.own(Database.open(databaseSettings));
            Feed feed = lifetime.own(new Feed(kafkaSettings, opened, dataDir, metrics.registry()));
            lifetime.own(StatusServer.start(host, port, feed::health, metrics.registry()));
            lifetime.own(new SlotMonitor(opened, metrics.registry(), null)).start();
            feed.start();
            feed.stopped().join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof MillraceException known
                    ? known
                    : new MillraceException(ErrorCode.UNAVAILABLE, "The feed stopped: " + e.getCause());
        }
        return ExitCode.OK;
    }
}

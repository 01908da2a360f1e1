package millrace.cli;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import millrace.gateway.Gateway;
import millrace.http.HttpServer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Option;

/** The flags that say how the server stops, and the stop that they describe. */
final class DrainOptions {
    private static final Logger LOG = LoggerFactory.getLogger(DrainOptions.class);

    @Option(
            names = "--drain-delay",
            paramLabel = "TIME",
            description = "On SIGTERM, go on serving for this long while health says stopping (0).")
    Duration delay = Duration.ZERO;

    @Option(
            names = "--drain-timeout",
            paramLabel = "TIME",
            description = "How long responses, pushes and SQL transactions may then take to finish (8s).")
    Duration timeout = Duration.ofSeconds(8);

    /** Both doors drain at once, while the engine still runs. */
    void drain(HttpServer http, @Nullable Gateway sql) throws InterruptedException, ExecutionException {
        LOG.info("Draining");
        http.becomeUnready();
        Thread.sleep(delay);
        CompletableFuture<Void> responses = http.drain();
        CompletableFuture<Void> sessions = sql == null ? responses : sql.drain();
        try {
            CompletableFuture.allOf(responses, sessions).get(timeout.toMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException e) {
            LOG.warn("Cutting off the clients that did not finish within --drain-timeout");
        }
    }
}

package millrace.cli;

import static millrace.error.MillraceException.misconfigured;

import java.time.Duration;
import millrace.engine.EngineSettings;
import millrace.gateway.GatewaySettings;
import millrace.gateway.relay.PortSettings;
import millrace.http.Certificates;
import millrace.http.HttpSettings;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags of the SQL port. */
final class GatewayOptions {
    @Option(
            names = "--sql-port",
            paramLabel = "N",
            converter = Values.Port.class,
            description = "Let Postgres clients connect on this port, or on any free one for 0.")
    @Nullable
    Integer port;

    @Option(names = "--auto-lookups", description = "Answer costly, repeated queries at the SQL port from memory.")
    boolean autoLookups;

    @Option(
            names = "--lookup-memory",
            paramLabel = "MIB",
            converter = Values.NotNegative.class,
            description = "The part of --view-memory that automatic lookups may hold, in MiB (0: half).")
    int lookupMemoryMib;

    /** Below the default, the round trip that checks an answer from memory costs about as much as the query. */
    @Option(
            names = "--lookup-threshold",
            paramLabel = "TIME",
            description = "How long a query must take in Postgres to get an automatic lookup (1ms).")
    Duration lookupThreshold = Duration.ofMillis(1);

    /** Null if the port is off. It listens where HTTP does, with the same certificate. */
    @Nullable
    GatewaySettings settings(HttpSettings http, EngineSettings engine, boolean insecure) {
        if (port == null) {
            if (autoLookups) {
                throw misconfigured("--auto-lookups needs the SQL port: give --sql-port too.");
            }
            return null;
        }
        return settings(port, http, engine, insecure);
    }

    GatewaySettings settings(int port, HttpSettings http, EngineSettings engine, boolean insecure) {
        HttpSettings.Tls tls = http.tls();
        long lookupBytes = lookupMemoryMib == 0 ? engine.viewMemoryBytes() / 2 : (long) lookupMemoryMib << 20;
        return new GatewaySettings(
                new PortSettings(
                        http.host(), port, tls == null ? null : Certificates.load(tls, "postgresql"), insecure),
                autoLookups ? lookupBytes : 0,
                lookupThreshold);
    }
}

package millrace.cli;

import static millrace.error.MillraceException.misconfigured;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import millrace.postgres.DatabaseUrl;
import millrace.region.topology.RegionSettings;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that make a node one of several regions. */
final class RegionOptions {
    static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(5);

    @Option(names = "--region", paramLabel = "NAME", description = "The region of this node and its Postgres.")
    @Nullable
    String name;

    @Option(names = "--primary-region", paramLabel = "NAME", description = "The region that stores ordinary tables.")
    @Nullable
    String primary;

    @Option(
            names = "--peer",
            paramLabel = "NAME=URL",
            split = "\\s+",
            splitSynopsisLabel = " ",
            description = "Another region's Postgres. Give one for each.")
    List<String> peers = new ArrayList<>();

    @Option(
            names = "--relay-host",
            paramLabel = "ADDRESS",
            description = "The address at which this region's Postgres reaches this node (${DEFAULT-VALUE}).")
    String relayHost = HttpOptions.LOOPBACK;

    @Option(
            names = "--relay-port",
            paramLabel = "N",
            converter = Values.Port.class,
            description = "The port for that, or 0 for any free one (${DEFAULT-VALUE}).")
    int relayPort;

    @Option(
            names = "--region-timeout",
            paramLabel = "TIME",
            description = "How long a region may be silent, or a lock be awaited across regions (5s).")
    Duration timeout = DEFAULT_TIMEOUT;

    @Option(
            names = "--region-search",
            negatable = true,
            defaultValue = "true",
            fallbackValue = "true",
            description = "Look for keys in this region first (on).")
    boolean search;

    /** Null for a node that stands alone. */
    @Nullable
    RegionSettings settings(DatabaseOptions database) {
        if (name == null) {
            if (primary != null || !peers.isEmpty()) {
                throw misconfigured("--peer and --primary-region need this node's own region: give --region too.");
            }
            return null;
        }
        if (primary == null) {
            throw misconfigured("--region needs --primary-region, which is the same on every node.");
        }
        Map<String, DatabaseUrl> urls = new HashMap<>();
        for (String peer : peers) {
            // The text is never quoted, since it may hold a password.
            if (!peer.matches("[^=:/]+=.+")) {
                throw misconfigured("Write --peer as NAME=postgresql://user:password@host:5432/database.");
            }
            int equals = peer.indexOf('=');
            if (urls.put(peer.substring(0, equals), database.resolve("--peer", peer.substring(equals + 1))) != null) {
                throw misconfigured("Two --peer flags name the same region.");
            }
        }
        return new RegionSettings(name, primary, urls, relayHost, relayPort, timeout, search);
    }
}

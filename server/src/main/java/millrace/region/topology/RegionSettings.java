package millrace.region.topology;

import static millrace.error.MillraceException.misconfigured;

import java.time.Duration;
import java.util.Map;
import java.util.regex.Pattern;
import millrace.postgres.DatabaseUrl;

/**
 * This node's place among the regions.
 *
 * @param primary the region that stores ordinary tables
 * @param peers the Postgres of every other region, and of any that is yet to be added
 * @param relayHost the address that the relay listens on, and that this region's Postgres reaches it at
 * @param relayPort zero for any free port
 * @param timeout how long a region may be silent, or a lock be awaited across regions, before a statement fails
 * @param search whether lookups try this region first
 */
public record RegionSettings(
        String name,
        String primary,
        Map<String, DatabaseUrl> peers,
        String relayHost,
        int relayPort,
        Duration timeout,
        boolean search) {
    public static final int MAX_REGIONS = 16;

    private static final Pattern NAME = Pattern.compile("[a-z][a-z0-9_-]{0,31}");

    public RegionSettings {
        peers = Map.copyOf(peers);
        requireName(name);
        requireName(primary);
        peers.keySet().forEach(RegionSettings::requireName);
        if (peers.containsKey(name)) {
            throw misconfigured("--peer names this node's own region, %s: list only the others.".formatted(name));
        }
        if (!primary.equals(name) && !peers.containsKey(primary)) {
            throw misconfigured("The primary region, %s, is neither --region nor a --peer.".formatted(primary));
        }
        if (peers.size() >= MAX_REGIONS) {
            throw misconfigured("There can be at most %d regions.".formatted(MAX_REGIONS));
        }
        if (timeout.compareTo(Duration.ofSeconds(1)) < 0 || timeout.compareTo(Duration.ofHours(1)) > 0) {
            throw misconfigured("--region-timeout must be from one second to one hour.");
        }
    }

    private static void requireName(String region) {
        if (!NAME.matcher(region).matches()) {
            throw misconfigured("A region's name is a lower-case letter, then up to 31 such letters, digits, _ or -.");
        }
    }
}

package millrace.region.relay;

import java.util.HashMap;
import java.util.Map;
import millrace.region.topology.Hints;
import millrace.region.topology.Markers;
import millrace.region.topology.Topology;

/** The other regions, as every transaction of this node shares them. */
final class Peers implements AutoCloseable {
    final Topology topology;
    final Markers markers;
    final Hints hints;

    private final Map<String, Legs> legs = new HashMap<>();

    Peers(Topology topology, Markers markers, Hints hints) {
        this.topology = topology;
        this.markers = markers;
        this.hints = hints;
        topology.settings().peers().keySet().forEach(region -> legs.put(region, new Legs(region, topology)));
    }

    Legs legs(String region) {
        Legs found = legs.get(region);
        if (found == null) {
            throw Failure.unreachable(region, "the node of region %s has no --peer for it".formatted(topology.here()));
        }
        return found;
    }

    @Override
    public void close() {
        legs.values().forEach(Legs::close);
    }
}

package millrace.gateway.regional;

import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import millrace.gateway.relay.Line;
import millrace.gateway.relay.Operator;
import millrace.postgres.DatabaseException;
import millrace.region.relay.BackendWatch;
import millrace.region.topology.RegionCatalog;
import millrace.region.topology.Topology;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the sessions of one SQL port share of the regions. Thread-safe. */
public final class RegionalPort {
    private static final Logger LOG = LoggerFactory.getLogger(RegionalPort.class);

    final Topology topology;
    private final IntFunction<BackendWatch> watches;
    private volatile Planner planner;

    /** The function gives a watch for a backend's process id. */
    public RegionalPort(Topology topology, IntFunction<BackendWatch> watches) {
        this.topology = topology;
        this.watches = watches;
        planner = new Planner(topology.catalog(), topology.settings());
    }

    /** For one session. A text that is not {@code readable} may not mean what it seems to, and passes as it is. */
    public Operator operator(Line line, int backendPid, Predicate<String> readable) {
        return new RegionalSession(this, line, watches.apply(backendPid), readable);
    }

    /** For the latest catalog that this node has read. */
    Planner planner() {
        RegionCatalog catalog = topology.catalog();
        Planner current = planner;
        if (current.version() != catalog.version()) {
            current = new Planner(catalog, topology.settings());
            planner = current;
        }
        return current;
    }

    /** Reads the catalog again. A failure is no client's concern, since a stale catalog gives no wrong answer. */
    CompletableFuture<Void> refresh() {
        return CompletableFuture.runAsync(
                () -> {
                    try {
                        topology.refresh();
                    } catch (DatabaseException e) {
                        LOG.debug("Could not read the regions' catalog: {}", e.getMessage());
                    }
                },
                Thread::startVirtualThread);
    }
}

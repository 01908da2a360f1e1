package millrace.region.topology;

import io.micrometer.core.instrument.MeterRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.postgres.DatabaseUrl;
import millrace.postgres.Session;
import millrace.postgres.SessionPool;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The regions as this node sees them, with Millrace's own connections to each. Thread-safe. */
public final class Topology implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Topology.class);
    private static final String CATALOG =
            "SELECT millrace_region.catalog() FROM millrace_region.node WHERE version <> ?";
    private static final int LOCAL_SESSIONS = 16;
    private static final int PEER_SESSIONS = 6;

    private final RegionSettings settings;
    private final RegionMetrics metrics;
    private final Map<String, DatabaseUrl> urls = new HashMap<>();
    private final Map<String, SessionPool> pools = new HashMap<>();
    private final List<Consumer<RegionCatalog>> listeners = new CopyOnWriteArrayList<>();
    private final ReentrantLock refreshing = new ReentrantLock();
    private volatile RegionCatalog catalog;

    /** Connects on demand. */
    public Topology(RegionSettings settings, DatabaseUrl local, MeterRegistry registry) {
        this.settings = settings;
        metrics = new RegionMetrics(registry);
        catalog = new RegionCatalog(-1, List.of(settings.name()), List.of(), List.of());
        urls.putAll(settings.peers());
        urls.put(settings.name(), local);
        urls.forEach((region, url) -> pools.put(
                region,
                new SessionPool(
                        url,
                        "region-" + region,
                        region.equals(settings.name()) ? LOCAL_SESSIONS : PEER_SESSIONS,
                        settings.timeout())));
    }

    public RegionSettings settings() {
        return settings;
    }

    public String here() {
        return settings.name();
    }

    public RegionMetrics metrics() {
        return metrics;
    }

    /**
     * Where a region's Postgres is.
     *
     * @throws MillraceException if this node has no {@code --peer} for it
     */
    public DatabaseUrl url(String region) {
        return known(urls.get(region), region);
    }

    /**
     * A session of Millrace's role, for short statements: a reply that takes longer than the region timeout fails.
     *
     * @throws MillraceException if this node has no {@code --peer} for it
     */
    public Session session(String region) {
        return known(pools.get(region), region).session();
    }

    private <T> T known(@Nullable T value, String region) {
        if (value == null) {
            throw new MillraceException(
                    ErrorCode.MISCONFIGURED,
                    "the node of region %s has no --peer for region %s".formatted(here(), region));
        }
        return value;
    }

    /** Its version is negative until it has been read. */
    public RegionCatalog catalog() {
        return catalog;
    }

    /** The listener hears of each new catalog, in order, and must not block. */
    public void onChange(Consumer<RegionCatalog> listener) {
        listeners.add(listener);
    }

    /** Reads the catalog again if it has changed. It costs one small query of this region's Postgres if not. */
    public RegionCatalog refresh() {
        refreshing.lock();
        try (Session session = session(here())) {
            for (String text : session.query(CATALOG, row -> row.getString(1), catalog.version())) {
                catalog = RegionCatalog.parse(text);
                LOG.debug("The regions' catalog is at version {}", catalog.version());
                listeners.forEach(listener -> listener.accept(catalog));
            }
            return catalog;
        } finally {
            refreshing.unlock();
        }
    }

    @Override
    public void close() {
        pools.values().forEach(SessionPool::close);
    }
}

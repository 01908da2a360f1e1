package millrace.gateway;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import millrace.engine.Engine;
import millrace.engine.MaintainedViews;
import millrace.gateway.regional.RegionalPort;
import millrace.gateway.relay.Interceptor;
import millrace.gateway.relay.Relay;
import millrace.postgres.Database;
import millrace.postgres.DatabaseException;
import millrace.postgres.DatabaseUrl;
import millrace.postgres.DdlLog;
import millrace.region.Regions;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The SQL port: the relay, and all that answers statements in Postgres's place. */
public final class Gateway implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Gateway.class);
    private static final Duration UPKEEP_INTERVAL = Duration.ofSeconds(1);
    private static final Duration STARTING_INTERVAL = Duration.ofMillis(50);

    private final Database database;
    private final Router router;
    private final MaintainedViews views;
    private final LiveViews liveViews;
    private final @Nullable AutoLookups lookups;
    private final Relay relay;
    private final Thread upkeep =
            Thread.ofPlatform().name("live-views").daemon().unstarted(this::keepUp);

    private Gateway(GatewaySettings settings, Engine engine, @Nullable Regions regions, MeterRegistry registry) {
        database = engine.database();
        DatabaseUrl url = database.settings().url();
        views = engine.views();
        liveViews = new LiveViews(views);
        var reads = new MemoryReads(liveViews, views, database, registry);
        lookups = settings.lookupBytes() == 0 ? null : new AutoLookups(views, reads, settings);
        router = new Router(engine, liveViews, reads, lookups);
        router.capturesDdl = DdlLog.needsCapture(database);
        RegionalPort regional = regions == null ? null : new RegionalPort(regions.topology(), regions::watch);
        relay = new Relay(
                settings.port(),
                url,
                startup -> isFollowed(startup, url)
                        ? new Conversation(router, regional)
                        : (_, _, _) -> Interceptor.Decision.PASS);
    }

    /**
     * Starts listening. Statements pass through at once, whether or not the engine is ready.
     *
     * @throws MillraceException if the port cannot be bound
     */
    public static Gateway start(GatewaySettings settings, Engine engine, MeterRegistry registry) {
        return start(settings, engine, null, registry);
    }

    /** As above, for a node that is one of several regions unless they are null. */
    public static Gateway start(
            GatewaySettings settings, Engine engine, @Nullable Regions regions, MeterRegistry registry) {
        var gateway = new Gateway(settings, engine, regions, registry);
        Gauge.builder("millrace.sql.sessions", gateway.relay::sessions)
                .description("Clients of the SQL port")
                .register(registry);
        Gauge.builder("millrace.sql.live.views", () -> gateway.liveViews.all().size())
                .description("Live views, in any state")
                .register(registry);
        Gauge.builder("millrace.sql.lookups", () -> gateway.lookups == null ? 0 : gateway.lookups.size())
                .description("Automatic lookups")
                .register(registry);
        gateway.upkeep.start();
        return gateway;
    }

    /** Other databases' sessions, and replication's, are only carried. */
    private static boolean isFollowed(Map<String, String> startup, DatabaseUrl url) {
        String database = startup.getOrDefault("database", "");
        return !startup.containsKey("replication")
                && url.database().equals(database.isEmpty() ? startup.get("user") : database);
    }

    /** Refuses new sessions, and completes when the others have ended their transactions and been closed. */
    public CompletableFuture<Void> drain() {
        return relay.drain();
    }

    public int port() {
        return relay.port();
    }

    /** It leaves Postgres alone while the engine does, so that an idle database can sleep. */
    private void keepUp() {
        try {
            while (true) {
                boolean streaming = views.isStreaming();
                if (streaming) {
                    refresh();
                }
                Thread.sleep(streaming ? UPKEEP_INTERVAL : STARTING_INTERVAL);
            }
        } catch (InterruptedException e) {
            LOG.debug("Stopped looking for live views");
        }
    }

    private void refresh() {
        try {
            router.capturesDdl = DdlLog.needsCapture(database);
            liveViews.refresh();
            if (lookups != null) {
                lookups.sweep();
            }
        } catch (DatabaseException e) {
            LOG.debug("Could not list the live views: {}", e.getMessage());
        } catch (RuntimeException e) {
            LOG.error("Could not check the live views and lookups", e);
        }
    }

    @Override
    public void close() {
        upkeep.interrupt();
        relay.close();
        liveViews.close();
        if (lookups != null) {
            lookups.close();
        }
    }
}

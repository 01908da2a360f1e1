package millrace.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import millrace.gateway.GatewaySettings;
import millrace.gateway.relay.PortSettings;
import millrace.postgres.DatabaseUrl;
import millrace.region.topology.RegionSettings;

/**
 * Regions in this JVM, each with a node and a new database in a cluster of its own. The first is the primary. The
 * clusters, and so the roles, are shared by all tests: one that stops a cluster must start it again.
 */
public final class TestRegions implements AutoCloseable {
    public static final List<String> NAMES = List.of("east", "west", "asia");

    private static final Map<String, TestPostgres> CLUSTERS = new ConcurrentHashMap<>();

    public static final class Region {
        public final String name;
        public final TestPostgres postgres;

        /** Straight into Postgres. */
        public final TestDatabase database;

        public final TestServer server;

        /** Through the SQL port. A restart of the node replaces it. */
        public TestDatabase sql;

        private final Map<String, TestLink> links = new TreeMap<>();

        private Region(String name) {
            this.name = name;
            postgres = CLUSTERS.computeIfAbsent(name, _ -> startCluster());
            database = postgres.createDatabase();
            server = new TestServer(database);
            server.gateway = new GatewaySettings(new PortSettings("127.0.0.1", 0, null, false), 0, Duration.ZERO);
        }

        /** This node's way to another region. */
        public TestLink link(String peer) {
            return links.get(peer);
        }

        /** Starts the node, after a crash if it is running. */
        public void restart() {
            if (sql != null) {
                sql.disconnect();
            }
            server.crashAndRestart();
            sql = TestDatabase.at(server.sqlUrl());
        }

        /** A session of its own through the SQL port, for the caller to disconnect. */
        public TestDatabase session() {
            return TestDatabase.at(server.sqlUrl());
        }
    }

    private final Map<String, Region> regions = new LinkedHashMap<>();

    private TestRegions() {}

    public static TestRegions start() {
        return start(NAMES, Duration.ofSeconds(10));
    }

    public static TestRegions start(List<String> names, Duration timeout) {
        var started = new TestRegions();
        inParallel(names, Region::new).forEach(region -> started.regions.put(region.name, region));
        for (Region region : started.all()) {
            Map<String, DatabaseUrl> peers = new HashMap<>();
            for (Region peer : started.all()) {
                if (!peer.name.equals(region.name)) {
                    region.links.put(peer.name, new TestLink(peer.database.url()));
                    peers.put(peer.name, region.link(peer.name).url());
                }
            }
            region.server.region =
                    new RegionSettings(region.name, names.getFirst(), peers, "127.0.0.1", 0, timeout, true);
        }
        inParallel(started.all(), region -> {
            region.restart();
            return region;
        });
        return started;
    }

    /** Runs the work for each item on a thread of its own. */
    public static <T, R> List<R> inParallel(List<T> items, Function<T, R> work) {
        return items.stream()
                .map(item -> CompletableFuture.supplyAsync(() -> work.apply(item), Thread.ofPlatform()::start))
                .toList()
                .stream()
                .map(CompletableFuture::join)
                .toList();
    }

    private static TestPostgres startCluster() {
        TestPostgres cluster = TestPostgres.start("max_prepared_transactions=64");
        Runtime.getRuntime().addShutdownHook(new Thread(cluster::close));
        return cluster;
    }

    public Region region(String name) {
        return Objects.requireNonNull(regions.get(name), name);
    }

    public List<Region> all() {
        return List.copyOf(regions.values());
    }

    public void setRoundTrip(Duration roundTrip) {
        all().forEach(region -> region.links.values().forEach(link -> link.setRoundTrip(roundTrip)));
    }

    /** The most flights that the work sends from a node to any one region. See {@link TestLink#takeFlights}. */
    public int roundTrips(Region from, Runnable work) {
        from.links.values().forEach(TestLink::takeFlights);
        work.run();
        return from.links.values().stream()
                .mapToInt(link -> link.takeFlights().size())
                .max()
                .orElse(0);
    }

    @Override
    public void close() {
        inParallel(all(), region -> {
            region.sql.disconnect();
            try {
                region.server.close();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            region.links.values().forEach(link -> {
                link.setSilent(false);
                link.close();
            });
            return region;
        });
        inParallel(all(), region -> {
            region.database
                    .rows("SELECT gid FROM pg_prepared_xacts WHERE database = current_database()")
                    .forEach(gid -> region.database.execute("ROLLBACK PREPARED '" + gid.getFirst() + "'"));
            region.database.close();
            return region;
        });
    }
}

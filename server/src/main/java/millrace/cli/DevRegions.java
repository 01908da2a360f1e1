package millrace.cli;

import static millrace.error.MillraceException.misconfigured;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import millrace.engine.EngineSettings;
import millrace.http.HttpSettings;
import millrace.metrics.Metrics;
import millrace.postgres.DatabaseUrl;
import millrace.postgres.EmbeddedPostgres;
import millrace.push.PushSettings;
import millrace.region.topology.RegionSettings;
import millrace.region.topology.SlowLink;
import org.jspecify.annotations.Nullable;

/** {@code millrace dev --regions}: a Postgres and a node for each region, with slow links between them. */
final class DevRegions {
    static final Duration DEFAULT_DELAY = Duration.ofMillis(100);

    /** The first is the primary region. */
    private static final List<String> NAMES = List.of("east", "west", "asia", "europe", "africa", "oceania");

    private static final Duration MAX_DELAY = Duration.ofSeconds(1);
    private static final int TRIPS_IN_TIMEOUT = 10;
    private static final int MAX_PORT = 65535;
    private static final List<String> POSTGRES_SETTINGS = List.of(
            "max_connections=300", "max_prepared_transactions=300", "max_replication_slots=20", "max_wal_senders=20");

    private final DevCommand flags;
    private final List<String> names;
    private final Duration delay;
    private final Path dir;

    DevRegions(DevCommand flags, int count, Duration delay) {
        if (count < 2 || count > NAMES.size()) {
            throw misconfigured("--regions must be from 2 to %d.".formatted(NAMES.size()));
        }
        if (delay.compareTo(MAX_DELAY) > 0) {
            throw misconfigured("--region-delay must be at most 1s.");
        }
        this.flags = flags;
        this.delay = delay;
        names = NAMES.subList(0, count);
        dir = flags.dataDir.resolve("regions");
    }

    /** Returns when the nodes have been closed. */
    void run(Lifetime lifetime, @Nullable PushSettings pushes, Metrics metrics)
            throws IOException, SQLException, InterruptedException {
        requireSameRegions();
        List<HttpSettings> webs = new ArrayList<>();
        List<Integer> postgresPorts = new ArrayList<>();
        List<Integer> sqlPorts = new ArrayList<>();
        for (int i = 0; i < names.size(); i++) {
            Integer metricsPort = flags.http.metricsPort;
            webs.add(flags.http.settings(
                    HttpOptions.LOOPBACK,
                    port(flags.http.port, i),
                    metricsPort == null ? null : port(metricsPort, i),
                    null,
                    null));
            postgresPorts.add(port(flags.postgresPort, i));
            sqlPorts.add(port(Objects.requireNonNull(flags.gateway.port), i));
        }
        for (String name : names) {
            Files.createDirectories(dir.resolve(name));
        }

        // Logging in to a region takes several round trips.
        Duration timeout = RegionOptions.DEFAULT_TIMEOUT.plus(delay.multipliedBy(TRIPS_IN_TIMEOUT));
        Map<String, DatabaseUrl> direct = new HashMap<>();
        Map<String, DatabaseUrl> distant = new HashMap<>();
        for (int i = 0; i < names.size(); i++) {
            String name = names.get(i);
            DatabaseUrl url = lifetime.own(EmbeddedPostgres.start(
                            dir.resolve(name, "postgres"), flags.postgresBin, postgresPorts.get(i), POSTGRES_SETTINGS))
                    .url();
            direct.put(name, url);
            distant.put(name, lifetime.own(new SlowLink(url, delay)).url());
        }

        List<Server> servers = new ArrayList<>();
        List<RegionDemo.Node> nodes = new ArrayList<>();
        for (int i = 0; i < names.size(); i++) {
            String name = names.get(i);
            DatabaseUrl url = Objects.requireNonNull(direct.get(name));
            Map<String, DatabaseUrl> peers = new HashMap<>(distant);
            peers.remove(name);
            EngineSettings shapes = flags.engine.settings(dir.resolve(name, "shapes"), names.size());
            Server server = Server.start(
                    lifetime,
                    DevCommand.database(url),
                    shapes,
                    webs.get(i),
                    /* withConsole= */ true,
                    flags.gateway.settings(sqlPorts.get(i), webs.get(i), shapes, false),
                    i == 0 ? pushes : null,
                    new RegionSettings(name, names.getFirst(), peers, HttpOptions.LOOPBACK, 0, timeout, true),
                    null,
                    i == 0 ? metrics : lifetime.own(new Metrics()));
            servers.add(server);
            nodes.add(new RegionDemo.Node(
                    name, server.url(), new DatabaseUrl(url.host(), server.sqlPort(), url.database(), url.options())));
        }

        boolean active = true;
        for (Server server : servers) {
            active &= server.awaitActive();
        }
        if (active) {
            Demo.loadOnce(nodes.getFirst().sql(), "region-demo.sql");
            System.out.println(RegionDemo.tour(nodes, delay, flags.dataDir));
        }
        Server.awaitStop(servers);
    }

    /** Each region takes the port after that of the one before. */
    private static int port(int first, int region) {
        if (first + region > MAX_PORT) {
            throw misconfigured("Port %d leaves no room for the other regions' after it.".formatted(first));
        }
        return first == 0 ? 0 : first + region;
    }

    /** The rows of a region that was left out would be missed. */
    private void requireSameRegions() {
        long before = NAMES.stream()
                .filter(name -> Files.isDirectory(dir.resolve(name)))
                .count();
        if (before > 0 && before != names.size()) {
            throw misconfigured("%s holds %d regions: give --regions %2$d, or another --data-dir."
                    .formatted(flags.dataDir, before));
        }
    }
}

package millrace.bench;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import millrace.postgres.DatabaseUrl;
import millrace.region.topology.SlowLink;

/** Three regions, each with a Postgres and a server, and a table of users. The client is in the first, the primary. */
final class ThreeRegions {
    static final List<String> NAMES = List.of("east", "west", "asia");
    static final Duration ROUND_TRIP = Duration.ofMillis(100);
    static final String USER_COLUMNS = "id int PRIMARY KEY, email text UNIQUE, visits int NOT NULL DEFAULT 0";

    /** Region number r has the users from r times this on. */
    final int usersEach;

    private final Rig rig;
    private final List<Postgres> databases = new ArrayList<>();
    private final List<SlowLink> links = new ArrayList<>();
    private final List<Server> servers = new ArrayList<>();
    private final List<Integer> sqlPorts = new ArrayList<>();

    ThreeRegions(Rig rig) throws Exception {
        this.rig = rig;
        usersEach = rig.size(30_000, 2_000);
        for (String name : NAMES) {
            Postgres postgres = rig.postgres(name, List.of("max_prepared_transactions=100"));
            databases.add(postgres);
            links.add(rig.own(new SlowLink(postgres.url(), ROUND_TRIP)));
            sqlPorts.add(Tools.freePort());
        }
        for (int region = 0; region < NAMES.size(); region++) {
            servers.add(start(region, "--region-search"));
        }
        execute(0, "CREATE TABLE users (" + USER_COLUMNS + ") LOCALITY REGIONAL BY ROW");
        for (int region = 0; region < NAMES.size(); region++) {
            execute(region, "INSERT INTO users (id, email) " + usersOf(region));
        }
        for (int region = 0; region < NAMES.size(); region++) {
            databases.get(region).execute("VACUUM ANALYZE");
        }
    }

    private Server start(int region, String search) throws Exception {
        List<String> options = new ArrayList<>(List.of(
                "--sql-port=" + sqlPorts.get(region),
                "--region=" + NAMES.get(region),
                "--primary-region=" + NAMES.getFirst(),
                "--region-timeout=30s",
                search));
        for (int peer = 0; peer < NAMES.size(); peer++) {
            if (peer != region) {
                options.add("--peer=" + NAMES.get(peer) + "=" + distantUrl(peer).toLibpqUrl());
            }
        }
        return rig.server(databases.get(region), options);
    }

    /** Starts the first region's server again, with locality-optimized search off. */
    void turnSearchOff() throws Exception {
        servers.getFirst().close();
        servers.set(0, start(0, "--no-region-search"));
    }

    /** A query for the ids and emails of a region's users. */
    String usersOf(int region) {
        return "SELECT i, 'u' || i FROM generate_series(%d, %d) i"
                .formatted(region * usersEach, (region + 1) * usersEach - 1);
    }

    Postgres postgres(int region) {
        return databases.get(region);
    }

    Server server(int region) {
        return servers.get(region);
    }

    DatabaseUrl directUrl(int region) {
        return databases.get(region).url();
    }

    /** Its Postgres, as the other regions reach it. */
    DatabaseUrl distantUrl(int region) {
        return links.get(region).url();
    }

    DatabaseUrl portUrl(int region) {
        DatabaseUrl url = directUrl(region);
        return new DatabaseUrl(url.host(), sqlPorts.get(region), url.database(), url.options());
    }

    /** Through a region's SQL port. */
    void execute(int region, String sql) throws SQLException {
        execute(portUrl(region), sql);
    }

    static void execute(DatabaseUrl url, String sql) throws SQLException {
        try (Connection connection = connect(url);
                Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    static Connection connect(DatabaseUrl url) throws SQLException {
        return DriverManager.getConnection(url.jdbcUrl(), url.properties());
    }
}

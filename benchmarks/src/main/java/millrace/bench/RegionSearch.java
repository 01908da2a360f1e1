package millrace.bench;

import static millrace.bench.ThreeRegions.NAMES;
import static millrace.bench.ThreeRegions.connect;
import static millrace.bench.ThreeRegions.execute;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import millrace.postgres.DatabaseUrl;
import millrace.sql.Names;

/** Lookups by key in a regional table: what locality-optimized search saves, and what it costs. */
final class RegionSearch {
    private static final String LOOKUP = "SELECT email, visits FROM %s WHERE id = ?";
    private static final String PLAIN_DATABASE = "plain";

    /** One key in so many is another region's. */
    private static final int REMOTE_EVERY = 20;

    private static final int LOOKUPS_IN_SAMPLE = 200;

    private RegionSearch() {}

    static List<Result> workload(Rig rig) throws Exception {
        var regions = new ThreeRegions(rig);
        double on = mean(regions, regions.portUrl(0), rig.size(100, 5));
        double plain = mean(regions, overPlainFdw(regions), rig.size(2, 1));
        regions.turnSearchOff();
        double off = mean(regions, regions.portUrl(0), rig.size(10, 1));
        String measure = "Mean lookup, 95% local keys";
        return List.of(
                Result.judged(
                        measure, Result.time(on), "Search off: " + Result.time(off), off / on, Target.atLeast(10)),
                Result.compared(measure, Result.time(on), "Plain `postgres_fdw`: " + Result.time(plain), plain / on));
    }

    /** In nanoseconds, over rounds that each have one remote key. A first round opens the connections. */
    private static double mean(ThreeRegions regions, DatabaseUrl url, int rounds) throws Exception {
        var random = new SplittableRandom(1);
        try (Connection connection = connect(url);
                PreparedStatement lookup = connection.prepareStatement(LOOKUP.formatted("users"))) {
            for (int region = 0; region < NAMES.size(); region++) {
                lookUp(lookup, region * regions.usersEach);
            }
            int count = rounds * REMOTE_EVERY;
            return Samples.nanos(() -> {
                        for (int i = 0; i < count; i++) {
                            int region = i % REMOTE_EVERY == 0 ? random.nextInt(1, NAMES.size()) : 0;
                            lookUp(lookup, region * regions.usersEach + random.nextInt(regions.usersEach));
                        }
                    })
                    / count;
        }
    }

    /** The same rows in another database of each cluster, whose foreign partitions lead straight to the others. */
    private static DatabaseUrl overPlainFdw(ThreeRegions regions) throws SQLException {
        for (int region = 0; region < NAMES.size(); region++) {
            execute(regions.directUrl(region), "CREATE DATABASE " + PLAIN_DATABASE);
            execute(regions.directUrl(region).withDatabase(PLAIN_DATABASE), """
                    CREATE TABLE stored (%s, region text DEFAULT '%s');
                    INSERT INTO stored (id, email) %s;
                    ANALYZE stored""".formatted(
                            ThreeRegions.USER_COLUMNS, NAMES.get(region), regions.usersOf(region)));
        }
        DatabaseUrl url = regions.directUrl(0).withDatabase(PLAIN_DATABASE);
        execute(url, """
                CREATE EXTENSION postgres_fdw;
                CREATE TABLE users (LIKE stored) PARTITION BY LIST (region);
                ALTER TABLE users ATTACH PARTITION stored FOR VALUES IN ('%s')""".formatted(NAMES.getFirst()));
        for (int region = 1; region < NAMES.size(); region++) {
            DatabaseUrl peer = regions.distantUrl(region);
            execute(url, """
                    CREATE SERVER %1$s FOREIGN DATA WRAPPER postgres_fdw
                        OPTIONS (host '%2$s', port '%3$d', dbname '%4$s', async_capable 'on', parallel_commit 'on');
                    CREATE USER MAPPING FOR CURRENT_USER SERVER %1$s OPTIONS (user '%6$s', password %5$s);
                    CREATE FOREIGN TABLE users_%1$s PARTITION OF users FOR VALUES IN ('%1$s')
                        SERVER %1$s OPTIONS (table_name 'stored')""".formatted(
                            NAMES.get(region),
                            peer.host(),
                            peer.port(),
                            PLAIN_DATABASE,
                            Names.literal(String.valueOf(peer.options().get("password"))),
                            peer.options().get("user")));
        }
        return url;
    }

    static List<Result> localHit(Rig rig) throws Exception {
        var regions = new ThreeRegions(rig);
        regions.execute(0, "CREATE TABLE ordinary (" + ThreeRegions.USER_COLUMNS + ")");
        regions.execute(0, "INSERT INTO ordinary (id, email) " + regions.usersOf(0));
        execute(regions.directUrl(0), "VACUUM ANALYZE ordinary");
        List<Result> results = new ArrayList<>();
        for (String protocol : List.of("prepared", "simple")) {
            DatabaseUrl url =
                    regions.portUrl(0).withOption("preferQueryMode", protocol.equals("simple") ? "simple" : "extended");
            var samples = new Samples(rig.size(150, 10));
            var random = new SplittableRandom(1);
            try (Connection connection = connect(url);
                    PreparedStatement regional = connection.prepareStatement(LOOKUP.formatted("users"));
                    PreparedStatement ordinary = connection.prepareStatement(LOOKUP.formatted("ordinary"))) {
                while (samples.size() < rig.size(100, 10)) {
                    samples.add(each(regional, regions, random), each(ordinary, regions, random));
                }
            }
            results.add(Result.judged(
                    "A local hit, " + protocol,
                    Result.time(samples.ours(50)),
                    "An ordinary table: " + Result.time(samples.baseline(50)),
                    samples.pairedRatio(),
                    Target.atMost(3)));
        }
        return results;
    }

    private static double each(PreparedStatement lookup, ThreeRegions regions, SplittableRandom random)
            throws Exception {
        return Samples.nanos(() -> {
                    for (int i = 0; i < LOOKUPS_IN_SAMPLE; i++) {
                        lookUp(lookup, random.nextInt(regions.usersEach));
                    }
                })
                / LOOKUPS_IN_SAMPLE;
    }

    private static void lookUp(PreparedStatement lookup, int id) throws SQLException {
        lookup.setInt(1, id);
        try (ResultSet rows = lookup.executeQuery()) {
            if (!rows.next() || !rows.getString(1).equals("u" + id) || rows.next()) {
                throw new IllegalStateException("the lookup of user " + id + " gave other rows than that user's");
            }
        }
    }
}

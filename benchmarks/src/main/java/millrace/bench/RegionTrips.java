package millrace.bench;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** How many round trips between regions each kind of statement takes, read off the clock. */
final class RegionTrips {
    /** Jitter in a link's delay must not hide a round trip. */
    private static final double SLACK = 0.1;

    /**
     * @param most the round trips that it is meant to take
     * @param rows how many it must give or change
     * @param sql has {@code {n}}, which differs at each run, and {@code {west}} and {@code {asia}}, those regions' first ids
     */
    private record Kind(String name, int most, int rows, String sql) {}

    private static final String KEYS = "SELECT * FROM (VALUES ({n}), (50)) k (id) ";
    private static final String MIXED_KEYS = "SELECT * FROM (VALUES ({n}), ({west}), ({asia})) k (id) ";
    private static final String NEW_USERS = "INSERT INTO users (id, email, _region) "
            + "SELECT i, 'n' || i, '%s' FROM generate_series(%d + 1000 * {n}, %2$d + 1000 * {n} + %d - 1) i";

    private static final List<Kind> KINDS = List.of(
            new Kind("Lookup: local hit", 0, 1, "SELECT * FROM users WHERE id = {n}"),
            new Kind("Lookup: remote hit", 1, 1, "SELECT * FROM users WHERE id = {west} + {n}"),
            new Kind("Lookup: miss", 1, 0, "SELECT * FROM users WHERE id = -1 - {n}"),
            new Kind("`IN` list: all local", 0, 3, "SELECT * FROM users WHERE id IN ({n}, 50, 51)"),
            new Kind("`IN` list: three regions", 1, 3, "SELECT * FROM users WHERE id IN ({n}, {west}, {asia})"),
            new Kind("`LIMIT`: enough local rows", 0, 5, "SELECT * FROM users LIMIT 5"),
            new Kind("`LIMIT`: too few local rows", 1, 3, "SELECT * FROM users WHERE id % {west} = {n} LIMIT 3"),
            new Kind("Inner join: all local", 0, 2, KEYS + "JOIN users u ON u.id = k.id"),
            new Kind("Left join: all local", 0, 2, KEYS + "LEFT JOIN users u ON u.id = k.id AND u.visits > 99"),
            new Kind("Semi join: all local", 0, 2, KEYS + "WHERE EXISTS (SELECT FROM users u WHERE u.id = k.id)"),
            new Kind("Anti join: all local", 0, 0, KEYS + "WHERE NOT EXISTS (SELECT FROM users u WHERE u.id = k.id)"),
            new Kind("Inner join: three regions", 1, 3, MIXED_KEYS + "JOIN users u ON u.id = k.id"),
            new Kind("Read of one named region", 1, 1, "SELECT * FROM users WHERE _region = 'west' AND id = {west}"),
            new Kind("Read of all regions", 1, 30, "SELECT * FROM users WHERE id % {west} < 10"),
            new Kind("Update: local", 0, 1, "UPDATE users SET visits = visits + 1 WHERE id = {n}"),
            new Kind("Update: remote", 4, 1, "UPDATE users SET visits = visits + 1 WHERE id = {west} + {n}"),
            new Kind(
                    "Update: remote, region named",
                    3,
                    1,
                    "UPDATE users SET visits = visits + 1 WHERE id = {west} + {n} AND _region = 'west'"),
            new Kind("Insert of 1 row: local", 1, 1, NEW_USERS.formatted("east", 1_000_000, 1)),
            new Kind("Insert of 200 rows: local", 1, 200, NEW_USERS.formatted("east", 2_000_000, 200)),
            new Kind("Insert of 1 row: remote", 4, 1, NEW_USERS.formatted("west", 3_000_000, 1)),
            new Kind("Insert of 200 rows: remote", 4, 200, NEW_USERS.formatted("west", 4_000_000, 200)),
            new Kind("Child of a local parent", 0, 1, "INSERT INTO posts (user_id) VALUES (50)"),
            new Kind("Child of a remote parent", 1, 1, "INSERT INTO posts (user_id) VALUES ({west})"),
            new Kind("Delete of a local parent", 1, 1, "DELETE FROM users WHERE id = 100 + {n}"),
            new Kind("Move: local to remote", 5, 1, "UPDATE users SET _region = 'west' WHERE id = 200 + {n}"),
            new Kind("Move: remote to remote", 8, 1, "UPDATE users SET _region = 'asia' WHERE id = 200 + {n}"),
            new Kind("Move: remote to local", 6, 1, "UPDATE users SET _region = 'east' WHERE id = 200 + {n}"),
            new Kind("Insert: other regions empty", 0, 1, "INSERT INTO notes VALUES ({n})"),
            new Kind("Miss: other regions empty", 0, 0, "SELECT * FROM notes WHERE id = -1 - {n}"));

    private RegionTrips() {}

    static List<Result> run(Rig rig) throws Exception {
        var regions = new ThreeRegions(rig);
        regions.execute(0, """
                CREATE TABLE posts (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), user_id int REFERENCES users)
                    LOCALITY REGIONAL BY ROW;
                CREATE TABLE notes (id int PRIMARY KEY) LOCALITY REGIONAL BY ROW""");
        regions.execute(1, "INSERT INTO posts (user_id) VALUES (50)");
        List<Result> results = new ArrayList<>();
        try (Connection connection = ThreeRegions.connect(regions.portUrl(0));
                Statement statement = connection.createStatement()) {
            for (Kind kind : KINDS) {
                double[] times = new double[rig.size(9, 3)];
                for (int n = 0; n < times.length; n++) {
                    String sql = kind.sql()
                            .replace("{n}", Integer.toString(n))
                            .replace("{west}", Integer.toString(regions.usersEach))
                            .replace("{asia}", Integer.toString(2 * regions.usersEach));
                    times[n] = Samples.nanos(() -> run(statement, sql, kind.rows()));
                }
                Arrays.sort(times);
                results.add(result(kind, times[times.length / 2]));
            }
        }
        return results;
    }

    private static void run(Statement statement, String sql, int expected) throws SQLException {
        int count = 0;
        if (statement.execute(sql)) {
            try (ResultSet rows = statement.getResultSet()) {
                while (rows.next()) {
                    count++;
                }
            }
        } else {
            count = statement.getUpdateCount();
        }
        if (count != expected) {
            throw new IllegalStateException("%d rows, and not %d, from %s".formatted(count, expected, sql));
        }
    }

    private static Result result(Kind kind, double nanos) {
        int trips = (int) (nanos / (double) ThreeRegions.ROUND_TRIP.toNanos() + SLACK);
        Target target = Target.atMost(kind.most());
        return new Result(
                kind.name(),
                "%d round trip%s: %s".formatted(trips, trips == 1 ? "" : "s", Result.time(nanos)),
                "",
                "",
                target.describe(""),
                target.judge(trips));
    }
}

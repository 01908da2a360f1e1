package millrace.region.rewrite;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import millrace.testing.TestDatabase;
import millrace.testing.TestRegions;
import millrace.testing.TestRegions.Region;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs statements through the SQL port of three regions and compares them with plain Postgres. For more random ones,
 * set {@code -Dmillrace.search.seeds}.
 */
class RegionSearchTest {
    private static Twins twins;

    @BeforeAll
    static void start() throws SQLException {
        twins = new Twins();
    }

    @AfterAll
    static void stop() throws SQLException {
        twins.close();
    }

    private static Stream<String> cases(String file) {
        return Twins.resource(file).lines().filter(line -> !line.isBlank() && !line.startsWith("#"));
    }

    static Stream<String> reads() {
        return cases("reads.txt");
    }

    static Stream<String> writes() {
        return cases("writes.txt");
    }

    /** Checks whether the case is rewritten, and gives the statements that run it. */
    private static List<String> statements(String line) {
        String[] parts = line.substring(2).split(" => ", -1);
        assertThat(twins.rewriter(twins.east).rewrite(parts[0], List.of()) != null)
                .as("whether it is rewritten: %s", line)
                .isEqualTo(line.startsWith("+"));
        return parts.length == 1
                ? List.of(parts[0])
                : List.of(
                        "PREPARE p AS " + parts[0],
                        "SELECT parameter_types::text FROM pg_prepared_statements WHERE name = 'p'",
                        "EXECUTE p (" + parts[1] + ")");
    }

    @ParameterizedTest
    @MethodSource("reads")
    void readsGiveWhatPostgresGives(String line) {
        List<String> statements = statements(line);
        twins.assertAlike(twins.east, statements);
        if (line.contains("orders")) {
            twins.assertAlike(twins.west, statements);
        }
    }

    @ParameterizedTest
    @MethodSource("writes")
    void writesDoWhatPostgresDoes(String line) {
        twins.assertAlike(twins.east, Bindings.concat(statements(line), Twins.contents(line)));
    }

    static LongStream seeds() {
        return LongStream.range(0, Long.getLong("millrace.search.seeds", 8));
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("seeds")
    void randomQueriesSeeTheirTransactionsWrites(long seed) {
        var random = new RandomStatements(seed);
        Region region = twins.regions.all().get((int) (seed % 3));
        List<String> statements = new ArrayList<>();
        for (int step = 0; step < 16; step++) {
            statements.add(step % 4 == 1 ? random.write() : random.query());
        }
        statements.addAll(Twins.contents("users posts"));
        twins.assertAlike(region, statements);
    }

    @Test
    void followsTheSessionsSettings() {
        twins.assertAlike(
                twins.east, List.of("SET LOCAL transform_null_equals = on", "SELECT * FROM users WHERE email = NULL"));
        twins.assertAlike(twins.east, List.of("SET LOCAL search_path = ''", "SELECT * FROM users WHERE id = 1"));
    }

    @Test
    void searchesWithinOtherStatements() {
        twins.assertAlike(
                twins.east,
                List.of(
                        "DECLARE c SCROLL CURSOR FOR SELECT * FROM unnest(ARRAY[1, 15]) id JOIN users USING (id) ORDER BY 1",
                        "FETCH LAST FROM c",
                        "PREPARE p (numeric, int) AS SELECT * FROM users WHERE id IN ($1, $2) AND visits < $3",
                        "EXECUTE p (15, 1, 9)",
                        "PREPARE q (int) AS INSERT INTO users (id) VALUES ($1), (50) ON CONFLICT (id) DO UPDATE SET visits = 9",
                        "EXECUTE q (15)",
                        "SAVEPOINT s; UPDATE users SET visits = 7 WHERE id = 25; ROLLBACK TO s; DELETE FROM users WHERE id = 26",
                        "TABLE users"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            0 | 1 | SELECT * FROM users WHERE id = 1
            0 | 1 | SELECT * FROM users WHERE email = 'u1' AND visits < 9
            0 | 0 | SELECT * FROM users WHERE id = 1 AND visits > 9
            0 | 3 | SELECT * FROM users WHERE id IN (1, 2, 2, NULL, 3)
            0 | 2 | SELECT * FROM seats WHERE (tenant, seat) IN ((0, 's1'), (1, 's2'))
            0 | 5 | SELECT * FROM users LIMIT 5
            0 | 2 | SELECT * FROM users WHERE visits = 1 LIMIT 2
            0 | 2 | SELECT * FROM (VALUES (1), (5)) k (id) JOIN users u ON u.id = k.id
            0 | 2 | SELECT * FROM (VALUES (1), (5)) k (id) LEFT JOIN users u ON u.id = k.id AND u.visits > 99
            0 | 2 | SELECT * FROM (VALUES (1), (5)) k (id) WHERE EXISTS (SELECT FROM users u WHERE u.id = k.id)
            0 | 2 | SELECT * FROM (VALUES (1), (5)) k (id) WHERE id IN (SELECT id FROM users)
            0 | 0 | SELECT * FROM (VALUES (1), (5)) k (id) WHERE NOT EXISTS (SELECT FROM users u WHERE u.id = k.id)
            0 | 4 | SELECT * FROM orders o JOIN users u ON u.id = o.user_id WHERE o.id < 5
            0 | 1 | SELECT * FROM posts p JOIN users u ON u.id = p.user_id JOIN users b ON b.id = u.boss WHERE p.id = 0
            0 | 3 | SELECT (SELECT email FROM users WHERE id = user_id) FROM posts LIMIT 3
            0 | 1 | SELECT * FROM users WHERE id = 1 FOR UPDATE
            0 | 1 | UPDATE users SET visits = visits WHERE id = 1
            0 | 2 | UPDATE users SET visits = visits FROM (VALUES (1), (5)) k (id) WHERE users.id = k.id
            0 | 0 | DELETE FROM posts WHERE id IN (1, 2) AND title = 'none'
            0 | 1 | INSERT INTO users (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET visits = users.visits
            0 | 0 | INSERT INTO users (id) VALUES (1), (2) ON CONFLICT (id) DO NOTHING
            0 | 1 | INSERT INTO users (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET visits = users.visits WHERE true
            0 | 0 | INSERT INTO slugs (slug) VALUES ('e') ON CONFLICT (slug) DO UPDATE SET n = slugs.n
            0 | 1 | SELECT public.users.email FROM public.users WHERE public.users.id = 1
            1 | 1 | SELECT * FROM users WHERE id = 15
            1 | 0 | SELECT * FROM users WHERE id = 99
            1 | 3 | SELECT * FROM users WHERE id IN (1, 15, 25, 99)
            1 | 15 | SELECT * FROM users LIMIT 15
            1 | 30 | SELECT * FROM generate_series(0, 99) id JOIN users USING (id)
            1 | 4 | SELECT * FROM (VALUES (0), (14), (28), (42), (7)) k (id) JOIN users u USING (id)
            1 | 100 | SELECT * FROM generate_series(0, 99) id LEFT JOIN users USING (id)
            1 | 30 | SELECT * FROM generate_series(0, 99) g WHERE EXISTS (SELECT FROM users WHERE id = g)
            1 | 70 | SELECT * FROM generate_series(0, 99) g WHERE NOT EXISTS (SELECT FROM users WHERE id = g)
            1 | 100 | SELECT (SELECT email FROM users WHERE id = g) FROM generate_series(0, 99) g
            1 | 0 | UPDATE users SET visits = visits WHERE id = 99
            3 | 1 | UPDATE users SET visits = visits WHERE id = 15 AND _region = 'west'
            4 | 1 | UPDATE users SET visits = visits WHERE id = 15
            """)
    void costsNoMoreRoundTripsThanPromised(int most, int rows, String sql) throws SQLException {
        assertThat(roundTrips(sql, rows, _ -> {})).isLessThanOrEqualTo(most);
    }

    @Test
    void findsLocalRowsByBoundParameters() throws SQLException {
        assertThat(List.of(
                        roundTrips("SELECT * FROM users WHERE email = ?", 1, bound -> bound.setString(1, "u1")),
                        roundTrips("SELECT * FROM users WHERE id = ?", 1, bound -> bound.setLong(1, 1)),
                        roundTrips(
                                "SELECT * FROM users WHERE id = ?", 1, bound -> bound.setBigDecimal(1, BigDecimal.ONE)),
                        roundTrips(
                                "SELECT * FROM users WHERE id = ?", 1, bound -> bound.setObject(1, "1", Types.OTHER)),
                        roundTrips(
                                "SELECT * FROM users WHERE id = ANY (?)",
                                2,
                                bound -> bound.setObject(1, new int[] {1, 2})),
                        roundTrips("UPDATE users SET visits = visits WHERE id = ?", 1, bound -> bound.setInt(1, 1))))
                .containsOnly(0);
    }

    @Test
    void deletesByKeyWithoutTheRightToUpdate() {
        String role = createRole("deleter");
        TestDatabase session = twins.east.session();
        session.execute("INSERT INTO posts (id, _region) VALUES (80, 'east'), (81, 'asia')");
        session.execute("GRANT SELECT, DELETE ON posts TO " + role);
        session.execute("SET ROLE " + role);
        Runnable local = () -> assertThat(session.rows("DELETE FROM posts WHERE id = 80 RETURNING id"))
                .hasSize(1);
        assertThat(session.rows("DELETE FROM posts WHERE id = 81 RETURNING id")).hasSize(1);
        assertThat(twins.regions.roundTrips(twins.east, local)).isZero();
        session.disconnect();
    }

    private static String createRole(String purpose) {
        String role = purpose + "_" + twins.east.database.url().database();
        twins.regions.all().forEach(region -> region.database.execute("CREATE ROLE " + role));
        return role;
    }

    private interface Binder {
        void bind(PreparedStatement statement) throws SQLException;
    }

    /** Counts the second run, when the connections are open. */
    private static int roundTrips(String sql, int rows, Binder binder) throws SQLException {
        try (PreparedStatement statement = twins.session(twins.east).prepareStatement(sql)) {
            binder.bind(statement);
            Runnable run = () -> assertThat(count(statement)).as(sql).isEqualTo(rows);
            run.run();
            twins.regions.setRoundTrip(Duration.ofMillis(10));
            return twins.regions.roundTrips(twins.east, run);
        } finally {
            twins.regions.setRoundTrip(Duration.ZERO);
        }
    }

    private static int count(PreparedStatement statement) {
        try {
            if (!statement.execute()) {
                return statement.getUpdateCount();
            }
            int rows = 0;
            for (ResultSet result = statement.getResultSet(); result.next(); ) {
                rows++;
            }
            return rows;
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    @Test
    void racingUpsertsLoseNothing() {
        twins.east.sql.execute("CREATE TABLE counters (id int PRIMARY KEY, n int) LOCALITY REGIONAL BY ROW");
        twins.regions.all().forEach(twins::rewriter);
        TestRegions.inParallel(Bindings.concat(twins.regions.all(), twins.regions.all()), region -> {
            TestDatabase session = region.session();
            for (int step = 0; step < 12; step++) {
                session.execute("INSERT INTO counters VALUES (%d, 1) ON CONFLICT (id) DO UPDATE SET n = counters.n + 1"
                        .formatted(step / 2));
            }
            session.disconnect();
            return region;
        });
        assertThat(twins.west.sql.value("SELECT array_agg(n) FROM counters")).isEqualTo("{12,12,12,12,12,12}");
    }

    @Test
    void writesByKeyMeetAMovingRowOnce() {
        twins.east.sql.execute("INSERT INTO homed VALUES ('east', 70, 0)");
        List<String> writes = List.of(
                "UPDATE homed SET n = n + 1, _region = '%s' WHERE id = 70 RETURNING n",
                "UPDATE homed SET n = n + 1 WHERE id IN (70, 99) RETURNING n",
                "INSERT INTO homed VALUES ('%s', 70, -1) ON CONFLICT (id) DO UPDATE SET n = homed.n + 1 RETURNING n");
        List<List<Integer>> seen = TestRegions.inParallel(
                twins.regions.all(),
                region -> IntStream.range(0, 9)
                        .mapToObj(step -> Integer.valueOf(
                                region.sql.value(writes.get(step % 3).replace("%s", region.name))))
                        .toList());
        twins.east.sql.execute("DELETE FROM homed WHERE id = 70");
        assertThat(seen.stream().flatMap(List::stream))
                .containsExactlyInAnyOrderElementsOf(
                        IntStream.rangeClosed(1, 27).boxed().toList());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            DELETE FROM public.path      | ''                | 1
            DELETE FROM public.path      | WHERE path.n >= 0 | 1
            UPDATE public.path SET n = 5 | WHERE path.n = 5  | 2
            """)
    void anUpsertSeesWhatHappenedToItsRowWhileItWaited(String change, String where, String result) throws SQLException {
        twins.east.sql.execute("INSERT INTO path VALUES (70, 0)");
        TestDatabase session = twins.east.session();
        try (Connection rival = twins.east.sql.connect();
                Statement statement = rival.createStatement()) {
            statement.execute("BEGIN; " + change + " WHERE id = 70");
            var upsert = CompletableFuture.supplyAsync(
                    () -> session.value("INSERT INTO path VALUES (70, 1) ON CONFLICT (id) DO UPDATE SET n = 2 " + where
                            + " RETURNING n"),
                    Thread.ofPlatform()::start);
            eventually(() -> assertThat(twins.east.database.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
                    .isEqualTo("1"));
            statement.execute("COMMIT");
            assertThat(upsert.join()).isEqualTo(result);
        } finally {
            session.disconnect();
            twins.east.sql.execute("DELETE FROM public.path WHERE id = 70");
        }
    }

    @Test
    void anUpsertDrawsEachDefaultOnceWithTheClientsPrivileges() {
        TestDatabase session = twins.east.session();
        String role = createRole("upserter");
        session.execute("""
                CREATE TABLE tickets (id int GENERATED ALWAYS AS IDENTITY, serial serial, name text PRIMARY KEY)
                LOCALITY REGIONAL BY ROW;
                GRANT SELECT, INSERT ON tickets TO %1$s; GRANT USAGE ON SEQUENCE tickets_serial_seq TO %1$s""".formatted(role));
        session.execute("SET ROLE " + role);
        session.execute("INSERT INTO tickets (name) VALUES ('a'), ('b')");
        session.execute("INSERT INTO tickets VALUES (DEFAULT, DEFAULT, 'c') ON CONFLICT (name) DO NOTHING");
        session.execute("INSERT INTO tickets (name) VALUES ('d')");
        assertThat(session.rows("""
                        SELECT DISTINCT id - lag(id) OVER w, serial - lag(serial) OVER w FROM tickets WINDOW w AS (ORDER BY name)
                        ORDER BY 1""")).containsExactly(List.of("16", "16"), Arrays.asList(null, null));
        assertThat(
                        session.value(
                                "INSERT INTO tickets OVERRIDING SYSTEM VALUE VALUES (-1, 1, 'e') ON CONFLICT DO NOTHING RETURNING id"))
                .isEqualTo("-1");
        assertFails(session, "INSERT INTO tickets VALUES (-2, 1, 'f') ON CONFLICT DO NOTHING", "428C9");
        assertFails(
                session,
                "INSERT INTO tickets (name) VALUES ('a') ON CONFLICT (name) DO UPDATE SET serial = 0",
                "42501");
        assertFails(session, "INSERT INTO users (id) VALUES (1) ON CONFLICT DO NOTHING", "42501");
        assertFails(session, "SELECT * FROM users WHERE id = 1", "42501");
        assertFails(session, "DELETE FROM users WHERE id = 1", "42501");
        session.disconnect();
    }

    @Test
    void aPreparedUpsertOutlivesANewColumn() {
        TestDatabase session = twins.east.session();
        session.execute("CREATE TABLE notes (id int PRIMARY KEY, n int) LOCALITY REGIONAL BY ROW");
        session.execute("PREPARE p AS INSERT INTO notes (id, n) VALUES ($1, 1) ON CONFLICT (id) DO UPDATE SET n = 2");
        session.execute("EXECUTE p (1)");
        session.execute("ALTER TABLE notes ADD tag text DEFAULT 'new', ALTER n TYPE bigint");
        session.execute("EXECUTE p (1); EXECUTE p (2)");
        assertThat(session.rows("SELECT n, tag FROM notes ORDER BY id"))
                .containsExactly(List.of("2", "new"), List.of("1", "new"));
        session.disconnect();
    }

    @Test
    void aTemporaryTableOfTheSameNameIsNeverMistaken() {
        TestDatabase session = twins.east.session();
        session.execute(
                "CREATE TEMP TABLE users AS TABLE public.users WITH NO DATA; INSERT INTO users VALUES (1, 'temporary')");
        assertThat(session.value("SELECT email FROM users WHERE id = 1")).isEqualTo("temporary");
        assertThat(session.rows("SELECT email FROM users LIMIT 9")).containsExactly(List.of("temporary"));
        assertFails(session, "INSERT INTO users (id) VALUES (1) ON CONFLICT (id) DO NOTHING", "0A000");
        assertFails(session, "UPDATE users SET visits = 5 WHERE id = 1", "0A000");
        assertFails(session, "UPDATE users SET _region = 'west'", "0A000");
        assertThat(session.value("UPDATE pg_temp.users SET _region = 'west' WHERE id = 1 RETURNING _region"))
                .isEqualTo("west");
        session.disconnect();
    }

    private static void assertFails(TestDatabase session, String sql, String state) {
        assertThatThrownBy(() -> session.execute(sql))
                .isInstanceOfSatisfying(
                        TestDatabase.Failure.class,
                        failure -> assertThat(failure.sqlState())
                                .as(failure.getMessage())
                                .isEqualTo(state));
    }
}

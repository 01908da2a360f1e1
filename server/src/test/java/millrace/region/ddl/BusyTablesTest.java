package millrace.region.ddl;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import millrace.testing.TestDatabase;
import millrace.testing.TestRegions.Region;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Schema changes of tables that are in use. As in one Postgres, everyone waits and no one fails. */
@Tag("long")
class BusyTablesTest extends SharedRegions {
    private final List<TestDatabase> sessions = new ArrayList<>();

    @BeforeEach
    void createTables() {
        east.sql.execute("""
                CREATE TABLE o (id int PRIMARY KEY);
                CREATE TABLE t (id int PRIMARY KEY, n int) LOCALITY REGIONAL BY ROW;
                CREATE TABLE c (id int PRIMARY KEY, t int REFERENCES t) LOCALITY REGIONAL BY ROW""");
        east.sql.execute("INSERT INTO t VALUES (1, 1, 'east'), (2, 2, 'west'), (3, 3, 'asia')");
    }

    /** Statements are not rewritten for a name that several tables have. */
    @AfterEach
    void dropTables() {
        sessions.forEach(TestDatabase::disconnect);
        sessions.clear();
        east.sql.execute("DROP SCHEMA %s CASCADE".formatted(schema));
    }

    private TestDatabase session(Region region) {
        TestDatabase session = region.session();
        sessions.add(session);
        session.execute("SET search_path = " + schema);
        return session;
    }

    /** Returns once the statement is waiting for a table in a region. */
    private static CompletableFuture<?> blockedIn(Region region, TestDatabase session, String sql) {
        String waiting = "SELECT pid FROM pg_locks WHERE NOT granted AND locktype = 'relation'";
        List<List<String>> before = region.database.rows(waiting);
        CompletableFuture<?> result =
                CompletableFuture.runAsync(() -> session.execute(sql), Thread.ofPlatform()::start);
        eventually(() -> assertThat(result.isDone() || !before.containsAll(region.database.rows(waiting)))
                .isTrue());
        return result;
    }

    /** The port would hide a deadlock across regions, by running the change again once it had timed out. */
    private static String unretried(String change) {
        return "BEGIN; " + change + "; COMMIT";
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "ALTER TABLE t ADD a int",
                "CREATE UNIQUE INDEX ON t (n)",
                "GRANT SELECT ON t TO PUBLIC",
                "CREATE TABLE d (id int PRIMARY KEY REFERENCES t) LOCALITY REGIONAL BY ROW"
            })
    void aTransactionThatAChangeWaitsForStillReachesOtherRegions(String change) {
        TestDatabase user = session(west);
        user.execute("BEGIN");
        user.rows("SELECT n FROM t WHERE id = 2");
        // This makes east's sessions forget the partition's bounds.
        east.database.execute("ANALYZE "
                + east.database.value("SELECT stored FROM millrace_region.tables WHERE parent = 't'::regclass"));
        CompletableFuture<?> changed = blockedIn(west, session(asia), unretried(change));

        assertThat(user.value("SELECT n FROM t WHERE id = 1")).isEqualTo("1");
        user.execute("INSERT INTO t (id) VALUES (4)");
        user.execute("UPDATE t SET n = 7 WHERE id = 1");
        user.execute("COMMIT");
        changed.join();
    }

    @Test
    void soDoesOneThatUsesAnOrdinaryTableOrAForeignKey() {
        for (List<String> steps : List.of(
                List.of("SELECT FROM o WHERE false", "ALTER TABLE o ADD a int", "INSERT INTO o VALUES (1)"),
                List.of("INSERT INTO c VALUES (1, 2)", "ALTER TABLE t ADD a int", "INSERT INTO c VALUES (2, 1)"))) {
            TestDatabase user = session(west);
            user.execute("BEGIN");
            user.execute(steps.get(0));
            CompletableFuture<?> changed = blockedIn(west, session(east), unretried(steps.get(1)));

            user.execute(steps.get(2));
            user.execute("COMMIT");
            changed.join();
        }
        assertThat(lines(asia.sql, "SELECT count(*) FROM c, o")).containsExactly("2");
    }

    @ParameterizedTest
    @ValueSource(strings = {"CREATE UNIQUE INDEX ON t (n)", "GRANT SELECT ON ALL TABLES IN SCHEMA %s TO PUBLIC"})
    void writersThatComeWhileAChangeWaitsDoNotDeadlockWithIt(String change) {
        TestDatabase first = session(east);
        first.execute("BEGIN; UPDATE t SET n = 5 WHERE id = 1");
        List<CompletableFuture<?>> others = List.of(
                blockedIn(east, session(east), change.formatted(schema)),
                blockedIn(east, session(east), "UPDATE t SET n = 6 WHERE id = 1"),
                blockedIn(east, session(east), "INSERT INTO t VALUES (1, 7) ON CONFLICT (id) DO UPDATE SET n = 6"));

        first.execute("COMMIT");
        others.forEach(CompletableFuture::join);
        assertThat(west.sql.value("SELECT n FROM t WHERE id = 1")).isEqualTo("6");
    }
}

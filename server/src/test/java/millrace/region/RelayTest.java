package millrace.region;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.sql.DriverManager;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import millrace.postgres.DatabaseUrl;
import millrace.testing.TestDatabase;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the relay lets in, whose privileges it uses, and what its statements cost. */
class RelayTest extends CoreFixture {
    @BeforeAll
    void createTables() {
        createFilled("rows");
        east.sql.execute("CREATE TABLE refs (id int PRIMARY KEY, row int REFERENCES rows)" + REGIONAL);
        east.sql.execute("CREATE TABLE tokens (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), n int)" + REGIONAL);
        east.sql.execute("INSERT INTO tokens (_region) VALUES ('east'), ('west'); INSERT INTO refs VALUES (1, 1)");
        east.sql.execute(
                "INSERT INTO rows SELECT i, 0, (ARRAY['east', 'west', 'asia'])[i / 10] FROM generate_series(10, 39) i");
        learnTables();
    }

    /** Rows in the tens are in east, the twenties in west and the thirties in asia. Only east has refs. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            0 | SELECT * FROM rows WHERE id = 1#
            1 | SELECT * FROM rows WHERE id = 2#
            1 | SELECT * FROM rows WHERE id = 99#
            1 | SELECT * FROM rows WHERE _region = 'west'
            1 | SELECT * FROM rows WHERE n >= 0
            0 | SELECT * FROM refs WHERE id = 99#
            0 | SELECT count(*) FROM refs
            0 | UPDATE refs SET id = id
            0 | UPDATE rows SET n = n + 1 WHERE id = 1#
            4 | UPDATE rows SET n = n + 1 WHERE id = 2#
            3 | UPDATE rows SET n = n + 1 WHERE id = 2# AND _region = 'west'
            1 | INSERT INTO rows VALUES (10#)
            1 | INSERT INTO rows SELECT generate_series(1#000, 1#199)
            3 | INSERT INTO rows SELECT generate_series(2#000, 2#199), 0, 'west'
            0 | INSERT INTO tokens (n) VALUES (1), (2)
            0 | INSERT INTO refs VALUES (10#, 1)
            1 | INSERT INTO refs VALUES (20#, 2)
            0 | DELETE FROM rows WHERE id = 1# + 8
            3 | UPDATE rows SET _region = 'west' WHERE id = 1# + 2
            5 | UPDATE rows SET _region = 'east' WHERE id = 2# + 2
            5 | UPDATE rows SET _region = 'asia' WHERE id = 2# + 4
            """)
    void statementsSendEachRegionFewFlights(int flights, String sql) {
        regions.setRoundTrip(Duration.ofMillis(30));
        assertThat(regions.roundTrips(east, () -> east.sql.execute(keyed(sql, 0))))
                .isEqualTo(flights);
        assertThat(regions.roundTrips(east, () -> {
                    east.sql.execute("BEGIN; SAVEPOINT a; SAVEPOINT b");
                    east.sql.execute(keyed(sql, 1));
                    east.sql.execute("RELEASE b; COMMIT");
                }))
                .isEqualTo(flights);
    }

    private static String keyed(String sql, int digit) {
        return Pattern.compile("(\\d)# \\+ (\\d)")
                .matcher(sql)
                .replaceAll(sum -> sum.group(1) + (digit + Integer.parseInt(sum.group(2))))
                .replace("#", Integer.toString(digit));
    }

    @Test
    void metricsCountHitsFanOutsAndSkippedRegions() {
        List<String> names = List.of("region.local.hits", "region.fan.outs", "region.skipped");
        double[] before = names.stream().mapToDouble(east.server::metric).toArray();
        east.sql.execute("SELECT * FROM rows WHERE id = 1");
        east.sql.execute("SELECT * FROM rows WHERE id = -1");
        east.sql.execute("SELECT * FROM refs WHERE id = -1");
        assertThat(IntStream.range(0, 3).mapToObj(i -> east.server.metric(names.get(i)) - before[i]))
                .containsExactly(1.0, 1.0, 2.0);
    }

    @Test
    void aLongScanComesInGrowingBatches() {
        east.sql.execute("CREATE TABLE wide (id int, body text, _region text, PRIMARY KEY (_region, id))" + REGIONAL);
        west.sql.execute("INSERT INTO wide SELECT i, repeat('x', 100), 'west' FROM generate_series(1, 30000) i");
        regions.setRoundTrip(Duration.ofMillis(10));
        assertThat(regions.roundTrips(
                        east,
                        () -> assertThat(east.sql.value("SELECT sum(id + length(body)) FROM wide"))
                                .isEqualTo("453015000")))
                .isEqualTo(3);
        east.sql.execute(
                "BEGIN; DECLARE c CURSOR FOR TABLE wide; FETCH 1500 c; SAVEPOINT a; FETCH 9000 c; ROLLBACK TO a");
        assertThat(east.sql.value("SELECT count(*) FROM rows WHERE id = 2")).isEqualTo("1");
        assertThat(east.sql.rows("FETCH ALL c")).hasSize(19_500);
        east.sql.execute("COMMIT; ANALYZE wide");
    }

    @Test
    void aCancelledStatementStopsInTheOtherRegionAndItsTransactionGoesOn() {
        createFilled("waited");
        TestDatabase holder = west.session();
        holder.execute("BEGIN; UPDATE waited SET n = 7 WHERE id = 2");
        east.sql.execute("BEGIN; INSERT INTO waited VALUES (4, 0, 'west'); SAVEPOINT a");
        String pid = east.sql.value("SELECT pg_backend_pid()");
        var update = CompletableFuture.supplyAsync(() -> outcome(east.sql, "UPDATE waited SET n = 8"));
        String waiting = "SELECT 1 FROM pg_locks WHERE NOT granted";
        eventually(() -> assertThat(west.database.rows(waiting)).isNotEmpty());
        east.database.execute("SELECT pg_cancel_backend(" + pid + ")");
        assertThat(update.join()).isEqualTo("57014");
        east.sql.execute("ROLLBACK TO a; COMMIT");
        holder.disconnect();
        assertThat(stored("waited", "concat(id, n)")).containsExactly("10", "20", "30", "40");
    }

    @ParameterizedTest
    @ValueSource(strings = {"REPEATABLE READ", "SERIALIZABLE"})
    void aTransactionWithOneSnapshotStaysInItsRegion(String level) {
        Map.of(
                        "SELECT * FROM rows WHERE id = 1", "ok",
                        "UPDATE rows SET n = n + 1 WHERE id = 1", "ok",
                        "SELECT * FROM rows WHERE id = 2", "0A000",
                        "SELECT * FROM refs WHERE id = -1", "0A000",
                        "TABLE rows", "0A000",
                        "INSERT INTO rows VALUES (-5)", "0A000",
                        "UPDATE rows SET n = 1 WHERE _region = 'west'", "0A000")
                .forEach((sql, expected) -> {
                    east.sql.execute("BEGIN ISOLATION LEVEL " + level);
                    String actual = outcome(east.sql, sql);
                    east.sql.execute("ROLLBACK");
                    assertThat(actual).as(sql).isEqualTo(expected);
                });
    }

    @Test
    void workInOtherRegionsRunsAsTheClient() {
        createFilled("owned");
        east.sql.execute("""
                CREATE ROLE "relay reader"; GRANT SELECT, INSERT ON owned TO "relay reader";
                ALTER TABLE owned ADD writer text;
                CREATE FUNCTION sign() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.writer = current_user; RETURN NEW; END';
                CREATE TRIGGER sign BEFORE INSERT ON owned FOR EACH ROW EXECUTE FUNCTION sign()""");
        String as = "SET LOCAL ROLE \"relay reader\";";
        assertThat(outcome(east.sql, as + "INSERT INTO owned (id, _region) VALUES (4, 'west')"))
                .isEqualTo("ok");
        assertThat(east.sql.value("SELECT writer FROM owned WHERE id = 4")).isEqualTo("relay reader");
        for (String refused : List.of(
                "UPDATE owned SET n = 1 WHERE id = 2",
                "SELECT * FROM rows WHERE id = 2",
                "SELECT millrace_region.\"pin id\"(NULL::owned, 3, '{2}'::bigint[])",
                "SELECT millrace_region.ask('{\"operation\": \"drain\"}')",
                "SELECT secret FROM millrace_region.node")) {
            assertThat(outcome(east.sql, as + refused)).as(refused).isEqualTo("42501");
        }

        // Each region has its own say.
        west.database.execute("""
                SET millrace.local_ddl = on; REVOKE SELECT ON owned FROM "relay reader";
                SELECT millrace_region.copy_privileges(id) FROM millrace_region.tables; RESET millrace.local_ddl""");
        assertThat(outcome(east.sql, as + "SELECT * FROM owned WHERE id = 2")).isEqualTo("42501");
        assertThat(outcome(east.sql, as + "TABLE owned")).isEqualTo("42501");
    }

    @Test
    void rowSecurityHoldsInEveryRegion() {
        createFilled("secured");
        east.sql.execute("""
                CREATE ROLE tenant; GRANT SELECT, INSERT, UPDATE ON secured TO tenant; ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
                CREATE POLICY own ON secured USING (id = ANY (current_setting('app.ids')::int[]))""");
        String partition =
                east.database.value("SELECT stored FROM millrace_region.tables WHERE parent = 'secured'::regclass");
        TestDatabase tenant = east.session();
        tenant.execute("SET ROLE tenant; SET app.ids = '{2}'");
        assertThat(column(tenant, "SELECT id FROM secured WHERE id IN (1, 2, 3)"))
                .containsExactly("2");
        assertThat(column(tenant, "UPDATE secured SET n = 1 RETURNING id")).containsExactly("2");
        assertThat(tenant.rows("TABLE " + partition)).isEmpty();
        assertThat(outcome(tenant, "INSERT INTO secured VALUES (4, 0, 'west')")).isEqualTo("42501");
        assertThat(outcome(tenant, "UPDATE secured SET id = 4")).isEqualTo("42501");
        tenant.execute("SET app.ids = '{4}'; INSERT INTO secured VALUES (4, 0, 'west')");
        tenant.disconnect();
    }

    @Test
    void aChildThatRowSecurityHidesFromItsOwnerIsNotOrphaned() {
        east.sql.execute("""
                CREATE ROLE keeper; CREATE TABLE hidden (row int PRIMARY KEY REFERENCES rows ON DELETE CASCADE) LOCALITY REGIONAL BY ROW;
                INSERT INTO hidden VALUES (39); ALTER TABLE hidden OWNER TO keeper;
                ALTER TABLE hidden ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY""");
        String outcome = outcome(east.sql, "DELETE FROM rows WHERE id = 39");
        east.sql.execute("DROP TABLE hidden");
        assertThat(outcome).isEqualTo("23503");
    }

    @Test
    void aRoleThatMayWriteAllDataMayNotChangeWhatMillraceRuns() {
        assertThat(outcome(east.database, """
                CREATE ROLE scribe IN ROLE pg_write_all_data; SET LOCAL ROLE scribe;
                INSERT INTO millrace_region.probes VALUES (1, 'mine', 'row', 'SELECT')""")).isEqualTo("42501");
        assertThat(outcome(east.database, """
                CREATE ROLE scribe IN ROLE pg_write_all_data; SET LOCAL ROLE scribe;
                INSERT INTO millrace_region.journal VALUES (-1, '{}')""")).isEqualTo("42501");
    }

    @Test
    void aLateErrorInAnotherRegionDoesNotUndoAReleasedSavepointUnnoticed() {
        east.sql.execute("CREATE TABLE kept (n int PRIMARY KEY)" + REGIONAL);
        east.sql.execute("INSERT INTO tokens (_region) VALUES ('asia')");
        east.sql.execute("BEGIN; SAVEPOINT a; INSERT INTO kept VALUES (1, 'east'), (2, 'asia')");
        String token = east.sql.value("INSERT INTO tokens (_region) VALUES ('west') RETURNING id");
        asia.database.execute("BEGIN; SET LOCAL lock_timeout = '10s'; LOCK tokens");
        // West has the row, so the search does not wait for asia.
        east.sql.execute("SELECT * FROM tokens WHERE id = '" + token + "'; RELEASE a");
        eventually(() -> assertThat(asia.database.rows("SELECT pg_cancel_backend(pid) FROM pg_locks WHERE NOT granted"))
                .isNotEmpty());
        asia.database.execute("ROLLBACK");
        assertThat(outcome(east.sql, "SAVEPOINT b; TABLE kept")).isEqualTo("40001");
        assertThat(outcome(east.sql, "ROLLBACK TO b; COMMIT")).isEqualTo("08006");
        assertThat(stored("kept", "n")).isEmpty();
    }

    @Test
    void theRelayLetsInOnlyItsOwnPostgres() {
        int port = Integer.parseInt(east.database.value("SELECT relay_port FROM millrace_region.node"));
        String user = east.database.url().options().get("user");
        String otherRegions =
                west.database.value("SELECT password FROM millrace_region.wanted_mappings() WHERE role = current_user");
        for (String password : List.of("guess", otherRegions)) {
            var url =
                    new DatabaseUrl("127.0.0.1", port, "west", Map.of("sslmode", "disable")).withLogin(user, password);
            assertThatThrownBy(() -> DriverManager.getConnection(url.jdbcUrl(), url.properties())
                            .close())
                    .hasMessageContaining("serves only its own Postgres");
        }
        TestDatabase renamed = east.session();
        renamed.execute("LOAD 'postgres_fdw'; SET postgres_fdw.application_name = 'mine'");
        assertThatThrownBy(() -> renamed.execute("TABLE rows"))
                .hasMessageContaining("application_name must not be set");
        renamed.disconnect();
    }
}

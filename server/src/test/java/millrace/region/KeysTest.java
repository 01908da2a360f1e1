package millrace.region;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import millrace.testing.TestDatabase;
import millrace.testing.TestRegions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Unique and foreign keys across regions, compared with the same schema in one plain database. */
class KeysTest extends CoreFixture {
    private static final List<String> SCHEMA = List.of(
            "CREATE TABLE teams (id int PRIMARY KEY)",
            "CREATE TABLE people (id int PRIMARY KEY, mail text UNIQUE, team int REFERENCES teams ON DELETE SET NULL ON UPDATE CASCADE)$",
            "CREATE TABLE docs (id bigint PRIMARY KEY, owner bigint REFERENCES people ON DELETE CASCADE ON UPDATE CASCADE, v int, UNIQUE (owner, v))$",
            """
            CREATE TABLE notes (id int PRIMARY KEY, owner int, v int, author int DEFAULT 1 REFERENCES people ON DELETE SET DEFAULT,
                FOREIGN KEY (owner, v) REFERENCES docs (owner, v) MATCH FULL ON DELETE CASCADE ON UPDATE CASCADE)$""",
            "CREATE TABLE badges (id int PRIMARY KEY, mail text REFERENCES people (mail) DEFERRABLE INITIALLY DEFERRED)");
    private static final Map<String, String> COLUMNS = new TreeMap<>(Map.of(
            "teams",
            "id",
            "people",
            "id, mail, team",
            "docs",
            "id, owner, v",
            "notes",
            "id, owner, v, author",
            "badges",
            "id, mail"));

    @Test
    void randomStatementsEndAsTheyDoInOneDatabase() {
        try (TestDatabase oracle = east.postgres.createDatabase()) {
            for (String table : SCHEMA) {
                oracle.execute(table.replace("$", ""));
                west.sql.execute(table.replace("$", REGIONAL));
            }
            learnTables();
            var random = new Random(Long.getLong("seed", 7));
            Set<String> outcomes = new HashSet<>();
            for (int step = 0; step < 100 * Integer.getInteger("rounds", 1); step++) {
                String sql = random.nextInt(4) > 0 ? statement(random) : statement(random) + ";" + statement(random);
                TestDatabase session = regions.all().get(random.nextInt(3)).sql;
                String expected = outcome(oracle, sql);
                String actual = outcome(session, sql);
                // Of two broken constraints, either may be reported.
                assertThat(actual.substring(0, 2))
                        .as("step %d: %s gave %s, not %s", step, sql, actual, expected)
                        .isEqualTo(expected.substring(0, 2));
                outcomes.add(actual);
                if (step % 5 == 0) {
                    session.execute("UPDATE %s SET _region = '%s' WHERE id %% 2 = %d"
                            .formatted(
                                    List.of("people", "docs", "notes").get(random.nextInt(3)),
                                    TestRegions.NAMES.get(random.nextInt(3)),
                                    random.nextInt(2)));
                }
                String all = COLUMNS.entrySet().stream()
                        .map(table -> "SELECT concat('%1$s', ROW(%2$s)) FROM %1$s"
                                .formatted(table.getKey(), table.getValue()))
                        .collect(Collectors.joining(" UNION ALL ", "", " ORDER BY 1"));
                assertThat(session.rows(all)).as("step %d: %s", step, sql).isEqualTo(oracle.rows(all));
            }
            assertThat(outcomes).containsExactlyInAnyOrder("ok", "23505", "23503");
        }
    }

    private static String statement(Random random) {
        String form = switch (random.nextInt(18)) {
            case 0, 1 -> "INSERT INTO teams VALUES (#)";
            case 2, 3, 4 -> "INSERT INTO people (id, mail, team) VALUES (#, 'm' || ?, ?)";
            case 5, 6, 7 -> "INSERT INTO docs (id, owner, v) VALUES (#, ?, # % 2)";
            case 8, 9 -> "INSERT INTO notes (id, owner, v, author) SELECT #, owner, v, ? FROM docs WHERE id = #";
            case 10 -> "INSERT INTO badges VALUES (#, 'm' || ?)";
            case 11 -> "UPDATE people SET id = # WHERE id = #";
            case 12 -> "UPDATE people SET mail = 'm' || ?, team = ? WHERE id = #";
            case 13 -> "UPDATE docs SET owner = #, v = # % 2 WHERE id = #";
            case 14 -> "UPDATE teams SET id = # WHERE id = #";
            default ->
                "DELETE FROM %s WHERE id = #"
                        .formatted(List.copyOf(COLUMNS.keySet()).get(random.nextInt(COLUMNS.size())));
        };
        return Pattern.compile("[#?]")
                .matcher(form)
                .replaceAll(slot -> slot.group().equals("?") && random.nextInt(3) == 0
                        ? "NULL::int"
                        : Integer.toString(1 + random.nextInt(5)));
    }

    @Tag("long")
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            numeric       | (k)                  | 1.0                   | 1.00                     | 23505
            float8        | (k)                  | 0.1::float8 + 0.2     | 0.3                      | ok
            float8        | (k)                  | 0                     | '-0'                     | 23505
            interval      | (k)                  | '1 day'               | '24 hours'               | 23505
            timestamptz   | (k)                  | '2020-02-03 12:00+01' | '2020-02-03 11:00+00'    | 23505
            char(3)       | (k)                  | 'ab'                  | 'ac'                     | ok
            money         | (k)                  | 5                     | 5                        | 23505
            int[]         | (k)                  | '{1,2}'               | '{1,2}'                  | 23505
            bigint        | (k)                  | 1                     | 4294967296               | ok
            text          | (k)                  | NULL                  | NULL                     | ok
            text          | (lower(k))           | 'A''"'                | 'a''"'                   | 23505
            text          | (k) WHERE id > 1     | 'a'                   | 'a'                      | ok
            text          | (k) WHERE id > 0     | 'a'                   | 'a'                      | 23505
            text          | (_region, k)         | 'a'                   | 'a'                      | ok
            """)
    void keysAreEqualAsTheirIndexHasIt(String type, String index, String first, String second, String expected) {
        east.sql.execute("CREATE TABLE typed (id int PRIMARY KEY, k %s)%s; CREATE UNIQUE INDEX ON typed %s"
                .formatted(type, REGIONAL, index));
        try {
            west.sql.execute("INSERT INTO typed VALUES (1, %s)".formatted(first));
            assertThat(outcome(
                            east.sql,
                            "SET LOCAL extra_float_digits = -3; SET LOCAL DateStyle = 'ISO, YMD'; INSERT INTO typed VALUES (2, %s)"
                                    .formatted(second)))
                    .isEqualTo(expected);
        } finally {
            east.sql.execute("DROP TABLE typed");
        }
    }

    @Test
    void aViolationNamesItsConstraintAndKey() {
        createFilled("named");
        assertThatThrownBy(() -> east.sql.execute("INSERT INTO named VALUES (3)"))
                .hasMessageContaining("duplicate key value violates unique constraint \"named_pkey\"")
                .hasMessageContaining("Key (id)=(3) already exists.");
        assertThat(outcome(east.sql, "INSERT INTO named VALUES (9, 0, 'west'), (9, 0, 'asia')"))
                .isEqualTo("23505");
    }

    @Test
    void aLoadTooLargeForTheLockTableIsCheckedAndSeenByRivals() {
        createFilled("loaded");
        assertThat(outcome(east.sql, "INSERT INTO loaded SELECT generate_series(1000, 3, -1)"))
                .isEqualTo("23505");
        TestDatabase loader = west.session();
        loader.execute("BEGIN; INSERT INTO loaded SELECT generate_series(10, 2000)");
        assertThat(Integer.parseInt(loader.value("SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid()")))
                .isLessThan(400);
        var rival = CompletableFuture.supplyAsync(() -> outcome(east.sql, "INSERT INTO loaded VALUES (2000)"));
        eventually(() -> assertThat(
                        west.database.rows("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"))
                .isNotEmpty());
        loader.execute("COMMIT");
        loader.disconnect();
        assertThat(rival.join()).isEqualTo("23505");
    }

    @Test
    void aRolledBackSavepointTakesItsKeysWithIt() {
        createFilled("saved");
        east.sql.execute("""
                BEGIN; INSERT INTO saved VALUES (10, 0, 'west');
                SAVEPOINT a; INSERT INTO saved VALUES (11, 0, 'west'), (12, 0, 'asia');
                SAVEPOINT b; UPDATE saved SET n = 1; RELEASE b;
                ROLLBACK TO a; INSERT INTO saved VALUES (11, 2, 'asia')""");
        assertThat(outcome(east.sql, "SAVEPOINT c; INSERT INTO saved VALUES (10, 0, 'west')"))
                .isEqualTo("23505");
        east.sql.execute("ROLLBACK TO c; INSERT INTO saved VALUES (13, 3, 'west'); COMMIT");
        assertThat(stored("saved", "concat(id, _region, n)"))
                .containsExactlyInAnyOrder("1east0", "2west0", "3asia0", "10west0", "11asia2", "13west3");
    }

    @Test
    void aDeferrableKeyFollowsSetConstraints() {
        createFilled("late_parent");
        east.sql.execute(
                "CREATE TABLE late_child (id int PRIMARY KEY, p int REFERENCES late_parent DEFERRABLE)" + REGIONAL);
        String both = "INSERT INTO late_child VALUES (1, 8, 'west'); INSERT INTO late_parent VALUES (8, 0, 'asia')";
        assertThat(outcome(east.sql, both)).isEqualTo("23503");
        assertThat(outcome(east.sql, "SET CONSTRAINTS ALL DEFERRED;" + both)).isEqualTo("ok");
        assertThat(outcome(east.sql, "SET CONSTRAINTS ALL DEFERRED; DELETE FROM late_parent WHERE id = 8"))
                .isEqualTo("23503");
        assertThat(outcome(east.sql, "TRUNCATE late_parent")).isEqualTo("0A000");
        east.sql.execute("TRUNCATE late_parent, late_child");
        assertThat(stored("late_parent", "id")).isEmpty();
    }

    @Test
    void aChildThatSharesItsParentsRegionMovesWithIt() {
        east.sql.execute(
                "CREATE TABLE homes (_region text NOT NULL, id int UNIQUE, PRIMARY KEY (_region, id))" + REGIONAL);
        east.sql.execute("""
                CREATE TABLE rooms (_region text NOT NULL, id int PRIMARY KEY, home int,
                    FOREIGN KEY (_region, home) REFERENCES homes ON UPDATE CASCADE)""" + REGIONAL);
        east.sql.execute(
                "INSERT INTO homes VALUES ('west', 1); INSERT INTO rooms VALUES ('west', 1, 1), ('west', 2, 1)");
        east.sql.execute("UPDATE homes SET _region = 'asia' WHERE id = 1");
        assertThat(stored("rooms", "concat(id, _region)")).containsExactly("1asia", "2asia");
    }

    @Test
    void writesThatWouldEscapeTheChecksAreRefused() {
        createFilled("guarded");
        String partitions = "SELECT relid FROM pg_partition_tree('guarded') WHERE isleaf";
        for (String partition : column(east.database, partitions)) {
            String region = east.database.value("SELECT _region FROM " + partition);
            assertThat(outcome(east.database, "INSERT INTO %s VALUES (4, 0, '%s')".formatted(partition, region)))
                    .isEqualTo("0A000");
        }
        assertThat(outcome(east.database, "UPDATE guarded SET _region = 'asia' WHERE id = 2"))
                .isEqualTo("0A000");
        assertThatThrownBy(() -> east.sql.execute("UPDATE guarded SET _region = 'mars' WHERE id = 2"))
                .hasMessageContaining("there is no region \"mars\"");
        assertThat(stored("guarded", "concat(id, _region)")).containsExactly("1east", "2west", "3asia");
    }

    @Test
    void aTriggerThatWritesAnotherTableNeitherLosesNorRepeatsAMove() {
        createFilled("audited");
        east.sql.execute("""
                CREATE TABLE audit (id int PRIMARY KEY) LOCALITY REGIONAL BY ROW;
                CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                    INSERT INTO audit VALUES (NEW.id * NEW.n);
                    NEW._region := CASE NEW.n WHEN 8 THEN 'asia' WHEN 9 THEN millrace_region.move_to('asia') ELSE NEW._region END;
                    RETURN NEW;
                END $$;
                CREATE TRIGGER audit BEFORE UPDATE ON audited FOR EACH ROW EXECUTE FUNCTION audit();
                INSERT INTO audited VALUES (4)""");
        east.sql.execute("UPDATE audited SET n = n + 1, _region = 'west'");
        assertThat(stored("audited", "concat(id, _region, n)")).containsExactly("1west1", "2west1", "3west1", "4west1");
        assertThat(stored("audit", "id")).containsExactly("1", "2", "3", "4");

        // Postgres would move the row by a delete, which foreign keys would act on.
        assertThat(outcome(west.sql, "UPDATE audited SET n = 8 WHERE id = 1 AND _region = 'west'"))
                .isEqualTo("0A000");
        west.sql.execute("UPDATE audited SET n = 9 WHERE id = 1");
        assertThat(stored("audited", "concat(id, _region, n)")).contains("1asia9");
    }

    @Test
    void aTriggersStatementDoesNotCheckHalfOfTheStatementThatFiredIt() {
        east.sql.execute("""
                CREATE TABLE tree (id int PRIMARY KEY, up int REFERENCES tree) LOCALITY REGIONAL BY ROW;
                CREATE TABLE leaves (id int PRIMARY KEY, up int REFERENCES tree) LOCALITY REGIONAL BY ROW;
                CREATE TABLE visits (id serial PRIMARY KEY) LOCALITY REGIONAL BY ROW;
                CREATE FUNCTION visit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                    INSERT INTO visits DEFAULT VALUES;
                    RETURN coalesce(NEW, OLD);
                END $$;
                CREATE TRIGGER visit BEFORE INSERT OR UPDATE OR DELETE ON tree FOR EACH ROW EXECUTE FUNCTION visit()""");
        // Asia's rows are written first, and the trigger of east's then writes another table.
        east.sql.execute("INSERT INTO tree VALUES (2, 1, 'asia'), (1, NULL, 'east') RETURNING id");
        east.sql.execute("UPDATE tree SET up = CASE id WHEN 1 THEN 2 END");
        east.sql.execute("DELETE FROM tree");
        east.sql.execute("""
                WITH leaf AS (INSERT INTO leaves VALUES (1, 7, 'asia') RETURNING up) INSERT INTO tree SELECT up FROM leaf""");
        assertThat(outcome(east.sql, "INSERT INTO tree VALUES (4, 9, 'asia'), (3, NULL, 'east') RETURNING id"))
                .isEqualTo("23503");
        assertThat(stored("tree", "id")).containsExactly("7");
        assertThat(stored("visits", "id")).hasSize(7);
    }

    @Test
    void aTriggerSeesTheFirstRowThatItsStatementGaveARegion() {
        east.sql.execute("""
                CREATE TABLE sown (id int PRIMARY KEY, up int) LOCALITY REGIONAL BY ROW;
                CREATE TABLE sprouts (up int PRIMARY KEY REFERENCES sown, seen bigint) LOCALITY REGIONAL BY ROW;
                CREATE FUNCTION sprout() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                    INSERT INTO sprouts SELECT NEW.up, count(*) FROM sown WHERE up IS NULL;
                    RETURN NULL;
                END $$;
                CREATE TRIGGER sprout AFTER INSERT ON sown FOR EACH ROW WHEN (NEW.up > 0) EXECUTE FUNCTION sprout()""");
        east.sql.execute("INSERT INTO sown VALUES (1, NULL, 'west'), (2, 1, 'east')");
        assertThat(stored("sprouts", "seen")).containsExactly("1");
    }

    @Test
    void checksLeaveTheSessionItsLastValue() {
        east.sql.execute("""
                CREATE TABLE drawn (
                    id serial PRIMARY KEY, token uuid UNIQUE DEFAULT gen_random_uuid(), up int REFERENCES drawn DEFERRABLE)
                LOCALITY REGIONAL BY ROW""");
        String first = east.sql.value("INSERT INTO drawn DEFAULT VALUES RETURNING id");
        assertThat(east.sql.value("SELECT lastval()")).isEqualTo(first);
        String second =
                east.sql.value("INSERT INTO drawn (up, _region) VALUES (%s, 'west') RETURNING id".formatted(first));
        east.sql.execute("UPDATE drawn SET _region = 'asia'");
        assertThat(east.sql.value("SELECT lastval()")).isEqualTo(second);
    }

    @Test
    void childrenFollowTheirOwnParentWhenKeysShiftAcrossRegions() {
        createFilled("shifted");
        east.sql.execute("""
                CREATE TABLE followers (begin int PRIMARY KEY, loop int REFERENCES shifted ON UPDATE CASCADE, "a%s'$$" int UNIQUE)
                LOCALITY REGIONAL BY ROW;
                INSERT INTO followers SELECT id, id, id, _region FROM shifted""");
        east.sql.execute("UPDATE shifted SET id = id + 1; UPDATE followers SET _region = 'west'");
        assertThat(stored("followers", "concat(begin, loop, _region)")).containsExactly("12west", "23west", "34west");
    }

    @Test
    void aDeferredTriggerInAnotherRegionCannotWriteKeysThatNobodyChecks() {
        createFilled("echoed");
        east.sql.execute("""
                CREATE FUNCTION echo() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO echoed VALUES (1); RETURN NULL; END';
                CREATE CONSTRAINT TRIGGER echo AFTER UPDATE ON echoed INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION echo()""");
        assertThat(outcome(east.sql, "UPDATE echoed SET n = 1 WHERE id = 2")).isEqualTo("0A000");
        assertThat(stored("echoed", "concat(id, n)")).containsExactly("10", "20", "30");
    }

    @Test
    void anOldSnapshotCannotInsertIntoARegionThatHasSinceBeenMarkedEmpty() {
        east.sql.execute("CREATE TABLE keyless (_region text, n int, PRIMARY KEY (n, _region))" + REGIONAL);
        west.sql.execute("INSERT INTO keyless VALUES ('west', 1); DELETE FROM keyless");
        west.sql.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
        west.server.regions().closeEmptyTablesNow();
        String outcome = outcome(west.sql, "INSERT INTO keyless VALUES ('west', 2)");
        west.sql.execute("COMMIT");
        assertThat(outcome).isEqualTo("40001");
    }
}

package millrace.region.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import millrace.postgres.EmbeddedPostgres;
import millrace.sql.Names;
import millrace.testing.Eventually;
import millrace.testing.TestDatabase;
import millrace.testing.TestRegions;
import millrace.testing.TestRegions.Region;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.util.PSQLException;

class SchemaChangesTest extends SharedRegions {
    private static final String REGIONAL = " LOCALITY REGIONAL BY ROW";
    private static final String COLUMNS = """
            SELECT relname, attname, format_type(atttypid, atttypmod), attnotnull, attidentity, attgenerated,
                pg_get_expr(adbin, adrelid), col_description(c.oid, attnum), obj_description(c.oid)
            FROM pg_class c JOIN pg_attribute ON attrelid = c.oid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (c.oid, attnum)
            WHERE relnamespace = current_schema()::regnamespace AND relkind IN ('r', 'p', 'f', 'v')
                AND attnum > 0 AND NOT attisdropped AND attname <> '_region'
            ORDER BY relname, attnum""";

    /** One statement a line. Each %s stands for a locality. Many of them fail. */
    private static final String SCRIPT = """
            CREATE TYPE mood AS ENUM ('sad', 'glad')
            CREATE TABLE p (id int PRIMARY KEY, code text UNIQUE, n int DEFAULT 1 CHECK (n > 0), m mood)%1$s
            CREATE TABLE p (id int PRIMARY KEY)%1$s
            CREATE TABLE IF NOT EXISTS p (id int PRIMARY KEY)%1$s
            CREATE TABLE c (id serial PRIMARY KEY, p int REFERENCES nothing)%2$s
            CREATE TABLE c (id serial PRIMARY KEY, p text REFERENCES p)%2$s
            CREATE TABLE c (id serial PRIMARY KEY, p int REFERENCES p (n))%2$s
            CREATE TABLE c (id serial PRIMARY KEY, twice int GENERATED ALWAYS AS (p * 2) STORED, p int REFERENCES p, t text)%2$s
            INSERT INTO p (id, code) VALUES (1, 'a'), (2, 'A')
            INSERT INTO c (p, t) VALUES (1, 'a'), (1, 'zz')
            INSERT INTO c (p) VALUES (3)
            CREATE UNIQUE INDEX lowered ON p (lower(code))
            CREATE INDEX lowered ON p (lower(code))
            CREATE INDEX lowered ON c (t)
            CREATE INDEX IF NOT EXISTS lowered ON c (t)
            ALTER INDEX lowered RENAME TO folded
            DROP INDEX lowered
            DROP INDEX p_pkey
            DROP INDEX IF EXISTS folded, lowered
            ALTER TABLE c ADD FOREIGN KEY (t) REFERENCES p (code)
            ALTER TABLE c ADD FOREIGN KEY (t) REFERENCES p (code) NOT VALID
            ALTER TABLE c VALIDATE CONSTRAINT c_t_fkey
            ALTER TABLE p DROP CONSTRAINT p_code_key
            ALTER TABLE c RENAME CONSTRAINT c_t_fkey TO by_code
            ALTER TABLE p RENAME code TO label
            INSERT INTO c (t) VALUES ('b')
            ALTER TABLE p DROP label
            ALTER TABLE p DROP label CASCADE
            INSERT INTO c (t) VALUES ('b')
            ALTER TABLE p ADD e int UNIQUE, ADD f int NOT NULL DEFAULT 5, ALTER n TYPE text USING n::text, DROP CONSTRAINT p_n_check
            ALTER TABLE p ADD COLUMN IF NOT EXISTS f int UNIQUE
            ALTER TABLE p ALTER e SET NOT NULL
            ALTER TABLE p ADD CHECK (f > 5)
            ALTER TABLE p ADD CHECK (f > 4), ALTER f DROP DEFAULT, ALTER f DROP NOT NULL
            UPDATE p SET f = 0
            ALTER TABLE p ALTER id TYPE bigint
            ALTER TABLE p ALTER id TYPE bigint USING id + 10
            ALTER TABLE p SET (fillfactor = 80)
            COMMENT ON TABLE p IS 'it''s \\ a parent'
            COMMENT ON COLUMN c.t IS 'text'
            CREATE VIEW v AS SELECT id, f FROM p
            ALTER TABLE p DROP f
            ALTER TYPE mood ADD VALUE 'mad'
            ALTER TYPE mood RENAME TO temper
            UPDATE p SET m = 'mad'
            DROP TYPE temper CASCADE
            ALTER TABLE p RENAME TO "P ""q""\"
            ALTER TABLE IF EXISTS p RENAME TO q
            ALTER TABLE p RENAME TO q
            DELETE FROM "P ""q""\"
            DROP VIEW v
            DROP TABLE "P ""q""\"
            DROP TABLE "P ""q""\" CASCADE
            INSERT INTO c (p) VALUES (3)
            ALTER TABLE c DROP p CASCADE
            DROP TABLE c, nothing
            DROP TABLE IF EXISTS c, nothing
            """;

    /** Much as pg_dump writes a schema, and then rarer statements. */
    private static final String RARE_SCRIPT = """
            CREATE EXTENSION citext
            CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0)
            CREATE TABLE p (id int PRIMARY KEY, name citext, n positive DEFAULT 1, b bit(2) DEFAULT B'01', s text COLLATE "C")%1$s
            CREATE TABLE c (id int PRIMARY KEY, name citext, k int NOT NULL DEFAULT 0)%2$s
            CREATE SEQUENCE p_id_seq AS integer START WITH 1 INCREMENT BY 1 NO MINVALUE NO MAXVALUE CACHE 1
            ALTER SEQUENCE p_id_seq OWNED BY p.id
            ALTER TABLE ONLY p ALTER COLUMN id SET DEFAULT nextval('p_id_seq'::regclass)
            ALTER TABLE c ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME c_id_seq START WITH 1)
            INSERT INTO p (name) VALUES ('Ann')
            INSERT INTO c (name) VALUES ('ANN')
            INSERT INTO c (id) VALUES (1)
            CREATE UNIQUE INDEX by_name ON p USING btree (name) INCLUDE (n)
            ALTER TABLE ONLY p ADD CONSTRAINT p_name UNIQUE USING INDEX by_name
            ALTER TABLE ONLY c ADD CONSTRAINT c_name FOREIGN KEY (name) REFERENCES p(name) ON UPDATE CASCADE
            ALTER TABLE c ADD CONSTRAINT c_name CHECK (true)
            INSERT INTO p (name) VALUES ('ann')
            ALTER TABLE p_name RENAME TO p_name_key
            ALTER TABLE p_id_seq RENAME TO numbers
            ALTER INDEX p_name_key SET (fillfactor = 50)
            COMMENT ON INDEX p_name_key IS 'names'
            COMMENT ON CONSTRAINT p_name_key ON p IS 'names'
            ALTER TABLE p CLUSTER ON p_name_key, ALTER s SET STATISTICS 10, ALTER s SET STORAGE EXTERNAL, REPLICA IDENTITY FULL
            ALTER TABLE c ALTER id SET GENERATED BY DEFAULT, ALTER id TYPE bigint
            ALTER TABLE c ALTER id RESTART WITH 100
            INSERT INTO c (name) VALUES ('ann')
            ALTER TABLE c ALTER id DROP IDENTITY
            ALTER TABLE c DROP CONSTRAINT c_pkey, ADD PRIMARY KEY (id, k)
            ALTER TABLE c ALTER k DROP NOT NULL
            ALTER TABLE c ADD g int GENERATED ALWAYS AS (k + 1) STORED, ADD h int
            ALTER TABLE c ALTER g DROP EXPRESSION
            ALTER TABLE c DROP h, ADD h text
            ALTER TABLE c ADD h text
            ALTER DOMAIN positive RENAME TO plus
            CREATE TABLE parts (id serial, d int) PARTITION BY RANGE (d)
            CREATE TABLE part PARTITION OF parts FOR VALUES FROM (0) TO (9)
            CREATE TABLE copy (LIKE parts INCLUDING DEFAULTS)
            ALTER TABLE parts ATTACH PARTITION copy DEFAULT
            ALTER TABLE parts ADD e text
            INSERT INTO parts (d) VALUES (1), (10)
            DROP TABLE parts
            CREATE FUNCTION two() RETURNS int IMMUTABLE BEGIN ATOMIC SELECT 1; SELECT 2; END
            ALTER TABLE p ALTER n SET DEFAULT two()
            CREATE UNIQUE INDEX ON p ((id * two()))
            ALTER FUNCTION two RENAME TO deux
            INSERT INTO p (name) VALUES ('Bo')
            DROP FUNCTION deux
            DROP FUNCTION deux CASCADE
            DROP SEQUENCE numbers CASCADE
            DROP EXTENSION citext CASCADE
            INSERT INTO p (id, n) VALUES (900, 1)
            DROP TABLE p, c
            """;

    @Tag("long")
    @ParameterizedTest(name = "regional parent {0}, child {1}")
    @CsvSource({"true, true", "true, false", "false, true", "false, false"})
    void everyRegionAgreesWithOnePostgres(boolean regionalParent, boolean regionalChild) {
        run(SCRIPT, regionalParent, regionalChild);
    }

    @Tag("long")
    @ParameterizedTest(name = "regional {0}")
    @ValueSource(booleans = {true, false})
    void everyRegionAgreesOnRareStatements(boolean regional) {
        run(RARE_SCRIPT, regional, regional);
    }

    private void run(String script, boolean regionalParent, boolean regionalChild) {
        try (TestDatabase oracle = east.postgres.createDatabase()) {
            oracle.execute("CREATE SCHEMA %1$s; SET search_path = %1$s".formatted(schema));
            int turn = 0;
            for (String line : script.lines().toList()) {
                String sql = line.formatted(regionalParent ? REGIONAL : "", regionalChild ? REGIONAL : "");
                Region gateway = regions.all().get(turn++ % 3);

                assertThat(outcome(gateway.sql, sql))
                        .as("%s: %s", gateway.name, sql)
                        .isEqualTo(outcome(oracle, line.formatted("", "")));
                List<List<String>> columns = oracle.rows(COLUMNS);
                regions.all()
                        .forEach(region -> assertThat(region.database.rows(COLUMNS))
                                .as("%s: %s", region.name, sql)
                                .isEqualTo(columns));
            }
        }
    }

    private static String outcome(TestDatabase database, String sql) {
        try {
            database.execute(sql);
            return "done";
        } catch (TestDatabase.Failure e) {
            // Postgres does not name a partitioned table's column when it refuses to drop it.
            return e.sqlState() + " "
                    + ((PSQLException) e.getCause())
                            .getServerErrorMessage()
                            .getMessage()
                            .replaceFirst("^cannot drop (column|desired) .*", "cannot drop column");
        }
    }

    @Test
    void aDeclaredRegionColumnMayBePartOfThePrimaryKey() {
        west.sql.execute("""
                CREATE TABLE data (
                    _region STRING NOT NULL CHECK (_region IN ('east', 'west', 'eu-west')),
                    id UUID UNIQUE NOT NULL,
                    PRIMARY KEY (_region, id)
                ) LOCALITY REGIONAL BY ROW;
                CREATE TABLE named (home text, id int PRIMARY KEY) LOCALITY REGIONAL BY ROW AS home""");
        String insert = "INSERT INTO data (id) VALUES ('00000000-0000-0000-0000-000000000001')";
        west.sql.execute(insert);
        asia.sql.execute("ALTER TABLE named RENAME home TO place");
        asia.sql.execute("INSERT INTO named (id) VALUES (1)");

        assertFails(east.sql, insert, "23505", "data_id_key");
        assertFails(asia.sql, "INSERT INTO data (id) VALUES (gen_random_uuid())", "23514", "data__region_check");
        assertThat(lines(east.sql, "SELECT _region, place FROM data, named WHERE named.id = 1"))
                .containsExactly("west asia");
    }

    @Tag("long")
    @Test
    void refusesWhatARegionalTableCannotBe() {
        west.sql.execute("CREATE TABLE t (id int PRIMARY KEY)" + REGIONAL);

        assertFails(west.sql, "CREATE TABLE u (id int)" + REGIONAL, "42P16", "must have a primary key");
        assertFails(west.sql, "CREATE TABLE u (id int PRIMARY KEY, _region int)" + REGIONAL, "42804", "type text");
        assertFails(west.sql, "CREATE TABLE u (id int PRIMARY KEY)" + REGIONAL + " AS r", "42703", "LOCALITY");
        assertFails(west.sql, "CREATE TABLE u (id int PRIMARY KEY DEFERRABLE)" + REGIONAL, "0A000", "deferrable");
        assertFails(west.sql, "CREATE UNLOGGED TABLE u (id int PRIMARY KEY)" + REGIONAL, "0A000", "unlogged");
        assertFails(west.sql, "CREATE TABLE u (LIKE t INCLUDING ALL)", "0A000", "LIKE");
        assertFails(west.sql, "CREATE SEQUENCE s MAXVALUE 100 CYCLE", "0A000", "CYCLE");
        assertFails(west.sql, "CREATE RULE r AS ON DELETE TO t DO INSTEAD NOTHING", "0A000", "rules");
        assertFails(west.sql, "ALTER TABLE t DROP CONSTRAINT t_pkey", "42P16", "must have a primary key");
        assertFails(west.sql, "ALTER TABLE t DROP _region", "42P16", "partition key");
        assertEverywhere("SELECT to_regclass('u') IS NULL", "t");
    }

    @Test
    void newKeysAreCheckedAgainstTheRowsOfAllRegions() {
        east.sql.execute("CREATE TABLE t (id int PRIMARY KEY, a text, b int, boss int)" + REGIONAL);
        west.sql.execute("INSERT INTO t VALUES (1, 'x', 7, 2)");
        asia.sql.execute("INSERT INTO t VALUES (2, 'X', 7, NULL), (3, NULL, NULL, 1)");

        assertFails(east.sql, "ALTER TABLE t ADD UNIQUE (b)", "23505", "Key (b)=(7) is duplicated");
        assertFails(west.sql, "CREATE UNIQUE INDEX ON t (lower(a))", "23505", "(x) is duplicated");
        west.sql.execute(
                "CREATE UNIQUE INDEX ON t (b) WHERE a = 'x'; ALTER TABLE t ADD UNIQUE (a), ADD UNIQUE (id, b)");
        assertFails(asia.sql, "ALTER TABLE t ALTER a TYPE text USING lower(a)", "23505", "is duplicated");
        assertFails(asia.sql, "ALTER TABLE t ADD FOREIGN KEY (b) REFERENCES t", "23503", "Key (b)=(7) is not present");
        assertFails(
                asia.sql,
                "ALTER TABLE t ADD FOREIGN KEY (boss, b) REFERENCES t (id, b) MATCH FULL",
                "23503",
                "MATCH FULL");
        asia.sql.execute("ALTER TABLE t ADD FOREIGN KEY (boss) REFERENCES t ON DELETE SET NULL (boss) DEFERRABLE");
        asia.sql.execute(
                "ALTER TABLE t RENAME boss TO chief; ALTER TABLE t ALTER CONSTRAINT t_boss_fkey INITIALLY DEFERRED");

        assertEverywhere(
                "SELECT child_columns, on_delete, set_columns, is_deferred FROM millrace_region.foreign_keys WHERE name = 't_boss_fkey'",
                "{chief} n {chief} t");
        assertFails(east.sql, "INSERT INTO t (id, a) VALUES (4, 'X')", "23505", "t_a_key");
        east.sql.execute("DELETE FROM t WHERE id = 1");
        assertThat(lines(west.sql, "SELECT id, chief FROM t ORDER BY id")).containsExactly("2 null", "3 null");
    }

    @Tag("long")
    @Test
    void rowsThatBreakAnUnvalidatedConstraintAreFoundInEveryRegion() {
        east.sql.execute("CREATE TABLE t (id int PRIMARY KEY, n int, m int)" + REGIONAL);
        west.sql.execute("INSERT INTO t VALUES (1, -1, NULL)");
        asia.sql.execute("ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 0) NOT VALID");
        if (east.postgres.majorVersion() >= 18) {
            asia.sql.execute("ALTER TABLE t ADD NOT NULL m NOT VALID");
        }

        assertEverywhere("SELECT id FROM t WHERE n < 0", "1");
        assertEverywhere("SELECT id FROM t WHERE m IS NULL", "1");
        assertFails(east.sql, "INSERT INTO t VALUES (2, -2, 2, 'west')", "23514", "positive");
        assertFails(east.sql, "ALTER TABLE t VALIDATE CONSTRAINT positive", "23514", "positive");
        east.sql.execute("UPDATE t SET n = 1, m = 1");
        east.sql.execute("ALTER TABLE t VALIDATE CONSTRAINT positive");
    }

    @Tag("long")
    @Test
    void theActionsOfOneStatementSeeTheSameOldRow() {
        east.sql.execute("CREATE TABLE t (id int PRIMARY KEY, a int, b int, c int, CHECK (a <> b))" + REGIONAL);
        west.sql.execute("INSERT INTO t VALUES (1, 10, 20, 3)");

        asia.sql.execute("ALTER TABLE t ALTER a TYPE int USING b, ALTER b TYPE int USING a");
        asia.sql.execute("ALTER TABLE t ALTER a TYPE text, ALTER b TYPE text, ADD d int CHECK (d > e), ADD e int");

        assertEverywhere("SELECT a, b, pg_typeof(b) FROM t", "20 10 text");
    }

    @Tag("long")
    @Test
    void aNameOfSomethingElseNeverMeansASharedTable() {
        east.sql.execute("CREATE TABLE a (id int PRIMARY KEY, n int)" + REGIONAL + "; CREATE TABLE b ()");
        String other = "postgres.%s.a".formatted(schema);

        assertFails(west.sql, "CREATE TEMP TABLE a (); DROP TABLE a, b", "55000", "in region west alone");
        assertFails(west.sql, "DROP TABLE " + other, "0A000", "cross-database");
        assertFails(west.sql, "ALTER TABLE %s DROP n".formatted(other), "0A000", "cross-database");
        assertEverywhere("SELECT count(n) FROM a", "0");
        west.sql.execute("DROP TABLE %s.%s.a".formatted(west.database.url().database(), schema));
    }

    @Tag("long")
    @ParameterizedTest
    @ValueSource(strings = {REGIONAL, ""})
    void regionsDrawDifferentValues(String locality) {
        west.sql.execute("CREATE SEQUENCE down INCREMENT -10 START -5");
        west.sql.execute("""
                CREATE TABLE t (id serial PRIMARY KEY, a int GENERATED ALWAYS AS IDENTITY (START 100), b int DEFAULT nextval('down'),
                    c int GENERATED ALWAYS AS (a + 1) STORED)""" + locality);
        for (Region region : regions.all()) {
            region.sql.execute("INSERT INTO t (id) VALUES (DEFAULT), (DEFAULT)");
        }
        if (!locality.isEmpty()) {
            east.sql.execute("INSERT INTO t (_region) VALUES ('asia')");
            east.sql.execute("UPDATE t SET _region = millrace_region.move_to('west') WHERE _region = 'asia'");
        }
        asia.sql.execute("ALTER TABLE t ADD d bigserial; ALTER SEQUENCE t_id_seq RESTART WITH 5000");
        for (Region region : regions.all()) {
            region.sql.execute("INSERT INTO t DEFAULT VALUES");
        }

        assertThat(lines(east.sql, """
                SELECT count(*) = ALL (ARRAY[count(DISTINCT id), count(DISTINCT a), count(DISTINCT b), count(DISTINCT d)]),
                    bool_and(a >= 100 AND b % 10 = -5 AND c = a + 1), count(*) FILTER (WHERE id >= 5000)
                FROM t""")).containsExactly("t t 3");
        assertFails(west.sql, "ALTER SEQUENCE down INCREMENT -3", "0A000", "increment");
    }

    @Tag("long")
    @Test
    void triggersFireOnceWhereverTheRowIs() {
        west.sql.execute("""
                CREATE TABLE t (id int PRIMARY KEY, n int DEFAULT 0) LOCALITY REGIONAL BY ROW;
                CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.n := NEW.n + 1; RETURN NEW; END $$;
                CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no deleting'; END $$;
                CREATE TRIGGER bump BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION bump();
                CREATE TRIGGER refuse BEFORE DELETE ON t EXECUTE FUNCTION refuse()""");
        west.sql.execute("INSERT INTO t (id, _region) VALUES (1, 'west'), (2, 'asia')");
        assertFails(asia.sql, "DELETE FROM t WHERE false", "P0001", "no deleting");
        assertFails(
                asia.sql,
                "CREATE TRIGGER bump BEFORE DELETE ON t EXECUTE FUNCTION refuse()",
                "42710",
                "already exists");
        east.sql.execute("ALTER TABLE t DISABLE TRIGGER ALL");
        west.sql.execute("INSERT INTO t (id, _region) VALUES (3, 'asia'); DELETE FROM t WHERE false");
        assertFails(east.sql, "INSERT INTO t (id) VALUES (3)", "23505", "t_pkey");
        east.sql.execute(
                "ALTER TABLE t ENABLE TRIGGER bump; ALTER TRIGGER bump ON t RENAME TO b; DROP TRIGGER refuse ON t");
        west.sql.execute("INSERT INTO t (id) VALUES (4)");

        assertThat(lines(east.sql, "SELECT n FROM t ORDER BY id")).containsExactly("1", "1", "0", "1");
    }

    @Tag("long")
    @Test
    void oddNamesStayNamesThroughRenamesAndDrops() {
        String odd = Names.quote("a'b\"; --%s \\ é" + schema);
        String longest = Names.quote("é".repeat(31));
        asia.sql.execute("""
                CREATE SCHEMA %1$s;
                CREATE TABLE %1$s.%1$s (%1$s int PRIMARY KEY, %2$s text) LOCALITY REGIONAL BY ROW AS %2$s;
                CREATE TABLE %1$s.%2$s (%1$s serial CONSTRAINT %1$s REFERENCES %1$s.%1$s);
                CREATE TABLE kept (a int REFERENCES %1$s.%1$s)""".formatted(odd, longest));
        west.sql.execute("INSERT INTO %1$s.%1$s VALUES (1); INSERT INTO %1$s.%2$s VALUES (1)".formatted(odd, longest));
        west.sql.execute("ALTER TABLE %1$s.%2$s SET SCHEMA %3$s; ALTER SCHEMA %1$s RENAME TO %2$s"
                .formatted(odd, longest, schema));

        assertThat(asia.sql.value("SELECT count(*) FROM %2$s JOIN %2$s.%1$s USING (%1$s)".formatted(odd, longest)))
                .isEqualTo("1");
        assertFails(asia.sql, "INSERT INTO kept VALUES (2)", "23503", "kept_a_fkey");
        assertFails(asia.sql, "DROP SCHEMA " + longest, "2BP01", "other objects depend on it");
        asia.sql.execute("DROP SCHEMA %s CASCADE".formatted(longest));
        asia.sql.execute("INSERT INTO kept VALUES (2)");
        assertEverywhere("""
                SELECT nspname FROM pg_namespace WHERE nspname ~ '^millrace_table_'
                EXCEPT SELECT millrace_region.schema_of(id) FROM millrace_region.tables""");
    }

    @Tag("long")
    @Test
    void namesThatPostgresChoosesAreTheSameEverywhere() {
        west.sql.execute("CREATE TABLE t (id int PRIMARY KEY CHECK (id > 0)); ALTER TABLE t RENAME TO old");
        west.sql.execute("CREATE TABLE t (id int PRIMARY KEY CHECK (id > 0))" + REGIONAL);

        assertEverywhere("""
                SELECT conname FROM pg_constraint JOIN millrace_region.tables ON stored = conrelid
                WHERE parent = 't'::regclass AND contype <> 'n' ORDER BY 1""", "t_id_check1", "t_pkey1");
    }

    @Tag("long")
    @Test
    void aStatementMeansWhatItDoesInItsSession() {
        TestDatabase session = west.session();
        session.execute("SET search_path = %s; SET TimeZone = 'Asia/Tokyo'".formatted(schema));
        session.execute("CREATE TABLE t (id int PRIMARY KEY, at timestamptz DEFAULT '2030-01-01 09:00')" + REGIONAL);
        session.execute("SET search_path = ''; CREATE TABLE %1$s.u (id int REFERENCES %1$s.t)".formatted(schema));
        assertFails(session, "CREATE TABLE v ()", "3F000", "no schema has been selected");
        session.disconnect();

        assertEverywhere(
                "SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 't'::regclass AND adnum = 2",
                "'2030-01-01 00:00:00+00'::timestamp with time zone");
    }

    @Tag("long")
    @Test
    void noticesAreThoseOfPostgres() throws SQLException {
        west.sql.execute("CREATE TABLE t (id int PRIMARY KEY)" + REGIONAL);
        try (Connection connection = west.sql.connect();
                Statement statement = connection.createStatement()) {
            statement.execute("CREATE TABLE IF NOT EXISTS %s.t ()".formatted(schema));
            assertThat((Throwable) statement.getWarnings()).hasMessage("relation \"t\" already exists, skipping");
            statement.execute("DROP TABLE IF EXISTS nothing");
            assertThat((Throwable) statement.getWarnings()).hasMessage("table \"nothing\" does not exist, skipping");
            statement.execute("ALTER TABLE %s.t ADD a int".formatted(schema));
            assertThat((Throwable) statement.getWarnings()).isNull();
        }
    }

    @Test
    void aChangeReachesEveryRegionOrNone() {
        String columns = "SELECT count(*) FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0";
        west.sql.execute("CREATE TABLE t (id int PRIMARY KEY)" + REGIONAL);
        asia.sql.execute("INSERT INTO t VALUES (1)");

        assertFails(west.sql, "ALTER TABLE t ADD a int NOT NULL", "23502", "contains null values");
        west.sql.execute("BEGIN; ALTER TABLE t ADD a int; UPDATE t SET a = 1; CREATE TABLE u (); ROLLBACK");
        assertEverywhere(columns + " AND to_regclass('u') IS NULL", "2");

        asia.postgres.server().stop(EmbeddedPostgres.Shutdown.FAST);
        try {
            assertFails(west.sql, "ALTER TABLE t ADD a int", "08006", "asia");
        } finally {
            asia.postgres.server().start();
        }
        asia.database.execute("SET search_path = " + schema);
        assertEverywhere(columns, "2");

        Eventually.eventually(() -> west.sql.execute("SELECT * FROM t"));
        west.sql.execute(
                "BEGIN; ALTER TABLE t ADD a int; SAVEPOINT s; ALTER TABLE t ADD b int; ROLLBACK TO s; UPDATE t SET a = 1; COMMIT");
        assertEverywhere(columns, "3");
        assertThat(east.sql.value("SELECT a FROM t")).isEqualTo("1");
    }

    @Tag("long")
    @Test
    void changesFromAllRegionsAtOnceTakeTurns() {
        west.sql.execute("CREATE TABLE t (id int PRIMARY KEY)" + REGIONAL);

        TestRegions.inParallel(regions.all(), region -> {
            region.sql.execute("ALTER TABLE t ADD " + region.name + " int");
            return region;
        });

        String order = "SELECT attname FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 2 ORDER BY attnum";
        assertThat(lines(east.database, order)).containsExactlyInAnyOrderElementsOf(TestRegions.NAMES);
        assertEverywhere(order, lines(east.database, order).toArray(String[]::new));
    }

    @Tag("long")
    @Test
    void aChangeThatReadsAnotherRegionFromOutsideTheClientsFails() {
        east.sql.execute("""
                CREATE TABLE o (n int);
                CREATE TABLE t (id int PRIMARY KEY) LOCALITY REGIONAL BY ROW;
                CREATE FUNCTION counted() RETURNS bigint STABLE RETURN (SELECT count(*) FROM o)""");

        assertFails(east.sql, "ALTER TABLE t ADD a bigint DEFAULT counted()", "0A000", "postgres_fdw");
        assertEverywhere("SELECT attname FROM pg_attribute WHERE attrelid = 't'::regclass AND attname = 'a'");
    }

    @Tag("long")
    @Test
    void aRegionAtAnotherVersionIsRefused() {
        asia.database.execute("UPDATE millrace_region.node SET version = version - 1");
        try {
            assertFails(west.sql, "CREATE TABLE t ()", "55000", "region \"asia\" does not have the schema");
        } finally {
            asia.database.execute("UPDATE millrace_region.node SET version = version + 1");
        }
    }

    @Test
    void changesThatWouldReachOneRegionAreRefused() {
        west.sql.execute("CREATE TABLE r (id int PRIMARY KEY)" + REGIONAL + "; CREATE TABLE o (id serial)");

        for (String sql : List.of(
                "ALTER TABLE r ADD a int",
                "ALTER TABLE o RENAME id TO a",
                "CREATE INDEX ON r (id)",
                "GRANT SELECT ON o TO PUBLIC",
                "DROP TABLE r CASCADE",
                "CREATE POLICY p ON r USING (true)",
                "ALTER SEQUENCE o_id_seq RESTART",
                "ALTER SCHEMA %s RENAME TO x".formatted(schema),
                "DROP SCHEMA %s CASCADE".formatted(schema))) {
            assertFails(east.database, sql, "0A000", "in region east alone");
            assertFails(west.sql, "DO $$ BEGIN " + sql + "; END $$", "0A000", "in region west alone");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {REGIONAL, ""})
    void aRegionRebuildsItsOwnIndexes(String locality) {
        west.sql.execute("CREATE TABLE t (id int PRIMARY KEY)" + locality + "; INSERT INTO t VALUES (1)");
        String file = """
                SELECT pg_relation_filenode(indexrelid) FROM pg_index JOIN millrace_region.tables ON stored = indrelid
                WHERE parent = 't'::regclass""";

        for (String sql : List.of("REINDEX TABLE t", "REINDEX TABLE CONCURRENTLY t")) {
            String before = east.sql.value(file);
            east.sql.execute(sql);
            assertThat(east.sql.value(file)).isNotEqualTo(before);
        }
        assertFails(east.sql, "INSERT INTO t VALUES (1)", "23505", "t_pkey");
    }

    @Tag("long")
    @Test
    void aLiveViewStaysLocalAndFollowsASharedTable() {
        west.sql.execute("CREATE TABLE o (id int PRIMARY KEY, a int); INSERT INTO o VALUES (1, 2)");
        east.sql.execute("CREATE LIVE VIEW total AS SELECT sum(a) FROM o");
        east.sql.execute("GRANT SELECT ON total TO PUBLIC");

        west.sql.execute("ALTER TABLE o RENAME a TO b; INSERT INTO o VALUES (2, 3)");

        Eventually.eventually(
                () -> assertThat(east.sql.value("SELECT * FROM total")).isEqualTo("5"));
        assertThat(west.database.value("SELECT to_regclass('total')")).isNull();
    }

    @Tag("long")
    @Test
    void localTablesStayLocalUntilShared() {
        east.database.execute(
                "CREATE TABLE old (id serial PRIMARY KEY, a text); INSERT INTO old SELECT FROM generate_series(1, 40)");
        west.sql.execute(
                "CREATE TEMP TABLE scratch (a int); CREATE INDEX ON scratch (a); ALTER TABLE scratch ADD b int; DROP TABLE scratch");
        east.sql.execute("ALTER TABLE old ADD b int");

        assertFails(west.sql, "DROP TABLE IF EXISTS old", "55000", "exists in region east alone");
        assertFails(west.sql, "CREATE TABLE r (id int PRIMARY KEY REFERENCES old)" + REGIONAL, "0A000", "not shared");
        west.sql.execute("ALTER DATABASE SHARE TABLE old");
        for (Region region : regions.all()) {
            region.sql.execute("INSERT INTO old (b) VALUES (1)");
        }
        assertThat(asia.sql.value("SELECT count(*) FROM old")).isEqualTo("43");
    }
}

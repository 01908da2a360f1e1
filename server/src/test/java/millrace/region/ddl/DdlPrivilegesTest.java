package millrace.region.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import millrace.sql.Names;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class DdlPrivilegesTest extends SharedRegions {
    private String owner;
    private String other;

    @BeforeEach
    void createRoles() {
        owner = freshName();
        other = freshName();
        west.sql.execute("""
                CREATE ROLE %1$s IN ROLE millrace_regional; CREATE ROLE %2$s; GRANT ALL ON SCHEMA %3$s TO %1$s, %2$s;
                SET ROLE %1$s;
                CREATE TABLE r (id serial PRIMARY KEY, who text) LOCALITY REGIONAL BY ROW;
                CREATE TABLE o (id serial PRIMARY KEY, who text);
                RESET ROLE""".formatted(owner, other, schema));
    }

    @Tag("long")
    @Test
    void anUntrustedRoleChangesOnlyTemporaryObjects() {
        west.sql.execute("SET ROLE " + other);

        assertFails(west.sql, "CREATE TABLE t ()", "42501", "millrace_regional");
        assertFails(west.sql, "SELECT millrace_region.coordinate_ddl('{}', '[]', '{}')", "42501", "permission denied");
        west.sql.execute("CREATE TEMP TABLE r (a int); ALTER TABLE r ADD b int; DROP TABLE r");
    }

    @Test
    void onlyATrustedRoleCanTurnTheGuardOff() {
        west.sql.execute("GRANT ALL ON r, o TO " + other);
        String stored = east.database.value("SELECT stored FROM millrace_region.tables WHERE parent = 'r'::regclass");
        String trigger =
                "CREATE TRIGGER t BEFORE UPDATE ON %s FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()";
        String as = "SET LOCAL ROLE %s; SET LOCAL millrace.local_ddl = on; SET LOCAL millrace.setting_identity = on; ";

        for (String table : List.of("o", stored)) {
            assertFails(east.database, as.formatted(other) + trigger.formatted(table), "0A000", "in region east alone");
            assertFails(
                    east.database,
                    as.formatted(other) + "CREATE TABLE c (id int REFERENCES %s)".formatted(table),
                    "0A000",
                    "in region east alone");
        }
        east.database.execute(as.formatted(owner) + trigger.formatted("o"));
        assertThat(east.database.value("SELECT tgname FROM pg_trigger WHERE tgrelid = 'o'::regclass"))
                .isEqualTo("t");
    }

    @Tag("long")
    @Test
    void aTrustedRoleHasOnlyItsOwnPrivileges() {
        east.sql.execute("GRANT millrace_regional TO " + other);
        west.sql.execute("SET ROLE " + other);
        String child = "CREATE TABLE c (id int PRIMARY KEY REFERENCES r) LOCALITY REGIONAL BY ROW";

        assertFails(west.sql, "ALTER TABLE r ADD a int", "42501", "must be owner of table r");
        assertFails(west.sql, "CREATE INDEX ON r (who)", "42501", "must be owner of table r");
        assertFails(west.sql, "DROP TABLE o", "42501", "must be owner of table o");
        assertFails(west.sql, "ALTER DATABASE DROP REGION asia", "42501", "must be owner of database");
        assertFails(west.sql, child, "42501", "permission denied for table r");
        east.sql.execute("GRANT REFERENCES (id) ON r TO " + other);
        west.sql.execute(child);
        west.sql.execute("CREATE UNIQUE INDEX ON c ((id + 1)); ALTER TABLE c ADD a int UNIQUE");
        assertEverywhere("SELECT relowner::regrole FROM pg_class WHERE oid = 'c'::regclass", other);
    }

    @Test
    void aHandwrittenPlanGivesNoMore() {
        east.sql.execute("GRANT millrace_regional TO " + other);
        east.database.execute("CREATE TABLE private (id int PRIMARY KEY, _region text)");
        west.sql.execute("SET ROLE " + other);

        assertFails(west.sql, call("'sql', 'ALTER ROLE %s SUPERUSER'".formatted(other)), "42501", "alter");
        assertFails(west.sql, call("'sql', 'RESET ROLE; DROP TABLE r'"), "42501", "security-definer");
        assertFails(west.sql, call("'sql', 'SET SESSION AUTHORIZATION DEFAULT'"), "42501", "security-definer");
        assertFails(
                west.sql,
                call("'sql', " + Names.literal(call("'sql', 'DROP TABLE r'"))),
                "0A000",
                "cannot change the schema");
        assertFails(west.sql, call("'kind', 'share_table', 'shares', ARRAY['private']"), "42501", "must be owner");
        assertFails(west.sql, call("'kind', 'drop_table', 'relations', ARRAY[ARRAY['o']]"), "42501", "must be owner");
        assertEverywhere(
                "SELECT to_regclass('r'), to_regclass('o'), to_regproc('millrace_region.sandbox')", "r o null");
    }

    private static String call(String members) {
        return "CALL millrace_region.run_ddl(jsonb_build_object('kind', 'general', %s))".formatted(members);
    }

    @Tag("long")
    @Test
    void grantsPoliciesAndOwnersHoldInEveryRegion() {
        west.sql.execute("INSERT INTO r (who) VALUES ('%1$s'), ('else'); INSERT INTO o (who) VALUES ('%1$s'), ('else')"
                .formatted(other));
        asia.sql.execute("SET ROLE " + other);
        String read = "SELECT (SELECT count(*) FROM r), (SELECT count(*) FROM o)";
        assertFails(asia.sql, read, "42501", "permission denied");

        west.sql.execute("GRANT SELECT ON ALL TABLES IN SCHEMA %s TO %s".formatted(schema, other));
        assertThat(lines(asia.sql, read)).containsExactly("2 2");

        for (String table : List.of("r", "o")) {
            west.sql.execute(
                    "ALTER TABLE %1$s ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON %1$s USING (who = current_user)"
                            .formatted(table));
        }
        assertThat(lines(asia.sql, read)).containsExactly("1 1");

        west.sql.execute("REVOKE ALL ON r, o FROM " + other);
        assertFails(asia.sql, read, "42501", "permission denied");

        west.sql.execute(
                "ALTER TABLE r OWNER TO %2$s; REASSIGN OWNED BY %1$s TO %2$s; DROP OWNED BY %1$s; DROP ROLE %1$s"
                        .formatted(owner, other));
        assertThat(lines(asia.sql, read)).containsExactly("2 2");
        assertEverywhere("SELECT to_regrole('%s')".formatted(owner), "null");
    }

    @Tag("long")
    @Test
    void defaultPrivilegesReachUsersTablesAndNotMillraces() {
        String defaults = """
                ALTER DEFAULT PRIVILEGES %2$s SELECT ON TABLES %3$s %1$s;
                ALTER DEFAULT PRIVILEGES %2$s EXECUTE ON FUNCTIONS %3$s %1$s;
                ALTER DEFAULT PRIVILEGES %4$s EXECUTE ON FUNCTIONS %5$s PUBLIC""";
        west.sql.execute(defaults.formatted(other, "GRANT", "TO", "REVOKE", "FROM"));
        west.sql.execute("CREATE TABLE t (k int PRIMARY KEY, up int REFERENCES t) LOCALITY REGIONAL BY ROW");
        west.sql.execute(defaults.formatted(other, "REVOKE", "FROM", "GRANT", "TO"));
        east.sql.execute("INSERT INTO t VALUES (1); GRANT SELECT ON o TO " + other);
        String parts = west.database.value(
                "SELECT millrace_region.schema_of(id) FROM millrace_region.tables WHERE parent = 't'::regclass");

        west.sql.execute("SET ROLE " + other);
        assertThat(west.sql.value("SELECT k FROM t WHERE k = 1")).isEqualTo("1");
        assertFails(west.sql, "TABLE %s.millrace_in_east".formatted(parts), "42501", "permission denied");
        assertEverywhere(
                "SELECT has_function_privilege('%s', oid, 'EXECUTE'), has_function_privilege('%s', oid, 'EXECUTE') FROM pg_proc WHERE pronamespace = '%s'::regnamespace AND proname ~ '^(act|abroad) ' ORDER BY proname"
                        .formatted(other, owner, parts),
                "t t",
                "f f");

        asia.database.execute("GRANT SELECT ON millrace_region.node TO " + other);
        asia.restart();
        assertEverywhere("SELECT has_table_privilege('%s', 'millrace_region.node', 'SELECT')".formatted(other), "f");
    }

    @Tag("long")
    @Test
    void aRoleThatReadsOnlyAsPublicCanBeDropped() {
        String reader = freshName();
        west.sql.execute("GRANT SELECT ON r TO PUBLIC; CREATE ROLE " + reader);

        asia.sql.execute("DROP ROLE " + reader);

        assertEverywhere("SELECT to_regrole('%s')".formatted(reader), "null");
    }

    @Tag("long")
    @Test
    void aGrantOnTheDatabaseReachesEachRegionsOwn() {
        west.sql.execute("GRANT CREATE ON DATABASE %s TO %s"
                .formatted(west.database.url().database(), other));

        assertEverywhere("SELECT has_database_privilege('%s', current_database(), 'CREATE')".formatted(other), "t");
    }
}

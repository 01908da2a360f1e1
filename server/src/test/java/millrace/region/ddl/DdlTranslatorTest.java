package millrace.region.ddl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.assertj.core.api.Assertions.tuple;

import java.util.List;
import java.util.Map;
import millrace.catalog.Json;
import millrace.error.MillraceException;
import millrace.sql.Lexer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DdlTranslatorTest {
    private static final String CALL = "CALL millrace_region.run_ddl(";

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "SELECT 'a; CREATE TABLE t ()'",
                "/* CREATE TABLE t () */ SELECT 1",
                "SELECT 'unterminated; DROP TABLE t",
                "SHOW timezone",
                "DO $$ BEGIN CREATE TABLE t (); END $$",
                "CREATE TEMP TABLE t (a int)",
                "CREATE GLOBAL TEMPORARY TABLE t AS SELECT 1",
                "CREATE TABLE pg_temp.t (a int)",
                "CREATE OR REPLACE TEMP VIEW v AS SELECT 1",
                "CREATE FUNCTION pg_temp.f() RETURNS int RETURN 1",
                "CREATE LIVE VIEW v AS SELECT 1",
                "DROP LIVE VIEW v",
                "CREATE MATERIALIZED VIEW v AS SELECT 1",
                "CREATE DATABASE d",
                "ALTER DATABASE d RENAME TO e",
                "ALTER SYSTEM SET work_mem = 64",
                "CREATE USER MAPPING FOR u SERVER s",
                "GRANT USAGE ON FOREIGN SERVER s TO u",
                "COMMENT ON DATABASE d IS 'x'",
                "TRUNCATE t"
            })
    void leavesAloneWhatConcernsOnePostgres(String sql) {
        assertThat(DdlTranslator.translate(sql)).isNull();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            create unlogged table t ()                                           | CREATE TABLE
            CREATE TABLE t (a bit(2) DEFAULT B'01')                              | CREATE TABLE
            ALTER TABLE IF EXISTS ONLY s.t RENAME TO u                           | ALTER TABLE
            DROP TABLE a, b CASCADE                                              | DROP TABLE
            CREATE UNIQUE INDEX ON t (a)                                         | CREATE INDEX
            CREATE CONSTRAINT TRIGGER x AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION f() | CREATE TRIGGER
            CREATE OR REPLACE RECURSIVE VIEW v (a) AS SELECT 1                   | CREATE VIEW
            CREATE USER mapping                                                  | CREATE ROLE
            DROP OPERATOR CLASS c USING btree                                    | DROP OPERATOR CLASS
            ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO u                 | ALTER DEFAULT PRIVILEGES
            GRANT SELECT ON server TO u                                          | GRANT
            REVOKE a FROM b                                                      | REVOKE ROLE
            REASSIGN OWNED BY a TO b                                             | REASSIGN OWNED
            COMMENT ON CONSTRAINT c ON DOMAIN d IS NULL                          | COMMENT
            ALTER DATABASE ADD REGION "us-east"                                  | ALTER DATABASE
            -- which? \\n show regions                                           | SHOW
            """)
    void keepsTheCommandTag(String sql, String tag) {
        assertThat(DdlTranslator.translate(sql.replace("\\n", "\n")).tags()).isEqualTo(Map.of(0, tag));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            CREATE INDEX CONCURRENTLY i ON t (a)                                 | 0A000 | CONCURRENTLY
            DROP INDEX CONCURRENTLY i                                            | 0A000 | CONCURRENTLY
            CREATE TABLE t (a int) LOCALITY GLOBAL                               | 0A000 | REGIONAL BY ROW
            CREATE TABLE t (a int) LOCALITY REGIONAL BY TABLE                    | 0A000 | REGIONAL BY ROW
            ALTER TABLE t SET LOCALITY REGIONAL BY ROW                           | 0A000 | cannot be changed
            CREATE TEMP TABLE t (a int) LOCALITY REGIONAL BY ROW                 | 0A000 | temporary
            CREATE TABLE t (LIKE u) LOCALITY REGIONAL BY ROW                     | 0A000 | LIKE
            CREATE TABLE t (a int) PARTITION BY LIST (a) LOCALITY REGIONAL BY ROW | 0A000 | partitioned
            CREATE TABLE t AS SELECT locality FROM u                             | 0A000 | INSERT ... SELECT
            CREATE SCHEMA s CREATE TABLE t ()                                    | 0A000 | a statement for each
            CREATE TABLE t (a int) LOCALITY REGIONAL BY ROW AS a b               | 42601 | near "b"
            CREATE TABLE t (a int                                                | 42601 | end of input
            CREATE TABLE t (a int,, b int)                                       | 42601 | near ","
            CREATE TABLE t (a text DEFAULT 'x)                                   | 42601 | unterminated
            ALTER DATABASE d ADD REGION us-east                                  | 42601 | near "-"
            """)
    void refusesWithTheCause(String sql, String state, String cause) {
        var refusal = catchThrowableOfType(MillraceException.class, () -> DdlTranslator.translate(sql));

        assertThat(refusal).hasMessageContaining(cause);
        assertThat(refusal.code().sqlState()).isEqualTo(state);
    }

    @Test
    void splitsStatementsWherePostgresDoes() {
        String function =
                "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END AS end; SELECT 2; END";
        String rule = "CREATE RULE r AS ON INSERT TO v DO (SELECT 1; SELECT 2)";

        Translated translated = DdlTranslator.translate("BEGIN;; " + function + "; SELECT ';'; " + rule + "; END");

        assertThat(translated.tags()).isEqualTo(Map.of(1, "CREATE FUNCTION", 3, "CREATE RULE"));
        assertThat(translated.sql())
                .startsWith("BEGIN;; " + CALL)
                .contains("); SELECT ';'; " + CALL)
                .endsWith("); END");
        assertThat(plan(function).text("sql")).isEqualTo(function);
    }

    @Test
    void mapsPositionsInCharacters() {
        String sql = "SELECT '😀'; DROP TABLE \"😀\"; SELECT oops";
        Translated translated = DdlTranslator.translate(sql);

        assertThat(translated.originalPosition(3)).isEqualTo(3);
        assertThat(translated.originalPosition(position(translated.sql(), "run_ddl")))
                .isEqualTo(position(sql, "DROP"));
        assertThat(translated.originalPosition(position(translated.sql(), "oops")))
                .isEqualTo(position(sql, "oops"));
    }

    @Test
    void takesForeignKeysOutAndLeavesTheRest() {
        Json plan = plan("""
                CREATE TABLE t (id STRING PRIMARY KEY, "a'\\b" int DEFAULT -1 CONSTRAINT c REFERENCES s.p (x) MATCH FULL \
                ON DELETE SET NULL ("a'\\b") NOT DEFERRABLE NOT NULL, FOREIGN KEY (id) REFERENCES q) \
                WITH (fillfactor = 70) LOCALITY REGIONAL BY ROW""");

        assertThat(plan.text("create")).isEqualToIgnoringWhitespace("""
                CREATE TABLE t (id text PRIMARY KEY, "a'\\b" int DEFAULT -1 NOT NULL, _region pg_catalog.text NOT NULL)
                WITH (fillfactor = 70)""");
        assertThat(plan.get("foreign_keys").items())
                .extracting(key -> key.text("head").strip(), key -> key.text("tail"))
                .containsExactly(
                        tuple(
                                "CONSTRAINT c FOREIGN KEY (\"a'\\b\")",
                                "(x) MATCH FULL ON DELETE SET NULL (\"a'\\b\") NOT DEFERRABLE"),
                        tuple("FOREIGN KEY (id)", ""));
    }

    /** Whatever is cut off a statement, the answer is a plan, null or a refusal. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "CREATE TABLE IF NOT EXISTS s . t ( a int CONSTRAINT c UNIQUE REFERENCES p ( x ) ON DELETE SET NULL , FOREIGN KEY ( a ) REFERENCES q ) LOCALITY REGIONAL BY ROW AS r",
                "ALTER TABLE ONLY ( t ) ADD COLUMN IF NOT EXISTS a int UNIQUE , ALTER a TYPE text , ENABLE TRIGGER x , DROP CONSTRAINT c",
                "CREATE UNIQUE INDEX IF NOT EXISTS i ON ONLY t ( a )",
                "COMMENT ON CONSTRAINT c ON t IS 'x'",
                "GRANT SELECT ( a ) ON TABLE t , u TO r",
                "ALTER ROLE r IN DATABASE d SET a = 1",
                "CREATE ROLE r ENCRYPTED PASSWORD 'x' LOGIN",
                "ALTER DATABASE d DROP REGION IF EXISTS x"
            })
    void survivesEveryTruncationAndOmission(String sql) {
        List<String> words = List.of(sql.split(" ", -1));
        for (int from = 0; from < words.size(); from++) {
            for (int to = from; to <= words.size(); to++) {
                String broken = String.join(" ", words.subList(0, from)) + " "
                        + String.join(" ", words.subList(to, words.size()));
                Throwable thrown = catchThrowable(() -> DdlTranslator.translate(broken));
                assertThat(thrown == null || thrown instanceof MillraceException)
                        .as("%s: %s", broken, thrown)
                        .isTrue();
            }
        }
    }

    private static Json plan(String sql) {
        String call = DdlTranslator.translate(sql).sql();
        return Json.parse(Lexer.lenient(call.substring(CALL.length())).next().text());
    }

    private static int position(String text, String part) {
        return text.codePointCount(0, text.indexOf(part)) + 1;
    }
}

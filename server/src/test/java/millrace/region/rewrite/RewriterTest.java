package millrace.region.rewrite;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import millrace.catalog.TableName;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.region.topology.RegionCatalog;
import millrace.region.topology.RegionalTable;
import millrace.region.topology.SharedTable;
import millrace.region.topology.SharedTable.Unique;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the text becomes. {@link RegionSearchTest} checks what Postgres then makes of it. */
class RewriterTest {
    private static final List<String> COLUMNS = List.of("id", "email", "visits", "boss", "_region");
    private static final Rewriter ON = new Rewriter(catalog("public"), "west", true);
    private static final Rewriter OFF = new Rewriter(catalog("public"), "west", false);
    private static final String UPSERT = "INSERT INTO users VALUES (1) ON CONFLICT (id) DO UPDATE SET visits = 1";

    /** A regional table, users, in each schema, and an ordinary one that is in another region. */
    private static RegionCatalog catalog(String... schemas) {
        var key = new RegionalTable.Key(
                "users_pkey", "id", List.of("id"), List.of("integer"), List.of("bigint"), true, true);
        var index = new Unique("users_pkey", List.of("id"), List.of("integer"), List.of(""), List.of("="), "");
        List<RegionalTable> regional = new ArrayList<>();
        List<SharedTable> shared = new ArrayList<>();
        for (String schema : schemas) {
            var name = new TableName(schema, "users");
            regional.add(new RegionalTable(regional.size(), name, name, "_region", COLUMNS, List.of(key), true, false));
            shared.add(new SharedTable(name, COLUMNS, List.of(), false, false, false, false, List.of(index)));
        }
        shared.add(new SharedTable(
                new TableName("public", "orders"),
                List.of("id", "user_id"),
                List.of(),
                false,
                false,
                false,
                false,
                List.of()));
        return new RegionCatalog(1, List.of("asia", "east", "west"), regional, shared);
    }

    private static Rewritten rewritten(Rewriter rewriter, String sql, Integer... types) {
        Rewritten rewritten = rewriter.rewrite(sql, List.of(types));
        assertThat(rewritten).as(sql).isNotNull();
        return rewritten;
    }

    @Test
    void replacesTheTableAndKeepsEverythingElse() {
        Rewritten lookup = rewritten(ON, " /* a */ SELECT * FROM Users u WHERE id IN (1, $1) AND visits > 2; -- b");
        assertThat(lookup.sql()).isEqualTo("""
                 /* a */ SELECT * FROM millrace_region."find id"(CASE WHEN false THEN (SELECT NULL::"users" FROM "users") END, \
                ARRAY[1, $1::integer]::bigint[]) AS "u" \
                WHERE id IN (1, $1) AND visits > 2; -- b""");
        assertThat(lookup.stages()).singleElement().asString().contains("search of users by (id): west first");
        assertThat(lookup.searches()).isTrue();
        assertThat(lookup.isUpsert()).isFalse();
    }

    @Test
    void restrictsAWriteToTheRegionOfItsRow() {
        assertThat(rewritten(ON, "DELETE FROM users WHERE id = 1 RETURNING id").sql())
                .isEqualTo("""
                DELETE FROM users WHERE (id = 1) AND "users"."_region" = \
                (SELECT (millrace_region."pin id"(NULL::"users", 1, ARRAY[1]::bigint[]) COLLATE "default")[1]) RETURNING id""");
    }

    @Test
    void evaluatesARemoteOuterSideOnceAndWithItsConditions() {
        assertThat(rewritten(ON, "SELECT * FROM orders o JOIN users ON users.id = user_id WHERE o.id < 5")
                        .sql())
                .startsWith(
                        "WITH \"millrace outer 1.1\" AS MATERIALIZED (SELECT * FROM orders o WHERE (o.id < 5)) SELECT")
                .containsOnlyOnce("orders");
    }

    @Test
    void castsADeclaredParameterOnlyWhereNothingIsLost() {
        String sql = "SELECT * FROM users WHERE id = $1";
        assertThat(rewritten(ON, sql, 20).sql()).contains("ARRAY[$1]::bigint[]");
        assertThat(rewritten(ON, sql, 1700).sql()).contains("fit(NULL::bigint[], ARRAY[$1])");
        assertThat(rewritten(ON, sql, 705).sql()).contains("ARRAY[$1::integer]");
        assertThat(ON.rewrite(sql, List.of(25))).isNull();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "EXPLAIN %s",
                "EXPLAIN ANALYZE VERBOSE %s",
                "EXPLAIN (ANALYZE, FORMAT JSON) %s",
                "EXPLAIN (%s)",
                "PREPARE p (int) AS %s",
                "DECLARE c NO SCROLL CURSOR WITH HOLD FOR %s FOR READ ONLY",
                "COPY (%s) TO STDOUT",
                "BEGIN;; SELECT ';'; %s; COMMIT",
                "%s; CREATE VIEW v AS SELECT * FROM users WHERE id = 2",
                "INSERT INTO orders (id) %s",
                "SELECT * FROM ROWS FROM (f(1), g(2)) x UNION %s",
            })
    void searchesWithinStatementsThatRunNow(String form) {
        assertThat(rewritten(ON, form.formatted("SELECT id FROM users WHERE id = 1"))
                        .sql())
                .isEqualTo(form.formatted(
                        rewritten(ON, "SELECT id FROM users WHERE id = 1").sql()));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "CREATE VIEW v AS %s",
                "CREATE MATERIALIZED VIEW v AS %s",
                "EXPLAIN CREATE MATERIALIZED VIEW v AS %s",
                "CREATE FUNCTION f() RETURNS int LANGUAGE sql AS $$ SELECT 1; %s $$",
                "CREATE FUNCTION f() RETURNS int RETURN (%s)",
                "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; UPDATE users SET _region = 'a'; %s; END",
                "CREATE RULE r AS ON INSERT TO orders DO (SELECT 1; %s)",
                "CREATE POLICY p ON orders USING (id IN (%s))",
                "ALTER TABLE users RENAME TO old; %s",
                "SELECT '%s'",
                "SELECT 1 /* %s */",
                "%s AND email = 'unterminated",
                "(%s",
                "SELECT * FROM other.users WHERE id = 1",
                "SELECT * FROM \"Users\" WHERE id = 1",
                "SELECT * FROM ONLY users WHERE id = 1",
                "SELECT * FROM users TABLESAMPLE system (50) WHERE id = 1",
                "SELECT ctid FROM users WHERE id = 1",
                "SELECT * FROM (users JOIN orders USING (id)) j WHERE id = 1",
                "SELECT * FROM users WHERE id = next_id()",
                "UPDATE users SET visits = 1 WHERE CURRENT OF c",
                "UPDATE users SET _region = millrace_region.move_to('east')",
                "INSERT INTO orders VALUES (1) ON CONFLICT DO NOTHING",
                "MERGE INTO users u USING orders o ON u.id = o.id AND 'west' = _region WHEN MATCHED THEN DELETE",
            })
    void leavesAlone(String form) {
        assertThat(ON.rewrite(form.formatted("SELECT id FROM users WHERE id = 1"), List.of()))
                .isNull();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            MERGE INTO users u USING orders o ON u.id = o.id WHEN MATCHED THEN DELETE | add u._region = 'west'
            MERGE INTO users USING orders ON _region = 'east' WHEN MATCHED THEN DELETE | only this region
            MERGE INTO users USING orders ON _region = 'west' OR true WHEN MATCHED THEN DELETE | only this region
            INSERT INTO orders VALUES (1) ON CONFLICT (id) DO NOTHING | primary region
            INSERT INTO users OVERRIDING USER VALUE VALUES (1) ON CONFLICT DO NOTHING | OVERRIDING USER VALUE
            INSERT INTO users VALUES (1) ON CONFLICT DO NOTHING RETURNING old.id | cannot return OLD
            WITH a AS (WITH b AS (SELECT 1) INSERT INTO users TABLE b ON CONFLICT DO NOTHING) SELECT | WITH of its own
            UPDATE users SET _region = DEFAULT | millrace_region.here()
            UPDATE users SET (_region, visits) = (SELECT 'east', 1) | by itself
            UPDATE users SET _region = pick() RETURNING * | RETURNING cannot show
            UPDATE users SET _region = email, email = 'a' RETURNING _region | RETURNING cannot show
            UPDATE users SET _region = 'east' RETURNING (SELECT _region) | RETURNING cannot show
            """)
    void refusesWhatItCannotGetRight(String sql, String remedy) {
        assertThatThrownBy(() -> OFF.rewrite(sql, List.of()))
                .hasMessageContaining(remedy)
                .isInstanceOfSatisfying(
                        MillraceException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.NOT_SUPPORTED));
    }

    @Test
    void withoutSearchRewritesOnlyUpsertsAndMoves() {
        assertThat(OFF.rewrite("SELECT * FROM users WHERE id = 1; DELETE FROM users WHERE id = 1", List.of()))
                .isNull();
        assertThat(rewritten(OFF, "UPDATE public.users SET _region = 'east' WHERE id = 1")
                        .sql())
                .isEqualTo("UPDATE public.users SET _region = millrace_region.move_to('east') WHERE id = 1");
        Rewritten upsert = rewritten(OFF, UPSERT);
        assertThat(upsert.sql()).doesNotContain("CONFLICT", "\"pin id\"");
        assertThat(upsert.isUpsert()).isTrue();
        assertThat(upsert.searches()).isFalse();
    }

    @Test
    void searchesTablesThatDifferOnlyInSchemaButUpsertsNeedTheSchema() {
        var tenants = new Rewriter(catalog("a", "b"), "west", true);
        assertThat(rewritten(tenants, "SELECT * FROM users WHERE id = 1").sql()).contains("NULL::\"users\"");
        assertThat(rewritten(tenants, UPSERT.replace("users", "b.users")).sql()).contains("\"proposed 1\"");
        assertThatThrownBy(() -> tenants.rewrite(UPSERT, List.of())).hasMessageContaining("name of its schema");
    }

    @Test
    void placesErrorsInTheClientsText() {
        String sql = "SELECT '😀' FROM users WHERE id = 'bad' AND nope";
        Rewritten lookup = rewritten(ON, sql);
        for (String word : List.of("SELECT", "'bad'", "nope")) {
            assertThat(lookup.originalPosition(position(lookup.sql(), word))).isEqualTo(position(sql, word));
        }
        assertThat(lookup.originalPosition(position(lookup.sql(), "NULL"))).isEqualTo(position(sql, "users"));
    }

    private static int position(String sql, String word) {
        return sql.codePointCount(0, sql.indexOf(word)) + 1;
    }

    @Test
    void takesLongListsAndBulkUpserts() {
        assertThat(rewritten(ON, "SELECT * FROM users WHERE id IN (0" + ", '12'".repeat(20_000) + ")")
                        .searches())
                .isTrue();
        assertThat(rewritten(ON, "SELECT * FROM users WHERE id = 0" + " OR id = 1".repeat(5_000))
                        .searches())
                .isTrue();
        assertThat(rewritten(ON, "SELECT * FROM (VALUES (0)" + ", (1)".repeat(9_000) + ") k (id) JOIN users USING (id)")
                        .searches())
                .isTrue();
        Rewritten bulk = rewritten(ON, UPSERT.replace("(1)", "(1)" + ", (2, 'some text')".repeat(70_000)));
        assertThat(bulk.isUpsert()).isTrue();
    }

    @Test
    void givesUpOnTextsThatWouldCostTooMuch() {
        assertThat(ON.rewrite("(".repeat(50_000) + "SELECT * FROM users WHERE id = 1" + ")".repeat(50_000), List.of()))
                .isNull();
        String costly = "SELECT FROM users a, users b WHERE a.id = 1" + " AND b.id = a.id + 1".repeat(500);
        assertThat(ON.rewrite(costly, List.of())).isNull();
        assertThat(rewritten(ON, costly + ";" + UPSERT).isUpsert()).isTrue();
    }

    /** Postgres is to report bad SQL, so whatever the rewriter makes of it, it must not fail by accident. */
    @Test
    void survivesMangledStatements() {
        List<String> cases = Stream.of("reads.txt", "writes.txt")
                .flatMap(file -> Twins.resource(file).lines())
                .filter(line -> line.contains("users"))
                .map(line -> line.substring(2).split(" => ", -1)[0])
                .toList();
        var random = new SplittableRandom(1);
        int rewritten = 0;
        for (int round = 0; round < Integer.getInteger("millrace.search.mangled", 5_000); round++) {
            List<String> words = words(cases.get(random.nextInt(cases.size())));
            List<String> others = words(cases.get(random.nextInt(cases.size())));
            for (int change = random.nextInt(3); change >= 0; change--) {
                int at = random.nextInt(words.size());
                switch (random.nextInt(3)) {
                    case 0 -> words.add(at, others.get(random.nextInt(others.size())));
                    case 1 ->
                        words.subList(Math.max(at, 1), Math.min(words.size(), at + 1 + random.nextInt(3)))
                                .clear();
                    default -> words.subList(at + 1, words.size()).clear();
                }
            }
            String sql = String.join(" ", words);
            try {
                rewritten += ON.rewrite(sql, List.of()) == null ? 0 : 1;
            } catch (MillraceException refusal) {
                assertThat(refusal.position()).as(sql).isPresent();
            } catch (RuntimeException e) {
                throw new AssertionError(sql, e);
            }
        }
        assertThat(rewritten).isGreaterThan(250);
    }

    private static List<String> words(String sql) {
        return new ArrayList<>(List.of(sql.split(" +|(?<=[(,])|(?=[),])", -1)));
    }
}

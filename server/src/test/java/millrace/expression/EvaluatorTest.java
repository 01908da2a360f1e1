package millrace.expression;

import static millrace.expression.Clauses.bind;
import static millrace.expression.Clauses.matches;
import static millrace.expression.Clauses.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import millrace.catalog.Column;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.sql.Names;
import millrace.testing.TestPostgres;
import millrace.types.PgType;
import millrace.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EvaluatorTest {
    @ParameterizedTest
    @CsvSource(delimiterString = "==>", quoteCharacter = '`', textBlock = """
            bpchar_1 = 'a1'                        ==> bpchar_1      ==> `a1 `        ==> true
            bpchar_1 LIKE 'a1'                     ==> bpchar_1      ==> `a1 `        ==> false
            varchar_1 = 'é'                        ==> varchar_1     ==> é            ==> true
            text_1 = 'aé'                          ==> text_1        ==> aè           ==> false
            text_1 <> 'ab'                         ==> text_1        ==> abc          ==> true
            text_1 ILIKE 'a\\_b'                   ==> text_1        ==> A_B          ==> true
            text_1 COLLATE "C" < 'm'               ==> text_1        ==> Walnut       ==> true
            numeric_1 > 1e300                      ==> numeric_1     ==> NaN          ==> true
            numeric_1 IN (1, 2)                    ==> numeric_1     ==> 1.00         ==> true
            float4_1 > 0.1                         ==> float4_1      ==> 0.1          ==> true
            float4_1 IN (0.1, 0.2)                 ==> float4_1      ==> 0.1          ==> true
            float4_1 IN (0.1)                      ==> float4_1      ==> 0.1          ==> false
            timestamptz_1 > '9999-01-01'           ==> timestamptz_1 ==> infinity     ==> true
            date_1 > timestamp '2026-03-01'        ==> date_1        ==> 5874897-12-31 ==> true
            date_1 = ANY('{2026-03-01}'::timestamp[])   ==> date_1        ==> 5874897-12-31 ==> false
            date_1 > ALL('{2026-03-01}'::timestamp[])   ==> date_1        ==> 5874897-12-31 ==> true
            date_1 IS DISTINCT FROM timestamp_1    ==> date_1        ==> 5874897-12-31 ==> true
            date_1 < '0001-01-01'                  ==> date_1        ==> 0044-03-15 BC ==> true
            interval_1 > interval '360 days'       ==> interval_1    ==> infinity     ==> true
            int4_2 = 1 OR int4_1 IN (1, NULL)      ==> int4_1        ==> 1            ==> true
            int4_1 NOT IN (5, NULL)                ==> int4_1        ==> 1            ==> false
            NOT (1 = ANY(int4s_1))                 ==> int4s_1       ==> {2,NULL}     ==> false
            mood_1 < 'happy'                       ==> mood_1        ==> sad          ==> true
            (jsonb_1 ->> 'n')::int > 1             ==> jsonb_1       ==> {"n": 2}     ==> true
            100 / int4_1 > 1 OR int4_1 = 0         ==> int4_1        ==> 0            ==> true
            100 / int4_1 > 1 AND int4_1 <> 0       ==> int4_1        ==> 0            ==> false
            100 / int4_1 > int4_2                  ==> int4_1        ==> 0            ==> false
            nullif(NULL, 100 / int4_1) IS NULL     ==> int4_1        ==> 0            ==> true
            like(bpchar_1, 'a1')                   ==> bpchar_1      ==> `a1 `        ==> true
            100 / int4_1 > 1 AND bool_1            ==> int4_1        ==> 0            ==> false
            """)
    void needsNoOracleFor(String sql, String column, String text, boolean expected) {
        assertThat(matches(sql, column, text)).isEqualTo(expected);
    }

    @Test
    void likeEqualsPostgresOnEveryShortTextAndPattern() {
        try (var database = TestPostgres.shared().createDatabase()) {
            List<List<String>> cases = database.rows("""
                    WITH RECURSIVE
                      texts (t) AS (SELECT '' UNION SELECT t || c FROM texts, unnest('{a,😀,%}'::text[]) c WHERE length(t) < 3),
                      patterns (p) AS (
                        SELECT '' UNION SELECT p || c FROM patterns, unnest(ARRAY['a', '😀', '%', '_', '\\%']) c WHERE length(p) < 4)
                    SELECT t, p, (t LIKE p)::text FROM texts, patterns""");
            assertThat(cases)
                    .hasSizeGreaterThan(10_000)
                    .filteredOn(each -> !each.get(2).equals(String.valueOf(Like.matches(each.get(0), each.get(1)))))
                    .isEmpty();
        }
    }

    @Test
    void likeCoversTheWholeTextAndSpansLines() {
        assertThat(matches("text_1 LIKE '50\\%%'", "text_1", "50% off\ntoday")).isTrue();
        assertThat(matches("text_1 LIKE 'x'", "text_1", "x\n")).isFalse();
    }

    @Test
    void anErrorThatNoOperandOverrulesFailsTheRow() {
        assertThatThrownBy(() -> matches("100 / int4_1 > 1 OR int4_1 = 1", "int4_1", "0"))
                .hasMessage("division by zero")
                .isInstanceOfSatisfying(
                        MillraceException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.DATA_EXCEPTION));
    }

    @Test
    void questionsHoldNoValueInTheirTemplateAndMayInterrupt() {
        List<Question> asked = new ArrayList<>();
        Oracle pending = question -> {
            asked.add(question);
            throw new IllegalStateException("not known yet");
        };
        for (String name : List.of("Walnut", "Ash")) {
            assertThatThrownBy(() -> Evaluator.matches(bind("text_1 < 'm' OR bool_1"), row("text_1", name), pending))
                    .hasMessage("not known yet");
        }
        assertThat(asked).extracting(Question::arguments).containsExactly(List.of("Walnut", "m"), List.of("Ash", "m"));
        assertThat(asked.getFirst().template()).isEqualTo(asked.getLast().template());
    }

    @Test
    void typesWithNoOperatorsCanBeTestedForNullAndCastToText() {
        List<Column> columns = List.of(
                new Column(0, "pair", new PgType.Scalar(90_001, "public", "pair"), -1, 0, null, false, false),
                new Column(1, "address", new PgType.Scalar(869, "pg_catalog", "inet"), -1, 0, null, false, false),
                new Column(2, "span", new PgType.Scalar(90_002, "public", "span"), -1, 0, null, false, false));
        try (var database = TestPostgres.shared().createDatabase()) {
            database.execute("""
                    CREATE TYPE pair AS (a int, b text);
                    CREATE TYPE span AS RANGE (subtype = int4);
                    CREATE TABLE t (pair pair, address inet, span span);
                    INSERT INTO t VALUES ('(1,a)', '10.0.0.1', '(,)'), ('(1,)', '10.0.0.0/8', '[1,2)'), ('(,)', NULL, NULL),
                      (NULL, NULL, NULL), ('(1,",)")', NULL, NULL)""");
            Oracle oracle = question -> database.value("SELECT %s FROM (SELECT %s::text AS a1) q"
                    .formatted(
                            question.template(),
                            Names.literal(question.arguments().getFirst())));
            for (String sql : List.of(
                    "pair IS NULL",
                    "pair IS NOT NULL",
                    "NOT pair IS NULL",
                    "span IS NULL",
                    "CASE WHEN span IS NULL THEN NULL ELSE address END IS NOT NULL",
                    "address::text = '10.0.0.1/32'")) {
                Expression bound = Binder.bindCondition(sql, List.of(), columns, oracle);
                assertThat(Binder.rebind(SqlPrinter.print(bound), columns)).isEqualTo(bound);
                for (List<String> row : database.rows("SELECT *, (%s) IS TRUE FROM t".formatted(sql))) {
                    assertThat(Evaluator.matches(bound, Row.of(row), oracle))
                            .as("%s on %s", sql, row)
                            .isEqualTo(row.getLast().equals("t"));
                }
            }
        }
    }
}

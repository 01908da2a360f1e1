package millrace.filter;

import static java.util.stream.Collectors.joining;
import static millrace.filter.Table.candidates;
import static millrace.filter.Table.row;
import static millrace.filter.Table.where;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import javax.management.JMException;
import javax.management.ObjectName;
import millrace.expression.Expression;
import millrace.expression.Operator;
import millrace.types.Row;
import millrace.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Counts sinks reported, comparisons made and bytes used. */
class FilterCostTest {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    private final Filter<Integer> filter = new Filter<>();

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            tenant = #                                         | tenant=42
            tenant = 1 AND user_id = #                         | tenant=1 user_id=42
            status = 'open' AND tenant = #                     | status=open tenant=42
            status IN ('open', 'new') AND tenant = #           | status=new tenant=42
            tenant IN (#, -#) AND status LIKE '%x'             | tenant=-42
            tenant = ANY ('{#,-#}')                            | tenant=42
            tenant = # OR (user_id = # AND status <> 'x')      | tenant=42 user_id=42
            done AND due IS NULL AND label = 'user_#'          | done=t label=user_42
            title = 'user_#'                                   | title=user_42
            title COLLATE "C" BETWEEN 'user_#' AND 'user_#'    | title=user_42
            owner = '00000000-0000-0000-0000-00000000#'        | owner=00000000-0000-0000-0000-000000000042
            user_id >= #0 AND user_id < #0 + 10                | user_id=420
            tenant = 1 AND price BETWEEN # AND #.5             | tenant=1 price=42.25
            tags @> '{all,t#}'                                 | tags={t42,other,all}
            teams && '{#,-#}'                                  | teams={0,-42}
            teams <@ '{#,-#}'                                  | teams={42}
            (#) = ANY (teams)                                  | teams={42,42}
            """)
    void oneSinkInAThousandIsReported(String template, String values) {
        for (int n = 1; n <= 1000; n++) {
            String sql = template.replace("0000#", "0000%04d".formatted(n)).replace("#", String.valueOf(n));
            filter.add(n, where(sql));
        }
        assertThat(candidates(filter, null, row(values.split(" ", -1)))).containsExactly(42);
    }

    @Test
    void aProductOfListsIsBoundedAndKeepsTheLongest() {
        Expression lists = where("tenant IN (%s) AND user_id IN (%s) AND price IN (%s) AND mood IN ('sad', 'fine')"
                .formatted(numbers(300), numbers(400), numbers(300)));
        assertThat(Routes.of(lists)).hasSize(800);

        filter.add(1, lists);
        assertThat(candidates(filter, null, row("tenant=1", "user_id=401", "price=1", "mood=sad")))
                .isEmpty();
    }

    @Test
    void anAndOfManyOrsIsBounded() {
        String sql = IntStream.range(0, 40)
                .mapToObj(n -> "(teams @> '{%d}' OR tags @> '{%d}')".formatted(n, n))
                .collect(joining(" AND "));
        assertThat(Routes.of(where(sql)))
                .hasSizeBetween(2, 80 * Routes.MAX_ROUTES_PER_CONSTANT)
                .allMatch(route -> route.size() <= Routes.MAX_STEPS);
    }

    @Test
    void rangesTakeLogarithmicallyManyComparisons() {
        var comparisons = new AtomicInteger();
        var index = new RangeIndex(new Dimension(Dimension.Test.RANGE, 3, Types.FLOAT8), (a, b) -> {
            comparisons.incrementAndGet();
            return Double.compare((Double) a, (Double) b);
        });
        int size = 50_000;
        for (int n = 0; n < size; n++) {
            Branch leaf = filter.add(n, null);
            index.update(new Range((double) n, false, n + 3.0, true), _ -> leaf);
        }
        assertThat(comparisons.getAndSet(0) / size).as("to add").isLessThan(200);

        for (int n = 10; n < size; n += 50) {
            var probe = new Probe();
            probe.search(new Node(index), null, row("score=" + n));
            assertThat(probe.found.toArray()).hasSize(3);
        }
        assertThat(comparisons.getAndSet(0) / (size / 50)).as("to search").isLessThan(200);

        for (int n = 0; n < size; n++) {
            index.update(new Range((double) n, false, n + 3.0, true), _ -> null);
        }
        assertThat(comparisons.get() / size).as("to remove").isLessThan(200);
        assertThat(index.isEmpty()).isTrue();
    }

    @Test
    void anIntegerSinkTakesLittleHeapAndRoutingToItAllocatesNothing() throws JMException {
        List<Expression> conditions =
                IntStream.range(0, 100_000).mapToObj(FilterCostTest::tenantIs).toList();
        Integer sink = 0;
        long before = liveBytes();
        conditions.forEach(condition -> filter.add(sink, condition));
        assertThat((liveBytes() - before) / conditions.size()).isBetween(1L, 89L);

        filter.add(sink, where("user_id BETWEEN 1000 AND 9000"));
        filter.add(sink, null);
        Row row = row("tenant=54321", "user_id=5000");
        var reported = new AtomicInteger();
        Consumer<Integer> count = _ -> reported.incrementAndGet();
        filter.candidates(row, row, count);
        long allocated = THREADS.getCurrentThreadAllocatedBytes();
        for (int i = 1; i < 10_000; i++) {
            filter.candidates(row, row, count);
        }
        allocated = THREADS.getCurrentThreadAllocatedBytes() - allocated;
        assertThat(allocated).as("bytes for 10,000 changes").isLessThan(10_000);
        assertThat(reported).hasValue(30_000);
    }

    private static Expression tenantIs(long tenant) {
        return new Expression.Comparison(
                Operator.EQUAL,
                new Expression.ColumnRef(Table.COLUMNS.getFirst()),
                new Expression.Constant(Types.INT4, tenant),
                null);
    }

    /** Adds up objects, since the heap's own figure rounds large arrays up to regions, whose size follows -Xmx. */
    private static long liveBytes() throws JMException {
        String histogram = ManagementFactory.getPlatformMBeanServer()
                .invoke(
                        new ObjectName("com.sun.management:type=DiagnosticCommand"),
                        "gcClassHistogram",
                        new Object[] {new String[0]},
                        new String[] {String[].class.getName()})
                .toString()
                .strip();
        return Long.parseLong(histogram.substring(histogram.lastIndexOf(' ') + 1));
    }

    private static String numbers(int count) {
        return IntStream.rangeClosed(1, count).mapToObj(String::valueOf).collect(joining(","));
    }
}

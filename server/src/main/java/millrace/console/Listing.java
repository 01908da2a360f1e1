package millrace.console;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Picks one page from any number of items, in one pass, and holds no more of them than reach that page. */
final class Listing<T> implements Consumer<T> {
    static final int MAX_ROWS = 200;
    static final int MAX_OFFSET = 5_000;

    private static final int DEFAULT_ROWS = 50;
    private static final Map<String, Boolean> DESCENDING = Map.of("asc", false, "desc", true);

    /**
     * How one kind of item is listed.
     *
     * @param orders by the names that {@code sort} takes
     * @param tieBreak keeps equal items in their places from one request to the next
     * @param texts what {@code filter} is looked for in
     */
    record Kind<T>(
            Map<String, Comparator<T>> orders,
            String defaultOrder,
            Comparator<T> tieBreak,
            Function<T, Stream<String>> texts) {}

    /** {@code matched} of the {@code total} passed the filter. */
    record Page<R>(long total, long matched, int maxOffset, List<R> rows) {}

    private final Function<T, Stream<String>> texts;
    private final @Nullable Matcher filter;
    private final Comparator<T> order;
    private final int offset;
    private final int kept;

    /** The last in order is at its head. */
    private final PriorityQueue<T> best;

    private long total;
    private long matched;

    Listing(Kind<T> kind, Parameters parameters) {
        String wanted = parameters.text("filter", Texts.MAX_LENGTH);
        int flags = Pattern.LITERAL | Pattern.CASE_INSENSITIVE | Pattern.UNICODE_CASE;
        filter = wanted.isEmpty() ? null : Pattern.compile(wanted, flags).matcher("");
        texts = kind.texts();
        Comparator<T> rising = parameters.choice("sort", kind.orders(), kind.defaultOrder());
        order = (parameters.choice("order", DESCENDING, "desc") ? rising.reversed() : rising)
                .thenComparing(kind.tieBreak());
        offset = (int) parameters.number("offset", 0, MAX_OFFSET, 0);
        kept = offset + (int) parameters.number("limit", 1, MAX_ROWS, DEFAULT_ROWS);
        best = new PriorityQueue<>(order.reversed());
    }

    @Override
    public void accept(T item) {
        total++;
        if (!matches(item)) {
            return;
        }
        matched++;
        if (best.size() < kept) {
            best.add(item);
        } else if (order.compare(item, best.element()) < 0) {
            best.remove();
            best.add(item);
        }
    }

    private boolean matches(T item) {
        Matcher matcher = filter;
        return matcher == null
                || texts.apply(item).anyMatch(text -> matcher.reset(text).find());
    }

    <R> Page<R> page(Function<T, R> row) {
        return new Page<>(
                total,
                matched,
                MAX_OFFSET,
                best.stream().sorted(order).skip(offset).map(row).toList());
    }
}

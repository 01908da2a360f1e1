package millrace.region.rewrite;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.region.topology.SharedTable;
import millrace.region.topology.SharedTable.Unique;
import org.jspecify.annotations.Nullable;

/** A unique index that an upsert looks for conflicts in. */
record Arbiter(Unique index, List<String> tableColumns) {
    /**
     * Empty if no index fits, which Postgres then reports.
     *
     * @param target what comes between ON CONFLICT and DO
     */
    static List<Arbiter> infer(Source source, SharedTable table, Span target) {
        List<Unique> indexes = table.uniques();
        if (source.is(target.from(), "on", "constraint")) {
            indexes = indexes.stream()
                    .filter(index -> index.name().equals(source.text(target.from() + 2)))
                    .toList();
        } else if (!target.isEmpty()) {
            indexes = matching(source, indexes, target);
        }
        return indexes.stream()
                .map(index -> new Arbiter(index, table.columns()))
                .toList();
    }

    private static List<Unique> matching(Source source, List<Unique> indexes, Span target) {
        Span list = source.group(target.from());
        Set<List<String>> elements = essences(source, source.list(list.inside()));
        Span where = target.startingAt(Math.min(list.to() + 1, target.to()));
        Set<List<String>> promised = essences(source, source.conjuncts(where));
        List<Unique> alike = indexes.stream()
                .filter(index -> elements.equals(index.expressions().stream()
                        .map(Arbiter::lex)
                        .map(expression -> essence(expression, expression.all()))
                        .collect(Collectors.toSet())))
                .toList();
        List<Unique> implied = alike.stream()
                .filter(index -> {
                    Source predicate = lex(index.predicate());
                    return promised.containsAll(essences(predicate, predicate.conjuncts(predicate.all())));
                })
                // DO UPDATE looks in the first alone, and a whole index has every conflict that a partial one has.
                .sorted(Comparator.comparing(index -> !index.predicate().isEmpty()))
                .toList();
        if (implied.isEmpty() && !alike.isEmpty() && !where.isEmpty()) {
            throw source.refusal(
                    where.from(),
                    "ON CONFLICT on a regional table must repeat the condition of its index: WHERE "
                            + alike.getFirst().predicate());
        }
        return implied;
    }

    private static Source lex(String sql) {
        Source source = Source.of(sql);
        if (source == null) {
            throw new MillraceException(ErrorCode.NOT_SUPPORTED, "a unique index is too deeply nested for ON CONFLICT");
        }
        return source;
    }

    private static Set<List<String>> essences(Source source, List<Span> spans) {
        return spans.stream().map(span -> essence(source, span)).collect(Collectors.toSet());
    }

    /** Without the parentheses, casts and qualifiers that Postgres adds or drops when it prints an expression. */
    private static List<String> essence(Source source, Span span) {
        List<String> words = new ArrayList<>();
        int at = span.from();
        while (at < span.to()) {
            if (source.is(at, "::")) {
                at = Expressions.endOfType(source, at + 1);
            } else if (source.is(at + 1, ".")) {
                at += 2;
            } else if (source.is(at, "(") || source.is(at, ")")) {
                at++;
            } else {
                words.add(source.text(at++));
            }
        }
        if (words.size() == 1 && !source.isName(source.unwrap(span))) {
            // An index on a cast of a column is no index on the column.
            words.add("::");
        }
        return words;
    }

    int width() {
        return index.expressions().size();
    }

    /** The column that it indexes at this place, or null if that is an expression. */
    @Nullable
    String column(int place) {
        Source expression = lex(index.expressions().get(place));
        return expression.all().length() == 1 ? expression.text(0) : null;
    }

    /** What it indexes at this place, for a row of the alias. */
    String value(int place, String alias) {
        return (qualified(index.expressions().get(place), alias) + " "
                        + index.collations().get(place))
                .strip();
    }

    /** Empty unless it is partial. */
    String predicate(String alias) {
        return index.predicate().isEmpty() ? "" : qualified(index.predicate(), alias);
    }

    private String qualified(String sql, String alias) {
        Source source = lex(sql);
        var out = new StringBuilder("(");
        int written = 0;
        int at = 0;
        while (at < source.all().to()) {
            if (source.is(at, "::") || source.is(at, "collate")) {
                at = Expressions.endOfType(source, at + 1);
                continue;
            }
            // Postgres prints key words, such as AT TIME ZONE, in capitals. EXTRACT(year FROM ...) names a field.
            int start = source.token(at).start();
            boolean column = source.isIdentifier(at)
                    && !(sql.charAt(start) >= 'A' && sql.charAt(start) <= 'Z')
                    && tableColumns.contains(source.text(at))
                    && !source.is(at - 1, ".")
                    && !source.is(at + 1, ".")
                    && !source.is(at + 1, "(")
                    && !source.is(at + 1, "=>")
                    && !source.is(at - 2, "extract", "(");
            if (column) {
                out.append(sql, written, start).append(alias).append('.');
                written = start;
            }
            at++;
        }
        return out.append(sql, written, sql.length()).append(')').toString();
    }
}

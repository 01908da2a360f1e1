package millrace.region.rewrite;

import static java.util.Objects.requireNonNull;

import java.util.List;
import millrace.region.topology.RegionalTable;
import millrace.sql.Names;
import millrace.sql.Token;

/** Postgres cannot run a MERGE that reaches a foreign partition, and its own error would name ours. */
final class Merges {
    private Merges() {}

    static void check(Source source, Outline.Merge merge, String here) {
        RegionalTable table = requireNonNull(merge.target().table().regional());
        Span span = merge.span();
        int when = source.find(span, at -> source.is(at, "when", "matched") || source.is(at, "when", "not", "matched"));
        int on = when;
        for (int at = span.from(); at < when; at = source.next(at)) {
            on = source.keyword(at).equals("on") ? at + 1 : on;
        }
        List<List<String>> names =
                List.of(List.of(table.regionColumn()), List.of(merge.target().alias(), table.regionColumn()));
        for (Span condition : source.conjuncts(new Span(on, when))) {
            Bindings.Comparison comparison = Bindings.Comparison.of(source, condition);
            if (comparison != null && comparison.left().size() == 1 && (comparison.in() || !comparison.many())) {
                Span left = comparison.left().getFirst();
                Span right = source.unwrap(comparison.right());
                if (equates(source, left, names, right, here) || equates(source, right, names, left, here)) {
                    return;
                }
            }
        }
        throw source.refusal(
                span.from(),
                "MERGE into regional table %s can reach only this region: add %s.%s = %s to its ON condition, or use INSERT ... ON CONFLICT"
                        .formatted(
                                table.name().name(),
                                merge.target().alias(),
                                table.regionColumn(),
                                Names.literal(here)));
    }

    private static boolean equates(Source source, Span column, List<List<String>> names, Span value, String here) {
        return source.isName(column)
                && names.contains(source.parts(column))
                && source.kind(value.from()) == Token.Kind.STRING
                && source.text(value.from()).equals(here)
                && (value.length() == 1 || (value.length() == 3 && source.is(value.from() + 1, "::")));
    }
}

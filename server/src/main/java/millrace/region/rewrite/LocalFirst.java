package millrace.region.rewrite;

import static java.util.Objects.requireNonNull;

import java.util.List;
import millrace.region.rewrite.Block.Item;
import millrace.region.topology.RegionalTable;
import millrace.sql.Names;

/**
 * Lets a query that wants any few rows of a table take this region's first. The other regions are behind a fence, so
 * that Postgres does not start reading them until this region's rows have run out.
 */
final class LocalFirst {
    private LocalFirst() {}

    static void plan(
            Source source, Edits edits, Locality locality, Parameters parameters, References references, Draft draft) {
        Block block = draft.block;
        Item item = block.items.getFirst();
        RegionalTable table = requireNonNull(item.regional());
        boolean stopsEarly = (block.limited || source.is(block.span.from() - 2, "exists", "("))
                && !block.ordered
                && !block.grouped
                && !block.distinctOn
                && !Expressions.callsUnknownFunction(source, block.targets);
        if (!stopsEarly || item.locked || !references.allowSubquery(item)) {
            return;
        }
        // The fence keeps conditions out, so all must be copied within it, or other regions would send every row.
        List<Span> conditions = Restrictions.of(source, parameters, item);
        if (conditions.size() < block.conditions.size() || !parameters.tryCopy(conditions, block)) {
            return;
        }
        Text select = Text.of("SELECT * FROM ", item.span, " WHERE ");
        String region = item.column(table.regionColumn());
        String here = Names.literal(locality.here());
        Text others = Text.join(
                "",
                conditions.stream().map(span -> Text.of(" AND (", span, ")")).toList());
        // A temporary copy of the table may have rows of no region.
        Text elsewhere = Text.of(select, "(", region, " <> ", here, " OR ", region, " IS NULL)", others);
        draft.substitutes.put(
                item, Text.of("(", select, region, " = ", here, " UNION ALL (", elsewhere, " OFFSET 0))"));
        edits.noteStage("Locality-optimized scan of " + table.name().name() + ": " + locality.here()
                + " first, then the other regions if more rows are needed");
    }
}

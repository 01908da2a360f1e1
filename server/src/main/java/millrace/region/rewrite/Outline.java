package millrace.region.rewrite;

import java.util.BitSet;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The parts of one statement that can be rewritten.
 *
 * @param blocks each before those within it
 * @param subqueries by the index of their opening parenthesis
 * @param declarations the tokens that name a table or give it an alias
 * @param recursive whether it has a recursive CTE
 */
record Outline(
        Span span,
        List<Block> blocks,
        Map<Integer, Outline.Query> subqueries,
        BitSet declarations,
        List<Outline.Upsert> upserts,
        List<Outline.Merge> merges,
        boolean recursive) {
    boolean deletesFrom(Table table) {
        return blocks.stream()
                .filter(block -> block.writes && block.assignments.isEmpty())
                .map(block -> block.items.getFirst().table)
                .anyMatch(target -> target != null && target.shared().equals(table.shared()));
    }

    /**
     * @param block null unless it is one SELECT and no more
     * @param bounded whether anything limits how much of its tables it reads
     */
    record Query(Columns columns, @Nullable Block block, boolean bounded) {
        static final Query UNKNOWN = new Query(Columns.UNKNOWN, null, false);
    }

    /** @param complete whether there are no others */
    record Columns(Collection<String> names, boolean complete) {
        static final Columns UNKNOWN = new Columns(List.of(), false);
    }

    /** @param alias the table's own name if it has no other */
    record Target(Table table, Span name, String alias) {}

    /**
     * @param head from INSERT to the end of the table's name or alias
     * @param rows from the list of columns up to ON CONFLICT
     * @param conflict from ON CONFLICT up to RETURNING
     * @param returning the list, which is empty if there is none
     * @param hasWith whether a WITH clause comes before it
     * @param cte if it is the body of a CTE, from the name of that up to the body
     */
    record Upsert(
            Target target,
            Span head,
            Span rows,
            Span conflict,
            Span returning,
            boolean hasWith,
            @Nullable Span cte) {}

    record Merge(Target target, Span span) {}
}

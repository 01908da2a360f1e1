package millrace.region.rewrite;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import millrace.region.rewrite.Block.Item;
import millrace.sql.Names;

/** The changes planned for one block. They can grow until the blocks within it have been planned too. */
final class Draft {
    final Block block;

    /** What reads the rows of an item in its place, without an alias. */
    final Map<Item, Text> substitutes = new LinkedHashMap<>();

    /** The items whose rows are found by key. */
    final Set<Item> searched = new HashSet<>();

    /** The CTE that an item has been moved to. */
    final Map<Item, String> moved = new LinkedHashMap<>();

    /** Conditions to add to WHERE. */
    final List<Text> restrictions = new ArrayList<>();

    /** What a condition of the enclosing block says of this one's tables. */
    final Map<Item, List<Binding>> inherited = new HashMap<>();

    private final List<Text> ctes = new ArrayList<>();
    private final long depth;

    Draft(Block block, Outline outline) {
        this.block = block;
        depth = outline.blocks().stream()
                .filter(around -> around.span.contains(block.span.from()))
                .count();
    }

    /**
     * A name for the next CTE, which hides none of a block around this one. A subquery that is written twice gets the
     * same names twice, as it must for GROUP BY and DISTINCT to see that the two are one.
     */
    String nextName(String purpose) {
        return "\"millrace " + purpose + " " + depth + "." + (ctes.size() + 1) + '"';
    }

    void define(String heading, Text query) {
        ctes.add(Text.of(heading, " AS MATERIALIZED ", query));
    }

    /** The item as it now stands, with its alias. */
    Text current(Item item) {
        Text substitute = substitutes.get(item);
        return substitute == null ? Text.displaced(item.span) : Text.of(substitute, " AS ", Names.quote(item.alias));
    }

    void apply(Edits edits) {
        moved.forEach((item, cte) -> edits.replace(item.span, Text.of(cte, " AS ", Names.quote(item.alias))));
        for (Item item : substitutes.keySet()) {
            if (!moved.containsKey(item)) {
                edits.replace(item.span, current(item));
            }
        }
        if (!restrictions.isEmpty() && block.where.isEmpty()) {
            edits.append(block.from.to() - 1, Text.of(Text.where(restrictions), " "));
        } else if (!restrictions.isEmpty()) {
            edits.prepend(block.where.from(), Text.of("("));
            edits.append(block.where.to() - 1, Text.of(") AND ", Text.join(" AND ", restrictions)));
        }
        if (ctes.isEmpty()) {
            return;
        }
        Block.With with = block.with;
        if (with.extending()) {
            edits.append(with.token(), Text.of(", ", Text.join(", ", ctes)));
        } else {
            edits.prepend(with.token(), Text.of(with.parenthesize() ? "(WITH " : "WITH ", Text.join(", ", ctes), " "));
        }
        if (with.parenthesize()) {
            edits.append(block.span.to() - 1, Text.of(")"));
        }
    }
}

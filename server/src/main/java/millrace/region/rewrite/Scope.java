package millrace.region.rewrite;

import java.util.List;
import millrace.region.rewrite.Block.Item;
import millrace.region.rewrite.Block.Join;
import millrace.region.rewrite.Block.JoinType;
import org.jspecify.annotations.Nullable;

/** The items of a block, from {@code first} up to {@code end}, that an expression can see, and then those around it. */
record Scope(Block block, int first, int end) {
    /** @param merged whether it was named as a column of USING, whose type may be wider than the item's */
    record Column(Item item, String name, boolean merged) {}

    List<Item> items() {
        return block.items.subList(first, Math.min(end, block.items.size()));
    }

    /** Null unless it is sure. */
    @Nullable
    Column resolve(List<String> name) {
        if (block.opaque || name.size() > 2) {
            return null;
        }
        return name.size() == 2 ? qualified(name) : unqualified(name.getFirst());
    }

    private @Nullable Column qualified(List<String> name) {
        for (Item item : items()) {
            if (item.alias.equals(name.getFirst())) {
                // Another name may be a function of the whole row.
                boolean column =
                        !item.columns.complete() || item.columns.names().contains(name.getLast());
                return column ? new Column(item, name.getLast(), false) : null;
            }
        }
        return block.outer == null ? null : block.outer.resolve(name);
    }

    private @Nullable Column unqualified(String name) {
        boolean merged = false;
        for (Join join : block.joins) {
            if (join.first() >= first && join.end() <= end && join.using().contains(name)) {
                if (join.type() == JoinType.RIGHT || join.type() == JoinType.FULL) {
                    return null;
                }
                merged = true;
            }
        }
        Item unknown = null;
        int unknowns = 0;
        for (Item item : items()) {
            // If two have it, it is merged and the first gives its value, or else Postgres refuses the statement.
            if (item.columns.names().contains(name)) {
                return merged && unknowns > 0 ? null : new Column(item, name, merged);
            }
            if (!item.columns.complete()) {
                unknown = item;
                unknowns++;
            }
        }
        if (items().stream().anyMatch(item -> item.alias.equals(name))) {
            return null;
        }
        if (unknown == null) {
            return block.outer == null ? null : block.outer.resolve(List.of(name));
        }
        return unknowns == 1 && block.outer == null ? new Column(unknown, name, merged) : null;
    }
}

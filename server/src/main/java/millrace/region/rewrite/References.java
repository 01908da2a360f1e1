package millrace.region.rewrite;

import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import millrace.region.rewrite.Block.Item;

/** Finds the uses of a statement's tables that would change in meaning if something stood in for the table. */
final class References {
    private static final Set<String> SYSTEM_COLUMNS = Set.of("ctid", "xmin", "xmax", "cmin", "cmax", "tableoid");

    private final Source source;
    private final Outline outline;
    private final Set<String> alone = new HashSet<>();
    private final Set<String> starred = new HashSet<>();
    private final Set<String> withSchema = new HashSet<>();
    private boolean systemColumns;

    References(Source source, Outline outline) {
        this.source = source;
        this.outline = outline;
        BitSet expanded = expandedStars();
        for (int at = outline.span().from(); at < outline.span().to(); at++) {
            if (source.isLabel(at) && !outline.declarations().get(at)) {
                String name = source.text(at);
                systemColumns |= SYSTEM_COLUMNS.contains(name);
                boolean qualified = source.is(at - 1, ".");
                if (source.is(at + 1, ".")) {
                    if (qualified) {
                        withSchema.add(name);
                    } else if (source.is(at + 2, "*") && !expanded.get(at)) {
                        starred.add(name);
                    }
                } else if (!qualified && !source.is(at + 1, "(")) {
                    alone.add(name);
                }
            }
        }
    }

    /** The starts of the outputs that may be {@code t.*}. Within an expression, that is the whole row. */
    private BitSet expandedStars() {
        var starts = new BitSet();
        for (Block block : outline.blocks()) {
            for (Span output : Bindings.concat(source.list(block.targets), source.list(block.returning))) {
                starts.set(output.from(), output.length() == 3);
            }
        }
        return starts;
    }

    /** Whether a function that returns the table's rows can stand in for it. */
    boolean allowFunction(Item item) {
        return !systemColumns && !withSchema.contains(item.alias);
    }

    /** Whether a subquery with the same columns can. The whole row of one has no named type. */
    boolean allowSubquery(Item item) {
        boolean wholeRow = starred.contains(item.alias)
                || (alone.contains(item.alias) && !item.columns.names().contains(item.alias));
        return switch (item.kind) {
            case TABLE ->
                allowFunction(item)
                        && !wholeRow
                        && (item.table == null || !item.table.shared().columnGrants());
            case FUNCTION -> !wholeRow;
            case CTE, SUBQUERY -> !item.alias.isEmpty();
        };
    }

    /** Whether the span surely refers to none of these items of the block that it is in. */
    boolean isIndependent(Span span, List<Item> items) {
        List<Block> within = outline.blocks().stream()
                .filter(block -> span.contains(block.span.from()))
                .toList();
        for (int at = span.from(); at < span.to(); at++) {
            if (startsColumn(at)) {
                String name = source.text(at);
                boolean qualifier = source.is(at + 1, ".");
                if (qualifier && source.is(at + 3, ".")) {
                    return false;
                }
                if (items.stream().anyMatch(item -> mayMean(item, name, qualifier))
                        && !isOwn(within, at, name, qualifier)) {
                    return false;
                }
            }
        }
        return true;
    }

    private boolean startsColumn(int at) {
        return source.isIdentifier(at)
                && !outline.declarations().get(at)
                && !source.is(source.endOfName(at), "(")
                && !source.is(at - 1, ".")
                && !source.is(at - 1, "::")
                && !source.is(at - 1, "as")
                && !source.is(at, "by");
    }

    private static boolean mayMean(Item item, String name, boolean qualifier) {
        return item.alias.equals(name)
                || (!qualifier
                        && (!item.columns.complete() || item.columns.names().contains(name)));
    }

    /** Whether the innermost block around the name has something of that name. */
    private static boolean isOwn(List<Block> blocks, int at, String name, boolean qualifier) {
        for (Block block : blocks.reversed()) {
            if (block.span.contains(at)) {
                List<Item> visible = block.items;
                for (Block.Join join : block.joins) {
                    visible = join.on().contains(at) ? block.scope(join).items() : visible;
                }
                return !block.opaque
                        && visible.stream()
                                .filter(item -> item.span.to() <= at || !block.from.contains(at))
                                .anyMatch(item -> qualifier
                                        ? item.alias.equals(name)
                                        : item.columns.names().contains(name));
            }
        }
        return false;
    }
}

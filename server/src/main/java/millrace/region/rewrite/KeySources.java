package millrace.region.rewrite;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import millrace.region.rewrite.Block.Item;
import millrace.sql.Names;
import millrace.sql.Token;
import org.jspecify.annotations.Nullable;

/**
 * Turns the other side of a lookup into something to select keys from.
 *
 * <p>The statement must see the rows that the keys were taken from. A table of this region can be read twice under the
 * statement's snapshot. Anything else may be volatile or remote, so it is moved into a CTE that both uses read.
 */
final class KeySources {
    /** Each may copy the conditions of its outer side, so this bounds the size of the new text. */
    private static final int MAX_SOURCES = 32;

    /** @param columns an expression for each column of the binding */
    record Rows(Text from, List<Span> conditions, List<Text> columns) {}

    private final Source source;
    private final Edits edits;
    private final Outline outline;
    private final Parameters parameters;
    private final References references;
    private final Function<Block, Draft> drafts;
    private int sources;

    KeySources(
            Source source,
            Edits edits,
            Outline outline,
            Parameters parameters,
            References references,
            Function<Block, Draft> drafts) {
        this.source = source;
        this.edits = edits;
        this.outline = outline;
        this.parameters = parameters;
        this.references = references;
        this.drafts = drafts;
    }

    @Nullable
    Rows subquery(Binding.Rows binding, Block block) {
        Span span = binding.subquery();
        Outline.Query query = outline.subqueries().getOrDefault(span.from(), Outline.Query.UNKNOWN);
        if (!(query.bounded() || binding.scalar())
                || !mayMove(block)
                || !references.isIndependent(span, block.items)
                || !parameters.tryCopy(List.of(span), block)) {
            return null;
        }
        sources++;
        if (query.block() != null) {
            // It now comes before the block's items, and cannot take keys from them.
            drafts.apply(query.block()).inherited.clear();
        }
        Draft draft = drafts.apply(block);
        String cte = draft.nextName("keys");
        List<String> columns = IntStream.rangeClosed(1, binding.columns().size())
                .mapToObj(i -> "\"millrace " + i + '"')
                .toList();
        draft.define(cte + " (" + String.join(", ", columns) + ")", Text.displaced(span));
        String all = "(SELECT * FROM " + cte + ")";
        edits.replace(span, Text.of(all));
        // A scalar subquery must fail if it has several rows, even if no key is found.
        String from = binding.scalar() ? "(SELECT " + all + " AS " + columns.getFirst() + ") one" : cte;
        return new Rows(Text.of(from), List.of(), columns.stream().map(Text::of).toList());
    }

    /** @param unsearched whether the outer side may be a regional table that is not itself searched */
    @Nullable
    Rows outer(Binding.Outer binding, Item target, boolean unsearched) {
        Item item = binding.item();
        Block block = item.block;
        Draft draft = drafts.apply(block);
        List<Text> columns = binding.values();
        if (sources == MAX_SOURCES || block.frozen || block.opaque || !item.plain || (item.locked && hasLocks(item))) {
            return null;
        }
        if (!draft.moved.containsKey(item)) {
            boolean searched = draft.searched.contains(item);
            // Moving a table that is read only as far as a LIMIT would read all of it.
            if (item.regional() != null && !searched && (!unsearched || draft.substitutes.containsKey(item))) {
                return null;
            }
            List<Span> conditions = new ArrayList<>();
            boolean repeatable = isRepeatable(item, target);
            if (!repeatable && !mayMove(item)) {
                return null;
            }
            for (Span condition : Restrictions.of(source, parameters, item)) {
                if (parameters.tryCopy(List.of(condition), block)) {
                    conditions.add(condition);
                }
            }
            if (conditions.isEmpty()
                    && !item.bounded
                    && !searched
                    && !(repeatable && !block.limited && readsAll(target))) {
                return null;
            }
            if (repeatable) {
                sources++;
                return new Rows(Text.of(item.span), conditions, columns);
            }
            String cte = draft.nextName("outer");
            draft.define(cte, Text.of("(SELECT * FROM ", draft.current(item), Text.where(conditions), ")"));
            draft.moved.put(item, cte);
        }
        sources++;
        return new Rows(
                Text.of(requireNonNull(draft.moved.get(item)), " AS ", Names.quote(item.alias)), List.of(), columns);
    }

    /**
     * Whether to search once for each row of the outer item. Postgres runs such a subquery once a row anyway, and would
     * ask every region each time. One that it could turn into a join qualifies only if the outer rows are few.
     */
    boolean isPerRow(Binding.Outer binding, Item target) {
        Block block = target.block;
        Item item = binding.item();
        int open = block.span.from() - 1;
        if (block.items.size() > 1
                || block.outer == null
                || block.outer.block() != item.block
                || !source.is(open, "(")) {
            return false;
        }
        return switch (source.kind(open - 1) == Token.Kind.WORD ? source.text(open - 1) : "") {
            case "in", "any", "some", "all", "from", "join", "as", "materialized" -> false;
            case "exists", "lateral" ->
                block.limited || drafts.apply(item.block).searched.contains(item);
            default -> true;
        };
    }

    /** A row that is locked is read again if it has changed, and may then have another key. */
    private boolean hasLocks(Item item) {
        return switch (item.kind) {
            case TABLE -> true;
            case SUBQUERY -> !source.is(item.body.from() + 1, "values");
            case CTE, FUNCTION -> false;
        };
    }

    private boolean isRepeatable(Item item, Item target) {
        Table table = item.table;
        return table != null
                && !table.doubtful()
                && table.shared().local()
                && !table.shared().rowSecurity()
                && !(item.body.length() == 1 && target.block.ctes.containsKey(source.text(item.body.from())));
    }

    /** Whether the plain plan would fetch all of the table, so that a search with too many keys is little worse. */
    private boolean readsAll(Item target) {
        return !target.block.limited
                && !target.locked
                && Restrictions.of(source, parameters, target).isEmpty();
    }

    /** A CTE is read to its end, which a recursive one that relies on a LIMIT does not have. */
    private boolean mayMove(Block block) {
        return sources < MAX_SOURCES
                && !block.inRecursion
                && !(outline.recursive() && outline.blocks().stream().anyMatch(any -> any.limited));
    }

    private boolean mayMove(Item item) {
        Block block = item.block;
        // GROUP BY a primary key lets a query use the other columns of its table, but not those of a CTE.
        boolean mayHaveKey = item.kind == Item.Kind.TABLE
                && (item.table == null
                        || item.table.doubtful()
                        || item.table.shared().local());
        return mayMove(block)
                && !item.lockedByName
                && !(mayHaveKey && block.grouped)
                && references.allowSubquery(item)
                && (!item.lateral || references.isIndependent(item.body, block.items.subList(0, item.index)))
                && parameters.tryCopy(List.of(item.span), block);
    }
}

package millrace.region.rewrite;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import millrace.region.rewrite.Outline.Columns;
import millrace.region.topology.RegionalTable;
import millrace.sql.Names;
import org.jspecify.annotations.Nullable;

/** One SELECT, UPDATE or DELETE, without the queries within it. The {@link Outliner} fills it in. */
final class Block {
    enum JoinType {
        INNER,
        LEFT,
        RIGHT,
        FULL
    }

    /** It joins the items from {@code first} up to {@code middle} with those from there up to {@code end}. */
    record Join(JoinType type, int first, int middle, int end, Span on, List<String> using) {
        /** Whether the item's rows are kept when they match nothing. */
        boolean preserves(Item item) {
            return type == JoinType.FULL || type == (item.index < middle ? JoinType.LEFT : JoinType.RIGHT);
        }

        boolean mayFillWithNulls(Item item) {
            return item.index >= first
                    && item.index < end
                    && (type == JoinType.FULL || type == (item.index < middle ? JoinType.RIGHT : JoinType.LEFT));
        }
    }

    /** One of the conditions that AND joins, in the ON of a join or else in WHERE. */
    record Condition(Span span, @Nullable Join join) {}

    /**
     * Where CTEs can be added for a block.
     *
     * @param token the last of the client's own WITH clause if {@code extending}, and otherwise the block's first
     * @param parenthesize whether the block is one arm of a set operation
     */
    record With(int token, boolean extending, boolean parenthesize) {}

    final Span span;
    final With with;
    final @Nullable Scope outer;
    final Map<String, Outline.Query> ctes;
    final List<Item> items = new ArrayList<>();
    final List<Join> joins = new ArrayList<>();
    final List<Condition> conditions = new ArrayList<>();

    Span targets;
    Span assignments;
    Span from;
    Span where;
    Span returning;

    /** Whether it has items or columns that we do not know of. */
    boolean opaque;

    /** Whether its tables are to be left as they are, whatever it says. */
    boolean frozen;

    boolean writes;
    boolean locks;
    boolean grouped;
    boolean distinctOn;
    boolean ordered;
    boolean limited;
    boolean inRecursion;

    Block(Span span, With with, @Nullable Scope outer, Map<String, Outline.Query> ctes) {
        this.span = span;
        this.with = with;
        this.outer = outer;
        this.ctes = ctes;
        targets = assignments = from = where = returning = span.startingAt(span.to());
    }

    /** Where the text starts that Postgres reads no later than the WHERE clause. It reads SET last. */
    int firstRead() {
        return assignments.isEmpty() ? span.from() : assignments.to();
    }

    Scope scope() {
        return new Scope(this, 0, items.size());
    }

    Scope scope(@Nullable Join join) {
        return join == null ? scope() : new Scope(this, join.first(), join.end());
    }

    /**
     * Whether rows of the item that fail a condition of this join, or of WHERE, can be dropped beforehand.
     *
     * @param strict whether the condition fails where the item's columns are NULL. If not, the rows that an outer join
     *     would make up in place of the dropped ones might pass it
     */
    boolean mayFilter(@Nullable Join join, Item item, boolean strict) {
        if (item.block != this || (join != null && join.preserves(item))) {
            return false;
        }
        for (Join lower : joins) {
            // A join comes after those beneath it.
            if (strict || lower.equals(join)) {
                break;
            }
            if (lower.mayFillWithNulls(item)) {
                return false;
            }
        }
        return true;
    }

    /** Something in a FROM clause, or the table that an UPDATE or DELETE changes. */
    static final class Item {
        enum Kind {
            TABLE,
            CTE,
            SUBQUERY,
            FUNCTION
        }

        final Block block;
        final int index;
        final Kind kind;

        /** With its alias. */
        final Span span;

        /** The name, the subquery or the call. */
        final Span body;

        final String alias;
        Columns columns = Columns.UNKNOWN;

        @Nullable
        Table table;

        /** False for ONLY, TABLESAMPLE and the like. */
        boolean plain = true;

        /** Whether it may refer to the items before it. */
        boolean lateral;

        boolean bounded;

        /** Whether it is changed or locked, so that nothing can stand in for it. */
        boolean locked;

        /** Whether a locking clause may name it, which it cannot do to a CTE. */
        boolean lockedByName;

        /** Whether it is locked in a way that a pin would be no stronger than, and no slower to give up. */
        boolean pinnable;

        Item(Block block, Kind kind, Span span, Span body, String alias) {
            this.block = block;
            this.index = block.items.size();
            this.kind = kind;
            this.span = span;
            this.body = body;
            this.alias = alias;
        }

        /** Null unless it surely reads all of a regional table. */
        @Nullable
        RegionalTable regional() {
            return table == null || table.doubtful() || !plain ? null : table.regional();
        }

        /** A subquery need not have an alias. */
        String column(String name) {
            return (alias.isEmpty() ? "" : Names.quote(alias) + ".") + Names.quote(name);
        }
    }
}

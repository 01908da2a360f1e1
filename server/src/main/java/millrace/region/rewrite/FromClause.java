package millrace.region.rewrite;

import static millrace.region.rewrite.Source.require;

import java.util.List;
import millrace.region.rewrite.Block.Item;
import millrace.region.rewrite.Block.Join;
import millrace.region.rewrite.Block.JoinType;
import millrace.region.rewrite.Outline.Columns;
import millrace.region.rewrite.Outline.Query;

/** Reads the items and joins of one block. If any is not understood, the block is marked opaque. */
final class FromClause {
    private static final int MAX_ITEMS = 32;

    private final Source source;
    private final Outliner outliner;
    private final Block block;
    private final Outliner.Context context;
    private int at;

    FromClause(Source source, Outliner outliner, Block block, Outliner.Context context) {
        this.source = source;
        this.outliner = outliner;
        this.block = block;
        this.context = context;
    }

    void read() {
        try {
            for (Span tree : source.list(block.from)) {
                tree(tree);
            }
        } catch (Source.Unsure _) {
            block.opaque = true;
        }
    }

    private void tree(Span span) {
        at = span.from();
        joined(span.to());
        require(at == span.to());
    }

    private void joined(int end) {
        int first = block.items.size();
        primary(end);
        while (at < end && startsJoin(at)) {
            join(first, end);
        }
    }

    private boolean startsJoin(int word) {
        return switch (source.keyword(word)) {
            case "join", "inner", "cross", "full", "natural" -> true;
            case "left", "right" -> !source.is(word + 1, "(");
            default -> false;
        };
    }

    private void join(int first, int end) {
        boolean natural = accept("natural");
        boolean cross = accept("cross");
        JoinType type = accept("left")
                ? JoinType.LEFT
                : accept("right") ? JoinType.RIGHT : accept("full") ? JoinType.FULL : JoinType.INNER;
        accept(type == JoinType.INNER ? "inner" : "outer");
        require(accept("join"));
        int middle = block.items.size();
        var on = new Span(at, at);
        List<String> using = List.of();
        if (natural || cross) {
            primary(end);
            block.opaque |= natural;
        } else {
            joined(end);
            if (accept("using")) {
                require(source.is(at, "(") && !source.is(source.next(at), "as"));
                using = source.names(at);
                outliner.declare(source.group(at));
                at = source.next(at);
            } else {
                require(accept("on"));
                on = new Span(at, source.find(new Span(at, end), this::endsCondition));
                at = on.to();
            }
        }
        var join = new Join(type, first, middle, block.items.size(), on, using);
        block.joins.add(join);
        source.conjuncts(on).forEach(span -> block.conditions.add(new Block.Condition(span, join)));
        outliner.expressions(on, block.scope(join), context);
    }

    private boolean endsCondition(int word) {
        return startsJoin(word)
                || source.keyword(word).equals("on")
                || source.keyword(word).equals("using");
    }

    private void primary(int end) {
        require(at < end && block.items.size() < MAX_ITEMS);
        int first = at;
        boolean lateral = accept("lateral");
        if (source.opensQuery(at)) {
            subquery(first, lateral, end);
        } else if (source.is(at, "(")) {
            Span group = source.group(at);
            tree(group.inside());
            at = group.to();
            // An alias for a join would hide the names within it.
            require(at == end || !(source.is(at, "as") || source.isIdentifier(at)));
        } else if (source.is(source.endOfName(at), "(")) {
            function(first, end);
        } else {
            table(first, end);
        }
    }

    private Scope itemsSoFar() {
        return new Scope(block, block.writes ? 1 : 0, block.items.size());
    }

    private void subquery(int first, boolean lateral, int end) {
        Span body = source.group(at);
        Query query = outliner.subquery(at, context.seeing(lateral ? itemsSoFar() : block.outer, context.locked()));
        at = body.to();
        Item item = aliased(Item.Kind.SUBQUERY, first, body, "", end);
        item.lateral = lateral;
        item.bounded = query.bounded();
        item.columns = renamed(item, query.columns());
    }

    private void function(int first, int end) {
        var name = new Span(at, source.endOfName(at));
        require(source.isLabel(at) && !source.is(at, "only"));
        Span body = name.endingAt(source.next(name.to()));
        outliner.expressions(body, itemsSoFar(), context);
        at = body.to();
        boolean ordinality = source.is(at, "with", "ordinality");
        at += ordinality ? 2 : 0;
        String function = source.text(name.to() - 1);
        Item item = aliased(Item.Kind.FUNCTION, first, body, function, end);
        item.lateral = item.index > 0;
        item.bounded = true;
        // These two name their one column after the alias.
        boolean series = function.equals("generate_series");
        boolean unnest = function.equals("unnest") && source.names(name.to()).size() == 1;
        item.columns = renamed(
                item, series || unnest ? new Columns(List.of(item.alias), series && !ordinality) : Columns.UNKNOWN);
    }

    private void table(int first, int end) {
        boolean only = accept("only");
        require(source.isIdentifier(at));
        var name = new Span(at, source.endOfName(at));
        at = name.to();
        accept("*");
        Query cte = name.length() == 1 ? block.ctes.get(source.text(name.from())) : null;
        Item item =
                aliased(cte == null ? Item.Kind.TABLE : Item.Kind.CTE, first, name, source.text(name.to() - 1), end);
        if (cte == null) {
            outliner.describe(item);
        } else {
            outliner.declare(name);
            item.columns = cte.columns();
            item.bounded = cte.bounded();
        }
        item.columns = renamed(item, item.columns);
        item.plain = !only && (cte != null || !source.is(at - 1, ")"));
        if (at < end && accept("tablesample")) {
            item.plain = false;
            at = source.next(source.endOfName(at));
            at = accept("repeatable") ? source.next(at) : at;
        }
    }

    private Item aliased(Item.Kind kind, int first, Span body, String defaultAlias, int end) {
        String alias = defaultAlias;
        if (at < end && (accept("as") || source.isIdentifier(at))) {
            require(source.isIdentifier(at));
            outliner.declare(new Span(at, at + 1));
            alias = source.text(at++);
            at = at < end && source.is(at, "(") ? source.next(at) : at;
        }
        var item = new Item(block, kind, new Span(first, at), body, alias);
        block.items.add(item);
        return item;
    }

    private Columns renamed(Item item, Columns columns) {
        Span alias = item.span.startingAt(item.body.to());
        int list = source.find(alias, token -> source.is(token, "("));
        return list < alias.to() ? outliner.renamed(columns, list) : columns;
    }

    private boolean accept(String spelling) {
        boolean found = source.is(at, spelling);
        at += found ? 1 : 0;
        return found;
    }
}

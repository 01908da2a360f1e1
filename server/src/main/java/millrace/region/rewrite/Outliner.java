package millrace.region.rewrite;

import static java.util.Objects.requireNonNull;
import static millrace.region.rewrite.Source.require;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import millrace.region.rewrite.Block.Item;
import millrace.region.rewrite.Block.With;
import millrace.region.rewrite.Outline.Columns;
import millrace.region.rewrite.Outline.Query;
import millrace.sql.Token;
import org.jspecify.annotations.Nullable;

/** Finds the queries of a statement, and their clauses. It does not parse expressions, so it needs few key words. */
final class Outliner {
    private static final int MAX_CTES = 256;
    private static final Set<String> SET_OPERATORS = Set.of("union", "intersect", "except");
    private static final Set<String> TAIL_CLAUSES = Set.of("order", "limit", "offset", "fetch", "for");
    private static final Set<String> SELECT_CLAUSES = Set.of("into", "from", "where", "group", "having", "window");

    /**
     * What surrounds a query.
     *
     * @param locked whether a locking clause further out reaches its tables
     */
    record Context(@Nullable Scope scope, Map<String, Query> ctes, boolean locked, boolean inRecursion) {
        Context seeing(@Nullable Scope inner, boolean lockedWithin) {
            return new Context(inner, ctes, lockedWithin, inRecursion);
        }
    }

    private final Source source;
    private final Tables tables;
    private final List<Block> blocks = new ArrayList<>();
    private final Map<Integer, Query> subqueries = new HashMap<>();
    private final BitSet declarations = new BitSet();
    private final List<Outline.Upsert> upserts = new ArrayList<>();
    private final List<Outline.Merge> merges = new ArrayList<>();
    private boolean recursive;

    private Outliner(Source source, Tables tables) {
        this.source = source;
        this.tables = tables;
    }

    static Outline outline(Source source, Tables tables, Span statement) {
        var outliner = new Outliner(source, tables);
        try {
            outliner.statement(statement, new Context(null, Map.of(), false, false), null, null);
        } catch (Source.Unsure _) {
            return new Outline(statement, List.of(), Map.of(), new BitSet(), List.of(), List.of(), false);
        }
        return new Outline(
                statement,
                outliner.blocks,
                outliner.subqueries,
                outliner.declarations,
                outliner.upserts,
                outliner.merges,
                outliner.recursive);
    }

    /**
     * @param inherited the WITH clause outside its parentheses, since a query cannot have two
     * @param cte the heading of the CTE that it is the body of
     */
    private Query statement(Span span, Context around, @Nullable With inherited, @Nullable Span cte) {
        Context context = around;
        Span body = span;
        With with = inherited != null ? inherited : new With(span.from(), false, false);
        if (source.is(span.from(), "with")) {
            Map<String, Query> ctes = new HashMap<>(around.ctes());
            body = span.startingAt(withClause(span, around, ctes));
            context = new Context(around.scope(), ctes, around.locked(), around.inRecursion());
            with = new With(body.from() - 1, true, false);
        }
        require(!body.isEmpty());
        switch (source.kind(body.from()) == Token.Kind.WORD ? source.text(body.from()) : "") {
            case "insert" -> insert(body, context, with, cte);
            case "update", "delete" -> change(body, context, with);
            case "merge" -> merge(body);
            default -> {
                return query(body, context, with);
            }
        }
        return new Query(Columns.UNKNOWN, null, true);
    }

    /** Returns the index after it. */
    private int withClause(Span span, Context around, Map<String, Query> ctes) {
        int at = span.from() + 1;
        boolean isRecursive = source.is(at, "recursive") && !source.is(at + 1, "as") && !source.is(at + 1, "(");
        recursive |= isRecursive;
        at += isRecursive ? 1 : 0;
        List<Span> headings = new ArrayList<>();
        do {
            int name = at;
            require(source.isIdentifier(name) && ctes.size() + headings.size() < MAX_CTES);
            at = source.is(at + 1, "(") ? source.next(at + 1) : at + 1;
            require(source.is(at++, "as"));
            at += source.is(at, "not", "materialized") ? 2 : source.is(at, "materialized") ? 1 : 0;
            require(source.is(at, "("));
            headings.add(new Span(name, at + 1));
            at = afterSearchAndCycle(span.startingAt(source.next(at)));
        } while (source.is(at, ",") && ++at < span.to());
        if (isRecursive) {
            headings.forEach(heading -> ctes.put(source.text(heading.from()), Query.UNKNOWN));
        }
        for (Span heading : headings) {
            int name = heading.from();
            declarations.set(name);
            var context = new Context(around.scope(), Map.copyOf(ctes), false, around.inRecursion() || isRecursive);
            Query query = statement(source.group(heading.to() - 1).inside(), context, null, heading);
            Columns columns = source.is(name + 1, "(") ? renamed(query.columns(), name + 1) : query.columns();
            // SEARCH and CYCLE add columns.
            columns = isRecursive ? new Columns(columns.names(), false) : columns;
            ctes.put(source.text(name), new Query(columns, null, query.bounded()));
        }
        return at;
    }

    private int afterSearchAndCycle(Span rest) {
        int at = rest.from();
        if (source.is(at, "search")) {
            at = source.find(rest, word -> source.is(word, "set")) + 2;
        }
        return source.is(at, "cycle") ? source.findClause(rest.startingAt(at), "using") + 2 : at;
    }

    Columns renamed(Columns columns, int list) {
        declarations.set(list, source.next(list));
        List<String> names = source.names(list);
        return new Columns(names, columns.complete() && columns.names().size() == names.size());
    }

    private Query query(Span span, Context context, With with) {
        Span body = span.endingAt(
                source.find(span, at -> TAIL_CLAUSES.contains(source.keyword(at)) && source.startsClause(at)));
        Span tail = span.startingAt(body.to());
        int end = endOfArm(body);
        if (end == body.to()) {
            return arm(body, tail, context, with);
        }
        boolean locked = context.locked() || source.findClause(tail, "for") < tail.to();
        Columns columns = null;
        boolean bounded = true;
        for (Span rest = body; !rest.isEmpty(); ) {
            Span arm = rest.endingAt(endOfArm(rest));
            Query query = arm(
                    arm,
                    arm.startingAt(arm.to()),
                    context.seeing(context.scope(), locked),
                    new With(arm.from(), false, true));
            columns = columns == null ? query.columns() : columns;
            bounded &= query.bounded();
            int next = arm.to() + 1;
            rest = rest.startingAt(source.is(next, "all") || source.is(next, "distinct") ? next + 1 : next);
        }
        return new Query(requireNonNull(columns), null, bounded);
    }

    private int endOfArm(Span rest) {
        return source.find(rest, at -> SET_OPERATORS.contains(source.keyword(at)));
    }

    private Query arm(Span body, Span tail, Context context, With with) {
        require(!body.isEmpty());
        if (source.isParenthesized(body)) {
            boolean locked = context.locked() || source.findClause(tail, "for") < tail.to();
            Query query = statement(
                    body.inside(), context.seeing(context.scope(), locked), with.extending() ? with : null, null);
            return new Query(query.columns(), null, query.bounded());
        }
        Block block = newBlock(body.endingAt(tail.to()), with, context);
        if (source.is(body.from(), "values", "(")) {
            expressions(body, block.scope(), context);
            int width = source.list(source.group(body.from() + 1).inside()).size();
            List<String> names =
                    IntStream.rangeClosed(1, width).mapToObj(i -> "column" + i).toList();
            return new Query(new Columns(names, true), null, true);
        }
        if (source.is(body.from(), "table")) {
            return Query.UNKNOWN;
        }
        require(source.is(body.from(), "select"));
        return select(block, body, tail, context);
    }

    private Query select(Block block, Span body, Span tail, Context context) {
        int first = body.from() + 1;
        block.distinctOn = source.is(first, "distinct", "on");
        first = block.distinctOn
                ? source.next(first + 2)
                : source.is(first, "distinct") || source.is(first, "all") ? first + 1 : first;
        int at = nextSelectClause(body.startingAt(first));
        block.targets = new Span(first, at);
        while (at < body.to()) {
            var clause = new Span(at + 1, nextSelectClause(body.startingAt(at + 1)));
            switch (source.text(at)) {
                case "from" -> block.from = clause;
                case "where" -> block.where = clause;
                case "into" -> block.frozen |= block.with.parenthesize();
                default -> block.grouped = true;
            }
            at = clause.to();
        }
        block.ordered = source.findClause(tail, "order") < tail.to();
        block.limited = source.findClause(tail, "limit") < tail.to() || source.findClause(tail, "fetch") < tail.to();
        Span locking = tail.startingAt(source.findClause(tail, "for"));
        block.locks = !locking.isEmpty() && !source.is(locking.from(), "for", "read", "only");
        clauses(block, context.seeing(context.scope(), context.locked() || block.locks));
        if (block.locks) {
            lock(block, locking);
        }
        boolean bounded = block.limited
                || !block.where.isEmpty()
                || (!block.opaque && block.items.stream().allMatch(item -> item.bounded));
        return new Query(outputs(block.targets), block, bounded);
    }

    private int nextSelectClause(Span rest) {
        return source.find(rest, at -> SELECT_CLAUSES.contains(source.keyword(at)) && source.startsClause(at));
    }

    private Columns outputs(Span targets) {
        List<String> names = new ArrayList<>();
        boolean complete = true;
        for (Span target : source.list(targets)) {
            if (source.isName(target) || (target.length() > 2 && source.is(target.to() - 2, "as"))) {
                names.add(source.text(target.to() - 1));
            } else {
                complete = false;
            }
        }
        return new Columns(names, complete);
    }

    private void lock(Block block, Span locking) {
        int at = locking.from() + 1;
        at += source.is(at, "update") ? 1 : source.is(at, "no", "key", "update") ? 3 : 0;
        boolean exclusive = at > locking.from() + 1;
        Set<String> named = new HashSet<>();
        while (exclusive && at < locking.to() && source.is(at, named.isEmpty() ? "of" : ",")) {
            named.add(source.text(at + 1));
            at += 2;
        }
        Span rest = locking.startingAt(at);
        boolean simple = exclusive
                && (rest.isEmpty() || TAIL_CLAUSES.contains(source.keyword(at)))
                && source.findClause(rest, "for") == rest.to();
        boolean byName = source.any(locking, word -> source.is(word, "of"));
        for (Item item : block.items) {
            item.locked = !simple || named.isEmpty() || named.contains(item.alias);
            item.lockedByName = item.locked && byName;
            // A pin's condition would make an outer join an inner one, where Postgres refuses the lock.
            item.pinnable =
                    simple && item.locked && block.joins.stream().noneMatch(join -> join.mayFillWithNulls(item));
        }
    }

    /** Reads the FROM clause, the conditions, and the subqueries of every clause. */
    private void clauses(Block block, Context context) {
        if (!block.from.isEmpty()) {
            new FromClause(source, this, block, context).read();
        }
        source.conjuncts(block.where).forEach(span -> block.conditions.add(new Block.Condition(span, null)));
        expressions(block.span.endingAt(block.from.from()), block.scope(), context);
        expressions(block.span.startingAt(block.from.to()), block.scope(), context);
    }

    void expressions(Span span, Scope scope, Context context) {
        int at = span.from();
        while (at < span.to()) {
            if (source.opensQuery(at)) {
                subquery(at, context.seeing(scope, false));
                at = source.next(at);
            } else {
                at++;
            }
        }
    }

    Query subquery(int open, Context context) {
        int known = blocks.size();
        Query query;
        try {
            query = statement(source.group(open).inside(), context, null, null);
        } catch (Source.Unsure _) {
            blocks.subList(known, blocks.size()).clear();
            query = Query.UNKNOWN;
        }
        subqueries.put(open, query);
        return query;
    }

    private void change(Span span, Context context, With with) {
        boolean update = source.is(span.from(), "update");
        require(update || source.is(span.from() + 1, "from"));
        Block block = newBlock(span, with, context);
        block.writes = true;
        Item target = target(block, span.from() + (update ? 1 : 2));
        Span rest = span.startingAt(target.span.to());
        int returning = source.findClause(rest, "returning");
        int where = source.findClause(rest.endingAt(returning), "where");
        int from = source.findClause(rest.endingAt(where), update ? "from" : "using");
        require(update ? source.is(rest.from(), "set") : from == rest.from());
        if (update) {
            block.assignments = new Span(rest.from() + 1, from);
        }
        block.from = new Span(Math.min(from + 1, where), where);
        block.where = new Span(Math.min(where + 1, returning), returning);
        block.returning = span.startingAt(Math.min(returning + 1, span.to()));
        clauses(block, context);
    }

    private Item target(Block block, int first) {
        boolean only = source.is(first, "only");
        int start = only ? first + 1 : first;
        require(source.isIdentifier(start));
        var name = new Span(start, source.endOfName(start));
        int at = source.is(name.to(), "*") ? name.to() + 1 : name.to();
        boolean aliased = source.is(at, "as") || (source.isIdentifier(at) && !source.is(at, "set"));
        int end = aliased ? at + (source.is(at, "as") ? 2 : 1) : at;
        var item = new Item(
                block, Item.Kind.TABLE, new Span(first, end), name, source.text((aliased ? end : name.to()) - 1));
        describe(item);
        item.plain = !only;
        item.locked = true;
        item.pinnable = true;
        block.items.add(item);
        return item;
    }

    void describe(Item item) {
        declare(item.span);
        Table table = tables.named(source.parts(item.body));
        item.table = table;
        if (table != null && !table.doubtful()) {
            item.columns = new Columns(table.shared().columns(), true);
        }
    }

    void declare(Span names) {
        declarations.set(names.from(), names.to());
    }

    private void insert(Span span, Context context, With with, @Nullable Span cte) {
        require(source.is(span.from() + 1, "into") && source.isIdentifier(span.from() + 2));
        var name = new Span(span.from() + 2, source.endOfName(span.from() + 2));
        Span head = span.endingAt(source.is(name.to(), "as") ? name.to() + 2 : name.to());
        declare(head);
        Span rest = span.startingAt(head.to());
        int returning = source.findClause(rest, "returning");
        int conflict = source.find(rest.endingAt(returning), this::startsOnConflict);
        int rows = source.is(head.to(), "(") && !source.opensQuery(head.to()) ? source.next(head.to()) : head.to();
        rows += source.is(rows, "overriding") ? 3 : 0;
        if (!source.is(rows, "default", "values")) {
            statement(new Span(rows, conflict), context, null, null);
        }
        Block after = newBlock(span.startingAt(conflict), with, context);
        after.opaque = true;
        expressions(after.span, after.scope(), context);
        Table table = tables.named(source.parts(name));
        if (table != null && conflict < returning) {
            upserts.add(new Outline.Upsert(
                    new Outline.Target(table, name, source.text(head.to() - 1)),
                    head,
                    rest.endingAt(conflict),
                    new Span(conflict, returning),
                    span.startingAt(Math.min(returning + 1, span.to())),
                    with.extending(),
                    cte));
        }
    }

    private boolean startsOnConflict(int at) {
        return source.is(at, "on", "conflict")
                && (source.is(at + 2, "do") || source.is(at + 2, "(") || source.is(at + 2, "on", "constraint"));
    }

    private void merge(Span span) {
        require(source.is(span.from() + 1, "into"));
        Item item = target(new Block(span, new With(span.from(), false, false), null, Map.of()), span.from() + 2);
        if (item.table != null && item.regional() != null) {
            merges.add(new Outline.Merge(new Outline.Target(item.table, item.body, item.alias), span));
        }
    }

    private Block newBlock(Span span, With with, Context context) {
        var block = new Block(span, with, context.scope(), context.ctes());
        block.frozen = context.locked();
        block.inRecursion = context.inRecursion();
        blocks.add(block);
        return block;
    }
}

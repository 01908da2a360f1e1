package millrace.region.rewrite;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import millrace.region.rewrite.Binding.Value;
import millrace.region.rewrite.Binding.Values;
import millrace.region.rewrite.Block.Condition;
import millrace.region.rewrite.Block.Item;
import millrace.region.rewrite.Block.Join;
import millrace.region.rewrite.Scope.Column;
import org.jspecify.annotations.Nullable;

/**
 * Reads the equalities in a block's conditions that restrict one of its tables. Each fails where the table's column is
 * NULL, which is what makes it safe to apply beneath an outer join.
 */
final class Bindings {
    private static final int MAX_COMBINED_CHARACTERS = 1 << 18;

    /**
     * A condition of the form {@code left = right}, {@code left = ANY (right)} or {@code left IN (right)}.
     *
     * @param many whether it is one of the last two, and {@code right} keeps its parentheses
     * @param in whether it is the last
     */
    record Comparison(List<Span> left, Span right, boolean many, boolean in) {
        static @Nullable Comparison of(Source source, Span span) {
            int at = source.find(
                    span,
                    token -> source.is(token, "=") || source.keyword(token).equals("in"));
            if (at == span.to() || at == span.from()) {
                return null;
            }
            boolean in = source.is(at, "in");
            boolean any = !in && (source.is(at + 1, "any") || source.is(at + 1, "some"));
            Span right = span.startingAt(any ? at + 2 : at + 1);
            return right.isEmpty() || ((in || any) && !source.isParenthesized(right))
                    ? null
                    : new Comparison(source.row(span.endingAt(at)), right, in || any, in);
        }
    }

    private final Source source;
    private final Parameters parameters;
    private final Item item;

    Bindings(Source source, Parameters parameters, Item item) {
        this.source = source;
        this.parameters = parameters;
        this.item = item;
    }

    List<Binding> read() {
        Block block = item.block;
        List<Binding> found = new ArrayList<>();
        for (Condition condition : block.conditions) {
            if (block.mayFilter(condition.join(), item, true)) {
                read(condition.span(), block.scope(condition.join()), found);
            }
        }
        for (Join join : block.joins) {
            if (item.index >= join.first() && item.index < join.end() && block.mayFilter(join, item, true)) {
                join.using().forEach(name -> using(join, name, found));
            }
        }
        return found;
    }

    private void using(Join join, String name, List<Binding> found) {
        Column left = usingColumn(join.first(), join.middle(), name);
        Column right = usingColumn(join.middle(), join.end(), name);
        if (left != null && right != null) {
            equate(left, right, found);
            equate(right, left, found);
        }
    }

    private @Nullable Column usingColumn(int first, int end, String name) {
        if (end - first == 1) {
            return new Column(item.block.items.get(first), name, false);
        }
        Column column = new Scope(item.block, first, end).resolve(List.of(name));
        return column != null && column.item().block == item.block ? column : null;
    }

    private void equate(Column own, Column other, List<Binding> found) {
        if (own.item() == item && other.item() != item) {
            found.add(Binding.Outer.of(own, other));
        }
    }

    private void read(Span condition, Scope scope, List<Binding> found) {
        List<Span> alternatives = source.operands(condition, "or");
        if (alternatives.size() > 1) {
            either(alternatives, scope, found);
            return;
        }
        Comparison comparison = Comparison.of(source, condition);
        if (comparison == null) {
            return;
        }
        List<Span> left = comparison.left();
        Span right = comparison.many() ? comparison.right() : source.unwrap(comparison.right());
        if (source.isSubquery(right)) {
            List<String> columns = ownColumns(left, scope, List.of());
            if (columns != null && (comparison.many() || columns.size() == 1)) {
                found.add(new Binding.Rows(columns, right, !comparison.many()));
            }
        } else if (comparison.in()) {
            in(left, source.list(right.inside()), scope, found);
        } else if (comparison.many()) {
            Span array = source.unwrap(right);
            List<String> columns = ownColumns(left, scope, List.of(array));
            if (columns != null && columns.size() == 1 && Expressions.isValue(source, array)) {
                found.add(new Binding.Elements(columns, array));
            }
        } else {
            List<Span> others = source.row(right);
            for (int i = 0; left.size() == others.size() && i < left.size(); i++) {
                equal(left.get(i), others.get(i), scope, found);
                equal(others.get(i), left.get(i), scope, found);
            }
        }
    }

    private void equal(Span own, Span other, Scope scope, List<Binding> found) {
        Column column = column(own, scope);
        // Under transform_null_equals, "= NULL" means IS NULL.
        if (column == null || column.item() != item || (other.length() == 1 && source.is(other.from(), "null"))) {
            return;
        }
        Column outer = column(other, scope);
        if (outer != null) {
            equate(column, outer, found);
        } else if (Expressions.isValue(source, other) && keepsType(column, List.of(other))) {
            found.add(new Values(List.of(column.name()), List.of(List.of(new Value(other, List.of(other))))));
        } else {
            Item from = Restrictions.soleItem(
                    source, parameters, scope, other, Expressions.columnsOfOperand(source, other));
            if (from != null && from != item && mayCompute(from, other)) {
                found.add(new Binding.Outer(List.of(column.name()), from, List.of(Text.of(other))));
            }
        }
    }

    /**
     * An expression may make a key out of the NULLs of an outer join, which are in no row of the item. It may also fail
     * for a row that a condition was meant to keep from it, so every such condition must come first.
     */
    private boolean mayCompute(Item from, Span expression) {
        Block block = item.block;
        if (!block.mayFilter(null, from, false) || source.any(expression, parameters::isUntyped)) {
            return false;
        }
        for (Condition condition : block.conditions) {
            Span span = condition.span();
            List<Span> names = Expressions.columnsIfStable(source, span);
            boolean own = Restrictions.soleItem(source, parameters, block.scope(condition.join()), span, names) == from;
            boolean copied = block.mayFilter(condition.join(), from, false) && parameters.areFirstUses(span);
            if (names == null || (own && !copied)) {
                return false;
            }
        }
        return true;
    }

    private void in(List<Span> left, List<Span> list, Scope scope, List<Binding> found) {
        List<String> columns = ownColumns(left, scope, list);
        if (columns == null || list.isEmpty()) {
            return;
        }
        List<Span> bare = list.stream().map(source::unwrap).toList();
        List<List<Value>> rows = new ArrayList<>(list.size());
        for (Span element : bare) {
            List<Span> values = source.row(element);
            if (values.size() != columns.size()
                    || !values.stream().allMatch(span -> Expressions.isValue(source, span))) {
                return;
            }
            rows.add(values.stream()
                    .map(span -> new Value(span, columns.size() == 1 ? bare : List.of(span)))
                    .toList());
        }
        found.add(new Values(columns, rows));
    }

    /** The columns that every alternative gives values for, with the values of all. */
    private void either(List<Span> alternatives, Scope scope, List<Binding> found) {
        List<List<Binding>> each = new ArrayList<>();
        Set<String> common = null;
        for (Span alternative : alternatives) {
            List<Binding> bindings = new ArrayList<>();
            source.conjuncts(alternative).forEach(condition -> read(condition, scope, bindings));
            each.add(bindings);
            Set<String> bound = new LinkedHashSet<>();
            bindings.stream().filter(Values.class::isInstance).forEach(binding -> bound.addAll(binding.columns()));
            if (common != null) {
                bound.retainAll(common);
            }
            common = bound;
            if (common.isEmpty()) {
                return;
            }
        }
        List<String> columns = List.copyOf(requireNonNull(common));
        List<List<Value>> rows = new ArrayList<>();
        long characters = 0;
        for (List<Binding> bindings : each) {
            Values values = combine(source, bindings, columns);
            characters += characters(source, values);
            if (!values.columns().equals(columns) || characters > MAX_COMBINED_CHARACTERS) {
                return;
            }
            rows.addAll(values.rows());
        }
        found.add(new Values(columns, rows));
    }

    /** Every combination of the values that the bindings give, for as many of the columns as it can, in their order. */
    static Values combine(Source source, List<Binding> bindings, List<String> wanted) {
        var all = new Values(List.of(), List.of(List.of()));
        for (Binding binding : bindings) {
            if (binding instanceof Values values) {
                List<String> covered = all.columns();
                List<String> missing = wanted.stream()
                        .filter(column -> !covered.contains(column))
                        .toList();
                if (Collections.disjoint(missing, values.columns())) {
                    continue;
                }
                Values added = project(values, missing);
                long characters = characters(source, all) * added.rows().size()
                        + characters(source, added) * all.rows().size();
                if (covered.isEmpty() || characters <= MAX_COMBINED_CHARACTERS) {
                    all = covered.isEmpty() ? added : product(all, added);
                }
            }
        }
        return project(all, wanted);
    }

    private static Values product(Values one, Values other) {
        List<List<Value>> rows = new ArrayList<>();
        one.rows().forEach(left -> other.rows().forEach(right -> rows.add(concat(left, right))));
        return new Values(concat(one.columns(), other.columns()), rows);
    }

    static <T> List<T> concat(List<T> one, List<T> other) {
        return Stream.concat(one.stream(), other.stream()).toList();
    }

    private static Values project(Values values, List<String> wanted) {
        if (values.columns().equals(wanted)) {
            return values;
        }
        List<String> kept = wanted.stream().filter(values.columns()::contains).toList();
        return new Values(
                kept,
                values.rows().stream()
                        .map(row -> kept.stream()
                                .map(column -> row.get(values.columns().indexOf(column)))
                                .toList())
                        .toList());
    }

    private static long characters(Source source, Values values) {
        long characters = 0;
        for (List<Value> row : values.rows()) {
            for (Value value : row) {
                characters += source.characters(value.span()) + 2;
            }
        }
        return characters;
    }

    private @Nullable List<String> ownColumns(List<Span> names, Scope scope, List<Span> comparedWith) {
        List<String> columns = new ArrayList<>();
        for (Span name : names) {
            Column column = column(name, scope);
            if (column == null || column.item() != item || !keepsType(column, comparedWith)) {
                return null;
            }
            columns.add(column.name());
        }
        return columns.isEmpty() ? null : columns;
    }

    /** A string or a parameter takes the type of a merged column, which may not be the table's. */
    private boolean keepsType(Column column, List<Span> values) {
        return !column.merged() || values.stream().noneMatch(value -> parameters.takesTypeFromContext(value));
    }

    private @Nullable Column column(Span span, Scope scope) {
        return source.isName(span) ? scope.resolve(source.parts(span)) : null;
    }
}

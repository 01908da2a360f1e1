package millrace.region.rewrite;

import java.util.List;
import millrace.region.rewrite.Block.Item;

/** What the conditions of a block say that some columns of one of its tables must equal, in any row that matters. */
sealed interface Binding {
    List<String> columns();

    /** A value, and the IN list whose type it shares. The list has it alone if it is compared by itself. */
    record Value(Span span, List<Span> list) {}

    /** One of these rows. */
    record Values(List<String> columns, List<List<Value>> rows) implements Binding {}

    /** An element of the array. */
    record Elements(List<String> columns, Span array) implements Binding {}

    /** A row of the subquery, which is in parentheses. */
    record Rows(List<String> columns, Span subquery, boolean scalar) implements Binding {}

    /** These values from some row of another item, in the same block or one around it. */
    record Outer(List<String> columns, Item item, List<Text> values) implements Binding {
        static Outer of(Scope.Column own, Scope.Column other) {
            return new Outer(
                    List.of(own.name()),
                    other.item(),
                    List.of(Text.of(other.item().column(other.name()))));
        }
    }
}

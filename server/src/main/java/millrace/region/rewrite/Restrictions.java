package millrace.region.rewrite;

import java.util.ArrayList;
import java.util.List;
import millrace.region.rewrite.Block.Item;
import org.jspecify.annotations.Nullable;

/** Finds the conditions of a block that concern one item alone and can be applied to it beforehand. */
final class Restrictions {
    private Restrictions() {}

    static List<Span> of(Source source, Parameters parameters, Item item) {
        Block block = item.block;
        List<Span> found = new ArrayList<>();
        for (Block.Condition condition : block.conditions) {
            Span span = condition.span();
            Scope scope = block.scope(condition.join());
            if (block.mayFilter(condition.join(), item, false)
                    && soleItem(source, parameters, scope, span, Expressions.columnsIfStable(source, span)) == item) {
                found.add(span);
            }
        }
        return found;
    }

    /** The item that all the names in an expression are columns of, if there is one. */
    static @Nullable Item soleItem(
            Source source, Parameters parameters, Scope scope, Span expression, @Nullable List<Span> names) {
        Item sole = null;
        for (Span name : names == null ? List.<Span>of() : names) {
            Scope.Column column = scope.resolve(source.parts(name));
            if (column == null
                    || (sole != null && column.item() != sole)
                    || (column.merged() && parameters.takesTypeFromContext(expression))) {
                return null;
            }
            sole = column.item();
        }
        return sole;
    }
}

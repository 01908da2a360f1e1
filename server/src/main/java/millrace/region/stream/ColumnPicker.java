package millrace.region.stream;

import java.util.List;
import millrace.change.Relation;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/** Takes some columns, by name, from the rows of a stream. A column that a row predates is NULL. */
final class ColumnPicker {
    private final List<String> names;
    private @Nullable Relation relation;
    private int[] sources = {};

    ColumnPicker(List<String> names) {
        this.names = names;
    }

    @SuppressWarnings("ReferenceEquality") // A relation is sent again whenever it may have changed.
    Row pick(Relation of, Row row) {
        if (of != relation) {
            List<String> fields = of.fields().stream().map(Relation.Field::name).toList();
            sources = names.stream().mapToInt(fields::indexOf).toArray();
            relation = of;
        }
        int[] spans = new int[2 * sources.length];
        for (int slot = 0; slot < sources.length; slot++) {
            spans[2 * slot] = sources[slot] < 0 ? 0 : row.start(sources[slot]);
            spans[2 * slot + 1] = sources[slot] < 0 ? Row.NULL : row.length(sources[slot]);
        }
        return new Row(row.data(), spans);
    }
}

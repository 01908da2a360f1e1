package millrace.region.stream;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.function.BiFunction;

/**
 * The columns by which copies in different regions are known as one row: the primary key without the region column.
 * Postgres compares them, since equal values can be spelt differently.
 *
 * @param indexes of the layout's fields
 * @param unique whether that is all of the primary key
 */
record MergeKey(Layout layout, List<Integer> indexes, boolean unique) {
    /** @param regionField negative if there is none */
    static MergeKey of(Layout layout, int regionField) {
        List<Integer> others =
                layout.key().stream().filter(index -> index != regionField).toList();
        List<Integer> indexes = others.isEmpty() ? layout.key() : others;
        return new MergeKey(layout, indexes, indexes.size() == layout.key().size());
    }

    /** A list with an item for each column, given its name outside the mirror's own table. */
    String each(BiFunction<String, Layout.Field, String> item, String separator) {
        return indexes.stream()
                .map(index -> item.apply("c" + index, layout.field(index)))
                .collect(joining(separator));
    }

    String names() {
        return each((name, _) -> name, ", ");
    }

    String arrays() {
        return each((_, _) -> "?::text[]", ", ");
    }

    /** The key of a side table's row, as an array of text. */
    String print() {
        return "ARRAY[" + each((name, _) -> "concat(" + name + ")", ", ") + "] COLLATE \"C\"";
    }

    /** Whether the row {@code c} of a side table has the key of the row of text {@code u}. */
    String matchesSideRow() {
        return each((name, field) -> field.equal("c." + name, field.parse("u." + name)), " AND ");
    }
}

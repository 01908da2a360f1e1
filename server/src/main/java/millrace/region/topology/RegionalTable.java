package millrace.region.topology;

import java.util.List;
import millrace.catalog.Json;
import millrace.catalog.TableName;

/**
 * A table whose rows are spread over the regions.
 *
 * @param id the same in every region
 * @param name the partitioned table that users name
 * @param stored the partition that holds this region's rows, which has this name in every region
 * @param columns in the table's order
 * @param searchable false if row security hides rows, so that only the table itself may be read
 * @param maySkipUpdates whether it has a BEFORE UPDATE trigger of its users', which can leave a row as it is
 */
public record RegionalTable(
        int id,
        TableName name,
        TableName stored,
        String regionColumn,
        List<String> columns,
        List<Key> keys,
        boolean searchable,
        boolean maySkipUpdates) {
    /**
     * A unique index on plain columns, with no predicate.
     *
     * @param label completes the names of its functions, {@code "find <label>"} and {@code "pin <label>"}
     * @param types the columns' types, as SQL, without modifiers
     * @param searchTypes the element types of the arrays that its functions take
     * @param global whether it leaves out the region column. Only such a key has functions
     */
    public record Key(
            String name,
            String label,
            List<String> columns,
            List<String> types,
            List<String> searchTypes,
            boolean primary,
            boolean global) {}

    static RegionalTable of(Json table) {
        return new RegionalTable(
                table.integer("id"),
                TableName.of(table.get("name").texts()),
                TableName.of(table.get("stored").texts()),
                table.text("region_column"),
                table.get("columns").texts(),
                table.get("keys").items().stream().map(RegionalTable::key).toList(),
                table.flag("searchable"),
                table.flag("may_skip_updates"));
    }

    private static Key key(Json key) {
        return new Key(
                key.text("name"),
                key.text("label"),
                key.get("columns").texts(),
                key.get("types").texts(),
                key.get("search_types").texts(),
                key.flag("is_primary"),
                key.flag("global"));
    }
}

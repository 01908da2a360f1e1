package millrace.region.topology;

import java.util.List;
import millrace.catalog.Json;
import millrace.catalog.TableName;

/**
 * What one must know of a table, regional or ordinary, to rewrite a statement that names it.
 *
 * @param columns in the table's order
 * @param generated the columns that are computed from others
 * @param columnGrants whether a role may be able to read some columns and not all
 * @param local whether this region stores all of its rows
 * @param namesake whether its name, without the schema, may mean a table or a type of another kind
 * @param uniques every unique index of a regional table, and none of an ordinary one
 */
public record SharedTable(
        TableName name,
        List<String> columns,
        List<String> generated,
        boolean columnGrants,
        boolean local,
        boolean rowSecurity,
        boolean namesake,
        List<Unique> uniques) {
    /**
     * A unique index, as SQL. Each list has an element for each of its columns.
     *
     * @param collations {@code COLLATE} clauses, or empty strings
     * @param predicate empty unless the index is partial
     */
    public record Unique(
            String name,
            List<String> expressions,
            List<String> types,
            List<String> collations,
            List<String> operators,
            String predicate) {}

    static SharedTable of(Json table) {
        return new SharedTable(
                TableName.of(table.get("name").texts()),
                table.get("columns").texts(),
                table.get("generated").texts(),
                table.flag("column_grants"),
                table.flag("local"),
                table.flag("row_security"),
                table.flag("namesake"),
                table.get("uniques").items().stream().map(SharedTable::unique).toList());
    }

    private static Unique unique(Json key) {
        return new Unique(
                key.text("name"),
                key.get("expressions").texts(),
                key.get("types").texts(),
                key.get("collations").texts(),
                key.get("operators").texts(),
                key.text("predicate"));
    }
}

package millrace.catalog;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import millrace.types.Collation;
import millrace.types.PgType;
import org.jspecify.annotations.Nullable;

/** Reads the JSON that {@code table-definition.sql} produces. That text is also a table's stored form. */
final class TableParser {
    private final Json table;
    private final Map<Integer, Json> types = new HashMap<>();

    private TableParser(Json table) {
        this.table = table;
        table.get("types").items().forEach(type -> types.put(type.integer("oid"), type));
    }

    static Table parse(String source) {
        return new TableParser(Json.parse(source)).toTable(source);
    }

    private Table toTable(String source) {
        var columns = new LinkedHashMap<Integer, Column>();
        var traces = new HashMap<Integer, Table.Trace>();
        for (Json json : table.get("columns").items()) {
            Column column = column(json);
            var spellings = new HashSet<String>();
            addSpellings(json.integer("type"), spellings);
            columns.put(column.slot(), column);
            int defaultOid = json.get("default").isNull() ? 0 : json.integer("default");
            traces.put(
                    column.slot(),
                    new Table.Trace(json.text("stamp"), Set.copyOf(spellings), json.flag("missing"), defaultOid));
        }
        var key = new ArrayList<Column>();
        table.get("key").items().forEach(number -> key.add(Objects.requireNonNull(columns.get(number.integer() - 1))));
        var leaves = new HashMap<Integer, Table.Leaf>();
        table.get("leaves")
                .items()
                .forEach(leaf ->
                        leaves.put(leaf.integer("oid"), new Table.Leaf(leaf.text("file"), leaf.text("attachment"))));
        return new Table(
                table.integer("oid"),
                new TableName(table.text("schema"), table.text("name")),
                List.copyOf(columns.values()),
                List.copyOf(key),
                table.flag("deferrable"),
                isView() ? Map.of() : Map.copyOf(leaves),
                Map.copyOf(traces),
                obstacle(),
                source,
                isView()
                        ? new Table.View(
                                "",
                                true,
                                table.flag("barrier"),
                                table.text("rule").contains(" live "))
                        : null,
                isMirrored());
    }

    private Column column(Json column) {
        return new Column(
                column.integer("number") - 1,
                column.text("name"),
                type(column.integer("type")),
                column.integer("modifier"),
                column.integer("dimensions"),
                collation(column.get("collation")),
                column.flag("not_null"),
                !column.text("generated").isEmpty());
    }

    private static @Nullable Collation collation(Json collation) {
        if (collation.isNull()) {
            return null;
        }
        Collation.Provider provider = switch (collation.text("provider")) {
            case "i" -> Collation.Provider.ICU;
            case "b" -> Collation.Provider.BUILTIN;
            default -> Collation.Provider.LIBC;
        };
        return new Collation(
                collation.text("schema"),
                collation.text("name"),
                provider,
                collation.text("collate"),
                collation.text("ctype"),
                collation.flag("deterministic"));
    }

    private PgType type(int oid) {
        Json type = Objects.requireNonNull(types.get(oid));
        String schema = type.text("schema");
        String name = type.text("name");
        return switch (type.text("kind")) {
            case "a" -> new PgType.ArrayOf(oid, schema, name, onlyPart(type));
            case "d" -> new PgType.Domain(oid, schema, name, onlyPart(type));
            case "e" ->
                new PgType.Enumeration(
                        oid,
                        schema,
                        name,
                        type.get("labels").items().stream()
                                .map(label -> label.text("label"))
                                .toList());
            default -> new PgType.Scalar(oid, schema, name);
        };
    }

    private PgType onlyPart(Json type) {
        return type(type.get("parts").items().getFirst().integer());
    }

    private void addSpellings(int oid, Set<String> spellings) {
        Json type = Objects.requireNonNull(types.get(oid));
        List<Integer> parts =
                type.get("parts").items().stream().map(Json::integer).toList();
        if (spellings.add(oid + " is " + type.text("schema") + "." + type.text("name") + parts)) {
            type.get("labels").items().forEach(label -> spellings.add(label.text("oid") + "=" + label.text("label")));
            parts.forEach(part -> addSpellings(part, spellings));
        }
    }

    private boolean isView() {
        return table.text("kind").equals("v");
    }

    private boolean isMirrored() {
        return table.text("kind").equals("mirrored");
    }

    private @Nullable String obstacle() {
        String kind = table.text("kind");
        if (kind.equals("m")) {
            return "it is a materialized view, whose changes are not replicated. Use an ordinary view";
        }
        if (!kind.equals("r") && !kind.equals("p") && !isView() && !isMirrored()) {
            return "only ordinary and partitioned tables and views can be synced";
        }
        if (table.flag("system")) {
            return "it belongs to Postgres or to Millrace";
        }
        if (table.flag("inherited")) {
            return "other tables inherit from it, so its key is not unique. Sync each of them, or use partitions";
        }
        if (!isView() && table.get("leaves").items().stream().anyMatch(leaf -> !leaf.flag("logged"))) {
            return "it or one of its partitions is unlogged, temporary or foreign, so its changes are not replicated";
        }
        if (table.get("columns").items().stream()
                .anyMatch(column -> column.text("generated").equals("v"))) {
            return "it has a virtual generated column, with which Postgres would reject updates once it is published";
        }
        return table.get("columns").items().isEmpty() ? "it has no columns" : null;
    }
}

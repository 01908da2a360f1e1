package millrace.engine;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import millrace.catalog.Table;
import millrace.catalog.TableName;
import millrace.change.Relation;
import millrace.types.Row;

/** The simulation's tables. They have the same columns, and differ in their keys. */
@SuppressWarnings("ImmutableEnumChecker") // Its fields are records of unmodifiable collections.
enum ModelTable {
    KEYED(20_001, "[1]", false),
    OTHER(20_002, "[1]", false),
    KEYLESS(20_003, "null", false),
    DEFERRED(20_004, "[1]", true);

    static final List<String> COLUMNS = List.of("id", "a", "b", "word");

    /** Only the database can order words, so a test on one makes its reader wait for an answer. */
    record Tuple(Integer id, Integer a, Integer b, String word) {
        Integer number(String column) {
            return column.equals("id") ? id : column.equals("a") ? a : b;
        }

        String text(String column) {
            Object value = column.equals("word") ? word : number(column);
            return value == null ? null : value.toString();
        }

        Row toRow() {
            return Row.of(COLUMNS.stream().map(this::text).toList());
        }
    }

    final Table version;
    final Relation relation;

    ModelTable(int oid, String key, boolean deferrable) {
        version = Table.parse("""
                {"oid": %d, "schema": "public", "name": "%s", "kind": "r", "key": %s, "deferrable": %b,
                 "leaves": [{"oid": %1$d, "file": 1, "attachment": "", "logged": true}],
                 "types": [{"oid": 20, "schema": "pg_catalog", "name": "int8", "kind": "b"},
                           {"oid": 23, "schema": "pg_catalog", "name": "int4", "kind": "b"},
                           {"oid": 25, "schema": "pg_catalog", "name": "text", "kind": "b"}],
                 "columns": [{"number": 1, "name": "id", "type": 23, %s}, {"number": 2, "name": "a", "type": 23, %5$s},
                             {"number": 3, "name": "b", "type": 20, %5$s},
                             {"number": 4, "name": "word", "type": 25, %5$s, "collation": {"schema": "pg_catalog",
                              "name": "en-x-icu", "provider": "i", "collate": "en", "ctype": "en", "deterministic": true}}]}
                """.formatted(
                        oid,
                        this,
                        key,
                        deferrable,
                        "\"modifier\": -1, \"dimensions\": 0, \"generated\": \"\", \"stamp\": \"\""));
        relation = new Relation(
                oid,
                version.name(),
                version.columns().stream()
                        .map(column ->
                                new Relation.Field(column.name(), column.type().oid(), -1))
                        .toList());
    }

    static ModelTable named(TableName name) {
        return Arrays.stream(values())
                .filter(table -> table.version.name().equals(name))
                .findAny()
                .orElseThrow();
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}

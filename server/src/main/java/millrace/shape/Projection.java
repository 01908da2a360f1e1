package millrace.shape;

import static millrace.shape.JsonText.bytes;

import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import millrace.catalog.Column;
import millrace.catalog.Table;
import millrace.log.Tallies;
import millrace.types.Bytes;
import millrace.types.Row;

/**
 * Some columns of a table, and how their rows are spelt in messages. Snapshots, logs and subsets all spell rows here,
 * so a row has one key wherever it appears. Immutable, and valid for as long as those columns are unchanged.
 */
public final class Projection {
    private static final byte[] KEY_PART = bytes("/\\\"");
    private static final byte[] KEY_PART_END = bytes("\\\"");
    private static final byte[] NULL_KEY_PART = bytes("/_");
    private static final byte[] NULL = bytes("null");
    private static final byte[] KEY = bytes("{\"key\":");
    private static final byte[] VALUE = bytes(",\"value\":");

    private final List<Column> columns;
    private final String schemaHeader;
    private final int[] slots;
    private final int[] keySlots;
    private final BitSet isKey = new BitSet();
    private final byte[][] labels;
    private final byte[] keyPrefix;
    private final String relation;
    private final byte[] insertHeaders;

    public Projection(Table table, BitSet selected) {
        columns = table.columnsIn(selected);
        schemaHeader = SchemaHeader.of(columns, table.primaryKey());
        slots = columns.stream().mapToInt(Column::slot).toArray();
        // A shape of a table with no key selects every column, and keeps that key when more are added.
        keySlots = IntStream.concat(
                        (table.isKeyless() ? columns : table.key()).stream().mapToInt(Column::slot),
                        table.isNumbered() ? IntStream.of(table.width()) : IntStream.empty())
                .toArray();
        Arrays.stream(keySlots).forEach(isKey::set);
        labels = columns.stream()
                .map(column -> bytes(JsonText.quote(column.name()) + ":"))
                .toArray(byte[][]::new);
        String schema = table.name().schema();
        String name = table.name().name();
        keyPrefix = bytes('"' + JsonText.escape(keyName(schema) + "." + keyName(name)));
        relation = "[" + JsonText.quote(schema) + "," + JsonText.quote(name) + "]";
        insertHeaders = headers("insert");
    }

    private static String keyName(String name) {
        return '"' + name.replace(".", "..").replace("/", "//") + '"';
    }

    public List<Column> columns() {
        return columns;
    }

    String schemaHeader() {
        return schemaHeader;
    }

    /** The start of a message's headers, left open for more. */
    byte[] headers(String operation) {
        return bytes(",\"headers\":{\"operation\":\"" + operation + "\",\"relation\":" + relation);
    }

    /** Writes an insert, leaving its headers open. */
    void startInsert(Row row, Bytes out) {
        startMessage(row, out);
        addValues(row, _ -> true, out);
        out.add(insertHeaders);
    }

    /** Writes a message up to its value. */
    void startMessage(Row row, Bytes out) {
        addKey(row, out.add(KEY));
        out.add(VALUE);
    }

    /** Slashes within a value are doubled, so that no two rows share a key. */
    void addKey(Row row, Bytes out) {
        out.add(keyPrefix);
        for (int slot : keySlots) {
            if (row.isNull(slot)) {
                out.add(NULL_KEY_PART);
                continue;
            }
            out.add(KEY_PART);
            byte[] data = row.data();
            int from = row.start(slot);
            int end = from + row.length(slot);
            for (int at = from; at < end; at++) {
                if (data[at] == '/') {
                    JsonText.escape(data, from, at + 1 - from, out);
                    from = at;
                }
            }
            JsonText.escape(data, from, end - from, out);
            out.add(KEY_PART_END);
        }
        out.add('"');
    }

    /** Writes an object of the slots that pass a test. */
    void addValues(Row row, IntPredicate included, Bytes out) {
        int separator = '{';
        for (int i = 0; i < slots.length; i++) {
            int slot = slots[i];
            if (included.test(slot)) {
                out.add(separator).add(labels[i]);
                separator = ',';
                if (row.isNull(slot)) {
                    out.add(NULL);
                } else {
                    JsonText.escape(row.data(), row.start(slot), row.length(slot), out.add('"'));
                    out.add('"');
                }
            }
        }
        (separator == '{' ? out.add(separator) : out).add('}');
    }

    /** The slots that its messages are made from. */
    BitSet slotsRead() {
        BitSet read = (BitSet) isKey.clone();
        Arrays.stream(slots).forEach(read::set);
        return read;
    }

    /** About how long a row's values are in a message, with their names. */
    int valueBytes(Row row) {
        int total = 0;
        for (int i = 0; i < slots.length; i++) {
            total += labels[i].length + NULL.length + (row.isNull(slots[i]) ? 0 : row.length(slots[i]));
        }
        return total;
    }

    boolean isKey(int slot) {
        return isKey.get(slot);
    }

    boolean sameKey(Row a, Row b) {
        return same(keySlots, a, b);
    }

    boolean sameValues(Row a, Row b) {
        return same(slots, a, b);
    }

    private static boolean same(int[] slots, Row a, Row b) {
        for (int slot : slots) {
            if (!a.sameText(slot, b)) {
                return false;
            }
        }
        return true;
    }

    Tallies.Digest digestKey(Row row) {
        return digest(keySlots, row);
    }

    Tallies.Digest digestValues(Row row) {
        return digest(slots, row);
    }

    private static Tallies.Digest digest(int[] slots, Row row) {
        var bytes = new Bytes(256);
        for (int slot : slots) {
            if (row.isNull(slot)) {
                bytes.addInt(Row.NULL);
            } else {
                bytes.addInt(row.length(slot)).add(row.data(), row.start(slot), row.length(slot));
            }
        }
        return Tallies.Digest.of(bytes);
    }

    /** These columns of a row in an array of their own, so that keeping them keeps nothing else. */
    Row copy(Row row) {
        var data = new Bytes(128);
        int[] spans = new int[2 * (slots[slots.length - 1] + 1)];
        Arrays.fill(spans, Row.NULL);
        for (int slot : slots) {
            if (!row.isNull(slot)) {
                spans[2 * slot] = data.size();
                spans[2 * slot + 1] = row.length(slot);
                data.add(row.data(), row.start(slot), row.length(slot));
            }
        }
        return new Row(data.toArray(), spans);
    }
}

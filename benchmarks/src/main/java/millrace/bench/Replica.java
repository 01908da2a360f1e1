package millrace.bench;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import it.unimi.dsi.fastutil.longs.Long2ObjectMap;
import it.unimi.dsi.fastutil.longs.Long2ObjectOpenHashMap;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The rows that a shape's messages add up to. It keeps a hash of each value, so that millions of rows fit. */
final class Replica {
    private static final JsonFactory JSON = new JsonFactory();

    private final Long2ObjectMap<int[]> rows = new Long2ObjectOpenHashMap<>();
    private long changes;

    /**
     * Reads whole logs of {@link Cursor#byTenant} shapes, compares each with Postgres, and returns how many changes they
     * held in all.
     */
    static long verifyTenants(Clients clients, Postgres postgres, List<Cursor> shapes) throws Exception {
        return verifyEach(clients, postgres, shapes, shapes.getFirst().table, "tenant");
    }

    /** The same for {@link Members#byUser} shapes. */
    static long verifyUsers(Clients clients, Postgres postgres, List<Cursor> shapes) throws Exception {
        return verifyEach(
                clients, postgres, shapes, shapes.getFirst().table + " JOIN members USING (tenant)", "user_id");
    }

    /** One query serves all the shapes. Its column {@code owner} says which of them a row belongs in. */
    private static long verifyEach(Clients clients, Postgres postgres, List<Cursor> shapes, String from, String owner)
            throws Exception {
        Map<String, Replica> replicas = new HashMap<>();
        clients.catchUp(
                shapes.stream().map(Cursor::rewound).toList(),
                (shape, page) -> replicas.computeIfAbsent(shape.where, _ -> new Replica())
                        .apply(page.body()));
        postgres.select(
                from,
                owner + " BETWEEN 0 AND " + (shapes.size() - 1),
                owner,
                (row, number) -> Objects.requireNonNull(replicas.get(shapes.get(number).where))
                        .crossOff(row));
        replicas.values().forEach(Replica::requireNoneLeft);
        return replicas.values().stream().mapToLong(Replica::changes).sum();
    }

    /** Reads a whole log and compares it with Postgres. */
    static void verify(Clients clients, Postgres postgres, Cursor shape) throws Exception {
        var replica = new Replica();
        clients.catchUp(List.of(shape.rewound()), (_, page) -> replica.apply(page.body()));
        replica.compare(postgres, shape);
    }

    long changes() {
        return changes;
    }

    void apply(byte[] page) {
        try (JsonParser json = JSON.createParser(page)) {
            json.nextToken();
            while (json.nextToken() == JsonToken.START_OBJECT) {
                applyMessage(json);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void applyMessage(JsonParser json) throws IOException {
        String operation = "";
        String[] values = new String[Orders.COLUMNS.size()];
        while (json.nextToken() == JsonToken.FIELD_NAME) {
            String section = json.currentName();
            if (json.nextToken() != JsonToken.START_OBJECT) {
                continue;
            }
            while (json.nextToken() == JsonToken.FIELD_NAME) {
                String name = json.currentName();
                json.nextToken();
                if (section.equals("value") && !name.equals("_region")) {
                    values[Orders.COLUMNS.indexOf(name)] = json.getText();
                } else if (name.equals("operation")) {
                    operation = json.getText();
                }
                json.skipChildren();
            }
        }
        if (!operation.isEmpty()) {
            change(operation, values);
        }
    }

    private void change(String operation, String[] values) {
        long id = Long.parseLong(values[0]);
        int[] row = rows.get(id);
        if (operation.equals("insert") != (row == null)) {
            throw new IllegalStateException("wrong rows: an unexpected " + operation + " of row " + id);
        }
        if (operation.equals("delete")) {
            rows.remove(id);
        }
        if (row == null) {
            row = new int[values.length];
            rows.put(id, row);
        }
        for (int column = 0; column < row.length; column++) {
            if (values[column] != null) {
                row[column] = values[column].hashCode();
            }
        }
        changes++;
    }

    /** Throws unless it holds exactly what Postgres gives for the shape. This empties it. */
    void compare(Postgres postgres, Cursor shape) throws SQLException {
        postgres.select(shape.table, shape.where, "0", (row, _) -> crossOff(row));
        requireNoneLeft();
    }

    void crossOff(String[] expected) {
        int[] hashes = Arrays.stream(expected).mapToInt(String::hashCode).toArray();
        if (!Arrays.equals(hashes, rows.remove(Long.parseLong(expected[0])))) {
            throw new IllegalStateException("wrong rows: missing or different: " + Arrays.toString(expected));
        }
    }

    void requireNoneLeft() {
        if (!rows.isEmpty()) {
            throw new IllegalStateException("wrong rows: " + rows.size() + " arrived that Postgres does not have");
        }
    }

    static void requireChanges(long expected, long arrived) {
        if (arrived != expected) {
            throw new IllegalStateException("wrong rows: " + arrived + " changes arrived, not " + expected);
        }
    }
}

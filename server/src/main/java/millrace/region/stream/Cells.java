package millrace.region.stream;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import millrace.postgres.Session;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/** Rows as lists of text, and their passage to and from Postgres. */
final class Cells {
    /** A writer sends what it has gathered at either bound. */
    static final int BATCH_ROWS = 2_000;

    static final int BATCH_CHARACTERS = 4 << 20;

    private static final int FETCH_ROWS = 500;

    private Cells() {}

    static List<@Nullable String> of(Row row) {
        List<@Nullable String> cells = new ArrayList<>(row.width());
        for (int slot = 0; slot < row.width(); slot++) {
            cells.add(row.text(slot));
        }
        return cells;
    }

    /** Reads an array of text, which may predate the last columns. */
    static List<@Nullable String> of(ResultSet row, int column, int width) throws SQLException {
        return Arrays.asList(Arrays.copyOf((String[]) row.getArray(column).getArray(), width));
    }

    static List<@Nullable String> pick(List<@Nullable String> row, List<Integer> indexes) {
        List<@Nullable String> picked = new ArrayList<>(indexes.size());
        indexes.forEach(index -> picked.add(row.get(index)));
        return picked;
    }

    static List<@Nullable String> joined(List<@Nullable String> first, List<@Nullable String> second) {
        List<@Nullable String> both = new ArrayList<>(first);
        both.addAll(second);
        return both;
    }

    static int length(List<@Nullable String> row) {
        int length = 0;
        for (String cell : row) {
            length += cell == null ? 0 : cell.length();
        }
        return length;
    }

    /** An array parameter for each column of some rows, of which there must be one at least. */
    static Object[] columns(List<List<@Nullable String>> rows) {
        var columns = new Object[rows.getFirst().size()];
        for (int column = 0; column < columns.length; column++) {
            @Nullable String[] values = new String[rows.size()];
            for (int row = 0; row < values.length; row++) {
                values[row] = rows.get(row).get(column);
            }
            columns[column] = values;
        }
        return columns;
    }

    /** Runs a statement once for all the rows, if there are any. */
    static void write(Session session, String statement, List<List<@Nullable String>> rows) {
        if (!rows.isEmpty()) {
            session.update(statement, columns(rows));
        }
    }

    /** Visits a large result of arrays as it was at the start, so the visitor may change what the query reads. */
    static void forEach(Session session, String query, int width, Consumer<List<@Nullable String>> visitor) {
        planFreely(session);
        session.execute("DECLARE difference NO SCROLL CURSOR FOR " + query);
        List<List<@Nullable String>> rows;
        do {
            rows = session.query("FETCH " + FETCH_ROWS + " FROM difference", row -> of(row, 1, width));
            rows.forEach(visitor);
        } while (rows.size() == FETCH_ROWS);
        session.execute("CLOSE difference");
    }

    /** A plan that was made while a mirror was small would go on scanning it. */
    static void planByIndex(Session session) {
        session.execute(
                "SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off");
    }

    static void planFreely(Session session) {
        session.execute(
                "SET LOCAL enable_seqscan = on; SET LOCAL enable_hashjoin = on; SET LOCAL cursor_tuple_fraction = 1");
    }
}

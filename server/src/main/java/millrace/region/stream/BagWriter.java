package millrace.region.stream;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import millrace.postgres.Session;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * Writes the mirror of an ordinary table whose rows no key tells apart at every moment: it has no primary key, or a
 * deferrable one. Such a table has one source, and its rows never move.
 */
final class BagWriter implements MirrorWriter {
    private final Session session;
    private final String rows;
    private final Layout layout;

    /** How many copies of each row to add or remove. */
    private final Map<List<@Nullable String>, Integer> pending = new HashMap<>();

    private int pendingRows;
    private int pendingCharacters;

    BagWriter(Session session, String rows, Layout layout) {
        this.session = session;
        this.rows = rows;
        this.layout = layout;
    }

    @Override
    public void prepare() {}

    @Override
    public void half(String region, Row ledgerRow) {
        throw new IllegalStateException("a row of an ordinary table has moved");
    }

    @Override
    public void begin(boolean hasMoves) {}

    @Override
    public void change(String region, @Nullable Row before, @Nullable Row after) {
        if (before != null) {
            count(Cells.of(before), -1);
        }
        if (after != null) {
            count(Cells.of(after), 1);
        }
    }

    private void count(List<@Nullable String> row, int change) {
        pending.merge(row, change, Integer::sum);
        pendingCharacters += Cells.length(row);
        if (++pendingRows >= Cells.BATCH_ROWS || pendingCharacters >= Cells.BATCH_CHARACTERS) {
            finish();
        }
    }

    @Override
    public void fill(List<Extract> extracts) {
        session.execute("INSERT INTO %s SELECT %s FROM %s u"
                .formatted(rows, layout.parseCells(), extracts.getFirst().rows()));
    }

    @Override
    public void reconcile(List<Extract> extracts, List<String> departedRegions) {
        String held = "SELECT %s FROM %s m".formatted(layout.printRow(), rows);
        String wanted = "SELECT %s FROM %s u"
                .formatted(layout.cellsAsRow(), extracts.getFirst().rows());
        Cells.forEach(session, held + " EXCEPT ALL " + wanted, layout.width(), row -> count(row, -1));
        finish();
        Cells.forEach(session, wanted + " EXCEPT ALL " + held, layout.width(), row -> count(row, 1));
    }

    @Override
    public void expire(List<String> regions, long mark, boolean snapshotsToo) {}

    @Override
    public void finish() {
        List<List<@Nullable String>> removed = new ArrayList<>();
        List<List<@Nullable String>> added = new ArrayList<>();
        pending.forEach(
                (row, change) -> (change < 0 ? removed : added).addAll(Collections.nCopies(Math.abs(change), row)));
        pending.clear();
        pendingRows = 0;
        pendingCharacters = 0;
        boolean keyed = !layout.key().isEmpty();
        if (keyed) {
            Cells.planByIndex(session);
        } else {
            Cells.planFreely(session);
        }
        Cells.write(
                session,
                """
                DELETE FROM %1$s WHERE ctid = ANY (ARRAY(
                    SELECT place FROM (
                        SELECT m.ctid AS place, u.copies, row_number() OVER (PARTITION BY %4$s) AS number
                        FROM (SELECT *, count(*) AS copies FROM %2$s GROUP BY %3$s) u JOIN %1$s m ON %5$s = %4$s AND %6$s
                    ) found WHERE number <= copies))""".formatted(
                                rows,
                                layout.givenRows(),
                                layout.cells(),
                                layout.cellsAsRow(),
                                layout.printRow(),
                                keyed ? layout.matches(layout.key()) : "true"),
                removed);
        Cells.write(
                session,
                "INSERT INTO %s SELECT %s FROM %s".formatted(rows, layout.parseCells(), layout.givenRows()),
                added);
    }
}

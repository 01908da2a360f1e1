package millrace.region.stream;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import millrace.postgres.Session;
import millrace.sql.Names;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/** Writes a mirror that has a primary key. Changes are netted by key and region, and then put to the merge rule. */
final class KeyedWriter implements MirrorWriter {
    /** The region of a key that is only to be looked at again. */
    private static final String NO_REGION = "";

    private record Place(String region, List<@Nullable String> key) {}

    private final Session session;
    private final String rows;
    private final Layout layout;
    private final int regionField;
    private final MergeKey key;
    private final KeyedStore store;
    private final PendingMoves moves;

    /** In the order of their last changes, since two spellings may be one key. Null stands for a delete. */
    private final Map<Place, @Nullable List<@Nullable String>> pending = new LinkedHashMap<>();

    private final Map<String, List<List<@Nullable String>>> halves = new HashMap<>();

    /** While a transaction that moves rows is given, the pending places that it has changed. */
    private @Nullable Set<Place> moving;

    private int pendingCharacters;
    private boolean movesChanged;

    KeyedWriter(Session session, SharedTable table, String rows, Layout layout, String primaryRegion) {
        this.session = session;
        this.rows = rows;
        this.layout = layout;
        regionField = table.regionColumn() == null ? -1 : layout.names().indexOf(table.regionColumn());
        key = MergeKey.of(layout, regionField);
        store = new KeyedStore(
                session,
                table,
                rows,
                key,
                row -> regionField < 0 ? primaryRegion : Objects.requireNonNull(row.get(regionField)));
        moves = new PendingMoves(session, table, key);
    }

    @Override
    public void prepare() {
        store.create();
    }

    @Override
    public void half(String region, Row ledgerRow) {
        List<List<@Nullable String>> gathered = halves.computeIfAbsent(region, _ -> new ArrayList<>());
        gathered.add(Cells.of(ledgerRow));
        if (gathered.size() >= Cells.BATCH_ROWS) {
            recordHalves();
        }
    }

    private void recordHalves() {
        halves.forEach(moves::record);
        movesChanged |= !halves.isEmpty();
        halves.clear();
    }

    @Override
    public void begin(boolean hasMoves) {
        moving = hasMoves ? new HashSet<>() : null;
    }

    @Override
    public void change(String region, @Nullable Row before, @Nullable Row after) {
        if (before != null) {
            List<@Nullable String> oldKey = new ArrayList<>();
            key.indexes().forEach(index -> oldKey.add(before.text(index)));
            note(region, oldKey, null);
        }
        if (after != null) {
            put(region, Cells.of(after));
        }
        flushIfFull();
    }

    private void put(String region, List<@Nullable String> row) {
        note(region, Cells.pick(row, key.indexes()), row);
        pendingCharacters += Cells.length(row);
    }

    private void note(String region, List<@Nullable String> keyValues, @Nullable List<@Nullable String> row) {
        var place = new Place(region, keyValues);
        // A row that departs is shown as the mirror last had it, which must include what earlier transactions did.
        if (moving != null && moving.add(place) && pending.get(place) != null) {
            flush();
        }
        pending.remove(place);
        pending.put(place, row);
    }

    private void flushIfFull() {
        if (pending.size() >= Cells.BATCH_ROWS || pendingCharacters >= Cells.BATCH_CHARACTERS) {
            flush();
        }
    }

    private void flush() {
        recordHalves();
        if (pending.isEmpty()) {
            return;
        }
        List<KeyedStore.Entry> entries =
                store.read(pending.keySet().stream().map(Place::key).toList());
        Iterator<KeyedStore.Entry> entry = entries.iterator();
        pending.forEach((place, row) -> {
            Map<String, List<@Nullable String>> copies = entry.next().state.copies;
            if (row == null) {
                copies.remove(place.region());
            } else {
                copies.put(place.region(), row);
            }
        });
        store.write(entries);
        pending.clear();
        if (moving != null) {
            moving.clear();
        }
        pendingCharacters = 0;
    }

    @Override
    public void fill(List<Extract> extracts) {
        recordLedgers(extracts);
        for (Extract extract : extracts) {
            // Only a row that was moving can be in two snapshots, and only it needs the merge rule.
            boolean allNew = session.test("""
                    WITH added AS (INSERT INTO %1$s SELECT %2$s FROM %3$s u ON CONFLICT DO NOTHING RETURNING 1)
                    SELECT (SELECT count(*) FROM added) = (SELECT count(*) FROM %3$s)""".formatted(rows, layout.parseCells(), extract.rows()));
            if (!allNew) {
                putDiffering(extract);
                flush();
            }
        }
    }

    /** Rows are put before any is removed, so that one which has changed regions is never absent. */
    @Override
    public void reconcile(List<Extract> extracts, List<String> departedRegions) {
        recordLedgers(extracts);
        extracts.forEach(this::putDiffering);
        flush();
        for (Extract extract : extracts) {
            String absent = "NOT EXISTS (SELECT FROM " + extract.rows() + " u WHERE ";
            removeWhere(
                    extract.region(),
                    absent + layout.matches(key.indexes()) + ")",
                    absent + key.matchesSideRow() + ")");
        }
        departedRegions.forEach(region -> removeWhere(region, "true", "true"));
    }

    private void recordLedgers(List<Extract> extracts) {
        extracts.forEach(moves::record);
        movesChanged = true;
    }

    private void putDiffering(Extract extract) {
        String query = """
                SELECT %1$s FROM %2$s u WHERE NOT EXISTS (SELECT FROM %3$s m WHERE %4$s AND %5$s = %1$s)
                UNION ALL
                SELECT %1$s FROM %2$s u JOIN %6$s c ON %7$s WHERE c.region = %8$s""".formatted(
                        layout.cellsAsRow(),
                        extract.rows(),
                        rows,
                        layout.matches(layout.key()),
                        layout.printRow(),
                        store.copies(),
                        key.matchesSideRow(),
                        Names.literal(extract.region()));
        Cells.forEach(session, query, layout.width(), row -> {
            put(extract.region(), row);
            flushIfFull();
        });
    }

    private void removeWhere(String region, String mirrorRowIsAbsent, String sideRowIsAbsent) {
        String query = """
                SELECT ARRAY[%s] COLLATE "C" FROM %s m WHERE %s AND %s
                UNION ALL
                SELECT %s FROM %s c WHERE c.region = %s AND %s""".formatted(
                key.each((_, field) -> field.print("m"), ", "),
                rows,
                regionField < 0 ? "true" : "m." + layout.field(regionField).quoted() + " = " + Names.literal(region),
                mirrorRowIsAbsent,
                key.print(),
                store.copies(),
                Names.literal(region),
                sideRowIsAbsent);
        Cells.forEach(session, query, key.indexes().size(), keyValues -> {
            note(region, keyValues, null);
            flushIfFull();
        });
        flush();
    }

    @Override
    public void expire(List<String> regions, long mark, boolean snapshotsToo) {
        recordHalves();
        moves.expire(regions, mark, snapshotsToo);
        movesChanged = true;
    }

    /** A move is forgotten only now, when the row changes of both its halves are sure to have been given. */
    @Override
    public void finish() {
        recordHalves();
        while (movesChanged) {
            List<List<@Nullable String>> complete = moves.takeComplete();
            for (List<@Nullable String> keyValues : complete) {
                note(NO_REGION, keyValues, null);
            }
            movesChanged = complete.size() == Cells.BATCH_ROWS;
            flush();
        }
        flush();
    }
}

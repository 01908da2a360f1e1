package millrace.region.stream;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import millrace.postgres.Session;
import millrace.postgres.SqlResources;
import org.jspecify.annotations.Nullable;

/**
 * Reads and writes the {@link KeyState}s of a mirror, a batch at a time.
 *
 * <p>Nearly every copy both exists and is shown, and is then stored once, as the mirror's row. A side table has the rest.
 */
final class KeyedStore {
    private static final String SIDE_TABLES = SqlResources.read(KeyedStore.class, "side-tables.sql");
    private static final String READ_KEYS = SqlResources.read(KeyedStore.class, "read-keys.sql");

    /** The kinds of row that {@code read-keys.sql} gives. */
    private enum Fact {
        ALIAS,
        SHOWN,
        GHOST,
        HIDDEN,
        DEPARTED,
        ARRIVED,
        ONCE_DEPARTED,
        ONCE_ARRIVED
    }

    private record Found(int place, Fact fact, String subject, List<@Nullable String> row) {}

    /** The state of one key, and whether the side table had anything of it. */
    static final class Entry {
        final KeyState<List<@Nullable String>> state = new KeyState<>();
        private final List<@Nullable String> key;
        private final Set<String> ghosts = new HashSet<>();
        private boolean hadSideRows;

        private Entry(List<@Nullable String> key) {
            this.key = key;
        }
    }

    /** Each list is the parameters of one statement. */
    private static final class Writes {
        final List<List<@Nullable String>> deleted = new ArrayList<>();
        final List<List<@Nullable String>> updated = new ArrayList<>();
        final List<List<@Nullable String>> inserted = new ArrayList<>();
        final List<List<@Nullable String>> cleared = new ArrayList<>();
        final List<List<@Nullable String>> ghosts = new ArrayList<>();
        final List<List<@Nullable String>> hidden = new ArrayList<>();
    }

    private final Session session;
    private final String rows;
    private final String copies;
    private final Layout layout;
    private final MergeKey key;
    private final Function<List<@Nullable String>, String> regionOf;
    private final Map<String, String> pieces;

    KeyedStore(
            Session session,
            SharedTable table,
            String rows,
            MergeKey key,
            Function<List<@Nullable String>, String> regionOf) {
        this.session = session;
        this.rows = rows;
        this.key = key;
        this.regionOf = regionOf;
        layout = key.layout();
        copies = table.part("copies");
        pieces = Map.of(
                "rows", rows,
                "copies", copies,
                "moves", PendingMoves.name(table),
                "keys", key.names(),
                "key_arrays", key.arrays(),
                "declared_keys", key.each((name, field) -> field.declare(name), ", "),
                "typed_keys", key.each((name, field) -> field.parse(name) + " AS " + name, ", "),
                "mirror_row", layout.printRow(),
                "mirror_matches", key.each((name, field) -> field.equal("m." + field.quoted(), "u." + name), " AND "),
                "side_matches", key.each((name, field) -> field.equal("c." + name, "u." + name), " AND "));
    }

    String copies() {
        return copies;
    }

    void create() {
        session.execute(SqlResources.fillIn(SIDE_TABLES, pieces));
        if (!key.unique()) {
            session.execute("CREATE INDEX ON %s (%s)".formatted(rows, layout.quotedNames(key.indexes())));
        }
    }

    /** Gives an entry for each key. Equal keys get the same one. */
    List<Entry> read(List<List<@Nullable String>> keys) {
        Cells.planByIndex(session);
        List<Entry> entries = new ArrayList<>(keys.stream().map(Entry::new).toList());
        List<Found> facts = session.query(
                SqlResources.fillIn(READ_KEYS, pieces),
                row -> new Found(
                        row.getInt(1) - 1,
                        Fact.valueOf(row.getString(2)),
                        Objects.requireNonNullElse(row.getString(3), ""),
                        row.getString(2).equals("SHOWN") || row.getString(2).equals("HIDDEN")
                                ? Cells.of(row, 4, layout.width())
                                : List.of()),
                Cells.columns(keys));
        for (Found found : facts) {
            Entry entry = entries.get(found.place());
            entry.hadSideRows |= found.fact() == Fact.GHOST || found.fact() == Fact.HIDDEN;
            switch (found.fact()) {
                case ALIAS -> entries.set(found.place(), entries.get(Integer.parseInt(found.subject()) - 1));
                case SHOWN -> entry.state.shown.put(regionOf.apply(found.row()), found.row());
                case GHOST -> entry.ghosts.add(found.subject());
                case HIDDEN -> entry.state.copies.put(found.subject(), found.row());
                case DEPARTED -> entry.state.departed(found.subject());
                case ARRIVED -> entry.state.arrived(found.subject());
                case ONCE_DEPARTED -> entry.state.onceDeparted(found.subject());
                case ONCE_ARRIVED -> entry.state.onceArrived();
            }
        }
        for (Entry entry : entries) {
            entry.state.copies.putAll(entry.state.shown);
            entry.state.copies.keySet().removeAll(entry.ghosts);
        }
        return entries;
    }

    /** Stores entries whose copies have changed, and shows what the merge rule now chooses. */
    void write(List<Entry> entries) {
        var writes = new Writes();
        entries.stream().distinct().forEach(entry -> plan(entry, writes));
        String primaryKey = layout.key().stream().map(index -> "c" + index).collect(joining(", "));
        String keyArrays = String.join(", ", Collections.nCopies(layout.key().size(), "?::text[]"));
        String typedKey = key.each((name, field) -> field.parse(name), ", ");
        Cells.write(
                session,
                "DELETE FROM %s m USING unnest(%s) u (%s) WHERE %s"
                        .formatted(rows, keyArrays, primaryKey, layout.matches(layout.key())),
                writes.deleted);
        Cells.write(
                session,
                "UPDATE %s m SET (%s) = ROW(%s) FROM %s WHERE %s"
                        .formatted(
                                rows,
                                layout.each((_, field) -> field.quoted()),
                                layout.parseCells(),
                                layout.givenRows(),
                                layout.matches(layout.key())),
                writes.updated);
        Cells.write(
                session,
                "INSERT INTO %s SELECT %s FROM %s".formatted(rows, layout.parseCells(), layout.givenRows()),
                writes.inserted);
        Cells.write(
                session,
                "DELETE FROM %s c USING unnest(%s) u (%s) WHERE %s"
                        .formatted(copies, key.arrays(), key.names(), key.matchesSideRow()),
                writes.cleared);
        Cells.write(
                session,
                "INSERT INTO %s SELECT %s, region FROM unnest(%s, ?::text[]) u (%s, region)"
                        .formatted(copies, typedKey, key.arrays(), key.names()),
                writes.ghosts);
        Cells.write(
                session,
                "INSERT INTO %s SELECT %s, region, %s FROM unnest(%s, ?::text[]) u (%s, region)"
                        .formatted(
                                copies,
                                typedKey,
                                layout.cellsAsRow(),
                                layout.each((_, _) -> "?::text[]"),
                                layout.cells()),
                writes.hidden);
    }

    private void plan(Entry entry, Writes writes) {
        KeyState<List<@Nullable String>> state = entry.state;
        Map<String, List<@Nullable String>> chosen = state.choose(key.unique());
        Map<String, List<@Nullable String>> before = byIdentity(state.shown);
        byIdentity(chosen).forEach((identity, row) -> {
            List<@Nullable String> old = before.remove(identity);
            if (!row.equals(old)) {
                (old == null ? writes.inserted : writes.updated).add(row);
            }
        });
        for (List<@Nullable String> row : before.values()) {
            writes.deleted.add(Cells.pick(row, layout.key()));
        }
        if (entry.hadSideRows) {
            writes.cleared.add(entry.key);
        }
        for (String region : chosen.keySet()) {
            if (!state.copies.containsKey(region)) {
                writes.ghosts.add(Cells.joined(entry.key, Collections.singletonList(region)));
            }
        }
        state.copies.forEach((String region, List<@Nullable String> row) -> {
            if (!chosen.containsKey(region)) {
                writes.hidden.add(Cells.joined(row, Collections.singletonList(region)));
            }
        });
    }

    /** Under a unique key, a copy that takes another's place is the same row of the mirror. */
    private Map<String, List<@Nullable String>> byIdentity(Map<String, List<@Nullable String>> byRegion) {
        Map<String, List<@Nullable String>> identified = new HashMap<>();
        byRegion.forEach((region, row) -> identified.put(key.unique() ? "" : region, row));
        return identified;
    }
}

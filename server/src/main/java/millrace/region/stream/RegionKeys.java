package millrace.region.stream;

import static java.util.stream.Collectors.joining;

import it.unimi.dsi.fastutil.ints.Int2ObjectMap;
import it.unimi.dsi.fastutil.ints.Int2ObjectOpenHashMap;
import it.unimi.dsi.fastutil.longs.LongOpenHashSet;
import it.unimi.dsi.fastutil.longs.LongSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiPredicate;
import millrace.catalog.SchemaChange;
import millrace.catalog.Table;
import millrace.change.Relation;
import millrace.change.Transaction;
import millrace.postgres.Database;
import millrace.postgres.Session;
import millrace.region.topology.RegionalTable;
import millrace.region.topology.Topology;
import millrace.sql.Names;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one other region's keys in the {@link HintMap}: each table's by a scan, and from then on by the stream.
 * Thread-safe.
 */
final class RegionKeys {
    private static final Logger LOG = LoggerFactory.getLogger(RegionKeys.class);

    /** Past this many deletes in one scan, some of their keys may come back as wrong hints. */
    private static final int MAX_REMOVED = 1 << 20;

    /** @param oid that of its partition in that region */
    private record Scanned(int oid, List<RegionalTable.Key> keys) {}

    private final HintMap map;
    private final int region;
    private final Topology topology;
    private final Runnable onOutdated;

    /** By table id, from the start of its scan. */
    private final Map<Integer, Scanned> scanned = new ConcurrentHashMap<>();

    private final AtomicBoolean busy = new AtomicBoolean();

    /** What the stream has deleted during a scan, whose snapshot may still have it. Guarded by this monitor. */
    private @Nullable LongSet removed;

    /** @param region its number in the map */
    RegionKeys(HintMap map, int region, Topology topology, Runnable onOutdated) {
        this.map = map;
        this.region = region;
        this.topology = topology;
        this.onOutdated = onOutdated;
    }

    private static List<RegionalTable.Key> keysOf(RegionalTable table) {
        return table.keys().stream().filter(RegionalTable.Key::global).toList();
    }

    /** Starts the scans that are due. It does not block. */
    void level(Feed feed) {
        Map<Integer, RegionalTable> tables = new HashMap<>();
        topology.catalog().tables().forEach(table -> tables.put(table.id(), table));
        forgetIf((id, known) -> !tables.containsKey(id) || !known.keys().equals(keysOf(tables.get(id))));
        tables.values()
                .removeIf(table ->
                        scanned.containsKey(table.id()) || keysOf(table).isEmpty());
        if (!tables.isEmpty() && feed.isStreaming() && !busy.getAndSet(true)) {
            Thread.ofPlatform().name("hints-" + feed.region()).daemon().start(() -> scanAll(feed, tables.values()));
        }
    }

    void forgetAll() {
        forgetIf((_, _) -> true);
    }

    private void forgetIf(BiPredicate<Integer, Scanned> isOutdated) {
        scanned.forEach((id, known) -> {
            if (isOutdated.test(id, known) && scanned.remove(id, known)) {
                map.clear(id, region);
                onOutdated.run();
            }
        });
    }

    private void scanAll(Feed feed, Collection<RegionalTable> tables) {
        boolean whole = true;
        for (RegionalTable table : tables) {
            try {
                noteRemovalsIn(new LongOpenHashSet());
                var _ = feed.ask(session -> scan(session, table));
            } catch (RuntimeException e) {
                whole = false;
                scanned.remove(table.id());
                LOG.debug(
                        "The keys of {} in region {} will be read again: {}",
                        table.name(),
                        feed.region(),
                        e.getMessage());
            }
        }
        noteRemovalsIn(null);
        busy.set(false);
        if (whole) {
            onOutdated.run();
        }
    }

    private synchronized void noteRemovalsIn(@Nullable LongSet set) {
        removed = set;
    }

    private boolean scan(Session session, RegionalTable table) {
        List<RegionalTable.Key> keys = keysOf(table);
        int oid = session.query(
                        "SELECT millrace_mirror.follow(?, ?)::int8",
                        row -> (int) row.getLong(1),
                        table.id(),
                        topology.here())
                .getFirst();
        scanned.put(table.id(), new Scanned(oid, keys));
        List<String> columns =
                keys.stream().flatMap(key -> key.columns().stream()).distinct().toList();
        var layout = new Relation(
                oid,
                table.stored(),
                columns.stream().map(name -> new Relation.Field(name, 0, 0)).toList());
        var hasher = new Hasher(table);
        session.copy(
                "SELECT %s FROM %s"
                        .formatted(
                                columns.stream().map(Names::quote).collect(joining(", ")),
                                Database.quote(table.stored())),
                columns.size(),
                row -> putScanned(hasher.hash(layout, row)));
        return true;
    }

    private synchronized void putScanned(long[] keys) {
        for (long key : keys) {
            if (key != 0 && (removed == null || !removed.contains(key))) {
                map.put(key, region);
            }
        }
    }

    private synchronized void replace(long before, long after) {
        if (before != 0) {
            map.remove(before, region);
            if (removed != null && removed.size() < MAX_REMOVED) {
                removed.add(before);
            }
        }
        if (after != 0) {
            map.put(after, region);
        }
    }

    /** Takes transactions of the region's stream. They may be ones that it has had before. */
    void accept(List<Transaction> transactions) {
        var reader = new KeyReader();
        transactions.forEach(transaction -> transaction.read(reader));
    }

    /** Hashes each global key of a table's rows. */
    private static final class Hasher {
        private final int table;
        private final List<RegionalTable.Key> keys;
        private final List<ColumnPicker> pickers;

        Hasher(RegionalTable table) {
            this.table = table.id();
            keys = keysOf(table);
            pickers = keys.stream().map(key -> new ColumnPicker(key.columns())).toList();
        }

        long[] hash(Relation relation, @Nullable Row row) {
            long[] hashes = new long[keys.size()];
            for (int key = 0; row != null && key < hashes.length; key++) {
                hashes[key] = HintMap.hash(
                        table, keys.get(key).columns(), pickers.get(key).pick(relation, row));
            }
            return hashes;
        }
    }

    private final class KeyReader implements Transaction.Reader {
        private final Int2ObjectMap<Optional<Hasher>> hashers = new Int2ObjectOpenHashMap<>();

        /** A table's schema is its own, and keeps its name when the table changes its. */
        private Optional<Hasher> hasherOf(Relation relation) {
            return hashers.computeIfAbsent(
                    relation.oid(),
                    _ -> topology.catalog().tables().stream()
                            .filter(table -> table.stored()
                                    .schema()
                                    .equals(relation.name().schema()))
                            .findAny()
                            .map(Hasher::new));
        }

        @Override
        public boolean wants(Relation relation) {
            return hasherOf(relation).isPresent();
        }

        @Override
        public void row(Relation relation, long index, @Nullable Row before, @Nullable Row after) {
            Hasher hasher = hasherOf(relation).orElseThrow();
            long[] old = hasher.hash(relation, before);
            long[] now = hasher.hash(relation, after);
            for (int key = 0; key < old.length; key++) {
                replace(old[key] == now[key] ? 0 : old[key], now[key]);
            }
        }

        @Override
        public void lost(int relationOid, String reason) {
            forgetIf((_, known) -> known.oid() == relationOid);
        }

        @Override
        public void redefined(Table table, SchemaChange.Facts facts) {}

        @Override
        public void dropped(int tableOid) {}
    }
}

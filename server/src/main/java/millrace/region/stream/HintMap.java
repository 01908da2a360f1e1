package millrace.region.stream;

import it.unimi.dsi.fastutil.HashCommon;
import java.util.List;
import java.util.concurrent.atomic.AtomicLongArray;
import millrace.types.Row;

/**
 * Which regions hold which keys, in eight bytes a key. It grows to a bound, and past that forgets keys at random.
 *
 * <p>An entry is 48 bits of a key's hash, 12 of its table's id and 4 for its region. It lies in one of two buckets. Each
 * region's copy of a key has an entry of its own, so the map ends up the same in whatever order the streams arrive.
 *
 * <p>Thread-safe. Lookups take no lock.
 */
final class HintMap {
    static final int NOWHERE = -1;

    private static final int BUCKET = 8;
    private static final int FIRST_ENTRIES = 1 << 10;
    private static final int REGION_BITS = 4;
    private static final int TAG_BITS = 16;
    private static final long REGION_MASK = (1L << REGION_BITS) - 1;
    private static final long TAG_MASK = (1L << TAG_BITS) - 1;

    private final int maxEntries;
    private volatile AtomicLongArray entries;
    private int size;
    private int victim;

    HintMap(long maxBytes) {
        maxEntries = Integer.highestOneBit(Math.clamp(maxBytes / Long.BYTES, FIRST_ENTRIES, 1 << 27));
        entries = new AtomicLongArray(FIRST_ENTRIES);
    }

    /** Stands for the values of some columns, whatever their order. A NULL has no place, and gives zero. */
    static long hash(int table, List<String> columns, Row values) {
        long sum = table;
        for (int slot = 0; slot < columns.size(); slot++) {
            if (values.isNull(slot)) {
                return 0;
            }
            long hash = columns.get(slot).hashCode();
            for (int at = values.start(slot), end = at + values.length(slot); at < end; at++) {
                hash = (hash ^ (values.data()[at] & 0xFF)) * 0x9E3779B97F4A7C15L;
                hash ^= hash >>> 32;
            }
            sum += HashCommon.murmurHash3(hash);
        }
        return HashCommon.murmurHash3(sum) << TAG_BITS | 1L << 63 | tag(table, NOWHERE);
    }

    private static long tag(int table, int region) {
        return ((long) table << REGION_BITS | (region + 1)) & TAG_MASK;
    }

    /** A region from 0 to 14, or {@link #NOWHERE}. */
    int get(long key) {
        AtomicLongArray table = entries;
        for (int probe = 0; probe < 2 * BUCKET; probe++) {
            long entry = table.getOpaque(place(table, key, probe));
            if (entry != 0 && (entry & ~REGION_MASK) == key) {
                return (int) (entry & REGION_MASK) - 1;
            }
        }
        return NOWHERE;
    }

    /** Probes alternate between the two buckets, which keeps them equally full. */
    private static int place(AtomicLongArray table, long entry, int probe) {
        long hash = entry >>> TAG_BITS;
        int bucket = (int) ((probe & 1) == 0 ? hash : HashCommon.murmurHash3(hash));
        return (bucket * BUCKET + probe / 2) & (table.length() - 1);
    }

    private static int find(AtomicLongArray table, long entry, long content) {
        for (int probe = 0; probe < 2 * BUCKET; probe++) {
            int place = place(table, entry, probe);
            if (table.getPlain(place) == content) {
                return place;
            }
        }
        return -1;
    }

    synchronized void put(long key, int region) {
        long entry = key | (region + 1);
        if (find(entries, entry, entry) >= 0) {
            return;
        }
        while (find(entries, entry, 0) < 0 && entries.length() < maxEntries) {
            grow();
        }
        int free = find(entries, entry, 0);
        size += free < 0 ? 0 : 1;
        victim = (victim + 1) % (2 * BUCKET);
        entries.setOpaque(free < 0 ? place(entries, entry, victim) : free, entry);
    }

    private void grow() {
        var larger = new AtomicLongArray(2 * entries.length());
        int kept = 0;
        for (int place = 0; place < entries.length(); place++) {
            long entry = entries.getPlain(place);
            int free = entry == 0 ? -1 : find(larger, entry, 0);
            if (free >= 0) {
                larger.setPlain(free, entry);
                kept++;
            }
        }
        entries = larger;
        size = kept;
    }

    synchronized void remove(long key, int region) {
        long entry = key | (region + 1);
        int place = find(entries, entry, entry);
        if (place >= 0) {
            entries.setOpaque(place, 0);
            size--;
        }
    }

    /** Forgets one region's keys of a table. */
    synchronized void clear(int table, int region) {
        int removed = 0;
        for (int place = 0; place < entries.length(); place++) {
            if ((entries.getPlain(place) & TAG_MASK) == tag(table, region)) {
                entries.setOpaque(place, 0);
                removed++;
            }
        }
        size -= removed;
    }

    synchronized int size() {
        return size;
    }

    long bytes() {
        return (long) entries.length() * Long.BYTES;
    }
}

package millrace.dataflow;

import it.unimi.dsi.fastutil.HashCommon;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import millrace.types.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * A hash table from packed keys to entries that hold their own key: a {@link Bucket} or a {@link Keyed}. It probes
 * linearly and keeps each hash, so a lookup reads one entry and growing reads none. A large table is in segments that
 * grow apart, so no one change moves more than a small part of it.
 *
 * <p>{@link #set} and {@link #remove} act on the place that the last {@link #find} or {@link #findAny} came to.
 */
final class KeyTable {
    private static final int SEGMENT_BITS = 8;
    private static final int SPLIT_CAPACITY = 1 << 15;
    private static final int MIN_CAPACITY = 4;
    private static final int CACHED_KEYS = 4_096;
    private static final int MIN_PREFETCH_ROWS = 4;
    private static final int PREFETCH_KEYS = 64;
    private static final int LINE_BYTES = 64;
    private static final AtomicLong SALTS = new AtomicLong();

    /** An entry that is an object. */
    abstract static class Keyed {
        /** A {@link Bucket} with no rows. */
        final byte[] key;

        Keyed(byte[] key) {
            this.key = key;
        }

        /** Reads a little of each object that a change to this will read, and gives any number made from that. */
        int prefetch() {
            return key.length;
        }
    }

    private static final class Segment {
        /** Zero marks an empty slot. */
        int[] hashes = new int[MIN_CAPACITY];

        @Nullable
        Object[] entries = new Object[MIN_CAPACITY];

        int size;

        long bytes() {
            return 24 + 2 * Meter.array(4L * hashes.length);
        }
    }

    private final Meter meter;
    /** Each table has its own, or moving entries between two in slot order would pile them up. */
    private final long salt = HashCommon.mix(SALTS.incrementAndGet());

    private Segment segment = new Segment();
    private Segment[] segments = {segment};
    private int slot;
    private int hash;
    /** Java has no prefetch instruction, and would drop a read whose value goes nowhere. */
    @SuppressWarnings("UnusedVariable")
    private int prefetched;

    KeyTable(Meter meter) {
        this.meter = meter;
        meter.bytes += segment.bytes();
    }

    @Nullable
    Object find(Bytes key) {
        return find(key.array(), 0, key.size());
    }

    @Nullable
    Object find(byte[] key, int start, int length) {
        int wanted = hashOf(key, start, length);
        Segment within = segmentOf(wanted);
        int[] hashes = within.hashes;
        int mask = hashes.length - 1;
        hash = wanted;
        segment = within;
        for (int at = wanted & mask; ; at = (at + 1) & mask) {
            if (hashes[at] == 0) {
                slot = at;
                return null;
            }
            if (hashes[at] == wanted) {
                Object entry = Objects.requireNonNull(within.entries[at]);
                if (Bucket.hasKey(keyOf(entry), key, start, length)) {
                    slot = at;
                    return entry;
                }
            }
        }
    }

    private int hashOf(byte[] key, int start, int length) {
        int keyHash = Packing.hash(key, start, length, salt);
        return keyHash == 0 ? 1 : keyHash;
    }

    /** Readies the entries of some of a batch's rows, from this one on. Returns the first row that it left out. */
    int prefetch(Batch in, int first, int[] keyColumns, Bytes scratch) {
        if (in.size() - first < MIN_PREFETCH_ROWS || (segments.length == 1 && segment.size <= CACHED_KEYS)) {
            return Integer.MAX_VALUE;
        }
        int[] hashes = new int[PREFETCH_KEYS];
        int count = 0;
        int row = first;
        while (row < in.size() && count < hashes.length) {
            in.pack(row, keyColumns, scratch);
            hashes[count++] = hashOf(scratch.array(), 0, scratch.size());
            row += in.agreesWithNext(row, keyColumns) ? 2 : 1;
        }
        prefetch(hashes, count);
        return row;
    }

    /**
     * Draws some keys' slots and entries into the processor's cache. Each loop's reads are independent, so their misses
     * overlap, whereas each {@link #find} would wait for its own two in turn. It overwrites the hashes.
     */
    private void prefetch(int[] keyHashes, int count) {
        int read = 0;
        boolean keyed = false;
        for (int i = 0; i < count; i++) {
            Segment within = segmentOf(keyHashes[i]);
            int at = keyHashes[i] & (within.hashes.length - 1);
            read += within.hashes[at] + (within.entries[at] == null ? 0 : 1);
        }
        for (int i = 0; i < count; i++) {
            Segment within = segmentOf(keyHashes[i]);
            int mask = within.hashes.length - 1;
            int at = keyHashes[i] & mask;
            while (within.hashes[at] != keyHashes[i] && within.hashes[at] != 0) {
                at = (at + 1) & mask;
            }
            keyHashes[i] = (keyHashes[i] & ~mask) | at;
        }
        for (int i = 0; i < count; i++) {
            Segment within = segmentOf(keyHashes[i]);
            if (within.entries[keyHashes[i] & (within.entries.length - 1)] instanceof byte[] bucket) {
                int last = Math.min(bucket.length, 3 * LINE_BYTES) - 1;
                read += bucket[last / 3] + bucket[2 * last / 3] + bucket[last];
            } else {
                keyed = true;
            }
        }
        for (int i = 0; keyed && i < count; i++) {
            Segment within = segmentOf(keyHashes[i]);
            if (within.entries[keyHashes[i] & (within.entries.length - 1)] instanceof Keyed entry) {
                read += entry.prefetch();
            }
        }
        prefetched += read;
    }

    /** Some entry, or null if there is none. */
    @Nullable
    Object findAny() {
        for (Segment each : segments) {
            if (each.size > 0) {
                int mask = each.hashes.length - 1;
                // Starting anywhere keeps a table that is being emptied evenly filled, and the search short.
                slot = HashCommon.mix(each.size) & mask;
                while (each.hashes[slot] == 0) {
                    slot = (slot + 1) & mask;
                }
                segment = each;
                return each.entries[slot];
            }
        }
        return null;
    }

    static byte[] keyOf(Object entry) {
        return entry instanceof byte[] bucket ? bucket : ((Keyed) entry).key;
    }

    void set(Object entry) {
        segment.entries[slot] = entry;
        if (segment.hashes[slot] == 0) {
            segment.hashes[slot] = hash;
            segment.size++;
            if (segment.size > segment.hashes.length / 4 * 3) {
                if (segments.length == 1 && segment.hashes.length == SPLIT_CAPACITY) {
                    split();
                } else {
                    resize(segment, 2 * segment.hashes.length);
                }
            }
        }
    }

    void remove(Keyed entry) {
        find(entry.key, Bucket.keyStart(entry.key), Bucket.keyLength(entry.key));
        remove();
    }

    /** Moves later entries back into the gap, so that there are no tombstones. */
    void remove() {
        int[] hashes = segment.hashes;
        int mask = hashes.length - 1;
        int gap = slot;
        for (int at = (gap + 1) & mask; hashes[at] != 0; at = (at + 1) & mask) {
            if (((at - hashes[at]) & mask) >= ((at - gap) & mask)) {
                hashes[gap] = hashes[at];
                segment.entries[gap] = segment.entries[at];
                gap = at;
            }
        }
        hashes[gap] = 0;
        segment.entries[gap] = null;
        segment.size--;
        if (segment.size < hashes.length / 8) {
            resize(segment, hashes.length / 2);
        }
    }

    private Segment segmentOf(int keyHash) {
        return segments[(keyHash >>> (Integer.SIZE - SEGMENT_BITS)) & (segments.length - 1)];
    }

    private void split() {
        Segment whole = segment;
        segments = new Segment[1 << SEGMENT_BITS];
        Arrays.setAll(segments, _ -> new Segment());
        meter.bytes += segments.length * (segments[0].bytes() + 4) - whole.bytes();
        for (int at = 0; at < whole.hashes.length; at++) {
            if (whole.hashes[at] != 0) {
                hash = whole.hashes[at];
                segment = segmentOf(hash);
                slot = freeSlot(segment.hashes, hash);
                set(Objects.requireNonNull(whole.entries[at]));
            }
        }
    }

    private void resize(Segment resized, int capacity) {
        int[] hashes = resized.hashes;
        @Nullable Object[] entries = resized.entries;
        meter.bytes -= resized.bytes();
        resized.hashes = new int[capacity];
        resized.entries = new Object[capacity];
        meter.bytes += resized.bytes();
        for (int at = 0; at < hashes.length; at++) {
            if (hashes[at] != 0) {
                int free = freeSlot(resized.hashes, hashes[at]);
                resized.hashes[free] = hashes[at];
                resized.entries[free] = entries[at];
            }
        }
    }

    private static int freeSlot(int[] hashes, int keyHash) {
        int mask = hashes.length - 1;
        int at = keyHash & mask;
        while (hashes[at] != 0) {
            at = (at + 1) & mask;
        }
        return at;
    }
}

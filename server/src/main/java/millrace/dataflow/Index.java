package millrace.dataflow;

import java.util.List;
import java.util.Objects;
import millrace.types.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * Packed rows with signed counts, by packed key. A key's <em>group</em> is a {@link Bucket}, or a {@link LargeGroup}
 * once it outgrows that. A row whose count is zero is not held, nor is a key with no rows.
 */
final class Index {
    private static final int MAX_BUCKET_ROWS = 24;

    private final Meter meter = new Meter();
    private final KeyTable table = new KeyTable(meter);
    private @Nullable Object opened;
    private @Nullable Object stored;

    boolean isEmpty() {
        return table.findAny() == null;
    }

    long bytes() {
        return meter.bytes;
    }

    @Nullable
    Object group(Bytes key) {
        return table.find(key);
    }

    /** See {@link KeyTable#prefetch}. */
    int prefetch(Batch in, int first, int[] keyColumns, Bytes scratch) {
        return table.prefetch(in, first, keyColumns, scratch);
    }

    static long rows(@Nullable Object group) {
        return group == null ? 0 : group instanceof byte[] bucket ? Bucket.rows(bucket) : ((LargeGroup) group).rows();
    }

    static List<byte[]> buckets(@Nullable Object group) {
        return group == null
                ? List.of()
                : group instanceof byte[] bucket ? List.of(bucket) : ((LargeGroup) group).buckets();
    }

    static long countOf(@Nullable Object group, byte[] row, int start, int length) {
        if (group instanceof byte[] bucket) {
            return Bucket.countOf(bucket, row, start, length);
        }
        return group == null ? 0 : ((LargeGroup) group).countOf(row, start, length);
    }

    /**
     * Starts a run of {@link #add}s to one key. Nothing else may be called until {@link #close}.
     *
     * @param rowBytes the length of the first row, for which a new group has room
     */
    void open(Bytes key, int rowBytes) {
        stored = table.find(key);
        opened = stored;
        if (opened == null) {
            byte[] bucket = Bucket.empty(key.array(), 0, key.size(), rowBytes + 2);
            meter.bytes += Meter.of(bucket);
            opened = bucket;
        }
    }

    void add(Bytes row, long count) {
        if (opened instanceof byte[] bucket) {
            byte[] after = Bucket.add(bucket, row.array(), 0, row.size(), count, meter);
            opened = Bucket.rows(after) > MAX_BUCKET_ROWS ? new LargeGroup(after, meter) : after;
        } else {
            ((LargeGroup) Objects.requireNonNull(opened)).add(row.array(), 0, row.size(), count, meter);
        }
    }

    void close() {
        Object group = Objects.requireNonNull(opened);
        if (rows(group) == 0) {
            if (group instanceof LargeGroup large) {
                while (!large.buckets().isEmpty()) {
                    large.removeBucket(meter);
                }
            } else {
                meter.bytes -= Meter.of((byte[]) group);
            }
            if (stored != null) {
                table.remove();
            }
        } else if (!group.equals(stored)) {
            table.set(group);
        }
    }

    void add(Bytes key, Bytes row, long count) {
        open(key, row.size());
        add(row, count);
        close();
    }

    /**
     * Takes out a few rows of some key, which it puts in {@code key}, or returns null if there are none. What is left
     * can be read, but no longer added to.
     */
    byte @Nullable [] removeBucket(Bytes key) {
        Object group = table.findAny();
        if (group == null) {
            return null;
        }
        byte[] keyed = KeyTable.keyOf(group);
        key.truncate(0).add(keyed, Bucket.keyStart(keyed), Bucket.keyLength(keyed));
        if (group instanceof LargeGroup large) {
            if (large.buckets().size() == 1) {
                table.remove();
            }
            return large.removeBucket(meter);
        }
        table.remove();
        meter.bytes -= Meter.of(keyed);
        return keyed;
    }
}

package millrace.kafka;

import java.io.IOException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The topic's committed records. Their offsets rise, with gaps where Kafka keeps markers and aborted records. */
interface Partition {
    /** What a search looks at first, since most readers are near the end, and one fetch then answers every step. */
    int NEAR_END = 64;

    record Entry(long offset, Chunk chunk) {}

    /** The lowest offset that retention has left. */
    long start() throws IOException;

    /** The offset after all that is committed. */
    long end() throws IOException;

    /** The first record at or after {@code from} and before {@code to}. It waits for a {@code to} beyond the end. */
    @Nullable
    Entry first(long from, long to) throws IOException;

    /** The last record before {@code to} that passes a test, which no record passes after one has failed it. */
    default @Nullable Entry last(long to, Predicate<Chunk> test) throws IOException {
        Entry best = null;
        long low = start();
        long high = to;
        for (long middle = Math.max(low, high - NEAR_END); low < high; middle = (low + high) >>> 1) {
            Entry found = first(middle, high);
            if (found != null && test.test(found.chunk())) {
                best = found;
                low = found.offset() + 1;
            } else {
                high = middle;
            }
        }
        return best;
    }

    /** Null if the topic is empty. */
    default @Nullable Entry tail() throws IOException {
        return last(end(), _ -> true);
    }
}

package millrace.log;

import java.util.ArrayList;
import java.util.List;

/**
 * One snapshot of a log, which the messages after its base continue.
 *
 * @param base the position of the last transaction that was folded into it, or 0 for the first load
 * @param folded the log's volume at that point
 */
record Generation(long base, List<Chunk> chunks, Volume folded) {
    Generation {
        chunks = List.copyOf(chunks);
    }

    /** The offset that the end of a snapshot stands for. */
    static LogOffset endOf(long base) {
        return base == 0 ? LogOffset.SNAPSHOT_END : new LogOffset(base, LogOffset.INFINITY);
    }

    LogOffset end() {
        return endOf(base);
    }

    long bytes() {
        long total = 0;
        for (Chunk chunk : chunks) {
            total += chunk.length();
        }
        return total;
    }

    /** The part of its bytes that lies outside the key-value store. */
    long fileBytes() {
        return chunks.isEmpty() || !chunks.getLast().inline()
                ? bytes()
                : bytes() - chunks.getLast().length();
    }

    Generation withVerified(int number) {
        var checked = new ArrayList<>(chunks);
        checked.set(number, chunks.get(number).asVerified());
        return new Generation(base, checked, folded);
    }
}

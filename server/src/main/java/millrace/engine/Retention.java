package millrace.engine;

import java.util.ArrayDeque;
import java.util.Deque;
import millrace.log.LogOffset;
import org.jspecify.annotations.Nullable;

/**
 * Works out how much of one log's replaced history its readers may still need.
 *
 * <p>A reader is not known between its requests. So each request holds its place for a time, and so does a snapshot
 * that has just been replaced, for those who are busy with a response. No hold lasts past a limit, or a reader that is
 * slower than the stream would keep everything.
 */
final class Retention {
    private record Mark(long nanos, LogOffset offset) {}

    /** Rising in both time and offset: a hold is forgotten once a later one keeps as much. */
    private final Deque<Mark> holds = new ArrayDeque<>();
    /** When each snapshot came, and where it ends. */
    private final Deque<Mark> snapshots = new ArrayDeque<>();

    private LogOffset overdue = LogOffset.BEFORE_ALL;
    private boolean compacted;

    void hold(long nanos, LogOffset offset) {
        while (!holds.isEmpty() && !offset.isAfter(holds.getLast().offset())) {
            holds.removeLast();
        }
        holds.add(new Mark(nanos, offset));
    }

    void noteSnapshot(long nanos, LogOffset end) {
        snapshots.add(new Mark(nanos, end));
    }

    /** As {@link #noteSnapshot}, for one that has only just been made. */
    void noteCompaction(long nanos, LogOffset end) {
        noteSnapshot(nanos, end);
        compacted = true;
    }

    boolean wasCompactedSince(long nanos) {
        return compacted && !snapshots.isEmpty() && snapshots.getLast().nanos() - nanos > 0;
    }

    /** The earliest offset to keep serving, or null if nobody is behind. */
    @Nullable
    LogOffset needed(long nanos, long graceNanos, long limitNanos) {
        while (!holds.isEmpty() && nanos - holds.getFirst().nanos() >= graceNanos) {
            holds.remove();
        }
        while (!snapshots.isEmpty() && nanos - snapshots.getFirst().nanos() >= limitNanos) {
            overdue = snapshots.remove().offset();
        }
        if (holds.isEmpty()) {
            return null;
        }
        LogOffset held = holds.getFirst().offset();
        return overdue.isAfter(held) ? overdue : held;
    }
}

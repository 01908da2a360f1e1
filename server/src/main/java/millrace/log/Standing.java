package millrace.log;

/**
 * Where a reader's offset stands in a log at one moment.
 *
 * <p>A {@code lastSeen} promises that no message after {@code head} has a position at or below it.
 */
public sealed interface Standing {
    /** Messages follow the offset. A page that ends at {@code head} brings the reader up to date. */
    record Behind(LogOffset head, long lastSeen) implements Standing {}

    /** Nothing follows the offset. The reader continues from {@code resumeAt}, which is never before its offset. */
    record UpToDate(LogOffset resumeAt, long lastSeen) implements Standing {}

    /** The log cannot answer for this offset yet. */
    enum Unreached implements Standing {
        /** It is still loading or replaying, so the offset may be sound: the reader should retry. */
        PENDING,
        /** Its store has closed. The next one may have the log again, as another object. */
        CLOSED,
        /** It is current, and never issued such an offset. */
        OUT_OF_BOUNDS
    }

    /** The log was dropped, or the part of it that follows the offset. */
    enum Gone implements Standing {
        GONE
    }
}

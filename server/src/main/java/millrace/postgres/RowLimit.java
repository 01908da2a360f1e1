package millrace.postgres;

import static java.util.stream.Collectors.joining;

import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.metrics.Heap;

/**
 * Keeps out a row that would exhaust the heap. It would come again after every restart, and stop all other shapes too.
 *
 * <p>A row is held several times over on its way to a log, so the limit is an eighth of the heap, and less once that is
 * filling. A change counts its old row and its new one.
 */
public final class RowLimit {
    private static final long MAX_BYTES = Heap.share(8);
    private static final int COPIES = 4;
    private static final int LOOKS = 6;
    private static final Duration BETWEEN_LOOKS = Duration.ofSeconds(1);

    /** JSON spells a control character in this many bytes. */
    private static final int LONGEST_ESCAPE = 6;

    /** Rows up to this size are not looked at. */
    private static final long SMALL_BYTES = MAX_BYTES / 8;

    /** Postgres sends no longer message. */
    private static final long LONGEST_LINE = 1 << 30;

    /** LZ4 stores a value in no less than this share of its size. */
    private static final int BEST_COMPRESSION = 256;

    private static final String ALARM = "millrace: the row is over the limit";

    static final String PROBLEM =
            "too large for the server's heap. The limit is %d MiB, and less as the heap fills: raise -Xmx in MILLRACE_JAVA_OPTS"
                    .formatted(MAX_BYTES >> 20);

    private RowLimit() {}

    /** It can wait, and pause the process. */
    static boolean admits(long bytes) {
        return bytes <= SMALL_BYTES || (bytes <= MAX_BYTES && awaitRoom(COPIES * bytes));
    }

    /** As above, for the size that these bytes would have as JSON. */
    static boolean admits(byte[] array, int start, int length) {
        if (length <= SMALL_BYTES) {
            return true;
        }
        long bytes = length;
        for (int at = start; at < start + length; at++) {
            bytes += switch (array[at]) {
                case '"', '\\', '\n', '\r', '\t' -> 1;
                default -> (array[at] & 0xFF) < ' ' ? LONGEST_ESCAPE - 1 : 0;
            };
        }
        // One copy is in the heap already.
        return bytes <= MAX_BYTES && awaitRoom(COPIES * bytes - length);
    }

    /** The last large row may still be on its way to a log. */
    private static boolean awaitRoom(long bytes) {
        for (int left = LOOKS; !Heap.hasRoomToGrow(bytes); left--) {
            if (left == 1) {
                return false;
            }
            LockSupport.parkNanos(BETWEEN_LOOKS.toNanos());
        }
        return true;
    }

    /**
     * SQL that is NULL, or fails if these quoted columns are over the limit. The driver allocates a row before anything can
     * look at it, so Postgres must hold back one that the heap could not take even once. Empty if there is no such row.
     */
    public static Optional<String> guard(List<String> columns) {
        if (Heap.share(COPIES) >= LONGEST_LINE) {
            return Optional.empty();
        }
        // The first test is of stored sizes, which costs next to nothing.
        return Optional.of("(CASE WHEN greatest(%s) > %d AND %s > %d THEN '%s' END)::int"
                .formatted(
                        each(columns, "pg_column_size(%s)", ", "),
                        MAX_BYTES / BEST_COMPRESSION,
                        each(columns, "coalesce(octet_length(%s::text), 0)::int8", " + "),
                        MAX_BYTES,
                        ALARM));
    }

    private static String each(List<String> columns, String form, String separator) {
        return columns.stream().map(form::formatted).collect(joining(separator));
    }

    static boolean isFromGuard(SQLException error) {
        return String.valueOf(error.getMessage()).contains(ALARM);
    }

    static MillraceException refusal() {
        return new MillraceException(ErrorCode.NO_ROOM, "A row is " + PROBLEM + ".");
    }
}

package millrace.engine;

import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.metrics.Heap;
import millrace.postgres.TableReader;
import millrace.shape.Supporters;

/**
 * Refuses new work that the heap has no room for. A request's share is held until its work has ended, whether or not its
 * client is still there. Thread-safe.
 */
final class Headroom {
    /** A thread's stack, and the catalog's answers. */
    private static final int REQUEST_KIB = 16;

    /** A list of small numbers is the worst case: each has a token, a syntax node and an expression. */
    private static final int CHARS_PER_KIB = 8;

    /** A value is also routed, and the tables that hold it double as they grow. */
    private static final int SPARE_BYTES_PER_VALUE = 48;

    private static final int ROWS_PER_LOOK = 4096;

    private final int capacityKib = (int) (Heap.share(8) >> 10);
    private final Semaphore freeKib = new Semaphore(capacityKib);

    /**
     * Takes room to parse and bind so much SQL, and gives what returns it.
     *
     * @throws MillraceException if there is none
     */
    Runnable admit(int chars) {
        int kib = Math.min(REQUEST_KIB + chars / CHARS_PER_KIB, capacityKib);
        if (!freeKib.tryAcquire(kib)) {
            throw new MillraceException(
                    ErrorCode.UNAVAILABLE, "The server is opening as many shapes as its memory allows. Try again.");
        }
        return () -> freeKib.release(kib);
    }

    static void requireForShape() {
        if (!Heap.hasRoomToStart(0)) {
            throw full("another shape");
        }
    }

    /** Counts a subquery's first rows for as long as they fit. If they do not, its readers' requests fail. */
    static TableReader.RowSink counting(Core core, SubqueryEntry entry, Supporters counted) {
        var rows = new AtomicLong();
        return row -> {
            counted.add(row);
            if (rows.incrementAndGet() % ROWS_PER_LOOK == 0
                    && !Heap.hasRoomToStart((long) SPARE_BYTES_PER_VALUE * counted.values())) {
                core.loop.execute(() ->
                        core.shapes.fail(entry, full("the subquery's values").in("where")));
                throw new Stale("the heap is full");
            }
        };
    }

    private static MillraceException full(String what) {
        return new MillraceException(
                ErrorCode.UNAVAILABLE,
                "The server's heap has no room for " + what
                        + ". Try again later, or raise -Xmx in MILLRACE_JAVA_OPTS.");
    }
}

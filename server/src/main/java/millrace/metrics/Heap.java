package millrace.metrics;

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.util.List;

/**
 * The JVM's heap, for those who size their buffers by it or must ask before they grow.
 *
 * <p>Shapes and subqueries are measured together rather than counted, so nothing is refused on an estimate. The heap's
 * figures include garbage, so a refusal is first confirmed by a full collection. Thread-safe.
 */
public final class Heap {
    private static final long MAX_BYTES = Runtime.getRuntime().maxMemory();

    /** What is left is for buffers, whose bounds are shares of the heap, and for the collector. */
    private static final long NEW_WORK_BYTES = MAX_BYTES / 100 * 60;

    private static final long GROWTH_BYTES = MAX_BYTES / 100 * 75;

    /** So collections on request take at most 2% of the time. */
    private static final int REST_PER_PAUSE = 50;

    private static final List<MemoryPoolMXBean> SURVIVORS = ManagementFactory.getMemoryPoolMXBeans().stream()
            .filter(pool -> pool.getType() == MemoryType.HEAP && !pool.getName().contains("Eden"))
            .toList();

    private static long restUntilNanos = System.nanoTime();

    private Heap() {}

    /** One of so many equal parts. */
    public static long share(int parts) {
        return MAX_BYTES / parts;
    }

    /** A buffer's usual size, or a share of a heap that is too small for that. */
    public static int atMost(int bytes, int parts) {
        return (int) Math.min(bytes, share(parts));
    }

    /** Whether something that has no clients yet may take this much more. It can pause the process. */
    public static boolean hasRoomToStart(long bytes) {
        return isBelow(NEW_WORK_BYTES - bytes, false);
    }

    /** As above, for something that has clients. They lose their rows by a refusal, so it is always confirmed. */
    public static boolean hasRoomToGrow(long bytes) {
        return isBelow(GROWTH_BYTES - bytes, true);
    }

    private static boolean isBelow(long limit, boolean always) {
        Runtime runtime = Runtime.getRuntime();
        return runtime.totalMemory() - runtime.freeMemory() < limit
                || survivedBytes() < limit
                || isBelowOnceCollected(limit, always);
    }

    private static synchronized boolean isBelowOnceCollected(long limit, boolean always) {
        long start = System.nanoTime();
        if (survivedBytes() >= limit && (always || start - restUntilNanos >= 0)) {
            System.gc();
            long end = System.nanoTime();
            restUntilNanos = end + REST_PER_PAUSE * (end - start);
        }
        return survivedBytes() < limit;
    }

    private static long survivedBytes() {
        return SURVIVORS.stream().mapToLong(pool -> pool.getUsage().getUsed()).sum();
    }
}

package millrace.engine;

import java.util.Comparator;
import java.util.List;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the data folder within its budget: by dropping history, then the shapes that were used least recently, and
 * then by refusing new shapes. A shape that is in use is never dropped, so those alone can exceed it.
 *
 * <p>Owned by the {@link Housekeeper}'s thread, but for {@link #usedBytes}, {@link #isSpent} and {@link #requireRoom}.
 */
final class DiskBudget {
    private static final Logger LOG = LoggerFactory.getLogger(DiskBudget.class);
    /** Evictions go this share of the budget below it, or each new shape would cost a rewrite of the store. */
    private static final int HEADROOM_DIVISOR = 8;

    private record Idle(ShapeEntry entry, long lastUsedNanos) {}

    private final Core core;
    private final Expiry expiry;
    private final StorageSettings settings;
    private volatile long usedBytes;
    private long spentSinceNanos;
    private long restUntilNanos = System.nanoTime();
    private boolean evictedLast;
    private boolean warned;

    DiskBudget(Core core, Expiry expiry, StorageSettings settings) {
        this.core = core;
        this.expiry = expiry;
        this.settings = settings;
    }

    /** The store's files and the snapshots', as last measured. */
    long usedBytes() {
        return usedBytes;
    }

    boolean isSpent() {
        return settings.diskBudgetBytes() > 0 && usedBytes > settings.diskBudgetBytes();
    }

    void requireRoom() {
        if (isSpent()) {
            throw new MillraceException(
                    ErrorCode.UNAVAILABLE,
                    "There is no room for a new shape: shapes in use fill the disk budget of %d MiB. Try again, or raise --disk-budget."
                            .formatted(settings.diskBudgetBytes() >> 20));
        }
    }

    void noteUse(long bytes, long nanos) {
        spentSinceNanos = isSpent() ? spentSinceNanos : nanos;
        usedBytes = bytes;
        evictedLast &= isSpent();
        warned &= isSpent();
    }

    /**
     * Takes one step towards the budget. What a dropped shape had in the store is freed only by a rewrite, so the two
     * take turns.
     *
     * @param historyBytes what is about to be dropped anyway. It is waited for, though not for ever.
     */
    void makeRoom(long historyBytes, long nanos) {
        boolean patient = nanos - spentSinceNanos < settings.historyGrace().toNanos();
        long excess = usedBytes - settings.diskBudgetBytes() - (patient ? historyBytes : 0);
        if (!isSpent() || excess <= 0) {
            return;
        }
        if (evictedLast && core.store.upkeep().holdsDroppedLogs()) {
            rewriteIfRested();
            return;
        }
        evictedLast = true;
        long freed = evict(excess + settings.diskBudgetBytes() / HEADROOM_DIVISOR, nanos);
        if (freed < excess && !patient && !warned) {
            warned = true;
            LOG.warn(
                    "New shapes are refused: those in use take {} MiB, and --disk-budget is {}",
                    Math.ceilDiv(usedBytes, 1 << 20),
                    settings.diskBudgetBytes() >> 20);
        }
    }

    /** Takes at most half the time, since shapes may go idle one by one. */
    private void rewriteIfRested() {
        long start = System.nanoTime();
        if (start - restUntilNanos >= 0) {
            evictedLast = false;
            core.store.upkeep().rewrite();
            long end = System.nanoTime();
            restUntilNanos = end + (end - start);
        }
    }

    /** Drops the least recently used of the idle shapes, and gives an estimate of their size. */
    private long evict(long wantedBytes, long nanos) {
        List<ShapeEntry> all = List.copyOf(core.shapes.all());
        // What is in no log's size, such as subqueries' journals, is put down to all shapes alike.
        long logBytes = all.stream().mapToLong(DiskBudget::logBytes).sum();
        long shareBytes = Math.max(0, usedBytes - logBytes) / Math.max(1, all.size());
        List<Idle> idle = all.stream()
                .map(entry -> new Idle(entry, entry.lastUsedNanos))
                .filter(each ->
                        nanos - each.lastUsedNanos() > settings.pressedGrace().toNanos())
                .sorted(Comparator.comparingLong(each -> each.lastUsedNanos() - nanos))
                .toList();
        long freed = 0;
        for (int next = 0; next < idle.size() && freed < wantedBytes; next++) {
            Idle each = idle.get(next);
            freed += logBytes(each.entry()) + shareBytes;
            expiry.drop(each.entry(), each.lastUsedNanos(), "the disk budget was spent", core.metrics.shapesEvicted);
        }
        return freed;
    }

    private static long logBytes(ShapeEntry entry) {
        return entry.shape.log().size().totalBytes();
    }
}

package millrace.engine;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import millrace.log.LogStore;
import millrace.metrics.Heap;

/**
 * Decides when to take a checkpoint, and so how far the replication slot may be confirmed.
 *
 * <p>Invariant: the slot is never confirmed past the point from which the last durable checkpoint would resume.
 * Postgres discards what is confirmed, so running ahead would turn a crash into missing rows.
 *
 * <p>Owned by the engine thread, but for {@link #durable}.
 */
final class Checkpointer {
    private static final Duration INTERVAL = Duration.ofSeconds(1);
    /** Past this the engine waits for the disk. As much again can be held by the checkpoint being written. */
    private static final long STALL_BYTES = Heap.atMost(32 << 20, 16);

    private final LogStore store;
    private final Loop loop;
    private final Supplier<Progress> progress;
    private final LongSupplier clockNanos;
    private final long startBytes;
    private final EngineMetrics metrics;
    private long lastNanos;
    private boolean advanced = true;
    private volatile long durable;

    Checkpointer(LogStore store, Loop loop, Supplier<Progress> progress, Tuning tuning, EngineMetrics metrics) {
        this.store = store;
        this.loop = loop;
        this.progress = progress;
        this.metrics = metrics;
        clockNanos = tuning.clockNanos();
        startBytes = tuning.checkpointBytes();
        lastNanos = clockNanos.getAsLong();
    }

    /** Zero until this process has taken a checkpoint. */
    long durable() {
        return durable;
    }

    void noteProgress() {
        advanced = true;
    }

    /** Bounds the memory of unstored messages. It may be called in the middle of a transaction. */
    void relieve() {
        if (store.dirtyBytes() > startBytes && (!store.isWriting() || store.dirtyBytes() > STALL_BYTES)) {
            loop.throwIfStopping();
            checkpoint();
        }
    }

    void endOfTurn() {
        boolean due = (advanced || store.dirtyBytes() > 0) && clockNanos.getAsLong() - lastNanos > INTERVAL.toNanos();
        if ((due || store.isUrgent()) && !store.isWriting()) {
            checkpoint();
        }
    }

    private void checkpoint() {
        Progress now = progress.get();
        long resumeAt = now.resumeAt();
        store.putRecord(Progress.RECORD, now.toBytes());
        var written = store.checkpoint();
        long start = clockNanos.getAsLong();
        lastNanos = start;
        // A held shape can finish with no further transaction, and the slot must then follow.
        advanced = !now.held().isEmpty();
        var _ = written.whenComplete((_, failure) -> {
            if (failure == null) {
                durable = resumeAt;
                metrics.checkpoints.record(clockNanos.getAsLong() - start, TimeUnit.NANOSECONDS);
            }
            // The turn that this causes starts the next checkpoint if one is wanted, and a failure stops the loop.
            loop.execute(failure == null ? () -> {} : store::awaitCheckpoint);
        });
    }
}

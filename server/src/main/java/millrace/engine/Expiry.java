package millrace.engine;

import io.micrometer.core.instrument.Counter;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import millrace.engine.EngineSettings.OnAddColumn;
import millrace.log.Log;
import millrace.types.Bytes;

/**
 * Drops shapes that nobody uses. Owned by the {@link Housekeeper}'s thread.
 *
 * <p>How long a shape has been idle is stored in steps, so restarts do not keep it alive. Time in which the server was
 * down is not counted, since no client could have asked.
 */
final class Expiry {
    private static final int FEWEST_STEPS = 8;
    private static final int MOST_STEPS = 512;
    /** For a shape that serves only live requests, whose clients cannot come back once they have left. */
    private static final long SUPERSEDED_NANOS = Duration.ofHours(1).toNanos();

    private final Core core;
    private final long timeoutNanos;
    private final long supersededNanos;
    private final long startNanos = System.nanoTime();

    Expiry(Core core, EngineSettings settings) {
        this.core = core;
        long nanos = TimeUnit.NANOSECONDS.convert(settings.storage().shapeIdleTimeout());
        timeoutNanos = nanos == 0 ? Long.MAX_VALUE : nanos;
        supersededNanos =
                settings.onAddColumn() == OnAddColumn.KEEP ? timeoutNanos : Math.min(timeoutNanos, SUPERSEDED_NANOS);
    }

    static String record(Log log) {
        return "idle/" + log.id();
    }

    /** For the thread that recovers. */
    static void restore(ShapeEntry entry, Map<String, ByteBuffer> records) {
        ByteBuffer stored = records.get(record(entry.shape.log()));
        if (stored != null) {
            entry.storedIdleNanos = stored.getLong();
            entry.lastUsedNanos = System.nanoTime() - entry.storedIdleNanos;
        }
    }

    /** @param recentNanos a request since then stands for all the use that there has been since the last look */
    void look(ShapeEntry entry, long recentNanos, long nanos) {
        boolean used = entry.shape.log().takeUsed() || !entry.readable().isDone();
        // A request notes its own time, which is more exact, and the order of eviction depends on it.
        if (used && entry.lastUsedNanos - recentNanos <= 0) {
            entry.lastUsedNanos = nanos;
        }
        long lastUsed = entry.lastUsedNanos;
        long idle = Math.max(0, nanos - lastUsed);
        long timeout = entry.superseded ? supersededNanos : timeoutNanos;
        // Steps start short and double, so that a run which is shorter than the longest still counts for half.
        long step = Math.clamp((nanos - startNanos) / 2, timeout / MOST_STEPS, timeout / FEWEST_STEPS);
        if (idle > timeout) {
            drop(entry, lastUsed, "nobody had used it for a long time", core.metrics.shapesExpired);
        } else if (idle < entry.storedIdleNanos || idle - entry.storedIdleNanos > step) {
            store(entry, idle > step ? idle : 0);
        }
    }

    private void store(ShapeEntry entry, long idleNanos) {
        entry.storedIdleNanos = idleNanos;
        core.loop.execute(() -> {
            String name = record(entry.shape.log());
            if (idleNanos == 0 || entry.dropped) {
                core.store.deleteRecord(name);
            } else {
                core.store.putRecord(
                        name, new Bytes(Long.BYTES).addLong(idleNanos).toArray());
            }
            core.checkpointer.noteProgress();
        });
    }

    /** Drops a shape, unless it is used before the engine gets to it. */
    void drop(ShapeEntry entry, long lastUsedNanos, String reason, Counter counter) {
        core.loop.execute(() -> {
            if (!entry.dropped && entry.lastUsedNanos == lastUsedNanos) {
                counter.increment();
                core.shapes.drop(entry, reason);
            }
        });
    }
}

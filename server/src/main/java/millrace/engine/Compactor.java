package millrace.engine;

import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import millrace.log.Compaction;
import millrace.log.Log;
import millrace.log.LogOffset;
import millrace.log.LogSize;
import millrace.log.StorageException;
import millrace.shape.CompactedSnapshot;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides when a shape's log is compacted, and when its replaced history goes.
 *
 * <p>A log is compacted once more of it is obsolete than live. A compaction reads all of it, so the work is at most
 * twice what it saves, and a log that only gains rows is left alone. Owned by the {@link Housekeeper}'s thread.
 */
final class Compactor {
    private static final Logger LOG = LoggerFactory.getLogger(Compactor.class);
    /** The graces after which history goes even though it is being read. */
    private static final int GRACES_HELD = 30;
    /** The history that even a small shape keeps for clients that were away, in units of the least compaction. */
    private static final int SPARE_COMPACTIONS = 4;
    /** A compaction is worth that much less when the disk budget is spent. */
    private static final int PRESSED_DIVISOR = 8;

    /** With this many times its live rows, a log's compaction is put off no longer. */
    private static final int URGENT_MULTIPLE = 3;

    private static final long RETRY_NANOS = Duration.ofSeconds(10).toNanos();

    private final Core core;
    private final StorageSettings settings;
    private final Tuning tuning;
    /** Only for logs with history that is waiting to go. */
    private final Map<ShapeEntry, Retention> retentions = new LinkedHashMap<>();

    private final Map<ShapeEntry, Long> failedAtNanos = new HashMap<>();

    @FunctionalInterface
    private interface Work {
        void run() throws IOException;
    }

    Compactor(Core core, StorageSettings settings, Tuning tuning) {
        this.core = core;
        this.settings = settings;
        this.tuning = tuning;
    }

    private long now() {
        return tuning.clockNanos().getAsLong();
    }

    /**
     * What compacting a log would save, or 0 if it is not worth it yet.
     *
     * @param busy whether the stream is fast enough for a compaction to slow it
     */
    long gain(ShapeEntry entry, LogSize size, boolean pressed, boolean busy) {
        long obsolete = entry.shape.key().changesOnly() ? size.changeBytes() : size.obsoleteBytes();
        long least = Math.max(settings.compactionBytes(), size.downloadBytes() - obsolete);
        if (obsolete <= (pressed ? least / PRESSED_DIVISOR : least) || failedAtNanos.containsKey(entry)) {
            return 0;
        }
        if (obsolete >= URGENT_MULTIPLE * least) {
            return obsolete;
        }
        // Clients on different handles cannot share a cache's responses, so a busy shape must not change it too often.
        Retention retention = retentions.get(entry);
        boolean justDone = retention != null
                && retention.wasCompactedSince(now() - settings.pressedGrace().toNanos());
        return justDone || (busy && !pressed) ? 0 : obsolete;
    }

    void compact(ShapeEntry entry) {
        attempt(entry, () -> {
            Log log = entry.shape.log();
            LogOffset replaced = endOfSnapshot(log);
            long start = now();
            try (Compaction compaction = core.store.upkeep().compact(log)) {
                if (compaction == null) {
                    return;
                }
                CompactedSnapshot.write(entry.shape.key(), compaction, core.folder.scratch(), tuning.foldBytes());
                compaction.commit();
            }
            core.metrics.compactions.record(now() - start, TimeUnit.NANOSECONDS);
            Retention retention = retentions.computeIfAbsent(entry, _ -> new Retention());
            retention.hold(now(), replaced);
            retention.noteCompaction(now(), endOfSnapshot(log));
        });
    }

    private static LogOffset endOfSnapshot(Log log) {
        return new LogOffset(log.base(), LogOffset.INFINITY);
    }

    /** Has a log's replaced history looked at again. Who was reading it is not known, so all of it gets a grace. */
    void review(ShapeEntry entry) {
        retentions.computeIfAbsent(entry, _ -> {
            var retention = new Retention();
            retention.hold(now(), LogOffset.SNAPSHOT_END);
            retention.noteSnapshot(now(), endOfSnapshot(entry.shape.log()));
            return retention;
        });
    }

    /** Drops the history that nobody is taken to need. */
    void trim(boolean pressed) {
        failedAtNanos.values().removeIf(nanos -> now() - nanos > RETRY_NANOS);
        retentions.entrySet().removeIf(each -> each.getKey().dropped || trim(each.getKey(), each.getValue(), pressed));
    }

    /** Says whether nothing is left to wait for. */
    private boolean trim(ShapeEntry entry, Retention retention, boolean pressed) {
        Log log = entry.shape.log();
        LogOffset end = endOfSnapshot(log);
        LogOffset asked = log.takeLowestAsked();
        if (asked != null && end.isAfter(asked)) {
            retention.hold(now(), asked);
        }
        long grace = settings.historyGrace().toNanos();
        LogOffset needed = pressed
                ? retention.needed(now(), settings.pressedGrace().toNanos(), grace)
                : retention.needed(now(), grace, GRACES_HELD * grace);
        // A client that is behind by less than a snapshot is better served by catching up, however long it was away.
        long spare = pressed ? 0 : Math.max(log.size().snapshotBytes(), SPARE_COMPACTIONS * settings.compactionBytes());
        attempt(entry, () -> {
            long freed = core.store.upkeep().trim(log, needed == null ? end : needed, spare);
            core.metrics.historyDropped.increment((double) freed);
        });
        return needed == null && !failedAtNanos.containsKey(entry);
    }

    private void attempt(ShapeEntry entry, Work work) {
        if (failedAtNanos.containsKey(entry) || Thread.currentThread().isInterrupted()) {
            return;
        }
        try {
            work.run();
        } catch (IOException | RuntimeException e) {
            if (entry.dropped || Thread.currentThread().isInterrupted()) {
                return;
            }
            failedAtNanos.put(entry, now());
            core.metrics.compactionFailures.increment();
            LOG.warn("Could not compact shape {}: {}", entry.shape.handle(), e.toString());
            if (e instanceof StorageException failure) {
                core.store.upkeep().dropIfDamaged(entry.shape.log(), failure);
            } else if (e instanceof RuntimeException fault) {
                // A log that cannot be folded would mislead its clients too, and could only grow.
                core.loop.execute(() -> core.shapes.fail(entry, fault));
            }
        }
    }
}

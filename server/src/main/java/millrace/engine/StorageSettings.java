package millrace.engine;

import java.time.Duration;

/**
 * What bounds the data folder.
 *
 * @param shapeIdleTimeout the time without a request after which a shape is dropped, or zero for never
 * @param diskBudgetBytes the size that the folder should stay within, or 0 for no limit
 * @param historyGrace how long history that a snapshot has replaced is kept after the last request for it
 * @param compactionBytes the least that a compaction must save
 */
public record StorageSettings(
        Duration shapeIdleTimeout, long diskBudgetBytes, Duration historyGrace, long compactionBytes) {
    public static final StorageSettings DEFAULT =
            new StorageSettings(Duration.ofDays(3), 0, Duration.ofSeconds(20), 256 << 10);

    /** How recent a request must be to save history, or a shape, from the disk budget. */
    Duration pressedGrace() {
        return historyGrace.dividedBy(4);
    }
}

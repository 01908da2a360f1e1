package millrace.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import millrace.postgres.SlotMonitor.Reading;
import org.junit.jupiter.api.Test;

class SlotMonitorTest {
    private static final long MIB = 1 << 20;

    @Test
    void warnsAtTheThresholdWithTheCause() {
        assertThat(SlotMonitor.warning(new Reading(99 * MIB, 0, null, null), 100 * MIB))
                .isNull();
        assertThat(SlotMonitor.warning(new Reading(100 * MIB, 0, null, null), 0))
                .isNull();
        assertThat(SlotMonitor.warning(new Reading(100 * MIB, 0, null, null), 100 * MIB))
                .contains("100 MiB", "a transaction is open", "set max_slot_wal_keep_size");
        assertThat(SlotMonitor.warning(new Reading(100 * MIB, 90 * MIB, 900 * MIB, null), 100 * MIB))
                .contains("Millrace is behind", "After 900 MiB more");
    }

    @Test
    void warnsNearTheCeilingWhateverTheThreshold() {
        assertThat(SlotMonitor.warning(new Reading(70 * MIB, 0, 30 * MIB, null), 0))
                .isNull();
        assertThat(SlotMonitor.warning(new Reading(80 * MIB, 0, 20 * MIB, null), 0))
                .contains("After 20 MiB more");
    }
}

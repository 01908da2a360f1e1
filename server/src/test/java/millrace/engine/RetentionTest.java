package millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import millrace.log.LogOffset;
import org.junit.jupiter.api.Test;

class RetentionTest {
    private static final long GRACE = 20;
    private static final long LIMIT = 600;

    private final Retention retention = new Retention();

    private static LogOffset at(long position) {
        return new LogOffset(position, 2);
    }

    @Test
    void eachRequestHoldsItsPlaceForOneGrace() {
        retention.hold(0, at(50));
        retention.hold(5, at(10));
        retention.hold(15, at(30));
        assertThat(retention.needed(24, GRACE, LIMIT)).isEqualTo(at(10));
        assertThat(retention.needed(25, GRACE, LIMIT)).isEqualTo(at(30));
        assertThat(retention.needed(35, GRACE, LIMIT)).isNull();
    }

    @Test
    void aReaderThatNeverCatchesUpHoldsNothingPastTheLimit() {
        retention.noteSnapshot(0, at(100));
        retention.noteSnapshot(300, at(200));
        retention.hold(590, at(10));
        assertThat(retention.needed(599, GRACE, LIMIT)).isEqualTo(at(10));
        assertThat(retention.needed(600, GRACE, LIMIT)).isEqualTo(at(100));
    }
}

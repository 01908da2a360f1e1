package millrace.log;

import java.nio.ByteBuffer;
import millrace.types.Bytes;

/**
 * What a log had been given up to some point, counted from its start.
 *
 * @param obsoleteBytes how much of that, and of its first snapshot, a snapshot taken there would not need. An estimate.
 */
record Volume(long bytes, long obsoleteBytes) {
    static final Volume NONE = new Volume(0, 0);

    static Volume read(ByteBuffer record) {
        return new Volume(record.getLong(), record.getLong());
    }

    Bytes addTo(Bytes record) {
        return record.addLong(bytes).addLong(obsoleteBytes);
    }
}

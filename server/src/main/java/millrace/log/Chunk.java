package millrace.log;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import millrace.types.Bytes;

/**
 * One chunk of a log's snapshot.
 *
 * @param inline whether it is in the key-value store, which spares a small shape a file and a sync of its own
 * @param verified whether this process wrote it or has checked it
 */
record Chunk(long length, int checksum, boolean inline, boolean verified) {
    static List<Chunk> readAll(ByteBuffer record) {
        var chunks = new Chunk[record.getInt()];
        Arrays.setAll(chunks, _ -> new Chunk(record.getLong(), record.getInt(), record.get() != 0, false));
        return List.of(chunks);
    }

    static Bytes addAll(List<Chunk> chunks, Bytes record) {
        record.addInt(chunks.size());
        for (Chunk chunk : chunks) {
            record.addLong(chunk.length).addInt(chunk.checksum).add(chunk.inline ? 1 : 0);
        }
        return record;
    }

    Chunk asVerified() {
        return new Chunk(length, checksum, inline, true);
    }
}

package millrace.log;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import millrace.types.Bytes;

/**
 * A block as the store holds it.
 *
 * <pre>
 * messages, ready to send
 * for each:  position (8)  op (8)  where it ends (4)
 * the tip's volumes, written (16) and settled (16)
 * committed position (8)  committed op (8)  bytes in the open chunk (8)  number of messages (4)
 * </pre>
 *
 * Format 1 has no volumes. The top bit of the number of messages tells the two apart.
 */
final class StoredBlock implements Run {
    static final int MEASURED = Integer.MIN_VALUE;

    private static final int VOLUMES_BYTES = 32;
    private static final int ENTRY_BYTES = 20;
    private static final int TRAILER_BYTES = 28;

    private final byte[] bytes;
    private final int count;
    private final int trailer;
    private final int index;

    StoredBlock(byte[] bytes) {
        this.bytes = bytes;
        count = Bytes.intAt(bytes, bytes.length - Integer.BYTES) & ~MEASURED;
        trailer = bytes.length - TRAILER_BYTES;
        index = trailer - (isMeasured() ? VOLUMES_BYTES : 0) - count * ENTRY_BYTES;
    }

    /** Whether its tip has volumes. */
    boolean isMeasured() {
        return (Bytes.intAt(bytes, bytes.length - Integer.BYTES) & MEASURED) != 0;
    }

    /** One message without its newline, with a character for each byte. */
    String text(int message) {
        return new String(bytes, start(message), bytes(message, message + 1) - 1, ISO_8859_1);
    }

    Tip tip() {
        ByteBuffer volumes = isMeasured()
                ? ByteBuffer.wrap(bytes, trailer - VOLUMES_BYTES, VOLUMES_BYTES)
                : ByteBuffer.allocate(VOLUMES_BYTES);
        return new Tip(
                offset(count - 1),
                offsetAt(trailer),
                Bytes.longAt(bytes, trailer + 16),
                Volume.read(volumes),
                Volume.read(volumes));
    }

    @Override
    public int count() {
        return count;
    }

    @Override
    public LogOffset offset(int message) {
        return offsetAt(index + message * ENTRY_BYTES);
    }

    @Override
    public boolean endsChunk() {
        return tip().chunkBytes() == 0;
    }

    @Override
    public int bytes(int from, int to) {
        return start(to) - start(from);
    }

    @Override
    public void copy(int from, int to, ByteBuffer out) {
        out.put(bytes, start(from), bytes(from, to));
    }

    private int start(int message) {
        return message == 0 ? 0 : Bytes.intAt(bytes, index + message * ENTRY_BYTES - Integer.BYTES);
    }

    private LogOffset offsetAt(int at) {
        return new LogOffset(Bytes.longAt(bytes, at), Bytes.longAt(bytes, at + 8));
    }
}

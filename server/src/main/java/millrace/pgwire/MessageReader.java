package millrace.pgwire;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.function.IntPredicate;
import millrace.types.Bytes;

/**
 * Splits a connection's input into messages without copying them: a type byte, a length that counts itself, a body.
 * A message is valid until the next {@link #fill}. Not thread-safe.
 */
public final class MessageReader {
    private static final int HEADER_BYTES = 5;

    private final InputStream input;
    private final int capacity;
    private final IntPredicate fits;
    private byte[] buffer;
    private int start;
    private int end;
    private int limit;
    private boolean cut;

    /** Reads every message whole. */
    public MessageReader(InputStream input, int capacity) {
        this(input, capacity, _ -> true);
    }

    /** @param fits is asked of each size over the capacity. Of a message that does not fit, only the start is kept. */
    public MessageReader(InputStream input, int capacity, IntPredicate fits) {
        this.input = input;
        this.capacity = capacity;
        this.fits = fits;
        buffer = new byte[capacity];
    }

    /** Blocks for more input, takes all that one read gives, and returns how much that was. */
    public int fill() throws IOException {
        int unread = limit - end;
        int size = unread < HEADER_BYTES ? 0 : sizeAt(end);
        cut = size > buffer.length && !fits.test(size);
        int needed = cut ? capacity : Math.max(capacity, size);
        if (end > 0 || needed != buffer.length) {
            byte[] target = needed == buffer.length ? buffer : new byte[needed];
            System.arraycopy(buffer, end, target, 0, unread);
            buffer = target;
        }
        start = 0;
        end = 0;
        limit = unread;
        if (cut) {
            // If the input ends early, the skip fails.
            limit += input.readNBytes(buffer, limit, capacity - limit);
            input.skipNBytes(size - limit);
            return size - unread;
        }
        int count = input.read(buffer, limit, buffer.length - limit);
        if (count < 0) {
            throw new EOFException("the server closed the connection");
        }
        limit += count;
        return count;
    }

    /** Moves to the next message, if the whole of it has arrived. */
    public boolean next() throws IOException {
        if (limit - end < HEADER_BYTES || (!cut && limit - end < sizeAt(end))) {
            return false;
        }
        start = end;
        end = cut ? limit : end + sizeAt(start);
        return true;
    }

    private int sizeAt(int at) throws IOException {
        int size = Bytes.intAt(buffer, at + 1) + 1;
        if (size < HEADER_BYTES) {
            throw new IOException("a message has an impossible length");
        }
        return size;
    }

    public boolean isWhole() {
        return !cut;
    }

    public char type() {
        return (char) buffer[start];
    }

    public Fields body() {
        return new Fields(buffer, start + HEADER_BYTES, end);
    }
}

package millrace.pgwire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import millrace.types.Bytes;
import org.jspecify.annotations.Nullable;

/** One whole message: a type byte, a length that counts itself, and a body. */
public final class Message {
    public static final int HEADER_BYTES = 5;

    private final byte[] bytes;

    public Message(byte[] bytes) {
        this.bytes = bytes;
    }

    public static Message of(char type, Bytes body) {
        return new Message(new Bytes(body.size() + HEADER_BYTES)
                .add(type)
                .addInt(body.size() + Integer.BYTES)
                .add(body.array(), 0, body.size())
                .toArray());
    }

    static Message empty(char type) {
        return of(type, new Bytes(0));
    }

    public char type() {
        return (char) bytes[0];
    }

    /** False if it is only the start of a message that is too long to hold. */
    public boolean isWhole() {
        return Bytes.intAt(bytes, 1) == bytes.length - 1;
    }

    public Fields body() {
        return new Fields(bytes, HEADER_BYTES, bytes.length);
    }

    /** Callers must not change them. */
    public byte[] bytes() {
        return bytes;
    }

    static Bytes addString(Bytes body, String text) {
        return body.add(text).add(0);
    }

    static void addValue(Bytes body, @Nullable String value) {
        if (value == null) {
            body.addInt(-1);
        } else {
            byte[] text = value.getBytes(UTF_8);
            body.addInt(text.length).add(text);
        }
    }

    /** Blocks for the next message, which may not be longer than the limit. */
    public static Message read(DataInputStream input, int maxBytes) throws IOException {
        byte type = input.readByte();
        int length = input.readInt();
        if (length < Integer.BYTES || length > maxBytes) {
            throw new IOException("a message has %s bytes, and the limit is %d"
                    .formatted(Integer.toUnsignedString(length), maxBytes));
        }
        byte[] bytes = new byte[length + 1];
        ByteBuffer.wrap(bytes).put(type).putInt(length);
        input.readFully(bytes, HEADER_BYTES, length - Integer.BYTES);
        return new Message(bytes);
    }

    static Bytes addInt16(Bytes body, int value) {
        return body.add(value >> 8).add(value);
    }
}

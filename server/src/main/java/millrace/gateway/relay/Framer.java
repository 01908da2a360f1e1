package millrace.gateway.relay;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.ByteToMessageDecoder;
import millrace.pgwire.Message;

/** Finds the messages in a stream of bytes, and forwards runs of them uncopied. It belongs to one event loop. */
abstract class Framer {
    /** Of a longer message only this much is held at once, so it can be looked at but not taken. */
    static final int HELD_BYTES = 1 << 20;

    enum Verdict {
        PASS,
        DROP,
        /** Show it again at {@link #resume}. */
        WAIT
    }

    private final int maxMessageBytes;
    private ByteBuf input = Unpooled.EMPTY_BUFFER;

    /** What lies between the input's reader index and this has passed, and has yet to be written. */
    private int at;

    private int size;
    private int streaming;
    private boolean waiting;
    private boolean pumping;
    private boolean ended;

    Framer(int maxMessageBytes) {
        this.maxMessageBytes = maxMessageBytes;
    }

    /** Whether {@link #inspect} must be able to read a message of this type. */
    abstract boolean reads(char type);

    abstract Verdict inspect(char type);

    abstract void malformed(String problem);

    abstract void forward(ByteBuf bytes);

    abstract void flush();

    boolean isWhole() {
        return size <= HELD_BYTES;
    }

    /** A copy of the message being inspected, or of its start if it is not {@link #isWhole whole}. */
    Message message() {
        byte[] bytes = new byte[Math.min(size, HELD_BYTES)];
        input.getBytes(at, bytes);
        return new Message(bytes);
    }

    byte byteOfBody(int index) {
        return input.getByte(at + Message.HEADER_BYTES + index);
    }

    /** Whether a part of a message has passed, so that nothing else may be sent yet. */
    boolean isInMessage() {
        return streaming > 0;
    }

    /** How much has arrived and has not been forwarded. */
    int backlog() {
        return input.readableBytes();
    }

    /** Forwards these, after all that has passed. */
    void emit(byte[] bytes) {
        writePassed();
        forward(Unpooled.wrappedBuffer(bytes));
        if (!pumping) {
            flush();
        }
    }

    void add(ByteBufAllocator allocator, ByteBuf bytes) {
        if (ended) {
            bytes.release();
            return;
        }
        int passed = at - input.readerIndex();
        input = ByteToMessageDecoder.MERGE_CUMULATOR.cumulate(allocator, input, bytes);
        at = input.readerIndex() + passed;
    }

    void resume() {
        waiting = false;
        pump();
    }

    /** Inspects what has been added, until a message must wait. */
    void pump() {
        if (pumping || ended) {
            return;
        }
        pumping = true;
        try {
            while (!waiting && !ended && step()) {}
        } finally {
            pumping = false;
        }
        writePassed();
        flush();
        if (!input.isReadable()) {
            releaseInput();
        }
    }

    private boolean step() {
        int available = input.writerIndex() - at;
        if (streaming > 0) {
            int some = Math.min(streaming, available);
            at += some;
            streaming -= some;
            return streaming == 0;
        }
        if (available < Message.HEADER_BYTES) {
            return false;
        }
        int length = input.getInt(at + 1);
        if (length < Integer.BYTES || length > maxMessageBytes) {
            malformed("invalid message length %s: it must be from 4 to %d"
                    .formatted(Integer.toUnsignedString(length), maxMessageBytes));
            return false;
        }
        size = length + 1;
        char type = (char) input.getByte(at);
        if (reads(type) && available < Math.min(size, HELD_BYTES)) {
            return false;
        }
        switch (inspect(type)) {
            case PASS -> streaming = size;
            case DROP -> {
                writePassed();
                at = input.skipBytes(ended ? 0 : size).readerIndex();
            }
            case WAIT -> waiting = true;
        }
        return true;
    }

    private void writePassed() {
        if (at > input.readerIndex()) {
            forward(input.readRetainedSlice(at - input.readerIndex()));
        }
    }

    private void releaseInput() {
        input.release();
        input = Unpooled.EMPTY_BUFFER;
        at = 0;
    }

    boolean isStopped() {
        return ended;
    }

    /** Passes nothing more. Gives false if that was so already. */
    boolean stop() {
        if (ended) {
            return false;
        }
        ended = true;
        writePassed();
        releaseInput();
        return true;
    }
}

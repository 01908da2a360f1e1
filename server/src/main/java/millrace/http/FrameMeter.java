package millrace.http;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Flags;
import io.netty.handler.codec.http2.Http2FrameTypes;

/**
 * Stands before the HTTP/2 codec, and has the socket pay for what no stream does: headers that have yet to end, and
 * frames that the client has yet to read, which outlive their streams. A socket that cannot pay is closed, since no
 * request can be refused until its headers are whole. Owned by its event loop.
 *
 * <pre>
 * length (3 bytes) | type | flags | stream (4 bytes) | payload
 * </pre>
 */
final class FrameMeter extends ChannelInboundHandlerAdapter {
    private static final int PREFACE_BYTES = 24;
    private static final int BYTES_THROUGH_FLAGS = 5;

    /** One frame is part of {@link Allowance#PROTOCOL_BYTES}. */
    private static final int FREE_UNFINISHED_BYTES = Http2CodecUtil.DEFAULT_MAX_FRAME_SIZE;

    /** Flow control queues less of the bodies than this, and their streams pay for them. */
    private static final int FREE_UNREAD_BYTES = 128 << 10;

    /** Several times an answer's headers for every stream at once. */
    private static final int MAX_UNREAD_BYTES = 4 << 20;

    private final Allowance allowance;
    private final HttpMetrics metrics;
    private long header;
    private int headerBytes;
    private int payloadLeft = PREFACE_BYTES;
    private boolean continued;
    private long unfinishedBytes;
    private long unreadBytes;
    private long borrowed;
    private boolean closed;

    FrameMeter(Allowance allowance, HttpMetrics metrics) {
        this.allowance = allowance;
        this.metrics = metrics;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (!(message instanceof ByteBuf input)) {
            context.fireChannelRead(message);
            return;
        }
        scan(input);
        settle(context);
        if (closed) {
            input.release();
        } else {
            context.fireChannelRead(input);
        }
    }

    /** The codec flushes here, so only afterwards is it known what the socket would not take. */
    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        context.fireChannelReadComplete();
        unreadBytes = context.channel().bytesBeforeWritable();
        settle(context);
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        if (context.channel().isWritable()) {
            unreadBytes = 0;
            settle(context);
        }
        context.fireChannelWritabilityChanged();
    }

    private void scan(ByteBuf input) {
        int at = input.readerIndex();
        while (at < input.writerIndex()) {
            if (payloadLeft > 0) {
                int length = Math.min(payloadLeft, input.writerIndex() - at);
                at += length;
                payloadLeft -= length;
                unfinishedBytes += length;
            } else {
                takeHeaderByte(input.getUnsignedByte(at++));
            }
            if (headerBytes == 0 && payloadLeft == 0 && !continued) {
                unfinishedBytes = 0;
            }
        }
    }

    private void takeHeaderByte(int next) {
        if (headerBytes++ < BYTES_THROUGH_FLAGS) {
            header = (header << 8) | next;
        }
        if (headerBytes == Http2CodecUtil.FRAME_HEADER_LENGTH) {
            byte type = (byte) (header >> 8);
            payloadLeft = (int) (header >> 16);
            continued = (header & Http2Flags.END_HEADERS) == 0
                    && (type == Http2FrameTypes.HEADERS
                            || type == Http2FrameTypes.PUSH_PROMISE
                            || type == Http2FrameTypes.CONTINUATION);
            header = 0;
            headerBytes = 0;
        }
    }

    private void settle(ChannelHandlerContext context) {
        if (closed || !context.channel().isOpen()) {
            return;
        }
        // The buffer that gathers headers doubles.
        long owed =
                2 * Math.max(0, unfinishedBytes - FREE_UNFINISHED_BYTES) + Math.max(0, unreadBytes - FREE_UNREAD_BYTES);
        if (unreadBytes > MAX_UNREAD_BYTES) {
            metrics.stalled();
            close(context);
        } else if (owed < borrowed) {
            allowance.repay(borrowed - owed);
            borrowed = owed;
        } else if (owed == borrowed || allowance.borrowOrDrawOnReserve(owed - borrowed)) {
            borrowed = owed;
        } else {
            metrics.turnedAway();
            close(context);
        }
    }

    /** From here the codec is passed by, so nothing waits for the open streams. */
    private void close(ChannelHandlerContext context) {
        closed = true;
        var _ = context.close();
    }
}

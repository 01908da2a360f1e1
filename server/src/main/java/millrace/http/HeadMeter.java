package millrace.http;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;

/**
 * Stands before the HTTP/1 decoder, which gathers a request's line and headers unseen, and has them paid for as they
 * arrive. Once a request has been refused, it keeps all input from the decoder.
 */
final class HeadMeter extends ChannelInboundHandlerAdapter {
    /** A buffer that doubles, the decoder's own copy, and the strings that are made of it. */
    private static final int BYTES_PER_CHAR = 4;

    private static final int LONG_READ_BYTES = 4 << 10;
    private static final byte LF = '\n';
    private static final int BYTES_PER_LINE = 160;

    /** An ordinary request, which is part of {@link Allowance#CHANNEL_BYTES}. Its headers do not outlast its arrival. */
    private static final int FREE_BYTES = 2 << 10;

    private final RequestReader reader;
    private long chars;
    private long lines;

    HeadMeter(RequestReader reader) {
        this.reader = reader;
    }

    /** What a head of so many characters and lines costs beyond the ordinary. */
    static long weigh(long chars, long lines) {
        return BYTES_PER_CHAR * chars + BYTES_PER_LINE * lines - FREE_BYTES;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        ByteBuf input = (ByteBuf) message;
        if (reader.hasRefused()) {
            input.release();
            return;
        }
        long before = reader.pieces();
        int length = input.readableBytes();
        boolean inBody = reader.isMidRequest();
        int newLines = inBody ? 0 : linesIn(input);
        context.fireChannelRead(input);
        if (reader.pieces() == before) {
            chars += length;
            lines += newLines;
            reader.noteUnfinishedHead(weigh(chars, lines));
        } else {
            chars = 0;
            lines = 0;
            // Behind the request that it ended, a long read can hold many more, or most of a long one.
            if (!inBody && !reader.isMidRequest() && length > LONG_READ_BYTES) {
                reader.noteUnfinishedHead(weigh(length, newLines));
            }
        }
    }

    private static int linesIn(ByteBuf input) {
        int count = 0;
        int end = input.writerIndex();
        for (int at = input.indexOf(input.readerIndex(), end, LF); at >= 0; at = input.indexOf(at + 1, end, LF)) {
            count++;
        }
        return count;
    }
}

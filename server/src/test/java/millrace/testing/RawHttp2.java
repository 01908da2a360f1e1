package millrace.testing;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersDecoder;
import io.netty.handler.codec.http2.DefaultHttp2HeadersEncoder;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Flags;
import io.netty.handler.codec.http2.Http2FrameTypes;
import io.netty.handler.codec.http2.Http2Headers;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;

/** An HTTP/2 client that sends and reads only when it is told to, and has no room for any body. */
public final class RawHttp2 {
    private final Socket socket;
    private final DefaultHttp2HeadersEncoder encoder = new DefaultHttp2HeadersEncoder();
    private final DefaultHttp2HeadersDecoder decoder = new DefaultHttp2HeadersDecoder();
    private int stream = -1;

    public RawHttp2(Socket socket) throws IOException {
        this.socket = socket;
        socket.getOutputStream().write(ByteBufUtil.getBytes(Http2CodecUtil.connectionPrefaceBuf()));
        send(
                Http2FrameTypes.SETTINGS,
                0,
                0,
                Unpooled.buffer()
                        .writeChar(Http2CodecUtil.SETTINGS_INITIAL_WINDOW_SIZE)
                        .writeInt(0));
    }

    /** After the target come names and values of headers. */
    public RawHttp2 get(String target, String... headers) throws IOException {
        return begin(target, headers).end();
    }

    /** As {@link #get}, but the headers do not {@link #end}. */
    public RawHttp2 begin(String target, String... headers) throws IOException {
        Http2Headers head = new DefaultHttp2Headers()
                .method("GET")
                .scheme("http")
                .authority("test")
                .path(target);
        for (int i = 0; i < headers.length; i += 2) {
            head.add(headers[i], headers[i + 1]);
        }
        stream += 2;
        ByteBuf block = Unpooled.buffer();
        try {
            encoder.encodeHeaders(stream, head, block);
        } catch (Http2Exception e) {
            throw new IllegalStateException(e);
        }
        send(Http2FrameTypes.HEADERS, Http2Flags.END_STREAM, stream, fragment(block));
        while (block.isReadable()) {
            send(Http2FrameTypes.CONTINUATION, 0, stream, fragment(block));
        }
        return this;
    }

    public RawHttp2 end() throws IOException {
        send(Http2FrameTypes.CONTINUATION, Http2Flags.END_HEADERS, stream, Unpooled.EMPTY_BUFFER);
        return this;
    }

    /** The headers of the next response, on any stream. */
    public Http2Headers head() throws IOException {
        var input = new DataInputStream(socket.getInputStream());
        while (true) {
            int lengthAndType = input.readInt();
            input.skipNBytes(1);
            int answered = input.readInt();
            byte[] payload = input.readNBytes(lengthAndType >>> 8);
            if ((byte) lengthAndType == Http2FrameTypes.HEADERS) {
                try {
                    return decoder.decodeHeaders(answered, Unpooled.wrappedBuffer(payload));
                } catch (Http2Exception e) {
                    throw new IllegalStateException(e);
                }
            }
        }
    }

    private static ByteBuf fragment(ByteBuf block) {
        return block.readSlice(Math.min(block.readableBytes(), Http2CodecUtil.DEFAULT_MAX_FRAME_SIZE));
    }

    private void send(byte type, int flags, int on, ByteBuf payload) throws IOException {
        ByteBuf frame = Unpooled.buffer()
                .writeMedium(payload.readableBytes())
                .writeByte(type)
                .writeByte(flags)
                .writeInt(on)
                .writeBytes(payload);
        socket.getOutputStream().write(ByteBufUtil.getBytes(frame));
    }
}

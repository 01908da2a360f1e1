package millrace.http;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.handler.codec.http.TooLongHttpLineException;
import java.util.Arrays;
import java.util.function.Function;
import millrace.http.Request.Refusal;
import org.jspecify.annotations.Nullable;

/** Gathers the codec's pieces into {@link Request}s within the size limits. After a refusal it discards all input. */
final class RequestReader extends SimpleChannelInboundHandler<HttpObject> {
    /** Room for a where clause of 64 KiB with every byte percent-encoded, and for the other parameters. */
    static final int MAX_LINE_BYTES = 256 << 10;

    static final int MAX_HEADER_BYTES = 64 << 10;
    static final int MAX_BODY_BYTES = 1 << 20;

    private static final int USUAL_HEADERS = 32;
    private static final byte[] NO_BODY = {};
    private static final Refusal LONG_LINE = new Refusal(
            HttpResponseStatus.REQUEST_URI_TOO_LONG,
            "The URL is longer than 256 KiB. A where clause may hold 64 KiB before it is percent-encoded.");
    private static final Refusal LONG_HEADERS =
            new Refusal(HttpResponseStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, "The headers are longer than 64 KiB.");
    private static final Refusal MALFORMED = new Refusal(
            HttpResponseStatus.BAD_REQUEST, "The request is not valid HTTP. Percent-encode any spaces in its URL.");
    private static final Refusal BUSY =
            new Refusal(HttpResponseStatus.SERVICE_UNAVAILABLE, "Too many request bodies are arriving. Try again.");

    static final Refusal CROWDED = new Refusal(
            HttpResponseStatus.SERVICE_UNAVAILABLE,
            "The server has as many clients as its memory and files allow. Try again.");

    private final Allowance allowance;
    private final Function<HttpRequest, BodyRules> rulesFor;
    private BodyRules rules;
    private @Nullable HttpRequest request;
    private byte[] body = NO_BODY;
    private int size;

    /** What has been counted against the limit on uploads. */
    private int reserved;

    private boolean refused;

    private long pieces;
    private @Nullable ChannelHandlerContext own;

    RequestReader(Allowance allowance, BodyRules ordinary, Function<HttpRequest, BodyRules> rulesFor) {
        super(HttpObject.class);
        this.allowance = allowance;
        this.rules = ordinary;
        this.rulesFor = rulesFor;
    }

    boolean hasRefused() {
        return refused;
    }

    /** Whether a request's head has come, and its body has not. */
    boolean isMidRequest() {
        return request != null;
    }

    /** How many the codec has handed over. */
    long pieces() {
        return pieces;
    }

    /** Refuses a request that is still arriving, if there is no room for what has come of it. */
    void noteUnfinishedHead(long bytes) {
        if (own != null && !refused && !allowance.takeForHead(bytes)) {
            refused = true;
            var unknown = new DefaultHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.GET, "/");
            own.fireChannelRead(new Request(Request.Head.of(unknown), unknown.uri(), null, NO_BODY, CROWDED));
        }
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        own = context;
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, HttpObject piece) {
        pieces++;
        if (piece instanceof HttpRequest start) {
            request = start;
        }
        HttpRequest current = request;
        if (refused || current == null) {
            return;
        }
        Refusal refusal = take(context, piece);
        if (refusal != null || piece instanceof LastHttpContent) {
            byte[] bytes = refusal != null ? NO_BODY : size == body.length ? body : Arrays.copyOf(body, size);
            refused = refusal != null;
            request = null;
            dropBody();
            String authorization = current.headers().get(HttpHeaderNames.AUTHORIZATION);
            context.fireChannelRead(
                    new Request(Request.Head.of(current), current.uri(), authorization, bytes, refusal));
        }
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        own = null;
        dropBody();
    }

    private @Nullable Refusal take(ChannelHandlerContext context, HttpObject piece) {
        if (piece.decoderResult().isFailure()) {
            return switch (piece.decoderResult().cause()) {
                case TooLongHttpLineException _ -> LONG_LINE;
                case TooLongHttpHeaderException _ -> LONG_HEADERS;
                default -> MALFORMED;
            };
        }
        if (piece instanceof HttpRequest start) {
            if (start.uri().length() > MAX_LINE_BYTES) {
                return LONG_LINE; // HTTP/2 limits only the sum of the path and the headers.
            }
            if (!allowance.takeForHead(weigh(start)) || allowance.isOverdrawn()) {
                return CROWDED;
            }
            rules = rulesFor.apply(start);
            long length = HttpUtil.getContentLength(start, 0L);
            if (length > rules.maxBytes()) {
                return rules.tooLong();
            }
            if (rules.trusted() && !reserve((int) length)) {
                return BUSY;
            }
            if (HttpUtil.is100ContinueExpected(start)) {
                context.fireUserEventTriggered(Connection.Event.CONTINUE_EXPECTED);
            }
        }
        return piece instanceof HttpContent part && part.content().isReadable() ? append(part.content()) : null;
    }

    /** Headers weigh less than the URL, since a request that waits keeps few of them. */
    private static long weigh(HttpRequest head) {
        long chars = 0;
        for (var headers = head.headers().iteratorCharSequence(); headers.hasNext(); ) {
            var header = headers.next();
            chars += header.getKey().length() + header.getValue().length();
        }
        return HeadMeter.weigh(
                head.uri().length() + chars / 2, Math.max(0, head.headers().size() - USUAL_HEADERS));
    }

    private @Nullable Refusal append(ByteBuf part) {
        int end = size + part.readableBytes();
        if (end > rules.maxBytes()) {
            return rules.tooLong();
        }
        if (!reserve(end)) {
            return BUSY;
        }
        part.getBytes(part.readerIndex(), body, size, end - size);
        size = end;
        return null;
    }

    private boolean reserve(int bytes) {
        if (bytes > reserved) {
            if (!rules.uploads().tryTake(bytes - reserved)) {
                return false;
            }
            reserved = bytes;
        }
        if (bytes > body.length) {
            body = Arrays.copyOf(body, Math.clamp(2L * body.length, bytes, rules.maxBytes()));
        }
        return true;
    }

    private void dropBody() {
        rules.uploads().giveBack(reserved);
        body = NO_BODY;
        size = 0;
        reserved = 0;
    }
}

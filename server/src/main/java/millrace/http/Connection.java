package millrace.http;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.codec.CodecException;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2FrameStreamException;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the requests of one HTTP/1 socket, or the one request of an HTTP/2 stream.
 *
 * <p>A request starts only when the last response has been written, and reading pauses while any is queued. That keeps
 * responses in order, and a client that pipelines without reading holds one response. Owned by its event loop.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A failed write closes the channel, and nothing follows a close.
final class Connection extends ChannelInboundHandlerAdapter {
    enum Transport {
        /** HTTP/1 straight onto the socket, which can take a file or a shared buffer whole. */
        CLEARTEXT,
        /** HTTP/1 under TLS. */
        ENCRYPTED,
        /** An HTTP/2 stream. */
        STREAM
    }

    enum Event {
        SERVER_CLOSING,
        CONTINUE_EXPECTED
    }

    private static final Logger LOG = LoggerFactory.getLogger(Connection.class);
    private static final int LINGER_SECONDS = 2;

    private final Services services;
    private final Router router;
    private final Transport transport;
    private final Watchdog watchdog;
    private final RequestReader reader;
    private final Allowance allowance;
    private final Queue<Request> queued = new ArrayDeque<>(1);
    private @Nullable Exchange current;
    private boolean dispatching;
    private boolean closing;
    private boolean unreadInput;

    /** Whether a request was arriving when the server began to drain. It is served, as the last. */
    private boolean lastArriving;

    Connection(
            Services services,
            Router router,
            Transport transport,
            Watchdog watchdog,
            RequestReader reader,
            Allowance allowance) {
        this.reader = reader;
        this.allowance = allowance;
        this.services = services;
        this.router = router;
        this.transport = transport;
        this.watchdog = watchdog;
    }

    /** Closes a channel that failed. What a client can cause is not logged, since the message may quote its URL. */
    static void closeAfter(Throwable cause, ChannelHandlerContext context) {
        if (cause instanceof IOException
                || cause instanceof CodecException
                || cause instanceof Http2Exception
                || cause instanceof Http2FrameStreamException) {
            LOG.debug("Closing a connection after {}", cause.getClass().getSimpleName());
        } else {
            LOG.warn("Closing a connection after an unexpected error", cause);
        }
        context.close();
    }

    Transport transport() {
        return transport;
    }

    Allowance allowance() {
        return allowance;
    }

    /** Whether the request came too late to be served. */
    boolean isTooLate() {
        return services.phase().get() == Phase.DRAINING && !lastArriving;
    }

    Watchdog watchdog() {
        return watchdog;
    }

    /** Whether the response that is under way is the last. */
    boolean isClosing() {
        return closing;
    }

    void closeAfterResponse() {
        closing = true;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (closing) {
            return;
        }
        queued.add((Request) message);
        dispatch(context);
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event == Event.SERVER_CLOSING) {
            if (current != null) {
                closing = true;
                current.hurry();
            } else if (reader.isMidRequest()) {
                lastArriving = true;
            } else {
                closing = true;
                context.close();
            }
        } else if (event == Event.CONTINUE_EXPECTED) {
            // Behind another response it would be out of order. The client then sends its body unasked.
            if (current == null) {
                context.writeAndFlush(new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.CONTINUE));
            }
        } else {
            context.fireUserEventTriggered(event);
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        closing = true;
        queued.clear();
        if (current != null) {
            current.abandon();
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        closeAfter(cause, context);
    }

    /** The current response has been written in full. */
    void responded(ChannelHandlerContext context) {
        current = null;
        watchdog.expectRequest();
        if (unreadInput) {
            linger(context);
        } else if (!closing) {
            dispatch(context);
        } else if (transport != Transport.STREAM) {
            context.close();
        }
    }

    /** A loop, because a response that is written at once would otherwise start the next request recursively. */
    private void dispatch(ChannelHandlerContext context) {
        if (dispatching) {
            return;
        }
        dispatching = true;
        try {
            while (current == null && !closing && !queued.isEmpty()) {
                start(context, queued.remove());
            }
        } finally {
            dispatching = false;
        }
        boolean read = queued.isEmpty();
        if (context.channel().config().isAutoRead() != read) {
            context.channel().config().setAutoRead(read);
        }
    }

    private void start(ChannelHandlerContext context, Request request) {
        unreadInput = request.refusal() != null;
        closing = unreadInput || !request.head().keepAlive() || services.phase().get() != Phase.SERVING;
        watchdog.expectNothing();
        var exchange = new Exchange(services, this, context, request.head());
        current = exchange;
        try {
            router.route(exchange, request);
            if (lastArriving) {
                exchange.hurry();
            }
        } catch (RuntimeException e) {
            Errors.send(exchange, e);
        }
    }

    /** Closing a socket with input unread resets it, which can destroy the refusal before the client has read it. */
    private void linger(ChannelHandlerContext context) {
        if (transport == Transport.CLEARTEXT && context.channel() instanceof DuplexChannel socket) {
            socket.shutdownOutput();
        }
        Future<?> limit = context.executor().schedule(() -> context.close(), LINGER_SECONDS, SECONDS);
        // The timer would keep a closed channel on the heap, where nothing pays for it any more.
        context.channel().closeFuture().addListener(_ -> limit.cancel(false));
    }
}

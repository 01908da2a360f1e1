package millrace.http;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.group.ChannelGroup;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpServerUpgradeHandler;
import io.netty.handler.codec.http.HttpServerUpgradeHandler.UpgradeCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http2.CleartextHttp2ServerUpgradeHandler;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2FrameCodec;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2ServerUpgradeCodec;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import io.netty.handler.ssl.ApplicationProtocolNames;
import io.netty.handler.ssl.ApplicationProtocolNegotiationHandler;
import io.netty.handler.ssl.SslContext;
import io.netty.util.AsciiString;
import io.netty.util.AttributeKey;
import java.util.function.Consumer;
import millrace.http.Connection.Transport;
import org.jspecify.annotations.Nullable;

/**
 * Works out which protocol a new socket speaks. Each ends in a {@link Connection}: one for an HTTP/1 socket, and one for
 * each stream of an HTTP/2 socket.
 */
final class Pipelines extends ChannelInitializer<Channel> {
    /** Each shape that a page follows holds a stream open, and a proxy may carry many pages. */
    private static final int MAX_STREAMS = 1000;

    private static final AttributeKey<Allowance> ALLOWANCE = AttributeKey.valueOf("allowance");
    private static final byte[] NO_ROOM =
            "HTTP/1.1 503 Service Unavailable\r\nretry-after: 5\r\ncache-control: no-store\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"
                    .getBytes(US_ASCII);

    private final Services services;
    private final Router router;
    private final @Nullable SslContext tls;
    private final ChannelGroup clients;

    Pipelines(Services services, Router router, @Nullable SslContext tls, ChannelGroup clients) {
        this.services = services;
        this.router = router;
        this.tls = tls;
        this.clients = clients;
    }

    @Override
    protected void initChannel(Channel socket) {
        var allowance = new Allowance(services.memory(), socket);
        if (!allowance.takeSocket()
                || !allowance.take(Allowance.CHANNEL_BYTES + (tls == null ? 0 : Allowance.PROTOCOL_BYTES))) {
            turnAway(socket);
            return;
        }
        socket.attr(ALLOWANCE).set(allowance);
        clients.add(socket);
        services.metrics().track(socket);
        var watchdog = Watchdog.guard(socket, services);
        if (tls == null) {
            cleartext(socket.pipeline(), watchdog);
        } else {
            socket.pipeline().addLast(tls.newHandler(socket.alloc()), new Negotiation(watchdog));
        }
    }

    /** With no room to read a request in, the answer is a guess at the protocol, and may not arrive. */
    @SuppressWarnings("FutureReturnValueIgnored") // Nothing follows a close.
    private void turnAway(Channel socket) {
        services.metrics().turnedAway();
        if (tls == null) {
            socket.writeAndFlush(Unpooled.wrappedBuffer(NO_ROOM));
        }
        socket.close();
    }

    private void cleartext(ChannelPipeline pipeline, Watchdog watchdog) {
        HttpServerCodec codec = http1Codec();
        var upgrade = new FirstRequestUpgrade(codec, protocol -> upgradeTo(protocol, watchdog));
        ChannelHandler priorKnowledge = initializer(socket -> {
            socket.pipeline().addLast(http2Codec());
            leaveHttp1(socket.pipeline(), watchdog);
        });
        pipeline.addLast(new CleartextHttp2ServerUpgradeHandler(codec, upgrade, priorKnowledge));
        serve(pipeline, Transport.CLEARTEXT, watchdog);
    }

    private @Nullable UpgradeCodec upgradeTo(CharSequence protocol, Watchdog watchdog) {
        if (!AsciiString.contentEquals(Http2CodecUtil.HTTP_UPGRADE_PROTOCOL_NAME, protocol)) {
            return null;
        }
        return new Http2ServerUpgradeCodec(
                http2Codec(), initializer(socket -> leaveHttp1(socket.pipeline(), watchdog)));
    }

    private void leaveHttp1(ChannelPipeline pipeline, Watchdog watchdog) {
        pipeline.remove(HeadMeter.class);
        pipeline.remove(RequestReader.class);
        pipeline.remove(Connection.class);
        multiplex(pipeline, watchdog);
    }

    private void multiplex(ChannelPipeline pipeline, Watchdog watchdog) {
        var socket = new Http2Socket(watchdog);
        Allowance shared = pipeline.channel().attr(ALLOWANCE).get();
        if (!shared.take(Allowance.PROTOCOL_BYTES)) {
            services.metrics().turnedAway();
            var _ = pipeline.close();
        }
        pipeline.addBefore(
                pipeline.context(Http2FrameCodec.class).name(), null, new FrameMeter(shared, services.metrics()));
        ChannelHandler streams = initializer(stream -> {
            var allowance = new Allowance(services.memory(), stream);
            if (shared.isOverdrawn()) {
                allowance.overdraw();
            }
            if (!allowance.take(Allowance.CHANNEL_BYTES)) {
                services.metrics().turnedAway();
                var _ = stream.close();
                return;
            }
            stream.attr(ALLOWANCE).set(allowance);
            clients.add(stream);
            socket.track(stream);
            stream.pipeline().addLast(new Http2StreamFrameToHttpObjectCodec(true));
            serve(stream.pipeline(), Transport.STREAM, Watchdog.guard(stream, services));
        });
        pipeline.addLast(new Http2MultiplexHandler(streams), socket);
    }

    private void serve(ChannelPipeline pipeline, Transport transport, Watchdog watchdog) {
        Allowance allowance = pipeline.channel().attr(ALLOWANCE).get();
        var reader = new RequestReader(allowance, BodyRules.ordinary(services), router::rulesFor);
        if (transport == Transport.CLEARTEXT) {
            pipeline.addFirst(new HeadMeter(reader));
        } else if (transport == Transport.ENCRYPTED) {
            pipeline.addBefore(pipeline.context(HttpServerCodec.class).name(), null, new HeadMeter(reader));
        }
        pipeline.addLast(reader, new Connection(services, router, transport, watchdog, reader, allowance));
    }

    private static HttpServerCodec http1Codec() {
        return new HttpServerCodec(new HttpDecoderConfig()
                .setMaxChunkSize(64 << 10)
                .setMaxInitialLineLength(RequestReader.MAX_LINE_BYTES)
                .setMaxHeaderSize(RequestReader.MAX_HEADER_BYTES));
    }

    private static Http2FrameCodec http2Codec() {
        return Http2FrameCodecBuilder.forServer()
                .initialSettings(Http2Settings.defaultSettings()
                        .maxConcurrentStreams(MAX_STREAMS)
                        .maxHeaderListSize(RequestReader.MAX_LINE_BYTES + RequestReader.MAX_HEADER_BYTES))
                // A page that is hidden or closed cancels all its polls at once.
                .decoderEnforceMaxRstFramesPerWindow(2 * MAX_STREAMS, 10)
                .gracefulShutdownTimeoutMillis(HttpServer.GRACE.toMillis())
                .build();
    }

    private static ChannelHandler initializer(Consumer<Channel> setUp) {
        return new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel channel) {
                setUp.accept(channel);
            }
        };
    }

    private final class Negotiation extends ApplicationProtocolNegotiationHandler {
        private final Watchdog watchdog;

        Negotiation(Watchdog watchdog) {
            super(ApplicationProtocolNames.HTTP_1_1);
            this.watchdog = watchdog;
        }

        @Override
        protected void configurePipeline(ChannelHandlerContext context, String protocol) {
            if (protocol.equals(ApplicationProtocolNames.HTTP_2)) {
                multiplex(context.pipeline().addLast(http2Codec()), watchdog);
            } else {
                serve(context.pipeline().addLast(http1Codec()), Transport.ENCRYPTED, watchdog);
            }
        }

        /** A socket that has yet to shake hands has no request to finish. */
        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object event) throws Exception {
            if (event == Connection.Event.SERVER_CLOSING) {
                var _ = context.close();
            } else {
                super.userEventTriggered(context, event);
            }
        }

        @Override
        protected void handshakeFailure(ChannelHandlerContext context, Throwable cause) {
            Connection.closeAfter(cause, context);
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            Connection.closeAfter(cause, context);
        }
    }

    /** Upgrades only a socket's first request, and only without a body, so that no response is ever overtaken. */
    private static final class FirstRequestUpgrade extends HttpServerUpgradeHandler {
        private boolean first = true;

        FirstRequestUpgrade(HttpServerCodec codec, UpgradeCodecFactory factory) {
            super(codec, factory);
        }

        @Override
        protected boolean shouldHandleUpgradeRequest(HttpRequest request) {
            return first
                    && request.decoderResult().isSuccess()
                    && !HttpUtil.isTransferEncodingChunked(request)
                    && HttpUtil.getContentLength(request, 0L) == 0;
        }

        @Override
        public void channelRead(ChannelHandlerContext context, Object message) throws Exception {
            super.channelRead(context, message);
            first = false;
        }
    }

    /** The end of an HTTP/2 socket's own pipeline. The socket is idle while it has no stream. */
    @SuppressWarnings("FutureReturnValueIgnored") // Nothing follows a close.
    private static final class Http2Socket extends ChannelInboundHandlerAdapter {
        private final Watchdog watchdog;
        private int streams;

        Http2Socket(Watchdog watchdog) {
            this.watchdog = watchdog;
        }

        void track(Channel stream) {
            streams++;
            watchdog.expectNothing();
            stream.closeFuture().addListener(_ -> {
                if (--streams == 0) {
                    watchdog.expectRequest();
                }
            });
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object event) {
            if (event == Connection.Event.SERVER_CLOSING) {
                // Whoever is stopping the server says how long that may take.
                context.pipeline().get(Http2FrameCodec.class).gracefulShutdownTimeoutMillis(-1);
                context.close(); // Sends GOAWAY, then waits for the open streams.
            } else {
                context.fireUserEventTriggered(event);
            }
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            Connection.closeAfter(cause, context);
        }
    }
}

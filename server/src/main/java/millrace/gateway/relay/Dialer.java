package millrace.gateway.relay;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.io.File;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLException;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.postgres.DatabaseUrl;

/**
 * Opens connections to Postgres, as secure as the database URL asks. It takes from that URL the address and whom to
 * trust, and nothing that would identify Millrace: no user, password or client certificate.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A failed write closes the channel, and nothing follows a close.
final class Dialer {
    private static final int PATIENCE_SECONDS = 10;

    private final DatabaseUrl url;
    private final String mode;
    private final SslContext tls;

    Dialer(DatabaseUrl url) {
        this.url = url;
        mode = url.options().getOrDefault("sslmode", "prefer");
        SslContextBuilder builder = SslContextBuilder.forClient()
                .endpointIdentificationAlgorithm(mode.equals("verify-full") ? "HTTPS" : null);
        try {
            if (!mode.startsWith("verify")) {
                builder.trustManager(InsecureTrustManagerFactory.INSTANCE);
            } else if (!url.options().containsKey("sslfactory")) {
                builder.trustManager(new File(url.options()
                        .getOrDefault("sslrootcert", System.getProperty("user.home") + "/.postgresql/root.crt")));
            }
            tls = builder.build();
        } catch (SSLException | IllegalArgumentException e) {
            throw new MillraceException(
                    ErrorCode.MISCONFIGURED,
                    "The SQL port cannot read the database's root certificate: " + e.getMessage());
        }
    }

    /** The channel is of that loop, and the caller must add its handler at once. */
    Future<Channel> dial(EventLoop loop) {
        Promise<Channel> opened = loop.newPromise();
        // Looking up a name blocks.
        Thread.startVirtualThread(() -> {
            var address = new InetSocketAddress(url.host(), url.port());
            try {
                loop.execute(() -> connect(loop, address, opened));
            } catch (RejectedExecutionException stopped) {
                // The port has stopped, and closed the client that asked.
            }
        });
        return opened;
    }

    private void connect(EventLoop loop, InetSocketAddress address, Promise<Channel> opened) {
        if (address.isUnresolved()) {
            opened.setFailure(new IOException("its name does not resolve"));
            return;
        }
        boolean optional = mode.equals("prefer") || mode.equals("allow");
        boolean plain =
                mode.equals("disable") || (optional && address.getAddress().isLoopbackAddress());
        ChannelFuture connecting = new Bootstrap()
                .group(loop)
                .channel(Epoll.isAvailable() ? EpollSocketChannel.class : NioSocketChannel.class)
                .option(ChannelOption.TCP_NODELAY, true)
                .option(ChannelOption.SO_KEEPALIVE, true)
                .handler(new Negotiation(opened, plain, optional))
                .connect(address);
        ScheduledFuture<?> timeout = loop.schedule(
                () -> opened.tryFailure(new IOException("it did not answer in time")),
                PATIENCE_SECONDS,
                TimeUnit.SECONDS);
        connecting.addListener(done -> {
            if (!done.isSuccess()) {
                opened.tryFailure(done.cause());
            }
        });
        opened.addListener(done -> {
            timeout.cancel(false);
            if (!done.isSuccess()) {
                connecting.channel().close();
            }
        });
    }

    private final class Negotiation extends ChannelInboundHandlerAdapter {
        private final Promise<Channel> opened;
        private final boolean plain;
        private final boolean optional;

        Negotiation(Promise<Channel> opened, boolean plain, boolean optional) {
            this.opened = opened;
            this.plain = plain;
            this.optional = optional;
        }

        @Override
        public void channelActive(ChannelHandlerContext context) {
            if (plain) {
                succeed(context);
            } else {
                context.writeAndFlush(Unpooled.copyInt(8, Greeting.SSL_REQUEST));
            }
        }

        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            var bytes = (ByteBuf) message;
            int answer = bytes.readableBytes() == 1 ? bytes.readByte() : 0;
            bytes.release();
            if (answer == 'S') {
                SslHandler handler = tls.newHandler(context.alloc(), url.host(), url.port());
                context.pipeline().addFirst(handler);
                handler.handshakeFuture().addListener(done -> {
                    if (done.isSuccess()) {
                        succeed(context);
                    } else {
                        opened.tryFailure(done.cause());
                    }
                });
            } else if (answer == 'N' && optional) {
                succeed(context);
            } else {
                opened.tryFailure(new IOException("it does not offer TLS"));
            }
        }

        private void succeed(ChannelHandlerContext context) {
            context.pipeline().remove(this);
            opened.trySuccess(context.channel());
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            opened.tryFailure(new IOException("it closed the connection"));
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            opened.tryFailure(cause);
        }
    }
}

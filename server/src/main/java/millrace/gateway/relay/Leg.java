package millrace.gateway.relay;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One of a session's two connections, which sends what arrives to the other. It reads only while the other can write,
 * so neither side's backlog gathers here.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A failed write closes the channel, and nothing follows a close.
abstract class Leg extends Framer {
    final Channel channel;
    private @Nullable Channel peer;

    Leg(Channel channel, int maxMessageBytes) {
        super(maxMessageBytes);
        this.channel = channel;
    }

    abstract void closed();

    abstract void writabilityChanged();

    /** Joins the end of its channel's pipeline. */
    void listen() {
        channel.pipeline().addLast(new ChannelInboundHandlerAdapter() {
            @Override
            public void channelRead(ChannelHandlerContext context, Object bytes) {
                add(context.alloc(), (ByteBuf) bytes);
                pump();
            }

            @Override
            public void channelWritabilityChanged(ChannelHandlerContext context) {
                writabilityChanged();
            }

            @Override
            public void channelInactive(ChannelHandlerContext context) {
                closed();
            }

            @Override
            public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                Relay.abort(context, cause);
            }
        });
    }

    void connect(Channel other) {
        peer = other;
        resume();
    }

    @Override
    void forward(ByteBuf bytes) {
        Objects.requireNonNull(peer).write(bytes);
    }

    @Override
    void flush() {
        Objects.requireNonNull(peer).flush();
    }

    @Override
    void pump() {
        if (peer != null) {
            super.pump();
        }
        throttle();
    }

    /** While it waits it goes on reading, up to a point, so as to notice a connection that closes. */
    void throttle() {
        if (!isStopped()) {
            channel.config().setAutoRead((peer == null || peer.isWritable()) && backlog() <= HELD_BYTES);
        }
    }

    /** Passes nothing more, and closes the peer once it has been sent what has passed. */
    void end() {
        if (stop() && peer != null) {
            Relay.closeAfterWrites(peer);
        }
    }
}

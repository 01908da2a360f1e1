package millrace.http;

import io.netty.channel.Channel;
import io.netty.channel.epoll.EpollChannelOption;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.handler.codec.http2.Http2StreamChannel;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * One socket's or stream's part of the {@link ClientMemory}, which goes back when it closes. Owned by its event loop.
 *
 * <p>It pays for the largest request that it has carried, since the decoder keeps buffers of that size. Once it has had
 * to draw on the reserve it is <em>overdrawn</em>: its request is refused, and it has only a little time to send one.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Nothing follows a close.
final class Allowance {
    /** A channel and its pipeline, with a request that waits. */
    static final int CHANNEL_BYTES = 4 << 10;

    /** An engine's buffers for TLS, or a codec's tables for HTTP/2. */
    static final int PROTOCOL_BYTES = 32 << 10;

    private static final int FEW_SOCKETS = 64;
    private static final long UNSENT_BYTES = 128 << 10;
    private static final int OVERDRAWN_SECONDS = 5;

    private final ClientMemory memory;
    private final Channel channel;
    private long held;
    private long reserved;

    /** The part of {@link #reserved} that is to be repaid. */
    private long lent;

    private long largestHead;
    private boolean overdrawn;

    Allowance(ClientMemory memory, Channel channel) {
        this.memory = memory;
        this.channel = channel;
        channel.closeFuture().addListener(_ -> {
            memory.bytes.giveBack(held);
            memory.reserve.giveBack(reserved);
            held = 0;
            reserved = 0;
            lent = 0;
        });
    }

    boolean isOverdrawn() {
        return overdrawn;
    }

    /** False if not even the reserve has a descriptor. */
    boolean takeSocket() {
        Limit from = memory.sockets.tryTake(1)
                ? memory.sockets
                : memory.spareSockets.tryTake(1) ? memory.spareSockets : null;
        if (from == null) {
            return false;
        }
        channel.closeFuture().addListener(_ -> from.giveBack(1));
        if (from.equals(memory.spareSockets)) {
            overdraw();
        }
        return true;
    }

    /** Takes memory until the channel closes. False if not even the reserve has it. */
    boolean take(long bytes) {
        if (!overdrawn && borrow(bytes)) {
            return true;
        }
        overdraw();
        return takeFromReserve(bytes);
    }

    private boolean takeFromReserve(long bytes) {
        if (!channel.isOpen() || !memory.reserve.tryTake(bytes)) {
            return false;
        }
        reserved += bytes;
        return true;
    }

    /** As {@link #take}, for a request's line and headers, or as much of them as has come. */
    boolean takeForHead(long bytes) {
        if (bytes > largestHead) {
            if (!take(bytes - largestHead)) {
                return false;
            }
            largestHead = bytes;
        }
        return true;
    }

    /** Takes memory for a response, and never from the reserve. */
    boolean borrow(long bytes) {
        if (!channel.isOpen() || !memory.bytes.tryTake(bytes)) {
            return false;
        }
        held += bytes;
        return true;
    }

    /** As {@link #borrow}, for what a crowded server must still do. It does not overdraw the channel. */
    boolean borrowOrDrawOnReserve(long bytes) {
        if (borrow(bytes)) {
            return true;
        }
        if (!takeFromReserve(bytes)) {
            return false;
        }
        lent += bytes;
        return true;
    }

    /**
     * The kernel buffers megabytes for a reader that stalls, and a crowd of those would use up the machine's memory for
     * TCP. This bounds only what has not been sent, so a distant reader keeps its window. A few clients go unlimited.
     */
    void limitUnsent() {
        Channel socket = channel instanceof Http2StreamChannel ? channel.parent() : channel;
        if (socket instanceof EpollSocketChannel && memory.sockets.used() > FEW_SOCKETS) {
            socket.config().setOption(EpollChannelOption.TCP_NOTSENT_LOWAT, UNSENT_BYTES);
        }
    }

    void repay(long bytes) {
        long toReserve = Math.min(bytes, lent);
        if (toReserve > 0) {
            lent -= toReserve;
            reserved -= toReserve;
            memory.reserve.giveBack(toReserve);
        }
        long owed = Math.min(bytes - toReserve, held);
        held -= owed;
        memory.bytes.giveBack(owed);
    }

    void overdraw() {
        if (!overdrawn) {
            overdrawn = true;
            Future<?> limit = channel.eventLoop().schedule(() -> channel.close(), OVERDRAWN_SECONDS, TimeUnit.SECONDS);
            channel.closeFuture().addListener(_ -> limit.cancel(false));
        }
    }
}

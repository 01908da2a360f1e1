package millrace.gateway.relay;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.pgwire.Backend;
import millrace.pgwire.Fields;
import millrace.pgwire.Message;
import millrace.postgres.DatabaseUrl;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Listens for Postgres clients, and gives each a {@link Session}.
 *
 * <pre>
 * client ── Greeting ── Leg ──(Interceptor)──> Postgres
 *        <───────────── Leg <──(Requests)─────
 * </pre>
 */
@SuppressWarnings("FutureReturnValueIgnored") // A failed write closes the channel, and nothing follows a close.
public final class Relay implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Relay.class);

    /** How long a connection that is closing may take over its last bytes. */
    private static final int LINGER_SECONDS = 30;

    private static final int SHUTDOWN_SECONDS = 2;

    /** Postgres limits those that have logged in, and nothing else would limit the rest. */
    private static final int MAX_GREETINGS = 1000;

    private static final Message FAREWELL =
            Backend.fatal("57P01", "terminating connection because Millrace is stopping");

    private final AtomicInteger sockets = new AtomicInteger();
    private final CompletableFuture<Void> drained = new CompletableFuture<>();
    private volatile boolean draining;
    private final PortSettings settings;
    private final Dialer dialer;
    private final Function<Map<String, String>, Interceptor> interceptors;
    private final Set<Session> sessions = ConcurrentHashMap.newKeySet();
    private final Map<String, Session> byCancelKey = new ConcurrentHashMap<>();
    private final EventLoopGroup loops;
    private final Channel listener;

    /**
     * @param interceptors makes one from the parameters of a StartupMessage
     * @throws MillraceException if the port cannot be bound
     */
    public Relay(PortSettings settings, DatabaseUrl database, Function<Map<String, String>, Interceptor> interceptors) {
        this.settings = settings;
        this.interceptors = interceptors;
        dialer = new Dialer(database);
        loops = new MultiThreadIoEventLoopGroup(
                // With fewer, requests queue at a loop while a core idles. More only add context switches.
                Runtime.getRuntime().availableProcessors(),
                new DefaultThreadFactory("sql"),
                Epoll.isAvailable() ? EpollIoHandler.newFactory() : NioIoHandler.newFactory());
        ChannelFuture bound = new ServerBootstrap()
                .group(loops)
                .channel(Epoll.isAvailable() ? EpollServerSocketChannel.class : NioServerSocketChannel.class)
                .option(ChannelOption.SO_REUSEADDR, true)
                .childOption(ChannelOption.TCP_NODELAY, true)
                .childOption(ChannelOption.SO_KEEPALIVE, true)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        greet(channel);
                    }
                })
                .bind(new InetSocketAddress(settings.host(), settings.port()))
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            loops.shutdownGracefully(0, SHUTDOWN_SECONDS, TimeUnit.SECONDS);
            throw new MillraceException(
                    ErrorCode.MISCONFIGURED,
                    "Cannot listen on %s port %d (%s). Stop what is using it, or choose another --sql-port."
                            .formatted(
                                    settings.host(),
                                    settings.port(),
                                    bound.cause().getMessage()));
        }
        listener = bound.channel();
    }

    private void greet(Channel client) {
        client.closeFuture().addListener(_ -> sockets.decrementAndGet());
        if (sockets.incrementAndGet() - sessions.size() > MAX_GREETINGS) {
            turnAway(client, Backend.fatal("53300", "too many clients are connecting to Millrace"));
        } else {
            client.pipeline().addLast(new Greeting(this, settings.tls()));
        }
    }

    private static void turnAway(Channel client, Message refusal) {
        client.write(Unpooled.wrappedBuffer(refusal.bytes()));
        closeAfterWrites(client);
    }

    /** Ends each session once it is outside a transaction, and completes when none is left. Queries can still be cancelled. */
    public CompletableFuture<Void> drain() {
        draining = true;
        sessions.forEach(session -> session.execute(() -> session.drain(FAREWELL)));
        noteIfDrained();
        return drained;
    }

    private void noteIfDrained() {
        if (draining && sessions.isEmpty()) {
            drained.complete(null);
        }
    }

    public int port() {
        return ((InetSocketAddress) listener.localAddress()).getPort();
    }

    public int sessions() {
        return sessions.size();
    }

    void open(Channel client, byte[] startup, Map<String, String> parameters) {
        var session = new Session(this, client, interceptors.apply(parameters));
        boolean trusted = settings.trustAnyone() || isLocal(client);
        sessions.add(session);
        if (draining) {
            session.close(Backend.fatal("57P03", "Millrace is stopping"));
            return;
        }
        Future<Channel> backend = dialer.dial(client.eventLoop());
        backend.addListener(done -> {
            if (done.isSuccess()) {
                session.connected(backend.getNow(), startup, new Login(client, backend.getNow(), trusted));
            } else {
                // The cause can name the database's address, which is no business of a client that has not logged in.
                LOG.warn("The SQL port cannot reach Postgres: {}", done.cause().getMessage());
                session.close(Backend.fatal("57P03", "Millrace cannot reach Postgres. Its log says why"));
            }
        });
    }

    /** Clients get Postgres's own keys, so the request also goes there. Its sender waits until Postgres has acted. */
    void cancel(Channel client, byte[] request, Fields key) {
        Session session = byCancelKey.get(keyOf(key));
        if (session != null) {
            session.cancel();
        }
        Future<Channel> backend = dialer.dial(client.eventLoop());
        backend.addListener(done -> {
            if (!done.isSuccess()) {
                client.close();
                return;
            }
            Channel channel = backend.getNow();
            channel.pipeline().addLast(new ChannelInboundHandlerAdapter() {
                @Override
                public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                    abort(context, cause);
                }
            });
            channel.closeFuture().addListener(_ -> client.close());
            channel.writeAndFlush(Unpooled.wrappedBuffer(request));
        });
    }

    String register(Fields backendKeyData, Session session) {
        String key = keyOf(backendKeyData);
        byCancelKey.put(key, session);
        return key;
    }

    private static String keyOf(Fields body) {
        int length = body.remaining();
        return new String(body.array(), body.skip(length), length, ISO_8859_1);
    }

    void forget(Session session, @Nullable String cancelKey) {
        sessions.remove(session);
        noteIfDrained();
        if (cancelKey != null) {
            byCancelKey.remove(cancelKey, session);
        }
    }

    static boolean isLocal(Channel client) {
        return client.remoteAddress() instanceof InetSocketAddress address
                && address.getAddress().isLoopbackAddress();
    }

    static void closeAfterWrites(Channel channel) {
        ScheduledFuture<?> limit =
                channel.eventLoop().schedule(() -> channel.close(), LINGER_SECONDS, TimeUnit.SECONDS);
        channel.closeFuture().addListener(_ -> limit.cancel(false));
        channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
    }

    /** A decoder's message can quote what it was sent, which may be a password. */
    static void abort(ChannelHandlerContext context, Throwable cause) {
        if (cause instanceof IOException || cause instanceof DecoderException) {
            LOG.debug("A connection of the SQL port broke: {}", cause.getClass().getSimpleName());
        } else {
            LOG.error("A connection of the SQL port failed", cause);
        }
        context.close();
    }

    @Override
    public void close() {
        listener.close().awaitUninterruptibly();
        sessions.forEach(session -> session.execute(() -> session.close(FAREWELL)));
        loops.shutdownGracefully(0, SHUTDOWN_SECONDS, TimeUnit.SECONDS).awaitUninterruptibly();
    }
}

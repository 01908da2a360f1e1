package millrace.http;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.ssl.ApplicationProtocolNames;
import io.netty.handler.ssl.SslContext;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.GlobalEventExecutor;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import millrace.console.WebConsole;
import millrace.engine.ShapeService;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.push.PushService;
import org.jspecify.annotations.Nullable;

/** Listens for HTTP and answers the shape protocol. */
public final class HttpServer implements AutoCloseable {
    /** How long responses that are under way may take once the server is closing. */
    static final Duration GRACE = Duration.ofSeconds(2);

    private final EventLoopGroup loops = new MultiThreadIoEventLoopGroup(
            Runtime.getRuntime().availableProcessors(),
            new DefaultThreadFactory("http"),
            Epoll.isAvailable() ? EpollIoHandler.newFactory() : NioIoHandler.newFactory());
    private final ChannelGroup clients = new DefaultChannelGroup(GlobalEventExecutor.INSTANCE);
    private final List<Channel> listeners = new ArrayList<>();
    private final AtomicBoolean closed = new AtomicBoolean();
    private final Services services;
    private int port;

    private HttpServer(Services services) {
        this.services = services;
    }

    /** Starts listening, with no console. */
    public static HttpServer start(
            HttpSettings settings, ShapeService shapes, @Nullable PushService push, PrometheusMeterRegistry registry) {
        return start(settings, shapes, push, null, registry);
    }

    /**
     * Starts listening.
     *
     * @param push null to leave pushing off
     * @param console null to leave the console off
     * @throws MillraceException if a port cannot be bound or the certificate cannot be used
     */
    public static HttpServer start(
            HttpSettings settings,
            ShapeService shapes,
            @Nullable PushService push,
            @Nullable WebConsole console,
            PrometheusMeterRegistry registry) {
        SslContext tls = settings.tls() == null
                ? null
                : Certificates.load(settings.tls(), ApplicationProtocolNames.HTTP_2, ApplicationProtocolNames.HTTP_1_1);
        var server = new HttpServer(Services.create(settings, shapes, push, console, registry));
        try {
            Integer metricsPort = settings.metricsPort();
            server.port = server.listen(settings.port(), tls, Route.forClients(metricsPort == null));
            if (metricsPort != null) {
                server.listen(metricsPort, null, Route.forOperators());
            }
            return server;
        } catch (RuntimeException e) {
            server.close();
            throw e;
        }
    }

    /** The port that was bound. */
    public int port() {
        return port;
    }

    /** Has health say that the server is stopping. Everything else is still served. */
    public void becomeUnready() {
        services.phase().compareAndSet(Phase.SERVING, Phase.UNREADY);
    }

    /** Answers the clients that are waiting and refuses new requests. Completes when those under way have finished. */
    public CompletableFuture<Void> drain() {
        var drained = new CompletableFuture<Void>();
        services.phase().set(Phase.DRAINING);
        clients.forEach(client -> client.pipeline().fireUserEventTriggered(Connection.Event.SERVER_CLOSING));
        clients.newCloseFuture().addListener(_ -> drained.complete(null));
        return drained;
    }

    /** Stops, after a brief {@link #drain} if there has been none. Call it before closing the shape service. */
    @Override
    public void close() {
        if (closed.getAndSet(true)) {
            return;
        }
        listeners.forEach(listener -> listener.close().awaitUninterruptibly());
        if (services.phase().get() != Phase.DRAINING) {
            drain().completeOnTimeout(null, GRACE.toMillis(), MILLISECONDS).join();
        }
        loops.shutdownGracefully(0, GRACE.toSeconds(), SECONDS).awaitUninterruptibly();
        services.close();
    }

    private int listen(int wanted, @Nullable SslContext tls, List<Route> routes) {
        String host = services.settings().host();
        var address = new InetSocketAddress(host, wanted);
        if (address.isUnresolved()) {
            throw new MillraceException(
                    ErrorCode.MISCONFIGURED,
                    "Cannot listen on %s: the name does not resolve. Give --host an address of this machine."
                            .formatted(host));
        }
        ChannelFuture bound = new ServerBootstrap()
                .group(loops)
                .channel(Epoll.isAvailable() ? EpollServerSocketChannel.class : NioServerSocketChannel.class)
                .option(ChannelOption.SO_REUSEADDR, true)
                .childOption(ChannelOption.TCP_NODELAY, true)
                .childOption(ChannelOption.ALLOCATOR, PayloadStore.ALLOCATOR)
                .childHandler(new Pipelines(services, new Router(services, routes), tls, clients))
                .bind(address)
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            throw new MillraceException(
                    ErrorCode.MISCONFIGURED,
                    "Cannot listen on %s port %d (%s). Stop what is using it, or choose another port or host."
                            .formatted(host, wanted, bound.cause().getMessage()));
        }
        listeners.add(bound.channel());
        return ((InetSocketAddress) bound.channel().localAddress()).getPort();
    }
}

package millrace.gateway.relay;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import millrace.pgwire.Backend;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;
import millrace.types.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * A backend's connection in the hands of an {@link Operator}, which can change requests, add its own, hold replies back
 * and wait. To the {@link Session} the two are just another Postgres.
 *
 * <pre>
 * Session ── requests ──> Operator ──> Postgres
 *         <── (held) ──── editors <───
 * </pre>
 *
 * While the operator waits, later requests do too, except for the data of a COPY. No ReadyForQuery passes by itself.
 * All state is the event loop's.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A failed write closes the channel, and nothing follows a close.
public final class Line {
    private static final String REQUESTS = "QFPBDECSH";
    private static final int MAX_HELD_REPLY_BYTES = 64 << 10;
    private static final int WRITABILITY_INDEX = 1;

    private final Channel channel;
    private final Requests requests = new Requests();
    private final ToBackend toBackend = new ToBackend();
    private final ToSession toSession = new ToSession();
    private final ArrayDeque<Message> replays = new ArrayDeque<>();
    private final List<Message> held = new ArrayList<>();
    private @Nullable Operator operator;
    private @Nullable ChannelHandlerContext context;

    /** What the operator does next, once the backend owes no reply. */
    private @Nullable Runnable next;

    private int heldBytes;
    private long unheardBytes;
    private boolean holding;
    private boolean paused;
    private boolean advancing;
    private boolean readyArrived;
    private boolean abandoned;
    private boolean closed;

    private Line(Channel channel) {
        this.channel = channel;
    }

    /** For a channel whose StartupMessage has been written. */
    static Line install(Channel channel, Operator.Factory operators) {
        var line = new Line(channel);
        channel.pipeline().addLast(line.new Handler());
        var backendPid = new AtomicInteger();
        line.requests.sent('Q', false, null, reply -> {
            if (reply.type() == 'K') {
                backendPid.set(reply.body().int32());
            }
            return reply;
        });
        line.await(() -> {
            line.operator = operators.start(line, backendPid.get());
            line.operator.loggedIn();
        });
        return line;
    }

    /** The editor sees its replies, other than notices, data and ReadyForQuery. */
    public void send(Message request, @Nullable Outcome outcome, Interceptor.@Nullable Editor editor) {
        if (request.isWhole()) {
            toBackend.emit(request.bytes());
        }
        sent(request, false, outcome, editor);
    }

    public void send(Message request) {
        send(request, null, null);
    }

    /** Sends requests whose replies go to the listener. An error also goes to the client, whose request it ends. */
    public void sendOwn(List<Message> own, Consumer<Message> listener) {
        var bytes = new Bytes(256);
        for (Message request : own) {
            bytes.add(request.bytes());
            sent(request, true, null, reply -> {
                listener.accept(reply);
                return reply.type() == 'E' ? reply : null;
            });
        }
        toBackend.emit(bytes.toArray());
    }

    public void sendOwn(List<Message> own) {
        sendOwn(own, _ -> {});
    }

    private void sent(Message request, boolean own, @Nullable Outcome outcome, Interceptor.@Nullable Editor editor) {
        readyArrived = false;
        requests.sent(request.type(), own, outcome, editor);
    }

    /** Goes on once all that has been sent is answered. */
    public void await(Runnable then) {
        if (requests.isEmpty()) {
            then.run();
            return;
        }
        if (!requests.endsInReady()) {
            toBackend.emit(Frontend.FLUSH.bytes());
        }
        paused = true;
        next = then;
    }

    /** Goes on, in the event loop, once the future has completed in any way and all is answered. */
    public void await(CompletableFuture<?> future, Runnable then) {
        if (future.isDone()) {
            then.run();
            return;
        }
        paused = true;
        future.whenCompleteAsync((_, _) -> goOn(then), channel.eventLoop());
    }

    /** Shows these to the operator again, before any later request. */
    public void replay(List<Message> messages) {
        messages.reversed().forEach(replays::addFirst);
    }

    /** That of the latest ReadyForQuery. */
    public char status() {
        return requests.status();
    }

    /** Whether the backend ignores all up to the next Sync, after an error. */
    public boolean isSkipping() {
        return requests.isSkipping();
    }

    /** Whether a ReadyForQuery has come since the last request. None does for a Sync in a COPY, or a skipped Query. */
    public boolean isReady() {
        return readyArrived;
    }

    /** Whether the client has gone, so that only what it has sent remains to be run. */
    public boolean isAbandoned() {
        return abandoned;
    }

    /** Keeps replies from the client until they are released, or are too many. */
    public void hold() {
        holding = true;
    }

    /** Whether the client has had no reply since {@link #hold}. */
    public boolean isHolding() {
        return holding;
    }

    /** Forgets the replies that are held, but not what the backend said unasked. */
    public void discard() {
        held.removeIf(reply -> reply.type() != 'A' && reply.type() != 'S');
        heldBytes = 0;
    }

    /** Swaps the errors that are held for this one. */
    public void replaceError(Message error) {
        held.replaceAll(reply -> reply.type() == 'E' ? error : reply);
    }

    public void release() {
        holding = false;
        if (!held.isEmpty()) {
            var bytes = new Bytes(heldBytes);
            held.forEach(reply -> bytes.add(reply.bytes()));
            held.clear();
            heldBytes = 0;
            toSession.emit(bytes.toArray());
        }
    }

    /** Adds a reply. For an editor, or for when the backend owes none. */
    public void reply(Message reply) {
        held.add(reply);
        heldBytes += reply.bytes().length;
        if (!holding || heldBytes > MAX_HELD_REPLY_BYTES) {
            release();
        }
    }

    /** Sends what is held, and a ReadyForQuery. */
    public void ready() {
        reply(Backend.readyForQuery(status()));
        release();
    }

    void cancel() {
        if (operator != null) {
            operator.cancelled();
        }
    }

    private Operator operator() {
        return Objects.requireNonNull(operator);
    }

    private ChannelHandlerContext context() {
        return Objects.requireNonNull(context);
    }

    private void goOn(Runnable then) {
        next = then;
        advance();
    }

    private void advance() {
        if (advancing || closed) {
            return;
        }
        advancing = true;
        try {
            Runnable then = next;
            if (then != null && requests.isEmpty() && !toSession.isInMessage()) {
                next = null;
                paused = false;
                then.run();
            }
            do {
                while (!paused && !replays.isEmpty()) {
                    operator().request(replays.remove());
                }
                toBackend.resume();
            } while (!paused && !replays.isEmpty());
        } catch (RuntimeException e) {
            Relay.abort(context(), e);
        } finally {
            advancing = false;
        }
        throttle();
    }

    private void throttle() {
        ChannelOutboundBuffer buffer = channel.unsafe().outboundBuffer();
        if (buffer != null) {
            buffer.setUserDefinedWritability(WRITABILITY_INDEX, toBackend.backlog() <= Framer.HELD_BYTES);
        }
        if (abandoned && !hasMoreToSend()) {
            context().writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
        }
    }

    /** Postgres runs what a client sent before it left, until it finds that its replies go nowhere. */
    private boolean hasMoreToSend() {
        boolean waitsForClient = operator == null || requests.awaitsCopyData();
        return paused
                && !waitsForClient
                && unheardBytes <= MAX_HELD_REPLY_BYTES
                && (toBackend.backlog() > 0 || requests.isAnyOwn());
    }

    private final class ToBackend extends Framer {
        ToBackend() {
            super(Integer.MAX_VALUE - 1);
        }

        @Override
        boolean reads(char type) {
            return REQUESTS.indexOf(type) >= 0;
        }

        @Override
        Verdict inspect(char type) {
            boolean copying = requests.awaitsCopyData();
            if (type != 'p' && !copying && (paused || !replays.isEmpty())) {
                return Verdict.WAIT;
            }
            if (reads(type) && !copying) {
                boolean whole = isWhole();
                operator().request(message());
                return whole ? Verdict.DROP : Verdict.PASS;
            }
            requests.sent(type, false, null);
            if (type == 'c' && paused) {
                // What would make the backend send the COPY's tag is among the requests that wait for it.
                emit(Frontend.COPY_DONE.bytes());
                emit(Frontend.FLUSH.bytes());
                return Verdict.DROP;
            }
            return Verdict.PASS;
        }

        @Override
        void malformed(String problem) {
            throw new IllegalStateException("A session passed on an " + problem);
        }

        @Override
        void forward(ByteBuf bytes) {
            context().write(bytes);
        }

        @Override
        void flush() {
            context().flush();
        }
    }

    private final class ToSession extends Framer {
        ToSession() {
            super(Integer.MAX_VALUE - 1);
        }

        @Override
        boolean reads(char type) {
            return (type != 'D' && type != 'd') || holding || requests.isOwn(type);
        }

        @Override
        Verdict inspect(char type) {
            if (!reads(type) || (type == 'N' && isUrgent())) {
                return Verdict.PASS;
            }
            if (type == 'Z') {
                requests.ready((char) byteOfBody(0));
                requests.answered(type);
                readyArrived = true;
                return Verdict.DROP;
            }
            if (!isWhole() || type == 'G' || type == 'H') {
                release();
                requests.answered(type);
                return Verdict.PASS;
            }
            boolean edited = "NAS".indexOf(type) < 0 && ((type != 'D' && type != 'd') || requests.isOwn(type));
            Interceptor.Editor editor = edited ? requests.editor() : null;
            Message original = message();
            Message reply = editor == null ? original : editor.edit(original);
            requests.answered(type);
            if (reply != null) {
                reply(reply);
            }
            return Verdict.DROP;
        }

        /** A notice may report progress, so it waits only so as not to overtake another statement's result. */
        private boolean isUrgent() {
            return held.stream().noneMatch(reply -> reply.type() == 'C');
        }

        @Override
        void malformed(String problem) {
            throw new IllegalStateException("Postgres sent an " + problem);
        }

        @Override
        void forward(ByteBuf bytes) {
            unheardBytes += abandoned ? bytes.readableBytes() : 0;
            context().fireChannelRead(bytes);
        }

        @Override
        void flush() {}
    }

    private final class Handler extends ChannelDuplexHandler {
        private boolean reading;

        @Override
        public void handlerAdded(ChannelHandlerContext added) {
            context = added;
        }

        @Override
        public void write(ChannelHandlerContext ignored, Object message, ChannelPromise promise) {
            ByteBuf bytes = (ByteBuf) message;
            if (bytes.isReadable()) {
                toBackend.add(channel.alloc(), bytes);
                promise.trySuccess();
            } else {
                // Relay.closeAfterWrites. Requests that wait are sent first.
                abandoned = true;
                channel.config().setAutoRead(true);
            }
        }

        @Override
        public void flush(ChannelHandlerContext ignored) {
            // A reply that is on its way to the session may have led here. The next step waits until it has gone.
            if (!reading) {
                advance();
            }
        }

        @Override
        public void channelRead(ChannelHandlerContext ignored, Object bytes) {
            toSession.add(channel.alloc(), (ByteBuf) bytes);
            reading = true;
            try {
                toSession.pump();
            } finally {
                reading = false;
            }
            advance();
        }

        @Override
        public void channelInactive(ChannelHandlerContext ignored) {
            release();
            closed = true;
            toBackend.stop();
            toSession.stop();
            if (operator != null) {
                operator.closed();
            }
            context().fireChannelInactive();
        }
    }
}

package millrace.gateway.relay;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import java.util.Objects;
import java.util.concurrent.RejectedExecutionException;
import millrace.gateway.relay.Interceptor.Decision;
import millrace.pgwire.Backend;
import millrace.pgwire.Fields;
import millrace.pgwire.Message;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One client and its backend, which share an event loop. All its state is that loop's.
 *
 * <p>Bytes pass both ways as they come. While the gateway answers a statement itself it has a {@link Turn}: the client's
 * later messages wait, and the replies to the gateway's own requests are kept from the client.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A failed write closes the channel, and nothing follows a close.
final class Session {
    /** Postgres's own limit. */
    private static final int MAX_REQUEST_BYTES = (1 << 30) - 2;

    private static final Logger LOG = LoggerFactory.getLogger(Session.class);

    final Requests requests = new Requests();

    private final Relay relay;
    private final Interceptor interceptor;
    private final FromClient client;
    private @Nullable FromBackend backend;

    /** Null once the client is logged in. */
    private @Nullable Login login;

    private @Nullable String cancelKey;
    private volatile @Nullable Turn turn;
    private volatile @Nullable Line line;

    /** For the message that a turn holds, if the turn leaves it unanswered. */
    private Interceptor.@Nullable Pass held;

    /** What the client is told when its transaction has ended, once the port is draining. */
    private volatile @Nullable Message parting;

    private boolean answered;

    private boolean closed;

    Session(Relay relay, Channel channel, Interceptor interceptor) {
        this.relay = relay;
        this.interceptor = interceptor;
        client = new FromClient(channel);
        client.listen();
    }

    void connected(Channel channel, byte[] startup, Login started) {
        if (closed) {
            channel.close();
            return;
        }
        login = started;
        backend = new FromBackend(channel);
        // Like a Query, it is over at a ReadyForQuery.
        requests.sent('Q', false, null);
        channel.write(Unpooled.wrappedBuffer(startup));
        Operator.Factory operators = interceptor.operators();
        line = operators == null ? null : Line.install(channel, operators);
        backend.listen();
        backend.connect(client.channel);
        client.connect(channel);
    }

    private final class FromClient extends Leg {
        FromClient(Channel channel) {
            super(channel, MAX_REQUEST_BYTES);
        }

        @Override
        boolean reads(char type) {
            return type == 'p'
                    ? login != null
                    : type == 'Q' || type == 'P' || type == 'B' || type == 'E' || type == 'C';
        }

        @Override
        Verdict inspect(char type) {
            if (login != null) {
                return type == 'p' ? vet(login.refusalOfResponse(message())) : Verdict.WAIT;
            }
            Decision decision = held != null ? held : reads(type) ? decide() : Decision.PASS;
            held = null;
            if (answered) {
                answered = false;
                if (decision instanceof Interceptor.Pass(var unsent) && unsent != null) {
                    unsent.settled(false);
                }
                return Verdict.DROP;
            }
            switch (decision) {
                case Interceptor.Pass(var outcome) -> requests.sent(type, false, outcome);
                case Interceptor.Replace(var message, var outcome) -> {
                    emit(message.bytes());
                    requests.sent(type, false, outcome);
                    return Verdict.DROP;
                }
                case Interceptor.Splice(var parts) -> {
                    for (Interceptor.Part part : parts) {
                        emit(part.request().bytes());
                        requests.sent(part);
                    }
                    return Verdict.DROP;
                }
                case Interceptor.Take(var task, var otherwise) -> {
                    held = otherwise;
                    start(task, type);
                    return Verdict.WAIT;
                }
            }
            return Verdict.PASS;
        }

        private Decision decide() {
            try {
                Message message = message();
                // The gateway's answer to a Query involves a Sync, which must not cover earlier requests.
                boolean outside = requests.isOutsideTransaction() && (message.type() != 'Q' || requests.isEmpty());
                return interceptor.inspect(message, isWhole(), outside);
            } catch (IllegalStateException malformed) {
                return Decision.PASS;
            }
        }

        @Override
        void malformed(String problem) {
            close(Backend.fatal("08P01", problem));
        }

        @Override
        void closed() {
            close(null);
        }

        @Override
        void writabilityChanged() {
            if (backend != null) {
                backend.throttle();
            }
            Turn current = turn;
            if (current != null) {
                current.wake();
            }
        }
    }

    private final class FromBackend extends Leg {
        FromBackend(Channel channel) {
            super(channel, Integer.MAX_VALUE - 1);
        }

        @Override
        boolean reads(char type) {
            return (type != 'D' && type != 'd') || requests.isOwn(type);
        }

        @Override
        Verdict inspect(char type) {
            if (!reads(type) || type == 'A' || type == 'N') {
                return Verdict.PASS;
            }
            if (type == 'S') {
                Fields body = message().body();
                interceptor.parameter(body.string(), body.string());
                return Verdict.PASS;
            }
            Verdict result = login != null ? inspectLogin(type, login) : requests.isOwn(type) ? keep(type) : note(type);
            if (type == 'Z' && !closed) {
                requests.ready((char) byteOfBody(0));
                if (parting != null) {
                    channel.eventLoop().execute(Session.this::closeIfDrained);
                }
            }
            requests.answered(type);
            Turn current = turn;
            if (current != null && (requests.isEmpty() || requests.isCopying())) {
                // Later, so that what has passed is written before anything of the turn's.
                channel.eventLoop().execute(current::replied);
            }
            return result;
        }

        private Verdict inspectLogin(char type, Login pending) {
            if (type == 'K') {
                cancelKey = relay.register(message().body(), Session.this);
            } else if (type == 'Z') {
                login = null;
                channel.eventLoop().execute(client::resume);
            } else if (type == 'R') {
                Message challenge = message();
                Message other = pending.replacementOfChallenge(challenge);
                if (other != null) {
                    emit(other.bytes());
                    return Verdict.DROP;
                }
                return vet(pending.refusalOfChallenge(challenge));
            }
            return Verdict.PASS;
        }

        private Verdict keep(char type) {
            if (!isWhole()) {
                return vet(Backend.fatal("54000", "Postgres's reply to Millrace is over the limit of 1 MiB"));
            }
            Message reply = message();
            if (type == 'E' && !Backend.errorField(reply, 'V').equals("ERROR")) {
                return vet(reply);
            }
            Objects.requireNonNull(turn).keep(reply);
            return Verdict.DROP;
        }

        private Verdict note(char type) {
            if (type == 'Z' && byteOfBody(0) == 'I') {
                interceptor.idle();
            } else if (type == 'C' && byteOfBody(0) <= 'D' && byteOfBody(0) != 'B') {
                interceptor.completed(message().body().string());
            }
            Interceptor.Editor editor = "123CE".indexOf(type) < 0 ? null : requests.editor();
            if ((editor == null && type != 'E') || !isWhole()) {
                return Verdict.PASS;
            }
            Message amended = type == 'E' ? interceptor.amend(message()) : null;
            Message reply = amended == null ? message() : amended;
            Message edited = editor == null ? reply : editor.edit(reply);
            if (edited != null) {
                emit(edited.bytes());
            }
            return Verdict.DROP;
        }

        @Override
        void malformed(String problem) {
            close(Backend.fatal("08P01", "Postgres sent an " + problem));
        }

        @Override
        void closed() {
            close(null);
        }

        @Override
        void writabilityChanged() {
            client.throttle();
        }
    }

    private Framer.Verdict vet(@Nullable Message refusal) {
        if (refusal == null) {
            return Framer.Verdict.PASS;
        }
        close(refusal);
        return Framer.Verdict.DROP;
    }

    private void start(Interceptor.Task task, char type) {
        var started = new Turn(this, client.channel, type == 'Q');
        turn = started;
        Thread.ofVirtual().name("statement").start(() -> {
            try {
                boolean result = started.run(task);
                execute(() -> finish(started, result));
            } catch (RuntimeException | Error e) {
                LOG.error("Could not answer a statement at the SQL port", e);
                execute(() -> {
                    close(Backend.fatal("XX000", "Millrace failed. See its log"));
                    finish(started, true);
                });
            }
        });
    }

    private void finish(Turn ended, boolean result) {
        turn = null;
        if (closed) {
            interceptor.closed();
            return;
        }
        toClient(ended.unsent());
        answered = result;
        client.resume();
        closeIfDrained();
    }

    void drain(Message farewell) {
        parting = farewell;
        Turn current = turn;
        if (current != null) {
            current.wake();
        }
        closeIfDrained();
    }

    /** For any thread. */
    boolean isDraining() {
        return parting != null;
    }

    private void closeIfDrained() {
        if (parting != null && turn == null && requests.isEmpty() && requests.isOutsideTransaction()) {
            close(parting);
        }
    }

    /** For any thread. A loop that has stopped has closed the session. */
    void execute(Runnable work) {
        try {
            client.channel.eventLoop().execute(work);
        } catch (RejectedExecutionException e) {
            LOG.debug("The SQL port is closed");
        }
    }

    void toBackend(byte[] bytes) {
        if (!closed) {
            client.emit(bytes);
        }
    }

    void toClient(byte[] bytes) {
        if (!closed && bytes.length > 0) {
            Objects.requireNonNull(backend).emit(bytes);
        }
    }

    /** Whether all that the client asked before has been answered to its last byte, or never will be. */
    boolean isCaughtUp() {
        return (requests.isEmpty() || requests.isCopying())
                && !Objects.requireNonNull(backend).isInMessage();
    }

    /** For any thread. */
    void cancel() {
        Turn current = turn;
        if (current != null) {
            current.cancel();
        }
        Line operated = line;
        if (operated != null) {
            execute(operated::cancel);
        }
    }

    /** @param farewell the client's last message, if it can take one now */
    void close(@Nullable Message farewell) {
        if (closed) {
            return;
        }
        closed = true;
        if (farewell != null && backend == null) {
            client.channel.write(Unpooled.wrappedBuffer(farewell.bytes()));
        } else if (farewell != null && backend != null && !backend.isInMessage()) {
            backend.emit(farewell.bytes());
        }
        client.end();
        if (backend == null) {
            Relay.closeAfterWrites(client.channel);
        } else {
            backend.end();
        }
        relay.forget(this, cancelKey);
        Turn current = turn;
        if (current == null) {
            interceptor.closed();
        } else {
            current.abandon();
        }
    }
}

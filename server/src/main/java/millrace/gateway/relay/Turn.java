package millrace.gateway.relay;

import io.netty.channel.Channel;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import millrace.error.MillraceException;
import millrace.pgwire.Backend;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;
import millrace.types.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * The gateway's hold on a session while it answers one Query or Execute. Its public methods are for the task's own
 * thread, and they block. A task that throws {@link StatementFailure} or {@link MillraceException} leaves the client and
 * the backend as a statement that failed in Postgres would.
 */
public final class Turn {
    private static final int SEND_BYTES = 64 << 10;

    /** Unwinds a task whose client has gone. */
    private static final class Abandoned extends RuntimeException {
        private static final long serialVersionUID = 1;
    }

    /** Unwinds a task whose message the backend is going to skip, or to refuse. */
    private static final class Overtaken extends RuntimeException {
        private static final long serialVersionUID = 1;
    }

    private record State(List<Message> replies, char status, boolean obstructed, boolean outsideTransaction) {}

    private final Session session;
    private final Channel client;
    private final boolean simple;
    private final Bytes output = new Bytes(1024);
    private volatile @Nullable Thread thread;
    private volatile boolean cancelled;
    private volatile boolean abandoned;
    private @Nullable State state;

    // These two are the event loop's.
    private List<Message> replies = new ArrayList<>();
    private @Nullable CompletableFuture<State> asked;

    Turn(Session session, Channel client, boolean simple) {
        this.session = session;
        this.client = client;
        this.simple = simple;
    }

    boolean run(Interceptor.Task task) {
        thread = Thread.currentThread();
        try {
            try {
                if (!task.answer(this)) {
                    // The backend was idle when it was told to cancel.
                    awaitUntil(() -> true);
                    return false;
                }
            } catch (StatementFailure e) {
                fail(e.response());
            } catch (MillraceException e) {
                fail(Backend.error(e.code().sqlState(), e.getMessage()));
            }
            if (simple) {
                write(Backend.readyForQuery(state().status()));
            }
            return true;
        } catch (Abandoned | Overtaken e) {
            return false;
        }
    }

    /** The backend must fail too, so that it aborts its transaction and skips to the client's Sync. */
    private void fail(Message response) {
        if (!state().obstructed() && !(simple && state().status() == 'I')) {
            var _ = exchange(List.of(Frontend.parse("millrace_refusal", "Millrace refused this statement")), simple);
        }
        write(response);
    }

    /** Whether the statement came as a Query, and not as an Execute. */
    public boolean isSimple() {
        return simple;
    }

    /** Waits for the replies to the client's earlier messages, and gives the transaction's status. */
    public char catchUp() {
        return state().status();
    }

    public boolean isOutsideTransaction() {
        return state().outsideTransaction();
    }

    private State state() {
        if (state == null) {
            var _ = exchange(List.of(), false);
        }
        return Objects.requireNonNull(state);
    }

    /**
     * Sends requests of the extended protocol in the client's session, and gives their replies. For an Execute they run
     * in its transaction, and a failure is final. Unless the session is known to be outside a transaction, call
     * {@link #catchUp} first.
     *
     * @throws StatementFailure with Postgres's error
     */
    public List<Message> ask(List<Message> requests) {
        return succeeded(exchange(requests, simple));
    }

    /** As {@link #ask}, and then ends the implicit transaction, with any portal in it. */
    public List<Message> commit(List<Message> requests) {
        var _ = state();
        return succeeded(exchange(requests, true));
    }

    private static List<Message> succeeded(List<Message> replies) {
        for (Message reply : replies) {
            if (reply.type() == 'E') {
                throw new StatementFailure(reply);
            }
        }
        return replies;
    }

    private List<Message> exchange(List<Message> requests, boolean sync) {
        var bytes = new Bytes(512);
        requests.forEach(request -> bytes.add(request.bytes()));
        bytes.add((sync ? Frontend.SYNC : Frontend.FLUSH).bytes());
        var answered = new CompletableFuture<State>();
        session.execute(() -> {
            asked = answered;
            if (sync || !requests.isEmpty() || !session.requests.isEmpty()) {
                requests.forEach(request -> session.requests.sent(request.type(), true, null));
                session.requests.sent(sync ? 'S' : 'H', true, null);
                session.toBackend(bytes.toArray());
            }
            replied();
        });
        var _ = answered.thenRun(this::wake);
        // A cancellation goes to Postgres as well, so there is no need to heed it here.
        while (!answered.isDone()) {
            park();
        }
        boolean first = state == null;
        state = answered.join();
        if (first && state.obstructed() && state.replies().stream().noneMatch(reply -> reply.type() == 'E')) {
            throw new Overtaken();
        }
        return state.replies();
    }

    /** On the event loop. */
    void keep(Message reply) {
        replies.add(reply);
    }

    /** On the event loop. */
    void replied() {
        if (asked != null && session.isCaughtUp()) {
            Requests requests = session.requests;
            asked.complete(new State(
                    replies,
                    requests.status(),
                    requests.isSkipping() || requests.isCopying(),
                    requests.isOutsideTransaction()));
            replies = new ArrayList<>();
            asked = null;
        }
    }

    /** Whole messages added here go to the client by the end of the turn. */
    public Bytes output() {
        return output;
    }

    public void write(Message message) {
        output.add(message.bytes());
    }

    /** Sends the output if there is plenty, as fast as the client takes it. */
    public void spill() {
        if (output.size() >= SEND_BYTES) {
            flush();
        }
    }

    public void flush() {
        byte[] bytes = unsent();
        var written = new CompletableFuture<Boolean>();
        session.execute(() -> {
            session.toClient(bytes);
            written.complete(true);
        });
        await(written);
        awaitUntil(client::isWritable);
    }

    byte[] unsent() {
        byte[] bytes = output.toArray();
        output.truncate(0);
        return bytes;
    }

    /** Waits for a future to complete in any way, or for the client to cancel. */
    public void await(CompletableFuture<?> future) {
        var _ = future.whenComplete((_, _) -> wake());
        awaitUntil(future::isDone);
    }

    /** As {@link #await}, for what may never come, so it fails if the port is draining. */
    public void awaitNews(CompletableFuture<?> future) {
        var _ = future.whenComplete((_, _) -> wake());
        awaitUntil(() -> future.isDone() || session.isDraining());
        if (session.isDraining()) {
            throw new StatementFailure("57P01", "ending the subscription because Millrace is stopping");
        }
    }

    private void awaitUntil(BooleanSupplier done) {
        while (!cancelled && !done.getAsBoolean()) {
            park();
        }
        if (cancelled) {
            throw new StatementFailure("57014", "canceling statement due to user request");
        }
    }

    private void park() {
        if (!abandoned) {
            LockSupport.park(this);
        }
        if (abandoned) {
            throw new Abandoned();
        }
    }

    void wake() {
        LockSupport.unpark(thread);
    }

    void cancel() {
        cancelled = true;
        wake();
    }

    void abandon() {
        abandoned = true;
        wake();
    }
}

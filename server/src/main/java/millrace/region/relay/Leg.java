package millrace.region.relay;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import millrace.pgwire.Backend;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;
import millrace.postgres.DatabaseException;
import millrace.postgres.DatabaseUrl;
import millrace.postgres.WireConnection;
import millrace.types.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * One connection to another region's Postgres. Batches are sent without waiting for earlier ones, and answered in order.
 * No method but {@link #cancel} blocks: a thread of its own connects and writes, and another reads. Thread-safe.
 */
final class Leg {
    static final int MAX_REPLY_BYTES = 256 << 20;

    private static final byte[] END = new byte[0];

    final String region;

    private final BlockingQueue<byte[]> output = new LinkedBlockingQueue<>();
    private final Queue<CompletableFuture<Reply>> awaited = new ArrayDeque<>();
    private @Nullable WireConnection connection;
    private @Nullable Failure failure;

    Leg(String region, DatabaseUrl url, Duration timeout) {
        this.region = region;
        var configured = new CompletableFuture<Reply>();
        awaited.add(configured);
        output.add(Frontend.query(settings(timeout)).bytes());
        Thread.ofVirtual().name("leg-" + region).start(() -> run(url, timeout, configured));
    }

    /**
     * The first five are what postgres_fdw asks for. Read-only is a safeguard, since transactions say otherwise. The
     * last three have Postgres release a vanished node's locks.
     */
    private static String settings(Duration timeout) {
        return """
            SET search_path = pg_catalog, public; SET TimeZone = 'UTC'; SET DateStyle = ISO;
            SET IntervalStyle = postgres; SET extra_float_digits = 3;
            SET millrace.leg = on; SET default_transaction_read_only = on; SET jit = off;
            SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET lock_timeout = '%1$dms';
            SET tcp_keepalives_idle = '%1$dms'; SET tcp_keepalives_interval = 1; SET tcp_user_timeout = 60000""".formatted(timeout.toMillis());
    }

    /** The messages that run one statement to its end. */
    static List<Message> statement(String sql, List<? extends @Nullable String> parameters) {
        return List.of(
                Frontend.parse("", sql),
                Frontend.bind("", "", parameters),
                Frontend.describe(Frontend.PORTAL, ""),
                Frontend.execute(""));
    }

    CompletableFuture<Reply> send(String sql) {
        return send(statement(sql, List.of()));
    }

    /** Gives the reply to the batch's last statement, or fails with the {@link Failure} that skipped the rest. */
    synchronized CompletableFuture<Reply> send(List<Message> batch) {
        if (failure != null) {
            return CompletableFuture.failedFuture(failure);
        }
        var bytes = new Bytes(512);
        batch.forEach(message -> bytes.add(message.bytes()));
        var reply = new CompletableFuture<Reply>();
        awaited.add(reply);
        output.add(bytes.add(Frontend.SYNC.bytes()).toArray());
        return reply;
    }

    private void run(DatabaseUrl url, Duration timeout, CompletableFuture<Reply> configured) {
        try (WireConnection opened = WireConnection.open(url, "millrace leg", timeout)) {
            synchronized (this) {
                if (failure != null) {
                    return;
                }
                connection = opened;
            }
            var input =
                    new DataInputStream(new BufferedInputStream(opened.socket().getInputStream(), 1 << 16));
            Thread.ofVirtual().name("leg-" + region).start(() -> read(input, configured));
            var out = new BufferedOutputStream(opened.socket().getOutputStream());
            for (byte[] bytes = output.take(); bytes.length > 0; bytes = output.take()) {
                out.write(bytes);
                if (output.isEmpty()) {
                    out.flush();
                }
            }
        } catch (IOException | DatabaseException | InterruptedException e) {
            // A failed login's message can name the address, which is no business of a client's.
            String why = e instanceof DatabaseException refusal
                            && !refusal.sqlState().startsWith("08")
                    ? refusal.getMessage()
                    : "its Postgres cannot be reached";
            close(Failure.unreachable(region, why));
        }
    }

    private void read(DataInputStream input, CompletableFuture<Reply> configured) {
        try {
            while (!configured.isCompletedExceptionally()) {
                readReply(input);
            }
            close(Failure.unreachable(
                    region, String.valueOf(configured.exceptionNow().getMessage())));
        } catch (IOException e) {
            close(Failure.unreachable(region, "the connection to its Postgres broke"));
        } catch (Failure e) {
            close(e);
        }
    }

    private void readReply(DataInputStream input) throws IOException {
        Message description = null;
        List<Message> rows = new ArrayList<>();
        Reply reply = Reply.of("");
        Failure error = null;
        long bytes = 0;
        for (Message message = next(input); message.type() != 'Z'; message = next(input)) {
            bytes += message.bytes().length;
            if (bytes > MAX_REPLY_BYTES) {
                throw new Failure("54000", "a reply of region %s is over the limit of 256 MiB".formatted(region));
            }
            switch (message.type()) {
                case 'T' -> description = message;
                case 'D' -> rows.add(message);
                case 'C', 's' -> {
                    reply = new Reply(
                            description,
                            rows,
                            message.type() == 'C' ? message.body().string() : "");
                    description = null;
                    rows = new ArrayList<>();
                }
                case 'E' -> {
                    error = Failure.from(region, message);
                    if (!Backend.errorField(message, 'V').equals("ERROR")) {
                        throw error;
                    }
                }
                default -> {}
            }
        }
        CompletableFuture<Reply> asker;
        synchronized (this) {
            asker = awaited.poll();
        }
        if (asker != null && error == null) {
            asker.complete(reply);
        } else if (asker != null) {
            asker.completeExceptionally(error);
        }
    }

    private static Message next(DataInputStream input) throws IOException {
        return Message.read(input, MAX_REPLY_BYTES);
    }

    synchronized boolean isBroken() {
        return failure != null;
    }

    /** Whether every batch has been answered. */
    synchronized boolean isIdle() {
        return awaited.isEmpty();
    }

    /** Has Postgres cancel what is running, if anything is. */
    void cancel() {
        WireConnection busy;
        synchronized (this) {
            busy = awaited.isEmpty() ? null : connection;
        }
        if (busy != null) {
            busy.cancel();
        }
    }

    /** Fails all that is awaited, and all that is sent later. Postgres rolls back unless it has prepared. */
    void close(Failure why) {
        List<CompletableFuture<Reply>> askers;
        synchronized (this) {
            if (failure != null) {
                return;
            }
            failure = why;
            askers = List.copyOf(awaited);
            awaited.clear();
            output.clear();
            output.add(END);
            if (connection != null) {
                // The writer may be stuck, and closing a TLS socket can wait for it.
                Thread.startVirtualThread(connection::close);
            }
        }
        askers.forEach(asker -> asker.completeExceptionally(why));
    }
}

package millrace.region.relay;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;
import millrace.sql.Names;
import org.jspecify.annotations.Nullable;

/**
 * A transaction's work in one other region. It begins, and takes savepoints, only with its next statement, so neither
 * costs a round trip. Depths are those of Postgres: 1 is the transaction, and 2 its first savepoint.
 *
 * <p>Guarded by its {@link Transaction}'s monitor.
 */
final class Branch {
    private static final int NEVER = Integer.MAX_VALUE;

    final Leg leg;

    private final Legs legs;
    private final List<Message> prelude = new ArrayList<>();

    /**
     * The name of the savepoint at each depth from 2. None is used twice: if a batch fails before it has released one
     * and taken the next, a rollback must fail too, and not undo the work of the first.
     */
    private final List<String> savepoints = new ArrayList<>();

    private int savepointsTaken;
    private int depth;
    private int wroteAt = NEVER;
    private int lockedAt = NEVER;
    private int portals;
    private @Nullable String writer;
    private boolean ended;

    Branch(Legs legs) {
        this.legs = legs;
        leg = legs.take();
    }

    /** @param role null for Millrace's own */
    CompletableFuture<Reply> send(int atDepth, @Nullable String role, List<Message> statement) {
        if (ended) {
            return CompletableFuture.failedFuture(Transaction.ended());
        }
        for (; depth < atDepth; depth++) {
            if (depth == 0) {
                first("BEGIN ISOLATION LEVEL READ COMMITTED, READ WRITE");
            } else {
                savepoints.add("s" + ++savepointsTaken);
                first("SAVEPOINT " + savepoints.getLast());
            }
        }
        // In one batch with the statement, which therefore never runs without it.
        first("SET LOCAL ROLE " + (role == null ? "NONE" : Names.quote(role)));
        prelude.addAll(statement);
        return flush();
    }

    private void first(String sql) {
        prelude.addAll(Leg.statement(sql, List.of()));
    }

    private CompletableFuture<Reply> flush() {
        CompletableFuture<Reply> reply = leg.send(prelude);
        prelude.clear();
        return reply;
    }

    String newPortal() {
        return "scan" + ++portals;
    }

    void closePortal(String name) {
        prelude.add(Frontend.close(Frontend.PORTAL, name));
    }

    void wrote(int atDepth, @Nullable String role) {
        wroteAt = Math.min(wroteAt, atDepth);
        writer = role == null ? writer : role;
    }

    void locked(int atDepth) {
        lockedAt = Math.min(lockedAt, atDepth);
    }

    boolean hasWritten() {
        return wroteAt != NEVER;
    }

    /** Whether it has anything to lose. */
    boolean holds() {
        return hasWritten() || lockedAt != NEVER;
    }

    void release(int savepoint) {
        if (depth >= savepoint) {
            first("RELEASE " + savepoints.get(savepoint - 2));
            savepoints.subList(savepoint - 2, savepoints.size()).clear();
            depth = savepoint - 1;
            wroteAt = wroteAt == NEVER ? NEVER : Math.min(wroteAt, depth);
            lockedAt = lockedAt == NEVER ? NEVER : Math.min(lockedAt, depth);
        }
    }

    void rollBackTo(int savepoint) {
        if (depth >= savepoint) {
            // A release that has yet to be sent would fail if the work since has. This covers it.
            prelude.removeIf(message -> message.type() != 'C');
            first("ROLLBACK TO " + savepoints.get(savepoint - 2));
            wroteAt = wroteAt < savepoint ? wroteAt : NEVER;
            lockedAt = lockedAt < savepoint ? lockedAt : NEVER;
            release(savepoint);
            var _ = flush().exceptionally(_ -> {
                leg.close(Failure.unreachable(leg.region, "it could not roll back to a savepoint"));
                return Reply.of("");
            });
        }
    }

    /** Deferred triggers run now, and must not run as Millrace. */
    CompletableFuture<Reply> prepare(String id) {
        List<Message> statements = Stream.of(
                        "SET CONSTRAINTS ALL IMMEDIATE",
                        "SET LOCAL ROLE NONE",
                        "SELECT millrace_region.require_settled()",
                        "PREPARE TRANSACTION " + Names.literal(id))
                .flatMap(sql -> Leg.statement(sql, List.of()).stream())
                .toList();
        return send(1, writer, statements).thenApply(reply -> {
            if (!reply.tag().equals("PREPARE TRANSACTION")) {
                throw new Failure("40001", "an earlier error ended this transaction's work in region " + leg.region);
            }
            return reply;
        });
    }

    /** Sends its last statement and gives the leg back. The result never fails. */
    CompletableFuture<?> end(String sql) {
        ended = true;
        boolean isPrompt = leg.isIdle() && !holds();
        CompletableFuture<Reply> reply = leg.send(sql);
        if (isPrompt) {
            legs.give(leg);
        }
        return reply.handle((_, failure) -> {
            if (failure != null) {
                leg.close(Failure.unreachable(leg.region, "it could not end a transaction"));
            } else if (!isPrompt) {
                legs.give(leg);
            }
            return true;
        });
    }
}

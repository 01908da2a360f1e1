package millrace.region.relay;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import millrace.pgwire.Message;
import org.jspecify.annotations.Nullable;

/**
 * One transaction of a backend, with its branch in each region that it has used.
 *
 * <p>The backend has a connection to the relay for each region and role, and tells every one of them of a savepoint's end
 * or a commit. The first to hear acts for all. Their threads share this under its monitor, and wait outside it.
 */
final class Transaction {
    /** What a write's row triggers noted in another region, which settle() must see before the commit. */
    private static final class Notes {
        final List<String> batches;
        final @Nullable Integer table;
        int depth;
        int takenAt = Integer.MAX_VALUE;

        Notes(List<String> batches, @Nullable Integer table, int depth) {
            this.batches = batches;
            this.table = table;
            this.depth = depth;
        }
    }

    /** Whether the leg has written, and then its batches. One that says a table is closed has the table's id beside it. */
    private static final List<Message> DRAIN = Leg.statement("""
            SELECT (pg_catalog.pg_current_xact_id_if_assigned() IS NOT NULL)::text, ''
            UNION ALL SELECT batch::text, CASE batch ->> 'kind' WHEN 'closed' THEN batch ->> 'table' ELSE '' END
            FROM millrace_region.drain() batch""", List.of());

    final Coordinator coordinator;

    private final Map<String, Branch> branches = new TreeMap<>();
    private final List<Notes> notes = new ArrayList<>();
    private @Nullable String decision;
    private boolean serializable;
    private boolean over;
    private boolean committing;

    Transaction(Coordinator coordinator) {
        this.coordinator = coordinator;
    }

    static Failure ended() {
        return new Failure("08006", "the transaction has lost its work in other regions");
    }

    synchronized boolean isOver() {
        return over;
    }

    synchronized void noteSerializable() {
        serializable = true;
    }

    /** @throws Failure if the transaction has one snapshot, which other regions cannot share */
    synchronized void requireReadCommitted() {
        if (serializable || coordinator.holdsSnapshot) {
            throw new Failure(
                    "0A000",
                    "a statement that depends on other regions cannot run at %s: use READ COMMITTED"
                            .formatted(serializable ? "SERIALIZABLE" : "REPEATABLE READ"));
        }
    }

    synchronized Branch branch(String region) {
        if (over) {
            throw ended();
        }
        requireReadCommitted();
        Branch branch = branches.get(region);
        if (branch == null || (branch.leg.isBroken() && !branch.holds())) {
            branch = new Branch(coordinator.peers.legs(region));
            branches.put(region, branch);
        }
        return branch;
    }

    /**
     * Sends a statement that may write, and fetches its triggers' notes in the same round trip.
     *
     * @param table the id of the one regional table that it names, if there is one
     */
    CompletableFuture<Reply> write(Caller caller, String region, @Nullable Integer table, List<Message> statement) {
        Branch branch = branch(region);
        CompletableFuture<Reply> reply = caller.send(branch, statement);
        CompletableFuture<Reply> drained = caller.asMillrace().send(branch, DRAIN);
        return reply.thenCompose(result -> drained.thenCompose(noted -> {
            List<String> rows = noted.column(0);
            List<String> closed = noted.column(1);
            List<String> batches = IntStream.range(1, rows.size())
                    .filter(row -> closed.get(row).isEmpty())
                    .mapToObj(rows::get)
                    .toList();
            synchronized (this) {
                if (!rows.getFirst().equals("true") || caller.waiter().isCancelled()) {
                    return CompletableFuture.completedFuture(result);
                }
                caller.wrote(branch);
                notes.add(new Notes(batches, table, caller.depth()));
            }
            return open(region, closed).thenApply(_ -> result);
        }));
    }

    /** This cannot wait for the statement's end, or its triggers would skip the region that has its rows. */
    private CompletableFuture<Void> open(String region, List<String> tables) {
        return CompletableFuture.allOf(tables.stream()
                .filter(table -> !table.isEmpty())
                .map(table -> coordinator.peers.markers.open(Integer.parseInt(table), region))
                .toArray(CompletableFuture<?>[]::new));
    }

    /**
     * Gives the notes that have not been taken, after the decision that their writes need.
     *
     * @param table to leave those of writes to other regional tables
     */
    synchronized List<String> takeNotes(int depth, @Nullable Integer table) {
        List<String> taken = new ArrayList<>();
        for (Notes noted : notes) {
            if (noted.takenAt == Integer.MAX_VALUE
                    && (table == null || noted.table == null || table.equals(noted.table))) {
                noted.takenAt = depth;
                if (taken.isEmpty()) {
                    taken.add(decisionRow());
                }
                taken.addAll(noted.batches);
            }
        }
        forgetSettled();
        return taken;
    }

    /** Tells the function that has called which row to insert, to decide for a commit. */
    synchronized String decisionRow() {
        if (decision == null) {
            decision = UUID.randomUUID().toString();
        }
        return "{\"decision\": \"" + decision + "\"}";
    }

    /** Notes are kept while the savepoint that took them could be rolled back without their write. */
    private void forgetSettled() {
        notes.removeIf(noted -> noted.takenAt <= noted.depth);
    }

    synchronized void release(int savepoint) {
        branches.values().forEach(branch -> branch.release(savepoint));
        for (Notes noted : notes) {
            noted.depth = Math.min(noted.depth, savepoint - 1);
            if (noted.takenAt != Integer.MAX_VALUE) {
                noted.takenAt = Math.min(noted.takenAt, savepoint - 1);
            }
        }
        forgetSettled();
    }

    synchronized void rollBackTo(int savepoint) {
        branches.values().forEach(branch -> branch.rollBackTo(savepoint));
        notes.removeIf(noted -> noted.depth >= savepoint);
        for (Notes noted : notes) {
            noted.takenAt = noted.takenAt >= savepoint ? Integer.MAX_VALUE : noted.takenAt;
        }
    }

    /** Whether a wait of its backend could be part of a deadlock that no one Postgres can see. */
    synchronized boolean holdsLocksAbroad() {
        return branches.values().stream().anyMatch(Branch::holds);
    }

    void cancel() {
        List<Branch> all;
        synchronized (this) {
            all = List.copyOf(branches.values());
        }
        all.forEach(branch -> branch.leg.cancel());
    }

    /** Returns when the backend may commit. */
    void commit(Waiter waiter) {
        List<Branch> holders;
        String decided;
        synchronized (this) {
            if (over && committing) {
                return;
            } else if (over) {
                throw ended();
            } else if (!notes.isEmpty()) {
                abort();
                throw new Failure(
                        "0A000",
                        "a write to another region went around the triggers of its table: write to the table itself");
            }
            holders = letReadersGo();
            decided = decision;
            committing = true;
        }
        if (!holders.isEmpty()) {
            new Commit(coordinator, holders, decided).prepare(waiter);
        }
    }

    synchronized void abort() {
        if (!over) {
            letReadersGo().forEach(branch -> coordinator.finishWith(branch.end("ROLLBACK")));
        }
    }

    /** Gives the other branches, which are then the caller's alone. */
    private List<Branch> letReadersGo() {
        over = true;
        List<Branch> holders = new ArrayList<>();
        for (Branch branch : branches.values()) {
            if (branch.holds()) {
                holders.add(branch);
            } else {
                var _ = branch.end("ROLLBACK");
            }
        }
        branches.clear();
        return holders;
    }
}

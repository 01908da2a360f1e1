package millrace.region.relay;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;
import millrace.postgres.DatabaseException;
import millrace.postgres.Session;
import millrace.region.topology.PreparedId;
import millrace.region.topology.Topology;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Commits a transaction's branches in two phases, around the commit of its backend.
 *
 * <ol>
 *   <li>Before Postgres commits, the branches that wrote are prepared. A failure aborts everything.
 *   <li>Postgres commits or aborts, and the decision row that the transaction inserted goes with it.
 *   <li>The branches follow that row. If this node dies first, any node's sweep does the same.
 * </ol>
 *
 * A branch that only locked rows is checked in the first phase and kept until the last.
 */
final class Commit {
    private static final Logger LOG = LoggerFactory.getLogger(Commit.class);
    private static final String RUNNING =
            "SELECT backend_xid::text FROM pg_stat_get_activity(?) WHERE backend_xid IS NOT NULL";

    private final Coordinator coordinator;
    private final Topology topology;
    private final Map<Boolean, List<Branch>> byWriting;
    private final @Nullable String decision;
    private final Map<Branch, CompletableFuture<Reply>> votes = new LinkedHashMap<>();

    Commit(Coordinator coordinator, List<Branch> branches, @Nullable String decision) {
        this.coordinator = coordinator;
        this.decision = decision;
        topology = coordinator.peers.topology;
        byWriting = branches.stream().collect(Collectors.partitioningBy(Branch::hasWritten));
    }

    private List<Branch> branches(boolean written) {
        return Objects.requireNonNull(byWriting.get(written));
    }

    private String idOf(Branch branch) {
        return new PreparedId(topology.here(), Objects.requireNonNull(decision), branch.leg.region).toString();
    }

    void prepare(Waiter waiter) {
        List<String> running;
        try {
            running = branches(true).isEmpty() ? runningTransaction() : List.of();
            if (branches(true).isEmpty() && running.isEmpty()) {
                coordinator.finishWith(finish(false)); // The locks protected no write.
                return;
            }
            branches(true).forEach(branch -> votes.put(branch, branch.prepare(idOf(branch))));
            branches(false).forEach(branch -> votes.put(branch, branch.leg.send("SELECT")));
            votes.values().forEach(waiter::await);
        } catch (RuntimeException e) {
            coordinator.finishWith(finish(false));
            throw e;
        }
        var finished = new CompletableFuture<Boolean>();
        coordinator.finishWith(finished);
        Thread.ofVirtual().name("commit").start(() -> {
            try {
                follow(running).join();
            } finally {
                finished.complete(true);
            }
        });
    }

    private List<String> runningTransaction() {
        try (Session session = topology.session(topology.here())) {
            return session.query(RUNNING, row -> row.getString(1), coordinator.pid);
        }
    }

    private CompletableFuture<?> follow(List<String> running) {
        try {
            if (branches(true).isEmpty()) {
                while (runningTransaction().equals(running)) {
                    Thread.sleep(1);
                }
                return finish(false);
            }
            boolean committed = PreparedId.outcome(topology, topology.here(), Objects.requireNonNull(decision));
            if (committed) {
                topology.metrics().commits.increment();
            }
            return finish(committed);
        } catch (DatabaseException | InterruptedException e) {
            LOG.warn("Could not learn how a transaction ended, so a sweep will: {}", e.getMessage());
            return endAll(branch -> branch.end("ROLLBACK"));
        }
    }

    private CompletableFuture<?> finish(boolean committed) {
        return endAll(branch -> {
            CompletableFuture<Reply> vote = branch.hasWritten() ? votes.get(branch) : null;
            return vote == null
                    ? branch.end("ROLLBACK")
                    : vote.handle((_, refusal) -> refusal == null)
                            .thenCompose(prepared ->
                                    branch.end(prepared ? PreparedId.ending(idOf(branch), committed) : "ROLLBACK"));
        });
    }

    private CompletableFuture<?> endAll(Function<Branch, CompletableFuture<?>> end) {
        return CompletableFuture.allOf(
                byWriting.values().stream().flatMap(List::stream).map(end).toArray(CompletableFuture<?>[]::new));
    }
}

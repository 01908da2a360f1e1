package millrace.region.relay;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import millrace.postgres.Session;
import millrace.region.topology.Topology;

/** The coordinator of each backend that has a connection to the relay, or a client at the SQL port. Thread-safe. */
final class Coordinators {
    private static final String STUCK = """
            SELECT pid FROM pg_locks
            WHERE NOT granted AND pid = ANY (?::int[]) AND waitstart < clock_timestamp() - ? * interval '1 ms'""";

    private final Peers peers;
    private final Map<Integer, Coordinator> byPid = new ConcurrentHashMap<>();

    Coordinators(Peers peers) {
        this.peers = peers;
    }

    Coordinator acquire(int pid) {
        return byPid.compute(pid, (_, known) -> {
            Coordinator coordinator = known == null ? new Coordinator(pid, peers) : known;
            coordinator.users++;
            return coordinator;
        });
    }

    void release(Coordinator coordinator) {
        byPid.compute(coordinator.pid, (_, _) -> --coordinator.users == 0 ? null : coordinator);
    }

    BackendWatch watch(int pid) {
        Coordinator coordinator = acquire(pid);
        return new BackendWatch() {
            private final AtomicBoolean closed = new AtomicBoolean();

            @Override
            public CompletableFuture<Void> settled() {
                return coordinator.settled();
            }

            @Override
            public long misses() {
                return coordinator.misses.get();
            }

            @Override
            public void holdsSnapshot(boolean holds) {
                coordinator.holdsSnapshot = holds;
            }

            @Override
            public boolean takeDeadlockSuspicion() {
                return coordinator.suspectedOfDeadlock.getAndSet(false);
            }

            @Override
            public void close() {
                if (!closed.getAndSet(true)) {
                    release(coordinator);
                }
            }
        };
    }

    /**
     * A deadlock across regions needs a transaction that waits in one region and holds a lock in another. Legs have a
     * lock timeout, so this gives one to the backends that hold locks abroad.
     */
    void breakDeadlocks() {
        int[] holders = byPid.values().stream()
                .filter(Coordinator::holdsLocksAbroad)
                .mapToInt(coordinator -> coordinator.pid)
                .toArray();
        if (holders.length == 0) {
            return;
        }
        Topology topology = peers.topology;
        try (Session session = topology.session(topology.here())) {
            for (int pid : session.query(
                    STUCK,
                    row -> row.getInt(1),
                    holders,
                    topology.settings().timeout().toMillis())) {
                Coordinator stuck = byPid.get(pid);
                if (stuck != null) {
                    stuck.suspectedOfDeadlock.set(true);
                    var _ = session.test("SELECT pg_cancel_backend(?)", pid);
                }
            }
        }
    }
}

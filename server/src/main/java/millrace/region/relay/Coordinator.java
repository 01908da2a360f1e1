package millrace.region.relay;

import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** What the relay knows of one backend of this region's Postgres, whose connections it ties together. Thread-safe. */
final class Coordinator {
    final int pid;
    final Peers peers;
    final AtomicLong misses = new AtomicLong();
    final AtomicBoolean suspectedOfDeadlock = new AtomicBoolean();
    volatile boolean holdsSnapshot;

    /** Guarded by the map of {@link Coordinators}. */
    int users;

    private final AtomicReference<CompletableFuture<Void>> settled = new AtomicReference<>(CompletableFuture.allOf());
    private volatile @Nullable Transaction current;

    Coordinator(int pid, Peers peers) {
        this.pid = pid;
        this.peers = peers;
    }

    /** The running transaction, or a new one, which sees all that the last one wrote. */
    Transaction join(Waiter waiter) {
        waiter.await(settled().thenApply(_ -> true));
        synchronized (this) {
            Transaction transaction = current;
            if (transaction == null || transaction.isOver()) {
                transaction = new Transaction(this);
                current = transaction;
            }
            return transaction;
        }
    }

    boolean holdsLocksAbroad() {
        Transaction transaction = current;
        return transaction != null && transaction.holdsLocksAbroad();
    }

    /** Adds to what must happen before the backend's client hears that its transaction is over. */
    void finishWith(CompletableFuture<?> work) {
        settled.updateAndGet(earlier -> CompletableFuture.allOf(earlier, work));
    }

    CompletableFuture<Void> settled() {
        return Objects.requireNonNull(settled.get());
    }
}

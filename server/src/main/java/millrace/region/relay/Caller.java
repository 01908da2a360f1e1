package millrace.region.relay;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import millrace.pgwire.Message;
import org.jspecify.annotations.Nullable;

/**
 * Where one statement of the foreign data wrapper stands.
 *
 * @param role whose privileges it has in other regions, or null for Millrace's
 * @param depth 1 in the transaction itself, and one more for each savepoint
 */
record Caller(Transaction transaction, @Nullable String role, int depth, Waiter waiter) {
    Caller asMillrace() {
        return new Caller(transaction, null, depth, waiter);
    }

    CompletableFuture<Reply> send(Branch branch, List<Message> statement) {
        synchronized (transaction) {
            return branch.send(depth, role, statement);
        }
    }

    void locked(Branch branch) {
        synchronized (transaction) {
            branch.locked(depth);
        }
    }

    void wrote(Branch branch) {
        synchronized (transaction) {
            branch.wrote(depth, role);
        }
    }
}

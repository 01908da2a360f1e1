package millrace.region.relay;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** Waits on behalf of one statement, which Postgres can cancel. */
final class Waiter {
    private final CompletableFuture<Boolean> cancelled = new CompletableFuture<>();

    /** For any thread. */
    void cancel() {
        cancelled.complete(true);
    }

    boolean isCancelled() {
        return cancelled.isDone();
    }

    /** @throws Failure if the future has one, or the statement is cancelled first */
    <T> T await(CompletableFuture<T> future) {
        try {
            if (!future.isDone()) {
                CompletableFuture.anyOf(future, cancelled).join();
            }
            if (!future.isDone()) {
                throw new Failure("57014", "canceling statement due to user request");
            }
            return future.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }
}

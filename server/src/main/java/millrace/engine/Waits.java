package millrace.engine;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import org.jspecify.annotations.Nullable;

/** Blocking, for worker threads. */
public final class Waits {
    private Waits() {}

    /**
     * Gives a future's result, or throws its own exception.
     *
     * @param subject what is awaited, as in "waiting for the shape's first rows"
     */
    static <T extends @Nullable Object> T await(CompletableFuture<T> future, Duration limit, String subject)
            throws InterruptedException {
        try {
            return future.get(limit.toMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException e) {
            throw new MillraceException(ErrorCode.UNAVAILABLE, "Still waiting for " + subject + ".");
        } catch (ExecutionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
        }
    }

    static boolean isDoneWithin(CompletableFuture<?> future, Duration limit) throws InterruptedException {
        try {
            future.get(limit.toNanos(), TimeUnit.NANOSECONDS);
            return true;
        } catch (ExecutionException | TimeoutException e) {
            return future.isDone();
        }
    }

    /** Waits for a thread to end, even if this one is interrupted. */
    public static void join(Thread thread) {
        boolean interrupted = false;
        while (thread.isAlive()) {
            try {
                thread.join();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}

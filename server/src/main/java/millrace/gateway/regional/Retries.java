package millrace.gateway.regional;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import millrace.gateway.relay.Line;
import millrace.pgwire.Backend;
import org.jspecify.annotations.Nullable;

/** Decides whether work that has lost a race is run again, and waits until it is time. */
final class Retries {
    static final String LOST_RACE = "40001";
    private static final String DUPLICATE = "23505";

    /** An upsert finds its rival's row at the second try. One that keeps failing breaks some other key. */
    private static final int MAX_AFTER_DUPLICATE = 3;

    private static final long FIRST_PAUSE_MICROS = 4_000;
    private static final long MAX_PAUSE_MICROS = 400_000;
    private static final int MAX_DOUBLINGS = 10;

    private final Line line;
    private final Duration timeout;
    private long deadlineNanos;
    private int count;
    private int duplicates;
    private boolean cancelled;
    private @Nullable CompletableFuture<Boolean> pause;

    /** @param timeout the region timeout. No try starts later than twice that from now */
    Retries(Line line, Duration timeout) {
        this.line = line;
        this.timeout = timeout;
        renew();
    }

    /** For work that is run again by itself, and so owes nothing to the tries of what came before it. */
    void renew() {
        deadlineNanos = System.nanoTime() + 2 * timeout.toNanos();
        count = 0;
        duplicates = 0;
    }

    boolean isCancelled() {
        return cancelled;
    }

    void cancel() {
        cancelled = true;
        if (pause != null) {
            pause.complete(true);
        }
    }

    /** Runs one of the two. The failure's error must be among the replies that are held. */
    void after(String failure, boolean upsert, Runnable retry, Runnable giveUp) {
        boolean worthIt = failure.equals(LOST_RACE)
                || (upsert && failure.equals(DUPLICATE) && duplicates++ < MAX_AFTER_DUPLICATE);
        if (!worthIt || !line.isHolding() || line.isAbandoned() || System.nanoTime() - deadlineNanos > 0) {
            giveUp.run();
            return;
        }
        // At random, so that rivals fall out of step.
        long longest = Math.min(MAX_PAUSE_MICROS, FIRST_PAUSE_MICROS << Math.min(count++, MAX_DOUBLINGS));
        long micros = cancelled ? 0 : ThreadLocalRandom.current().nextLong(longest / 4, longest);
        pause = new CompletableFuture<Boolean>().completeOnTimeout(true, micros, TimeUnit.MICROSECONDS);
        line.await(pause, () -> {
            if (cancelled) {
                line.replaceError(Backend.error("57014", "canceling statement due to user request"));
            }
            (cancelled || line.isAbandoned() ? giveUp : retry).run();
        });
    }
}

package millrace.engine;

import java.time.Duration;
import millrace.engine.ShapeService.Health;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Whether requests can be served, and if not, why not. Shapes that exist are served while there is an engine, even
 * without a stream: they are then behind, but never wrong. New shapes need the stream too. Thread-safe.
 */
final class Availability {
    private static final Logger LOG = LoggerFactory.getLogger(Availability.class);
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    private volatile Health health = Health.STARTING;
    private volatile @Nullable Core core;
    private volatile boolean streaming;
    private String reason = "it is starting";

    Health health() {
        return health;
    }

    @Nullable
    Core core() {
        return core;
    }

    boolean isStreaming() {
        return streaming;
    }

    /** Why it is not streaming, to follow "because". */
    synchronized String reason() {
        return reason;
    }

    /** Returns whether the stream was not running until now. */
    boolean resume(Core running) {
        if (streaming) {
            return false;
        }
        synchronized (this) {
            core = running;
            health = Health.ACTIVE;
            streaming = true;
            reason = "it is reconnecting";
            notifyAll();
        }
        return true;
    }

    synchronized void suspend(Health state, String why) {
        if (!why.equals(reason)) {
            LOG.warn("Not following the database: {}", why);
        }
        health = state;
        streaming = false;
        reason = why;
    }

    /** The stream has stopped for want of use, and the next request restarts it. */
    void sleep() {
        LOG.info("Closed the database connections until the next request");
        streaming = false;
    }

    synchronized void withdraw() {
        core = null;
        streaming = false;
        health = health == Health.ACTIVE ? Health.STARTING : health;
    }

    /** Waits a little for an engine, and then says why there is none. */
    synchronized Core await(boolean needsStream) throws InterruptedException {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (core == null || (needsStream && !streaming)) {
            long millis = Duration.ofNanos(deadline - System.nanoTime()).toMillis();
            if (millis <= 0) {
                throw new MillraceException(ErrorCode.UNAVAILABLE, "The server is not ready, because " + reason + ".");
            }
            wait(millis);
        }
        return core;
    }
}

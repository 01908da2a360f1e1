package millrace.engine;

import java.util.concurrent.TimeUnit;
import millrace.catalog.Table;
import millrace.log.Log;
import millrace.shape.ShapeKey;
import millrace.shape.ShapeRequest;
import org.jspecify.annotations.Nullable;

/**
 * One shape at one moment. It only refers to what the shape holds, so making one for every shape is cheap.
 *
 * @param handle the one that new clients get
 * @param spelling a request that means it, if there has been one since the engine started
 * @param readers the requests that wait for it, or that have just been answered
 * @param bytes the size of its log's messages, before the store compresses them
 */
public record ShapeStatus(
        String handle,
        Table table,
        ShapeKey key,
        @Nullable ShapeRequest spelling,
        State state,
        int readers,
        long bytes,
        long idleMillis) {
    /** How long answered readers are counted: they take a round trip to wait again, and on a busy shape never do. */
    private static final long RETURN_MILLIS = 2_000;

    public enum State {
        LIVE,
        LOADING,
        /** Its changes are queued until Postgres answers. */
        HELD,
        /** New clients get another shape. */
        SUPERSEDED
    }

    static ShapeStatus of(ShapeEntry entry, long nowNanos) {
        Log.Status log = entry.shape.log().status();
        long idleMillis = Math.max(0, TimeUnit.NANOSECONDS.toMillis(nowNanos - entry.lastUsedNanos));
        int readers = Math.max(log.watchers(), idleMillis < RETURN_MILLIS ? Math.max(1, log.lastWoken()) : 0);
        return new ShapeStatus(
                entry.shape.newestFeed().handle(),
                entry.table.version,
                entry.shape.key(),
                entry.spelling,
                stateOf(entry, log),
                readers,
                entry.shape.log().size().totalBytes(),
                readers > 0 ? 0 : idleMillis);
    }

    private static State stateOf(ShapeEntry entry, Log.Status log) {
        if (log.loading()) {
            return State.LOADING;
        }
        if (log.held()) {
            return State.HELD;
        }
        return entry.superseded ? State.SUPERSEDED : State.LIVE;
    }
}

package millrace.region.relay;

import java.util.concurrent.CompletableFuture;

/** What the SQL port and the relay tell each other of one backend of this region's Postgres. No method blocks. */
public interface BackendWatch extends AutoCloseable {
    /** Completes, never with a failure, when other regions have ended the transactions that the backend has ended. */
    CompletableFuture<Void> settled();

    /** How many of its searches have missed a key in this region. */
    long misses();

    /** While this is set the relay refuses it other regions, with 0A000. It cannot tell REPEATABLE READ by itself. */
    void holdsSnapshot(boolean holds);

    /** Whether the relay has cancelled a statement of it, since the last call, to end a wait that may be a deadlock. */
    boolean takeDeadlockSuspicion();

    @Override
    void close();
}

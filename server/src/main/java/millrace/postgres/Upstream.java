package millrace.postgres;

import java.io.IOException;
import java.util.function.LongSupplier;
import millrace.change.Bookmark;
import millrace.change.ChangeSink;
import millrace.change.Spill;
import millrace.postgres.ReplicationConnection.Slot;

/**
 * One connection to a database's commits: through its slot, or through a copy of the slot's stream that several
 * engines share. One thread uses it, but any may close it, which ends whatever it is waiting for.
 */
public interface Upstream extends AutoCloseable {
    @FunctionalInterface
    interface Factory {
        Upstream open(Database database) throws IOException;
    }

    /** Whether other engines follow the same stream, and may be asked for the same shapes. */
    default boolean isShared() {
        return false;
    }

    /** Gives false while it is another instance's turn. */
    boolean tryLock();

    /** Settles the publication, and finds which history there is to read. */
    Slot prepare(Publication publication, boolean startAfresh) throws IOException, InterruptedException;

    /** Where an engine that has nothing stored starts. Every later snapshot sees all that committed before it. */
    default Bookmark beginning(Slot slot) throws InterruptedException {
        return slot.start();
    }

    /** As {@link ReplicationConnection#stream}. */
    void stream(Slot start, Bookmark read, long resumeAt, ChangeSink sink, LongSupplier durable, Spill.Factory spills)
            throws IOException, InterruptedException;

    @Override
    void close();
}

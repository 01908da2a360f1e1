package millrace.postgres;

import java.util.Collection;
import java.util.Set;

/**
 * Keeps local copies of tables whose rows live in other databases, so that one stream can carry them. Tables are given
 * by OID. Every method may block, for a bounded time. Thread-safe.
 */
public interface Mirrors {
    /** For a database that holds all its rows. */
    Mirrors NONE = new SharedTables(Set.of());

    /** Whether the table can be followed only through a mirror. One that it has gets time to take on new columns. */
    boolean covers(int table);

    /**
     * Returns once the table has a complete mirror.
     *
     * @throws millrace.error.MillraceException with the cause, if it cannot have one now
     */
    void open(int table) throws InterruptedException;

    /**
     * Returns once these tables' mirrors hold all that was committed before the call.
     *
     * @throws millrace.error.MillraceException if a source does not answer
     */
    void catchUp(Collection<Integer> tables) throws InterruptedException;

    /** Drops the other mirrors, but for those that were opened a moment ago. */
    void keepOnly(Set<Integer> tables);
}

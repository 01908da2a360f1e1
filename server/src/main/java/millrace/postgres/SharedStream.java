package millrace.postgres;

import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What a reader of a copy of the stream must ask of Postgres, where a slot of its own would have settled it. */
public final class SharedStream {
    private static final Logger LOG = LoggerFactory.getLogger(SharedStream.class);
    private static final Duration PAUSE = Duration.ofMillis(50);
    private static final int PAUSES_BEFORE_NOTICE = 40;

    private SharedStream() {}

    /** The cluster, the database and the stream id. A failover changes none of them. */
    public static String identity(Database database) {
        try (Session session = database.upkeepSession()) {
            return session.query(
                                    "SELECT system_identifier, pg_catalog.current_database() FROM pg_catalog.pg_control_system()",
                                    row -> row.getString(1) + "/" + row.getString(2) + "/")
                            .getFirst()
                    + database.settings().streamId();
        }
    }

    /**
     * Waits for the transactions that have begun to write, as creating a slot does. A commit is streamed before it is
     * visible, so a reader that joins just after it could find it neither in the stream nor in a snapshot.
     */
    public static void awaitOpenTransactions(Database database) throws InterruptedException {
        String newest;
        try (Session session = database.upkeepSession()) {
            newest = session.query("SELECT pg_catalog.pg_current_xact_id()::text", row -> row.getString(1))
                    .getFirst();
        }
        for (int pauses = 1; !haveEnded(database, newest); pauses++) {
            if (pauses == PAUSES_BEFORE_NOTICE) {
                LOG.info("Waiting for the transactions that are open in Postgres to end");
            }
            Thread.sleep(PAUSE);
        }
    }

    private static boolean haveEnded(Database database, String newest) {
        try (Session session = database.upkeepSession()) {
            return session.test(
                    "SELECT pg_catalog.pg_snapshot_xmin(pg_catalog.pg_current_snapshot()) > ?::text::xid8", newest);
        }
    }
}

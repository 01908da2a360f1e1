package millrace.postgres;

import java.io.IOException;
import java.net.Socket;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;
import millrace.change.Bookmark;
import millrace.change.ChangeSink;
import millrace.change.Spill;
import millrace.postgres.DatabaseSettings.SlotMode;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One replication connection's life: take the lock, settle the publication and the slot, then stream.
 *
 * <p>One thread uses it, but any may close it, which ends whatever it is waiting for.
 */
public final class ReplicationConnection implements Upstream {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicationConnection.class);
    private static final int FIRST_VERSION_WITH_FAILOVER = 17;

    private final Database database;
    private final Session session;
    private final Socket socket;
    private final String slot;

    /**
     * The slot as it was found or made.
     *
     * @param origin the cluster, timeline, database and slot
     * @param confirmed where its stream starts
     * @param walEnd how far the server had flushed
     * @param ddlLog the OID of the DDL log's table
     * @param earlier the origins that this one continues, if the server was once a standby
     */
    public record Slot(String origin, long confirmed, long walEnd, boolean isNew, int ddlLog, Timelines earlier) {
        public Slot(String origin, long confirmed, long walEnd, boolean isNew, int ddlLog) {
            this(origin, confirmed, walEnd, isNew, ddlLog, Timelines.NONE);
        }

        /** Why the WAL that was read from an origin, up to a point, is not all of this slot's history. */
        public @Nullable String gapBelow(String readFrom, long point) {
            return origin.equals(readFrom) ? null : earlier.gapBelow(readFrom, point);
        }

        /** Why this slot cannot give everything from {@code resumeAt} on, in the history that was read before. */
        public @Nullable String gapAfter(Bookmark read, long resumeAt) {
            if (isNew) {
                return "the replication slot or the publication was lost";
            }
            String fork = gapBelow(read.origin(), read.reached());
            if (fork != null) {
                return fork;
            }
            if (confirmed > resumeAt) {
                return "the slot has moved past what is stored";
            }
            return walEnd < read.reached() ? "the database has gone back in time" : null;
        }

        public Bookmark start() {
            return new Bookmark(origin, confirmed, 0, 0);
        }
    }

    record Found(boolean ours, boolean active, boolean usable, long confirmed) {}

    private record Identity(String system, long timeline, long walEnd, String database) {}

    private ReplicationConnection(Database database, SocketCapture.Connected connected) {
        this.database = database;
        session = connected.session();
        socket = connected.socket();
        DatabaseSettings settings = database.settings();
        boolean random = settings.slotMode() == SlotMode.TEMPORARY_WITH_RANDOM_NAME;
        slot = slotName(settings)
                + (random ? "_" + Long.toHexString(ThreadLocalRandom.current().nextLong()) : "");
    }

    static String slotName(DatabaseSettings settings) {
        return "electric_slot_" + settings.streamId();
    }

    public static ReplicationConnection open(Database database) {
        return new ReplicationConnection(database, connect(database.settings().url()));
    }

    static SocketCapture.Connected connect(DatabaseUrl url) {
        Properties properties = Session.properties(url);
        properties.put("replication", "database");
        properties.put("preferQueryMode", "simple");
        try {
            return SocketCapture.connect(url, properties);
        } catch (DatabaseException e) {
            throw Preflight.explainReplicationRefusal(url, e);
        }
    }

    /** Takes the one writer's lock, which is Electric's too, so that either can wait its turn behind the other. */
    @Override
    public boolean tryLock() {
        return session.test("SELECT pg_try_advisory_lock(hashtext('" + slot + "'))");
    }

    /** Settles the publication and the slot. With {@code startAfresh}, even a slot that looks sound is replaced. */
    @Override
    public Slot prepare(Publication publication, boolean startAfresh) throws InterruptedException {
        session.execute(Session.SESSION_SETTINGS);
        // A slot made here would take the place of the one that is copied from the primary.
        if (session.test("SELECT pg_is_in_recovery()")) {
            throw new DatabaseException(
                    new SQLException("the database is a standby that has yet to be promoted", "57P03"));
        }
        boolean republished = publication.ensureExists();
        int ddlLog = DdlLog.install(database, Publication.name(database.settings()));
        Found found = findIdleSlot(session, slot);
        boolean isNew = found == null
                || !found.usable()
                || republished
                || startAfresh
                || database.settings().slotMode() != SlotMode.PERMANENT;
        if (found != null && !found.usable()) {
            LOG.warn("Replacing slot {}, which Postgres has invalidated. See max_slot_wal_keep_size", slot);
        }
        if (found != null && isNew) {
            session.execute("DROP_REPLICATION_SLOT " + slot);
        }
        long confirmed = found == null || isNew
                ? createSlot(session, slot, database.settings().slotMode())
                : found.confirmed();
        enableFailover();
        Identity server = session.query(
                        "IDENTIFY_SYSTEM",
                        row -> new Identity(
                                row.getString(1), row.getLong(2), Lsn.parse(row.getString(3)), row.getString(4)))
                .getFirst();
        if (server.timeline() > 1) {
            // The former primary may still be up, and hold connections that were made before the address moved.
            database.closeConnections();
        }
        LongFunction<String> originOn =
                timeline -> String.join("/", server.system(), Long.toString(timeline), server.database(), slot);
        return new Slot(
                originOn.apply(server.timeline()),
                confirmed,
                server.walEnd(),
                isNew,
                ddlLog,
                Timelines.read(session, server.timeline(), originOn));
    }

    /** Lets standbys keep a copy of the slot, whether it is new or was made without that. */
    private void enableFailover() {
        if (database.majorVersion() >= FIRST_VERSION_WITH_FAILOVER
                && session.test("SELECT NOT failover AND NOT temporary FROM pg_replication_slots WHERE slot_name = '%s'"
                        .formatted(slot))) {
            session.execute("ALTER_REPLICATION_SLOT " + slot + " (FAILOVER true)");
        }
    }

    static @Nullable Found findIdleSlot(Session session, String slot) throws InterruptedException {
        for (int attempt = 0; attempt < 100; attempt++) {
            List<Found> found = session.query("""
                    SELECT database IS NOT DISTINCT FROM current_database(), active, plugin = 'pgoutput'
                        AND wal_status IS DISTINCT FROM 'lost' AND to_jsonb(s)->>'invalidation_reason' IS NULL,
                        coalesce(confirmed_flush_lsn, '0/0')
                    FROM pg_replication_slots s WHERE slot_name = '%s'""".formatted(slot), ReplicationConnection::found);
            if (found.isEmpty()) {
                return null;
            }
            if (!found.getFirst().ours()) {
                throw Preflight.misconfigured(
                        "Slot %s belongs to another database. Drop it, or set another replication stream id.", slot);
            }
            if (!found.getFirst().active()) {
                return found.getFirst();
            }
            Thread.sleep(50);
        }
        throw new DatabaseException(new SQLException("another client is reading slot " + slot, "55006"));
    }

    private static Found found(ResultSet row) throws SQLException {
        return new Found(row.getBoolean(1), row.getBoolean(2), row.getBoolean(3), Lsn.parse(row.getString(4)));
    }

    static long createSlot(Session session, String slot, SlotMode mode) {
        String lifetime = mode == SlotMode.PERMANENT ? "" : " TEMPORARY";
        try {
            return session.query(
                            "CREATE_REPLICATION_SLOT " + slot + lifetime + " LOGICAL pgoutput NOEXPORT_SNAPSHOT",
                            row -> Lsn.parse(row.getString("consistent_point")))
                    .getFirst();
        } catch (DatabaseException e) {
            if (e.sqlState().equals("53400")) {
                throw Preflight.misconfigured(
                        "All replication slots are in use. Drop one, or raise max_replication_slots and restart Postgres.");
            }
            throw e;
        }
    }

    /**
     * Delivers transactions until the connection fails or is closed, which ends it with an exception.
     *
     * @param read how far the stream was read before
     * @param resumeAt transactions that commit below this point are not delivered
     * @param durable the point below which the server may forget
     * @throws HistoryLostException if the stream proves not to continue what was read before
     */
    @Override
    public void stream(
            Slot start, Bookmark read, long resumeAt, ChangeSink sink, LongSupplier durable, Spill.Factory spills)
            throws IOException, InterruptedException {
        String command = startCommand(slot, start.confirmed(), Publication.name(database.settings()));
        try (var assembler = new TransactionAssembler(start, read, resumeAt, spills)) {
            new ReplicationStream(socket, assembler, sink, durable).run(command);
        }
    }

    static String startCommand(String slot, long from, String publication) {
        return "START_REPLICATION SLOT %s LOGICAL %s (proto_version '1', publication_names '%s')"
                .formatted(slot, Lsn.print(from), publication);
    }

    @Override
    public void close() {
        session.abort();
    }
}

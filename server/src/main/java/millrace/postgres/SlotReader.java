package millrace.postgres;

import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.function.LongSupplier;
import millrace.change.ChangeSink;
import millrace.change.Spill;
import millrace.postgres.DatabaseSettings.SlotMode;
import millrace.postgres.ReplicationConnection.Found;

/**
 * Reads a publication through a permanent slot, for a follower other than the engine. It always starts where the slot
 * was confirmed, so transactions can come again.
 *
 * <p>One thread uses it, but any may close it, which ends whatever it is waiting for.
 */
public final class SlotReader implements AutoCloseable {
    /** Usual while the nodes of a new set of regions start one after another. */
    public static final class NotStarted extends IOException {
        private static final long serialVersionUID = 1;

        NotStarted() {
            super("no Millrace node has started there");
        }
    }

    /** A slot is made only once every transaction that was open has ended, prepared ones included. */
    private static final Duration SETUP_PATIENCE = Duration.ofMinutes(2);

    private final Session session;
    private final Socket socket;
    private final String publication;

    /** Hears what it must know before the first transaction. */
    public interface Listener {
        /** There will be a gap. The slot is made anew only once this has returned. */
        void losingSlot();

        /**
         * The stream is about to start.
         *
         * @param origin the cluster, timeline and database
         * @param walEnd how far the server had flushed
         */
        void starting(String origin, long walEnd);
    }

    public SlotReader(DatabaseUrl url, String publication) {
        SocketCapture.Connected connected = ReplicationConnection.connect(
                url.withOption("socketTimeout", Long.toString(SETUP_PATIENCE.toSeconds())));
        session = connected.session();
        socket = connected.socket();
        this.publication = publication;
    }

    /**
     * Delivers transactions until the connection fails or is closed, which ends it with an exception.
     *
     * @param slotQuery gives the slot's name
     * @param startAfresh whether to replace even a slot that looks sound
     * @param durable the point below which the server may forget
     * @throws HistoryLostException if the slot can no longer be decoded
     */
    public void stream(
            String slotQuery,
            boolean startAfresh,
            Listener listener,
            ChangeSink sink,
            LongSupplier durable,
            Spill.Factory spills)
            throws IOException, InterruptedException {
        session.execute(Session.SESSION_SETTINGS);
        int ddlLog = DdlLog.publishedOid(session, publication);
        if (ddlLog == DdlLog.ABSENT) {
            throw new NotStarted();
        }
        String slot = session.query(slotQuery, row -> row.getString(1)).getFirst();
        Found found = ReplicationConnection.findIdleSlot(session, slot);
        long confirmed;
        if (found != null && found.usable() && !startAfresh) {
            confirmed = found.confirmed();
        } else {
            listener.losingSlot();
            if (found != null) {
                session.execute("DROP_REPLICATION_SLOT " + slot);
            }
            confirmed = ReplicationConnection.createSlot(session, slot, SlotMode.PERMANENT);
        }
        ReplicationConnection.Slot start = session.query(
                        "IDENTIFY_SYSTEM",
                        row -> new ReplicationConnection.Slot(
                                String.join("/", row.getString(1), row.getString(2), row.getString(4)),
                                confirmed,
                                Lsn.parse(row.getString(3)),
                                false,
                                ddlLog))
                .getFirst();
        listener.starting(start.origin(), start.walEnd());
        try (var assembler = new TransactionAssembler(start, start.start(), confirmed, spills)) {
            new ReplicationStream(socket, assembler, sink, durable)
                    .run(ReplicationConnection.startCommand(slot, confirmed, publication));
        }
    }

    @Override
    public void close() {
        session.abort();
    }
}

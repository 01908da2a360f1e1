package millrace.postgres;

import java.io.IOException;
import java.net.Socket;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import millrace.change.ChangeSink;
import millrace.pgwire.Fields;
import millrace.pgwire.MessageReader;
import millrace.pgwire.Messages;

/**
 * The streaming half of a replication connection: WAL data in, status updates out.
 *
 * <p>Status updates have a thread of their own, so they go on while the sink holds up reading, and the server does not
 * time us out. They confirm only what the sink says is durable.
 */
final class ReplicationStream {
    private static final int BUFFER_BYTES = 1 << 20;
    private static final Duration STATUS_INTERVAL = Duration.ofMillis(250);
    private static final int STATUSES_PER_PING = 20;
    private static final Duration SILENCE_LIMIT = Duration.ofMinutes(2);

    /**
     * The server sends each change in a packet of its own, which costs it more than decoding does. If we stop reading
     * until the window is full, TCP merges its packets and it runs up to three times as fast. So while it is behind we
     * pause between gulps, for a share of its lag that is too small to notice.
     */
    private static final long BACKLOG_MICROS = 20_000;

    private static final long LAG_PER_PAUSE = 16;
    private static final long LONGEST_PAUSE_MICROS = 30_000;
    private static final int FULL_GULP_BYTES = 96 * 1024;

    private final Socket socket;
    private final TransactionAssembler assembler;
    private final ChangeSink sink;
    private final LongSupplier durable;
    private volatile long received;
    private volatile boolean proven;
    private long lagMicros;
    private boolean streaming;

    ReplicationStream(Socket socket, TransactionAssembler assembler, ChangeSink sink, LongSupplier durable) {
        this.socket = socket;
        this.assembler = assembler;
        this.sink = sink;
        this.durable = durable;
    }

    void run(String startCommand) throws IOException, InterruptedException {
        socket.setSoTimeout((int) SILENCE_LIMIT.toMillis());
        socket.setTcpNoDelay(true);
        send(Messages.query(startCommand));
        var messages = new MessageReader(socket.getInputStream(), BUFFER_BYTES, RowLimit::admits);
        Thread reporter =
                Thread.ofPlatform().name("replication-status").daemon().unstarted(this::report);
        try {
            while (true) {
                int gulp = messages.fill();
                while (messages.next()) {
                    handle(messages, reporter);
                }
                if (streaming) {
                    proven = !assembler.awaitsWitness();
                    received = assembler.deliverTo(sink);
                }
                if (lagMicros > BACKLOG_MICROS && gulp < FULL_GULP_BYTES) {
                    TimeUnit.MICROSECONDS.sleep(Math.min(lagMicros / LAG_PER_PAUSE, LONGEST_PAUSE_MICROS));
                }
            }
        } finally {
            reporter.interrupt();
        }
    }

    private void handle(MessageReader message, Thread reporter) throws IOException {
        switch (message.type()) {
            case 'd' -> handleCopyData(message.body(), message.isWhole());
            case 'W' -> {
                streaming = true;
                reporter.start();
            }
            case 'E' -> throw failure(Messages.errorResponse(message.body()));
            case 'c', 'C' -> throw new IOException("the server ended the stream");
            default -> {} // Notices and parameter changes.
        }
    }

    private static RuntimeException failure(SQLException error) {
        // The slot decodes with the catalog as it was, so a publication that was missing once blocks it for good.
        return DatabaseException.UNDEFINED_OBJECT.equals(error.getSQLState())
                ? new HistoryLostException(String.valueOf(error.getMessage()))
                : new DatabaseException(error);
    }

    private void handleCopyData(Fields data, boolean whole) throws IOException {
        if (data.byte1() == 'w') {
            // XLogData: start, end, clock, then one pgoutput message.
            data.skip(2 * Long.BYTES);
            long clock = data.int64();
            assembler.add(data, whole);
            lagMicros = clock - assembler.commitMicros();
        } else {
            // Keepalive: end of what was decoded, clock, reply requested.
            assembler.reach(data.int64());
            data.skip(Long.BYTES);
            lagMicros = 0;
            if (data.byte1() != 0) {
                sendStatus(false);
            }
        }
    }

    private void report() {
        try {
            for (int count = 0; ; count++) {
                sendStatus(count % STATUSES_PER_PING == 0);
                Thread.sleep(STATUS_INTERVAL);
            }
        } catch (IOException | InterruptedException ended) {
            // The reading thread meets the same failure, and reports it.
        }
    }

    private void sendStatus(boolean replyRequested) throws IOException {
        // Confirming past the witness would leave the slot's next reader no way to tell a restored backup.
        long flushed = proven ? durable.getAsLong() : 0;
        send(Messages.standbyStatusUpdate(received, flushed, Instant.now(), replyRequested));
    }

    private synchronized void send(byte[] message) throws IOException {
        socket.getOutputStream().write(message);
    }
}

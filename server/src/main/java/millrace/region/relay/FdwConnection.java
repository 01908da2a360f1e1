package millrace.region.relay;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import millrace.error.MillraceException;
import millrace.pgwire.Backend;
import millrace.pgwire.Fields;
import millrace.pgwire.Message;
import millrace.postgres.DatabaseException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Speaks the protocol with one connection of postgres_fdw that has logged in, on a thread of its own. */
final class FdwConnection {
    private static final Logger LOG = LoggerFactory.getLogger(FdwConnection.class);

    private final DataInputStream input;
    private final OutputStream output;
    private final FdwSession session;
    private volatile Waiter waiter = new Waiter();
    private String bound = "";
    private List<@Nullable String> parameters = List.of();

    FdwConnection(DataInputStream input, OutputStream output, FdwSession session) {
        this.input = input;
        this.output = output;
        this.session = session;
    }

    /** The wrapper always sends Bind, Describe, Execute and Sync together, so Execute answers for Describe too. */
    void serve() throws IOException {
        ready();
        while (true) {
            Message message = Message.read(input, Leg.MAX_REPLY_BYTES);
            Fields body = message.body();
            switch (message.type()) {
                case 'Q' -> {
                    run(body.string(), List.of(), false);
                    ready();
                }
                case 'P' -> {
                    session.prepared.put(body.name(), body.string());
                    write(Backend.PARSE_COMPLETE);
                }
                case 'B' -> bind(body);
                case 'D' -> {}
                case 'E' -> run(bound, parameters, true);
                case 'S' -> ready();
                default -> {
                    return;
                }
            }
        }
    }

    private void bind(Fields body) throws IOException {
        body.name();
        bound = session.prepared.getOrDefault(body.name(), "");
        body.skip(Short.BYTES * body.count());
        parameters = Backend.values(body);
        write(Backend.BIND_COMPLETE);
    }

    private void run(String sql, List<@Nullable String> values, boolean isDescribed) throws IOException {
        var current = new Waiter();
        waiter = current;
        try {
            Reply reply = session.run(sql, values, current);
            if (reply.description() != null) {
                write(reply.description());
            } else if (isDescribed) {
                write(Backend.NO_DATA);
            }
            for (Message row : reply.rows()) {
                write(row);
            }
            write(Backend.commandComplete(reply.tag()));
        } catch (Failure e) {
            if (current.isCancelled()) {
                session.cancel();
            }
            write(e.response());
        } catch (MillraceException | DatabaseException e) {
            write(Backend.error("08006", String.valueOf(e.getMessage())));
        } catch (RuntimeException e) {
            LOG.error("The relay could not answer a statement", e);
            write(Backend.error("XX000", "Millrace's relay failed. See its log"));
        }
    }

    /** For any thread. */
    void cancel() {
        waiter.cancel();
    }

    private void ready() throws IOException {
        write(Backend.readyForQuery(session.isInTransaction() ? 'T' : 'I'));
        output.flush();
    }

    private void write(Message message) throws IOException {
        output.write(message.bytes());
    }
}

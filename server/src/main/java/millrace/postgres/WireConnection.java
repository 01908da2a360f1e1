package millrace.postgres;

import java.io.IOException;
import java.net.Socket;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Properties;

/** A session that has logged in, for a caller that speaks the protocol itself. */
public final class WireConnection implements AutoCloseable {
    private final SocketCapture.Connected connected;

    private WireConnection(SocketCapture.Connected connected) {
        this.connected = connected;
    }

    /** The timeout bounds each step of the login and of a cancellation, and paces keepalives. Reads have none. */
    public static WireConnection open(DatabaseUrl url, String name, Duration timeout) throws IOException {
        int seconds = Math.toIntExact(timeout.toSeconds());
        Properties properties = Session.properties(url);
        properties.put("ApplicationName", name);
        for (String limit : List.of("connectTimeout", "socketTimeout", "cancelSignalTimeout")) {
            properties.put(limit, Integer.toString(seconds));
        }
        var connection = new WireConnection(SocketCapture.connect(url, properties));
        try {
            Socket socket = connection.socket();
            socket.setSoTimeout(0);
            ProbedSockets.pace(socket, seconds, 1);
            return connection;
        } catch (IOException e) {
            connection.close();
            throw e;
        }
    }

    public Socket socket() {
        return connected.socket();
    }

    /** Returns once Postgres has been told, or could not be. */
    public void cancel() {
        try {
            connected.session().driver().cancelQuery();
        } catch (SQLException alreadyClosed) {
            // Nothing is running, then.
        }
    }

    @Override
    public void close() {
        connected.session().abort();
    }
}

package millrace.postgres;

import java.io.IOException;
import java.net.Socket;
import java.util.Objects;
import java.util.Properties;
import org.postgresql.ssl.LibPQFactory;
import org.postgresql.util.PSQLException;

/**
 * Connects through pgjdbc, which does TLS and authentication, and keeps hold of the socket.
 *
 * <p>The driver's own replication API reads a message at a time under the lock that its writes need. With the socket
 * we can read in gulps, and send status updates while reading is paused. It is public for the driver's reflection.
 */
public final class SocketCapture {
    /** The driver connects on the calling thread, and the last socket that it makes is the one that it uses. */
    private static final ThreadLocal<Socket> LAST = new ThreadLocal<>();

    record Connected(Session session, Socket socket) {}

    private SocketCapture() {}

    static Connected connect(DatabaseUrl url, Properties properties) {
        properties.put("socketFactory", Plain.class.getName());
        properties.put("sslfactory", Tls.class.getName());
        properties.put("gssEncMode", "disable");
        properties.put("loginTimeout", "0");
        try {
            Session session = Session.connect(url, properties);
            return new Connected(session, Objects.requireNonNull(LAST.get()));
        } finally {
            LAST.remove();
        }
    }

    private static Socket keep(Socket socket) {
        LAST.set(socket);
        return socket;
    }

    public static final class Tls extends LibPQFactory {
        public Tls(Properties properties) throws PSQLException {
            super(properties);
        }

        @Override
        public Socket createSocket(Socket plain, String host, int port, boolean autoClose) throws IOException {
            return keep(super.createSocket(plain, host, port, autoClose));
        }
    }

    public static final class Plain extends ProbedSockets {
        @Override
        Socket prepare(Socket socket) throws IOException {
            return keep(super.prepare(socket));
        }
    }
}

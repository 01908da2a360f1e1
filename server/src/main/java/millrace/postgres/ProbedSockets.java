package millrace.postgres;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import javax.net.SocketFactory;
import jdk.net.ExtendedSocketOptions;

/**
 * Makes sockets whose keepalives find a vanished server in about a minute. The system's own take two hours, for which a
 * query to a primary that has failed would hold its shapes. It is public for the driver's reflection.
 */
public class ProbedSockets extends SocketFactory {
    private static final int IDLE_SECONDS = 15;
    private static final int INTERVAL_SECONDS = 5;

    /** Has the first keepalive sent after so long a silence, and the others at an interval, if the system allows. */
    static void pace(Socket socket, int idleSeconds, int intervalSeconds) throws IOException {
        if (socket.supportedOptions().contains(ExtendedSocketOptions.TCP_KEEPIDLE)) {
            socket.setOption(ExtendedSocketOptions.TCP_KEEPIDLE, idleSeconds);
            socket.setOption(ExtendedSocketOptions.TCP_KEEPINTERVAL, intervalSeconds);
        }
    }

    Socket prepare(Socket socket) throws IOException {
        pace(socket, IDLE_SECONDS, INTERVAL_SECONDS);
        return socket;
    }

    @Override
    public Socket createSocket() throws IOException {
        return prepare(new Socket());
    }

    @Override
    public Socket createSocket(String host, int port) throws IOException {
        return prepare(new Socket(host, port));
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress localHost, int localPort) throws IOException {
        return prepare(new Socket(host, port, localHost, localPort));
    }

    @Override
    public Socket createSocket(InetAddress host, int port) throws IOException {
        return prepare(new Socket(host, port));
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) throws IOException {
        return prepare(new Socket(host, port, localHost, localPort));
    }
}

package millrace.region.relay;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.security.SecureRandom;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.pgwire.Backend;
import millrace.pgwire.Fields;
import millrace.pgwire.Message;
import millrace.postgres.DatabaseException;
import millrace.postgres.Session;
import millrace.region.topology.Hints;
import millrace.region.topology.Markers;
import millrace.region.topology.RegionSettings;
import millrace.region.topology.Topology;
import org.apache.commons.io.IOUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Listens for this region's postgres_fdw, and lets nothing else in.
 *
 * <p>A connection names a region as its database, a backend as its application and a role as its user. Its password
 * derives from that role and from a secret that only this region's Postgres has.
 */
public final class RelayServer implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(RelayServer.class);
    private static final int MAX_STARTUP_BYTES = 10_000;
    private static final int LOGIN_MILLIS = 10_000;
    private static final int PROTOCOL_3 = 196608;
    private static final int CANCEL_REQUEST = 80877102;
    private static final SecureRandom RANDOM = new SecureRandom();

    /** A client can override the name that ties a connection to its backend, so that backend must be connecting. */
    private static final String LOGIN = """
            SELECT secret, current_user = ?, EXISTS (
                SELECT FROM pg_stat_get_activity(?) a
                WHERE a.state NOT LIKE 'idle%' AND coalesce(a.wait_event_type, 'Extension') = 'Extension')
            FROM millrace_region.node""";

    private record Login(String secret, boolean isMillrace, boolean isConnecting) {}

    private final Topology topology;
    private final Peers peers;
    private final Coordinators coordinators;
    private final ServerSocket listener;
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final Map<Long, FdwConnection> byCancelKey = new ConcurrentHashMap<>();

    /**
     * Starts to listen.
     *
     * @throws MillraceException if the port cannot be bound
     */
    public RelayServer(Topology topology, Markers markers, Hints hints) {
        this.topology = topology;
        RegionSettings settings = topology.settings();
        try {
            listener = new ServerSocket(settings.relayPort(), 1024, InetAddress.getByName(settings.relayHost()));
        } catch (IOException e) {
            throw new MillraceException(
                    ErrorCode.MISCONFIGURED,
                    "Cannot listen on %s port %d (%s). Choose another --relay-host or --relay-port."
                            .formatted(settings.relayHost(), settings.relayPort(), e.getMessage()));
        }
        peers = new Peers(topology, markers, hints);
        coordinators = new Coordinators(peers);
        Thread.ofVirtual().name("relay").start(this::accept);
    }

    public int port() {
        return listener.getLocalPort();
    }

    /** The caller must close it. */
    public BackendWatch watch(int pid) {
        return coordinators.watch(pid);
    }

    /** Cancels statements that have waited too long for a lock here while they hold locks in other regions. */
    public void breakDeadlocks() {
        coordinators.breakDeadlocks();
    }

    private void accept() {
        while (!listener.isClosed()) {
            try {
                Socket socket = listener.accept();
                sockets.add(socket);
                Thread.ofVirtual().name("relay").start(() -> serve(socket));
            } catch (IOException e) {
                LOG.debug("The relay took no connection: {}", e.getMessage());
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(50));
            }
        }
    }

    private void serve(Socket socket) {
        try (socket) {
            socket.setTcpNoDelay(true);
            socket.setKeepAlive(true);
            socket.setSoTimeout(LOGIN_MILLIS);
            var input = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
            var output = new BufferedOutputStream(socket.getOutputStream(), 1 << 16);
            Fields startup = readStartup(input);
            int version = startup.int32();
            if (version == CANCEL_REQUEST) {
                Optional.ofNullable(byCancelKey.get(startup.int64())).ifPresent(FdwConnection::cancel);
            } else if (version == PROTOCOL_3) {
                String refusal = admit(socket, input, output, parameters(startup));
                output.write(Backend.fatal("28000", refusal).bytes());
            } else {
                output.write('N'); // To a request for encryption, which the wrapper is told not to make.
            }
            output.flush();
        } catch (IOException | IllegalStateException | DatabaseException e) {
            LOG.debug("A connection of the relay ended: {}", e.getClass().getSimpleName());
        } finally {
            sockets.remove(socket);
        }
    }

    private static Fields readStartup(DataInputStream input) throws IOException {
        int length = input.readInt();
        if (length < Long.BYTES || length > MAX_STARTUP_BYTES) {
            throw new IOException("not a startup message");
        }
        byte[] body = input.readNBytes(length - Integer.BYTES);
        return new Fields(body, 0, body.length);
    }

    private static Map<String, String> parameters(Fields startup) {
        Map<String, String> parameters = new HashMap<>();
        for (String name = startup.string(); !name.isEmpty(); name = startup.string()) {
            parameters.put(name, startup.string());
        }
        return parameters;
    }

    /** Serves the connection if it may log in, and gives the words to end it with. */
    private String admit(Socket socket, DataInputStream input, OutputStream output, Map<String, String> startup)
            throws IOException {
        String role = startup.getOrDefault("user", "");
        String region = startup.getOrDefault("database", "");
        String application = startup.getOrDefault("application_name", "");
        int pid = application.matches("\\d{1,9}") ? Integer.parseInt(application) : 0;
        Login login;
        try (Session session = topology.session(topology.here())) {
            login = session.query(
                            LOGIN, row -> new Login(row.getString(1), row.getBoolean(2), row.getBoolean(3)), role, pid)
                    .getFirst();
        }
        String password = HexFormat.of().formatHex(Scram.sha256((login.secret() + role).getBytes(UTF_8)));
        if (!Scram.verify(input, output, password) || (region.equals(FdwSession.CONTROL) && !login.isMillrace())) {
            return "this is Millrace's relay, which serves only its own Postgres";
        } else if (!login.isConnecting()) {
            return "postgres_fdw.application_name must not be set in a database with regions";
        }
        socket.setSoTimeout(0);
        converse(input, output, pid, region, role);
        return "the session has ended";
    }

    private void converse(DataInputStream input, OutputStream output, int pid, String region, String role)
            throws IOException {
        long key = RANDOM.nextLong();
        Coordinator coordinator = coordinators.acquire(pid);
        try (var session = new FdwSession(coordinator, region, role)) {
            var connection = new FdwConnection(input, output, session);
            byCancelKey.put(key, connection);
            for (Message greeting : List.of(
                    Backend.authentication(0, ""),
                    Backend.parameterStatus("server_version", "15.0"),
                    Backend.parameterStatus("client_encoding", "UTF8"),
                    Backend.parameterStatus("standard_conforming_strings", "on"),
                    Backend.backendKeyData(key))) {
                output.write(greeting.bytes());
            }
            connection.serve();
        } finally {
            byCancelKey.remove(key);
            coordinators.release(coordinator);
        }
    }

    @Override
    public void close() {
        IOUtils.closeQuietly(listener);
        peers.close();
        sockets.forEach(IOUtils::closeQuietly);
    }
}

package millrace.postgres;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import millrace.error.MillraceException;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyOut;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;

/** One connection, whose failures are {@link DatabaseException}s. Closing it rolls back an open transaction. */
public final class Session implements AutoCloseable {
    /** Those that decide how values are spelt must be the same for snapshots and for the stream. */
    private static final List<String> SETTINGS = List.of(
            "bytea_output = hex",
            "DateStyle = 'ISO, DMY'",
            "TimeZone = 'UTC'",
            "IntervalStyle = iso_8601",
            "extra_float_digits = 1",
            "search_path = pg_catalog, pg_temp",
            "standard_conforming_strings = on",
            "row_security = off",
            "jit = off",
            "plan_cache_mode = force_generic_plan",
            "statement_timeout = 0",
            "idle_in_transaction_session_timeout = 0");

    static final String SESSION_SETTINGS = set("SET ");
    /** Local, so that they hold behind a pooler that shares sessions by transaction. */
    static final String TRANSACTION_SETTINGS = set("SET LOCAL ");

    static final String BRIEF_WAIT = "SET LOCAL lock_timeout = '250ms';";
    private static final int LOCK_ATTEMPTS = 20;

    private final Connection connection;
    private final Consumer<Connection> evict;

    @FunctionalInterface
    public interface RowReader<T extends @Nullable Object> {
        T read(ResultSet row) throws SQLException;
    }

    @FunctionalInterface
    interface LineSink<E extends Exception> {
        void accept(byte[] line) throws E;
    }

    /** @param evict keeps a broken connection from being used again */
    Session(Connection connection, Consumer<Connection> evict) {
        this.connection = connection;
        this.evict = evict;
    }

    private static String set(String command) {
        return SETTINGS.stream().map(setting -> command + setting + ";").collect(Collectors.joining());
    }

    static Properties properties(DatabaseUrl url) {
        Properties properties = url.properties();
        properties.putIfAbsent("ApplicationName", "millrace");
        properties.putIfAbsent("connectTimeout", "10");
        properties.putIfAbsent("tcpKeepAlive", "true");
        properties.put("socketFactory", ProbedSockets.class.getName());
        properties.put("assumeMinServerVersion", "14");
        return properties;
    }

    static Session connect(DatabaseUrl url, Properties properties) {
        // The driver's own timeout ends with TCP's handshake, which a proxy with nothing behind it completes.
        boolean forLoginOnly =
                properties.putIfAbsent("socketTimeout", properties.getProperty("connectTimeout", "0")) == null;
        try {
            Connection connection = DriverManager.getConnection(url.jdbcUrl(), properties);
            if (forLoginOnly) {
                connection.setNetworkTimeout(Runnable::run, 0);
            }
            return new Session(connection, _ -> {});
        } catch (SQLException e) {
            throw new DatabaseException(e);
        }
    }

    /** A connection of its own, with Millrace's settings, on which a statement may take any time. */
    public static Session open(DatabaseUrl url) {
        Session session = connect(url, properties(url));
        try {
            session.execute(SESSION_SETTINGS + "SET default_transaction_isolation = 'read committed'");
            return session;
        } catch (DatabaseException e) {
            session.close();
            throw e;
        }
    }

    /**
     * Repeats work whose {@link #BRIEF_WAIT} for a lock runs out, for about five seconds. To wait for one table while
     * holding another, for as long as Postgres takes to look for deadlocks, could make a migration the victim.
     */
    static <T extends @Nullable Object> T retryingLocks(Supplier<T> work) {
        for (int left = LOCK_ATTEMPTS; ; left--) {
            try {
                return work.get();
            } catch (DatabaseException e) {
                if (left == 1 || !e.sqlState().equals(DatabaseException.LOCK_NOT_AVAILABLE)) {
                    throw e;
                }
            }
        }
    }

    /** Starts a transaction in the given mode, and runs statements in it, all in one round trip. */
    public void begin(String mode, String statements) {
        execute("BEGIN " + mode + ";" + TRANSACTION_SETTINGS + statements);
    }

    public void execute(String sql) {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            statement.execute(sql);
        } catch (SQLException e) {
            throw new DatabaseException(e);
        }
    }

    /** Without parameters the text is sent as it is, so it may hold question marks. */
    public <T extends @Nullable Object> List<T> query(String sql, RowReader<T> reader, Object... parameters) {
        try {
            if (parameters.length == 0) {
                try (Statement statement = connection.createStatement()) {
                    statement.setEscapeProcessing(false);
                    return readAll(statement.executeQuery(sql), reader);
                }
            }
            try (PreparedStatement statement = connection.prepareStatement(sql)) {
                bind(statement, parameters);
                return readAll(statement.executeQuery(), reader);
            }
        } catch (SQLException e) {
            throw new DatabaseException(e);
        }
    }

    /** Runs a statement that gives no rows. */
    public void update(String sql, Object... parameters) {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            bind(statement, parameters);
            statement.executeLargeUpdate();
        } catch (SQLException e) {
            throw new DatabaseException(e);
        }
    }

    /** Has Postgres plan each statement of the work anew, for when a table's size decides which plan is fit. */
    public <T> T replanning(Supplier<T> work) {
        try {
            PGConnection driver = driver();
            int threshold = driver.getPrepareThreshold();
            driver.setPrepareThreshold(0);
            try {
                return work.get();
            } finally {
                driver.setPrepareThreshold(threshold);
            }
        } catch (SQLException e) {
            throw new DatabaseException(e);
        }
    }

    private static void bind(PreparedStatement statement, Object[] parameters) throws SQLException {
        for (int i = 0; i < parameters.length; i++) {
            statement.setObject(i + 1, parameters[i]);
        }
    }

    /** The first value of a query that gives a boolean, or no row for false. */
    public boolean test(String sql, Object... parameters) {
        return query(sql, row -> row.getBoolean(1), parameters).contains(true);
    }

    private static <T extends @Nullable Object> List<T> readAll(ResultSet rows, RowReader<T> reader)
            throws SQLException {
        List<T> all = new ArrayList<>();
        while (rows.next()) {
            all.add(reader.read(rows));
        }
        return all;
    }

    /**
     * Passes on each row of a query as a line of COPY's text format.
     *
     * @throws MillraceException at a row that is over the {@link RowLimit}
     */
    <E extends Exception> void copyOut(String query, LineSink<E> sink) throws E {
        try {
            CopyOut copy = driver().getCopyAPI().copyOut("COPY (" + query + ") TO STDOUT");
            try {
                for (byte[] line = copy.readFromCopy(); line != null; line = copy.readFromCopy()) {
                    if (!RowLimit.admits(line, 0, line.length)) {
                        throw RowLimit.refusal();
                    }
                    sink.accept(line);
                }
            } finally {
                if (copy.isActive()) {
                    abort();
                }
            }
        } catch (SQLException e) {
            throw RowLimit.isFromGuard(e) ? RowLimit.refusal() : new DatabaseException(e);
        }
    }

    /** Streams the rows of a query, which gives {@code width} columns. */
    public void copy(String query, int width, Consumer<Row> sink) {
        int[] slots = IntStream.range(0, width).toArray();
        int[] spans = new int[2 * width];
        copyOut(query, line -> sink.accept(CopyText.parse(line, slots, spans)));
    }

    /** Streams the rows of a query into a table of another session's. */
    public void copyInto(String query, Session target, String table) {
        try {
            CopyIn in = target.driver().getCopyAPI().copyIn("COPY " + table + " FROM STDIN");
            try {
                copyOut(query, line -> in.writeToCopy(line, 0, line.length));
                in.endCopy();
            } finally {
                if (in.isActive()) {
                    target.abort();
                }
            }
        } catch (SQLException e) {
            throw new DatabaseException(e);
        }
    }

    /** A pooler makes up the process id that it tells a client, since any of its backends may serve that client. */
    public boolean isPooled() {
        try {
            return !test("SELECT pg_catalog.pg_backend_pid() = " + driver().getBackendPID());
        } catch (SQLException e) {
            throw new DatabaseException(e);
        }
    }

    PGConnection driver() throws SQLException {
        return connection.unwrap(PGConnection.class);
    }

    /** Breaks the connection, for when a reply is half read. */
    public void abort() {
        try {
            connection.unwrap(BaseConnection.class).abort(Runnable::run);
        } catch (SQLException alreadyClosed) {
            // That is what was wanted.
        }
    }

    @Override
    public void close() {
        try (connection) {
            BaseConnection physical = connection.unwrap(BaseConnection.class);
            if (physical.isClosed()) {
                // Left to find an aborted connection by itself, the pool would log a stack trace.
                evict.accept(connection);
            } else if (physical.getTransactionState() != TransactionState.IDLE) {
                execute("ROLLBACK");
            }
        } catch (SQLException | DatabaseException broken) {
            // A lost connection has rolled back by itself.
        }
    }
}

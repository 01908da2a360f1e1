package millrace.testing;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import millrace.postgres.DatabaseUrl;

/**
 * One test's database, entered as the superuser. {@link #execute} and {@link #rows} share a session, which is opened
 * again after the server restarts. They throw {@link Failure} for an error from Postgres.
 */
public final class TestDatabase implements AutoCloseable {
    /** An error from Postgres, unchecked so that tests can run SQL in lambdas. */
    public static final class Failure extends RuntimeException {
        private static final long serialVersionUID = 1;

        Failure(String sql, SQLException cause) {
            super(cause.getMessage() + "\nin: " + sql, cause);
        }

        public String sqlState() {
            return ((SQLException) getCause()).getSQLState();
        }
    }

    private static final String DISPLAY_SETTINGS = """
            SET bytea_output = hex; SET DateStyle = 'ISO, DMY'; SET TimeZone = 'UTC';
            SET extra_float_digits = 1; SET IntervalStyle = iso_8601""";

    private final DatabaseUrl url;
    private Connection session;

    private TestDatabase(DatabaseUrl url) {
        this.url = url;
    }

    static TestDatabase create(DatabaseUrl cluster, String name, String options) {
        var admin = new TestDatabase(cluster);
        try {
            admin.execute("CREATE DATABASE " + name + " TEMPLATE template0 " + options);
        } finally {
            admin.disconnect();
        }
        return new TestDatabase(cluster.withDatabase(name));
    }

    /** Another way into an existing database, such as a SQL port. It is for {@link #disconnect}, not for closing. */
    public static TestDatabase at(DatabaseUrl url) {
        return new TestDatabase(url);
    }

    public DatabaseUrl url() {
        return url;
    }

    /** A new connection, for the caller to close, whose strings are Postgres's text under the display settings. */
    public Connection connect() throws SQLException {
        DatabaseUrl textual =
                url.withOption("binaryTransfer", "false").withOption("preferQueryMode", "extendedForPrepared");
        Connection connection = DriverManager.getConnection(textual.jdbcUrl(), textual.properties());
        try (Statement statement = connection.createStatement()) {
            statement.execute(DISPLAY_SETTINGS);
        }
        return connection;
    }

    /** Runs one or more statements, as one transaction unless they say otherwise. */
    public synchronized void execute(String sql) {
        try (Statement statement = statement()) {
            statement.execute(sql);
        } catch (SQLException e) {
            throw new Failure(sql, e);
        }
    }

    /** Each value is Postgres's text, or null. */
    public synchronized List<List<String>> rows(String sql) {
        try (Statement statement = statement();
                ResultSet result = statement.executeQuery(sql)) {
            int width = result.getMetaData().getColumnCount();
            List<List<String>> rows = new ArrayList<>();
            while (result.next()) {
                List<String> row = new ArrayList<>(width);
                for (int column = 1; column <= width; column++) {
                    row.add(result.getString(column));
                }
                rows.add(row);
            }
            return rows;
        } catch (SQLException e) {
            throw new Failure(sql, e);
        }
    }

    /** The first value of the first row. */
    public String value(String sql) {
        return rows(sql).getFirst().getFirst();
    }

    /** Drops the database and its slots, ending whatever still uses them. */
    @Override
    public synchronized void close() {
        disconnect();
        var admin = new TestDatabase(url.withDatabase("postgres"));
        try {
            // Dropping a database drops its idle slots, and refuses while one is in use.
            admin.execute("ALTER DATABASE " + url.database() + " ALLOW_CONNECTIONS false");
            admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '%s'"
                    .formatted(url.database()));
            admin.execute("""
                    SET statement_timeout = '30s';
                    DO $$ BEGIN
                      WHILE EXISTS (SELECT FROM pg_replication_slots WHERE database = '%s' AND active) LOOP
                        PERFORM pg_sleep(0.005);
                      END LOOP;
                    END $$""".formatted(url.database()));
            admin.execute("DROP DATABASE " + url.database() + " WITH (FORCE)");
        } finally {
            admin.disconnect();
        }
    }

    private Statement statement() throws SQLException {
        if (session == null || !session.isValid(10)) {
            disconnect();
            session = connect();
        }
        Statement statement = session.createStatement();
        statement.setEscapeProcessing(false);
        return statement;
    }

    public synchronized void disconnect() {
        try {
            if (session != null) {
                session.close();
                session = null;
            }
        } catch (SQLException e) {
            throw new Failure("closing the session", e);
        }
    }
}

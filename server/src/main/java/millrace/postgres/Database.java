package millrace.postgres;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;
import millrace.catalog.TableName;
import millrace.sql.Names;

/** The followed database: its pools of ordinary connections, and the way to all that uses them. Thread-safe. */
public final class Database implements AutoCloseable {
    /** Moves have connections of their own, so that long first loads cannot hold up shapes that are live. */
    public enum Pool {
        LOADS,
        MOVES
    }

    private static final int MOVE_CONNECTIONS = 8;
    private static final int UPKEEP_CONNECTIONS = 3;
    private static final int UPKEEP_TIMEOUT_SECONDS = 45;

    private final DatabaseSettings settings;
    private final int majorVersion;
    private final LiveViewRepair liveViewRepair = new LiveViewRepair(this);
    private final HikariDataSource queries;
    private final HikariDataSource moves;
    /** Apart from the queries' pool, whose holders may be waiting for the very work that this one does. */
    private final HikariDataSource upkeep;

    private Database(DatabaseSettings settings, int majorVersion) {
        this.settings = settings;
        this.majorVersion = majorVersion;
        queries = pool(settings, "queries", settings.poolSize(), 0);
        moves = pool(settings, "moves", Math.min(settings.poolSize(), MOVE_CONNECTIONS), 0);
        upkeep = pool(settings, "upkeep", UPKEEP_CONNECTIONS, UPKEEP_TIMEOUT_SECONDS);
    }

    /** Fails with the fix, if the database cannot be followed. */
    public static Database open(DatabaseSettings settings) {
        return new Database(settings, Preflight.check(settings));
    }

    /** For looking at a database that may not be fit to follow. */
    public static Database openUnchecked(DatabaseSettings settings) {
        try (Session session = Preflight.connect(settings.url())) {
            return new Database(
                    settings,
                    session.query("SELECT current_setting('server_version_num')::int / 10000", row -> row.getInt(1))
                            .getFirst());
        }
    }

    private static HikariDataSource pool(DatabaseSettings settings, String name, int size, int socketTimeoutSeconds) {
        return new HikariDataSource(poolConfig(settings, name, size, socketTimeoutSeconds));
    }

    static HikariConfig poolConfig(DatabaseSettings settings, String name, int size, int socketTimeoutSeconds) {
        var config = new HikariConfig();
        config.setPoolName(name);
        config.setJdbcUrl(settings.queryUrl().jdbcUrl());
        config.setDataSourceProperties(Session.properties(settings.queryUrl()));
        config.addDataSourceProperty("prepareThreshold", settings.queryUrl().equals(settings.url()) ? "1" : "0");
        config.addDataSourceProperty("socketTimeout", Integer.toString(socketTimeoutSeconds));
        config.setMaximumPoolSize(size);
        config.setMinimumIdle(0);
        config.setConnectionTimeout(5000);
        config.setInitializationFailTimeout(-1);
        return config;
    }

    public static String quote(TableName table) {
        return Names.quote(table.schema()) + "." + Names.quote(table.name());
    }

    public DatabaseSettings settings() {
        return settings;
    }

    /** The name of the role that queries are made as. */
    public String role() {
        return Objects.requireNonNull(settings.queryUrl().options().get("user"));
    }

    public LiveViewRepair liveViewRepair() {
        return liveViewRepair;
    }

    int majorVersion() {
        return majorVersion;
    }

    public boolean replicatesGeneratedColumns() {
        return majorVersion >= 18;
    }

    public Session querySession() {
        return session(queries);
    }

    Session querySession(Pool pool) {
        return session(pool == Pool.MOVES ? moves : queries);
    }

    Session upkeepSession() {
        return session(upkeep);
    }

    static Session session(HikariDataSource pool) {
        try {
            Connection connection = pool.getConnection();
            // One that is lent as the pool closes can wrap null. The pool aborts it, so it needs no closing.
            if (pool.isClosed()) {
                throw new SQLException("Millrace is stopping", "08003");
            }
            return new Session(connection, pool::evictConnection);
        } catch (SQLException e) {
            throw new DatabaseException(e);
        }
    }

    /**
     * Commits a record, so that all earlier WAL is flushed and streamed. An idle server would take 15 s to do so. Gives
     * the low 32 bits of the transaction's id.
     */
    public int flushWal() {
        try (Session session = upkeepSession()) {
            // One statement, and so one round trip, which fresh reads wait for.
            return session.query("""
                            SELECT pg_catalog.pg_current_xact_id()::text,
                              pg_catalog.set_config('synchronous_commit', 'local', true),
                              pg_catalog.pg_logical_emit_message(true, 'millrace', '')""", row -> (int) Long.parseLong(row.getString(1)))
                    .getFirst();
        }
    }

    /** Closes pooled connections as they fall idle. New ones open on demand. */
    public void closeConnections() {
        queries.getHikariPoolMXBean().softEvictConnections();
        moves.getHikariPoolMXBean().softEvictConnections();
        upkeep.getHikariPoolMXBean().softEvictConnections();
    }

    @Override
    public void close() {
        queries.close();
        moves.close();
        upkeep.close();
    }
}

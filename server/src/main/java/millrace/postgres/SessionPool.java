package millrace.postgres;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.SQLExceptionOverride;
import java.sql.SQLException;
import java.time.Duration;

/** Connections apart from the {@link Database}'s, for work that must never keep a shape waiting. Thread-safe. */
public final class SessionPool implements AutoCloseable {
    /** The pool takes "not supported" for a broken connection, and would close it in the middle of a transaction. */
    private static final class KeepIfUnsupported implements SQLExceptionOverride {
        @java.lang.Override
        public SQLExceptionOverride.Override adjudicate(SQLException error) {
            return "0A000".equals(error.getSQLState())
                    ? SQLExceptionOverride.Override.DO_NOT_EVICT
                    : SQLExceptionOverride.Override.CONTINUE_EVICT;
        }
    }

    private final HikariDataSource connections;

    /** Connects on demand. */
    public SessionPool(DatabaseSettings settings, String name, int size) {
        this(Database.poolConfig(settings, name, size, 0));
    }

    /** For a server that may fall silent: no wait for a connection or for a reply outlasts the timeout by much. */
    public SessionPool(DatabaseUrl url, String name, int size, Duration timeout) {
        this(bounded(url, name, size, timeout));
    }

    private static HikariConfig bounded(DatabaseUrl url, String name, int size, Duration timeout) {
        var settings = new DatabaseSettings(url, url, size, name, false, false, DatabaseSettings.SlotMode.PERMANENT);
        HikariConfig config = Database.poolConfig(settings, name, size, Math.toIntExact(timeout.toSeconds() + 1));
        config.setConnectionTimeout(timeout.toMillis());
        config.setValidationTimeout(timeout.toMillis());
        config.setConnectionInitSql(Session.SESSION_SETTINGS + "SET default_transaction_isolation = 'read committed'");
        return config;
    }

    private SessionPool(HikariConfig config) {
        config.setExceptionOverride(new KeepIfUnsupported());
        connections = new HikariDataSource(config);
    }

    public Session session() {
        return Database.session(connections);
    }

    @Override
    public void close() {
        connections.close();
    }
}

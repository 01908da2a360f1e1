package millrace.postgres;

import com.google.errorprone.annotations.FormatMethod;
import millrace.error.MillraceException;
import millrace.sql.Names;
import org.jspecify.annotations.Nullable;

/** Finds at start-up what would stop Millrace from ever following a database, and names the fix. */
public final class Preflight {
    public static final int OLDEST_VERSION = 14;

    private record Server(int version, String walLevel, String encoding, boolean standby) {}

    private Preflight() {}

    /** Returns the server's major version. */
    static int check(DatabaseSettings settings) {
        if (!settings.streamId().matches("[a-z0-9_]{1,42}")) {
            throw misconfigured("The replication stream id must be 1 to 42 lower-case letters, digits or underscores.");
        }
        if (!settings.queryUrl().equals(settings.url())) {
            connect(settings.queryUrl()).close();
        }
        try (Session session = connect(settings.url())) {
            Server server = session.query(
                            """
                            SELECT current_setting('server_version_num')::int / 10000, current_setting('wal_level'),
                                current_setting('server_encoding'), pg_is_in_recovery()""",
                            row -> new Server(row.getInt(1), row.getString(2), row.getString(3), row.getBoolean(4)))
                    .getFirst();
            check(server);
            return server.version();
        }
    }

    private static void check(Server server) {
        if (server.version() < OLDEST_VERSION) {
            throw misconfigured("This is Postgres %d. Upgrade it to %d or later.", server.version(), OLDEST_VERSION);
        }
        if (!server.walLevel().equals("logical")) {
            throw misconfigured(
                    "wal_level is %s. Run ALTER SYSTEM SET wal_level = logical, then restart Postgres.",
                    server.walLevel());
        }
        if (server.standby()) {
            throw misconfigured("The database is a standby. Give --database-url the primary.");
        }
        if (!server.encoding().equals("UTF8")) {
            throw misconfigured(
                    "The database's encoding is %s. Use a database created with ENCODING 'UTF8'.", server.encoding());
        }
    }

    /** Opens a replication connection and closes it, and gives the reason if that fails. */
    public static @Nullable String replicationRefusal(DatabaseUrl url) {
        try (Session session = ReplicationConnection.connect(url).session()) {
            // A pooler may accept the connection, and hand it an ordinary backend.
            session.execute("IDENTIFY_SYSTEM");
            return null;
        } catch (DatabaseException | MillraceException e) {
            return e.getMessage();
        }
    }

    /** A session with no settings of Millrace's. A failure names the fix. */
    public static Session connect(DatabaseUrl url) {
        try {
            return Session.connect(url, Session.properties(url));
        } catch (DatabaseException e) {
            String fix = e.sqlState().startsWith("28")
                    ? "Check the user and password in the database URL, and pg_hba.conf."
                    : e.sqlState().equals("3D000")
                            ? "Create the database, or correct its name in the database URL."
                            : "Check the host, port and sslmode in the database URL, and that Postgres is running.";
            throw misconfigured(
                    "Cannot connect to %s: %s. %s", url, e.getMessage().replaceFirst("\\.$", ""), fix);
        }
    }

    /** Explains a refused replication connection, if only an administrator can mend it. */
    static RuntimeException explainReplicationRefusal(DatabaseUrl url, DatabaseException refusal) {
        if (refusal.sqlState().equals(DatabaseException.INSUFFICIENT_PRIVILEGE)) {
            return misconfigured(
                    "The role may not replicate. Run ALTER ROLE %1$s REPLICATION (on RDS: GRANT rds_replication TO %1$s).",
                    Names.quote(url.options().getOrDefault("user", "")));
        }
        return refusal;
    }

    @FormatMethod
    static MillraceException misconfigured(String format, Object... arguments) {
        return MillraceException.misconfigured(format.formatted(arguments));
    }
}

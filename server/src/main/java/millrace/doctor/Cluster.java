package millrace.doctor;

import static millrace.doctor.Finding.failure;
import static millrace.doctor.Finding.ok;
import static millrace.doctor.Finding.warning;

import java.util.List;
import java.util.function.Consumer;
import millrace.postgres.Preflight;
import millrace.postgres.Session;
import millrace.sql.Names;

/** Checks a server's version and settings. */
final class Cluster {
    private static final int OLDEST_FOR_REGIONS = 15;

    private final Session session;
    private final Consumer<Finding> report;

    Cluster(Session session, Consumer<Finding> report) {
        this.session = session;
        this.report = report;
    }

    static String setting(Session session, String name) {
        return session.query("SELECT current_setting(" + Names.literal(name) + ")", row -> row.getString(1))
                .getFirst();
    }

    static int number(Session session, String name) {
        return Integer.parseInt(setting(session, name));
    }

    static String role(Session session) {
        return Names.quote(
                session.query("SELECT current_user", row -> row.getString(1)).getFirst());
    }

    boolean checkVersion(boolean regional) {
        int version = number(session, "server_version_num") / 10_000;
        int oldest = regional ? OLDEST_FOR_REGIONS : Preflight.OLDEST_VERSION;
        report.accept(
                version < oldest
                        ? failure("This is Postgres %d. Upgrade it to %d or later.".formatted(version, oldest))
                        : ok("Postgres " + setting(session, "server_version")));
        return version >= Preflight.OLDEST_VERSION;
    }

    void checkSettings() {
        if (session.test("SELECT pg_is_in_recovery()")) {
            report.accept(failure("The database is a standby. Give the primary's URL."));
        }
        String encoding = setting(session, "server_encoding");
        if (!encoding.equals("UTF8")) {
            report.accept(failure("The encoding is " + encoding + ". Use a database created with ENCODING 'UTF8'."));
        }
        String level = setting(session, "wal_level");
        report.accept(
                level.equals("logical")
                        ? ok("wal_level is logical")
                        : failure(
                                "wal_level is " + level + ". Restart Postgres after changing it.",
                                "ALTER SYSTEM SET wal_level = logical"));
        String ceiling = setting(session, "max_slot_wal_keep_size");
        report.accept(
                ceiling.equals("-1")
                        ? warning(
                                "Retained WAL has no ceiling, so a Millrace that is down can fill Postgres's disk. Choose a size that the disk has free.",
                                "ALTER SYSTEM SET max_slot_wal_keep_size = '10GB'",
                                "SELECT pg_reload_conf()")
                        : ok("A slot can retain at most " + ceiling + " of WAL"));
    }

    void checkForRegions() {
        if (!setting(session, "is_superuser").equals("on")) {
            report.accept(failure("Regions need a superuser.", "ALTER ROLE " + role(session) + " SUPERUSER"));
        }
        report.accept(
                session.test("SELECT true FROM pg_available_extensions WHERE name = 'postgres_fdw'")
                        ? ok("postgres_fdw is available")
                        : failure("Regions need postgres_fdw. Install the contrib package of Postgres."));
        int prepared = number(session, "max_prepared_transactions");
        int connections = number(session, "max_connections");
        report.accept(
                prepared >= connections
                        ? ok("Every connection can prepare a transaction")
                        : new Finding(
                                prepared == 0 ? Finding.Level.FAILURE : Finding.Level.WARNING,
                                "max_prepared_transactions is %d, and each commit across regions needs one. Restart Postgres after changing it."
                                        .formatted(prepared),
                                List.of("ALTER SYSTEM SET max_prepared_transactions = " + connections)));
    }
}

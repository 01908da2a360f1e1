package millrace.doctor;

import static millrace.doctor.Finding.failure;
import static millrace.doctor.Finding.ok;
import static millrace.doctor.Finding.warning;

import java.util.List;
import java.util.function.Consumer;
import millrace.error.MillraceException;
import millrace.postgres.DatabaseException;
import millrace.postgres.DatabaseSettings;
import millrace.postgres.DatabaseUrl;
import millrace.postgres.Preflight;
import millrace.postgres.Session;

/** Checks where the URLs lead, by connecting as the server would. */
final class Connections {
    private static final String POOLER =
            "The URL leads to a pooler or a proxy. Give it to --pooled-database-url, and give --database-url Postgres's own address.";

    private Connections() {}

    static void checkDirect(Session session, DatabaseUrl url, boolean senderFree, Consumer<Finding> report) {
        boolean pooled = session.isPooled();
        // Managed services grant replication through roles of their own, so the attempt decides wherever it can.
        boolean granted = session.test("""
                SELECT true FROM pg_roles WHERE (rolname = current_user AND (rolreplication OR rolsuper))
                    OR (rolname = 'rds_replication' AND pg_has_role(oid, 'MEMBER'))""");
        String refusal = senderFree ? Preflight.replicationRefusal(url) : null;
        if (!granted && (refusal != null || !senderFree)) {
            String role = Cluster.role(session);
            report.accept(failure(
                    "Role " + role + " may not replicate.",
                    session.test("SELECT true FROM pg_roles WHERE rolname = 'rds_replication'")
                            ? "GRANT rds_replication TO " + role
                            : "ALTER ROLE " + role + " REPLICATION"));
        } else if (refusal != null) {
            report.accept(failure("A replication connection fails: " + refusal));
        } else if (senderFree) {
            report.accept(ok("A replication connection opens"));
        }
        report.accept(pooled ? warning(POOLER) : ok("No pooler stands before Postgres"));
    }

    /** Says whether queries reach the database that is replicated. */
    static boolean checkPooled(DatabaseSettings settings, Consumer<Finding> report) {
        if (settings.queryUrl().equals(settings.url())) {
            return true;
        }
        try {
            boolean same = identify(settings.url()).equals(identify(settings.queryUrl()));
            report.accept(
                    same
                            ? ok("--pooled-database-url leads to the same database")
                            : failure(
                                    "--pooled-database-url leads to another server or database than --database-url."));
            return same;
        } catch (MillraceException | DatabaseException e) {
            report.accept(failure("--pooled-database-url: " + e.getMessage()));
            return false;
        }
    }

    /** A standby has its primary's system id, but not its time of starting. */
    private static List<String> identify(DatabaseUrl url) {
        try (Session session = Preflight.connect(url)) {
            return session.query(
                    "SELECT extract(epoch FROM pg_catalog.pg_postmaster_start_time()) || ' ' || pg_catalog.current_database()",
                    row -> row.getString(1));
        }
    }
}

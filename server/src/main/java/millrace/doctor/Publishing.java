package millrace.doctor;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import millrace.catalog.Table;
import millrace.doctor.Finding.Level;
import millrace.error.MillraceException;
import millrace.postgres.Database;
import millrace.postgres.Publication;
import millrace.postgres.Session;
import millrace.postgres.SqlResources;
import millrace.postgres.TableStatus;
import millrace.sql.Names;

/** Checks that Millrace's role can read tables, and that they are published whole or that it can make them so. */
final class Publishing {
    private static final String OWNERSHIP = SqlResources.read(Publishing.class, "ownership.sql");

    private final Database database;
    private final Session session;
    private final Consumer<Finding> report;
    private final String publication;
    private final String role;
    private final boolean exists;
    private final boolean managed;

    Publishing(Database database, Session session, Consumer<Finding> report) {
        this.database = database;
        this.session = session;
        this.report = report;
        publication = database.settings().publicationName();
        role = Cluster.role(session);
        Publication.Standing standing = Publication.standing(session, database.settings());
        exists = standing.exists();
        managed = standing.managed();
    }

    void checkPublication() {
        if (exists) {
            report.accept(Finding.ok("Publication %s exists, and %s keeps it"
                    .formatted(publication, managed ? "Millrace" : "an administrator")));
        } else if (!managed) {
            report.accept(Finding.failure(
                    "Publication " + publication + " does not exist, and publishing is manual.",
                    "CREATE PUBLICATION " + publication + " WITH " + options()));
        } else if (session.test("SELECT has_database_privilege(current_database(), 'CREATE')")) {
            report.accept(Finding.ok("Millrace may create publication " + publication));
        } else {
            report.accept(Finding.failure("Role " + role + " may not create a publication.", grantCreate()));
        }
    }

    private String options() {
        return "(publish = 'insert, update, delete, truncate', publish_via_partition_root = false"
                + (database.replicatesGeneratedColumns() ? ", publish_generated_columns = stored)" : ")");
    }

    private String grantCreate() {
        String name = session.query("SELECT current_database()", row -> row.getString(1))
                .getFirst();
        return "GRANT CREATE ON DATABASE " + Names.quote(name) + " TO " + role;
    }

    /** Whether a table that nobody named is worth a word. It is not if the database's owner has left it out on purpose. */
    boolean isCandidate(TableStatus status) {
        return status.table().obstacle() == null && !status.rowSecurity() && (managed || status.membership() != null);
    }

    /** Reports all that stands in the table's way, and says whether nothing does. */
    boolean check(TableStatus status, Level level) {
        Table table = status.table();
        String quoted = Database.quote(table.name());
        List<Finding> found = new ArrayList<>();
        BiConsumer<String, List<String>> add =
                (text, fix) -> found.add(new Finding(level, table.name() + " " + text, fix));
        if (table.obstacle() != null) {
            report.accept(new Finding(level, table.name() + " cannot be synced: " + table.obstacle() + ".", List.of()));
            return false;
        }
        if (!status.readable()) {
            add.accept(
                    "cannot be read by role " + role + ".",
                    List.of(
                            "GRANT USAGE ON SCHEMA " + Names.quote(table.name().schema()) + " TO " + role,
                            "GRANT SELECT ON " + quoted + " TO " + role));
        }
        if (table.view() != null) {
            MillraceException refusal = status.refusalAsPart();
            if (refusal != null) {
                found.add(new Finding(level, refusal.getMessage(), List.of()));
            }
        } else {
            if (status.rowSecurity()) {
                add.accept(
                        "has row security, which replication would bypass. Lift it only if clients may see every row.",
                        List.of("ALTER ROLE " + role + " BYPASSRLS"));
            }
            // Millrace makes and publishes a mirror itself.
            if (!table.mirrored()) {
                checkStream(status, add);
            }
        }
        found.forEach(report);
        return found.isEmpty();
    }

    private void checkStream(TableStatus status, BiConsumer<String, List<String>> add) {
        String alter = "ALTER PUBLICATION " + publication;
        String quoted = Database.quote(status.table().name());
        String fault = status.publicationFault();
        // Millrace itself turns on generated columns, in a publication that it keeps.
        if (exists && fault != null && !(managed && fault.contains("publish_generated_columns"))) {
            add.accept(
                    "cannot be synced: the publication " + fault + ".",
                    fault.contains("row filter")
                            ? List.of(alter + " DROP TABLE " + quoted, alter + " ADD TABLE " + quoted)
                            : List.of(fault.contains("Postgres 14") ? grantCreate() : alter + " SET " + options()));
        }
        if (managed) {
            List<String> ownership = status.listed() && status.partialIdentity().isEmpty()
                    ? List.of()
                    : session.query(
                            OWNERSHIP,
                            row -> row.getString(1),
                            Integer.toUnsignedLong(status.table().oid()));
            if (!ownership.isEmpty()) {
                add.accept(
                        "is not owned by role " + role
                                + ", which must own it to publish it and set its replica identity.",
                        ownership);
            }
            return;
        }
        if (!status.partialIdentity().isEmpty()) {
            add.accept(
                    "needs REPLICA IDENTITY FULL.",
                    status.partialIdentity().stream()
                            .map(leaf -> "ALTER TABLE " + leaf + " REPLICA IDENTITY FULL")
                            .toList());
        }
        if (status.membership() == null) {
            add.accept("is not in the publication.", List.of(alter + " ADD TABLE " + quoted));
        }
    }
}

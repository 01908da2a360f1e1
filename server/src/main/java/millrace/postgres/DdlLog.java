package millrace.postgres;

import java.util.Arrays;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import millrace.catalog.SchemaChange;
import millrace.catalog.Table;
import millrace.change.Transaction;
import millrace.sql.Names;
import millrace.types.Row;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A published table that puts schema changes into the stream, which has no word for them itself. Event triggers write to
 * it, or where the role may not install those, the SQL port does.
 */
public final class DdlLog {
    /** Logs what its transaction has altered so far. It cannot fail for want of the log. */
    public static final String CAPTURE =
            "DO 'BEGIN PERFORM millrace.capture(); EXCEPTION WHEN syntax_error_or_access_rule_violation OR invalid_schema_name THEN END'";

    static final int ABSENT = 0;

    private static final Logger LOG = LoggerFactory.getLogger(DdlLog.class);

    private DdlLog() {}

    /** Installs the log if the role may, and returns the OID of its table if the publication has it. */
    static int install(Database database, String publication) {
        DatabaseSettings settings = database.settings();
        if (settings.ddlLog() && !settings.manualPublishing()) {
            try (Session session = database.upkeepSession()) {
                tryToInstall(session, publication);
            } catch (DatabaseException e) {
                LOG.debug("Did not install the DDL log: {}", e.getMessage());
            }
        }
        try (Session session = database.upkeepSession()) {
            int oid = publishedOid(session, publication);
            if (oid == ABSENT) {
                LOG.info("Schema changes are found by polling, since the database has no DDL log");
            }
            return oid;
        }
    }

    private static void tryToInstall(Session session, String publication) {
        session.begin("READ WRITE", "SET LOCAL lock_timeout = '1s'; SET LOCAL synchronous_commit = local");
        if (isOwnedByLesserRole(session)) {
            return;
        }
        create(session, publication);
        session.execute("SAVEPOINT triggers");
        try {
            session.execute(SqlResources.read("ddl-triggers.sql"));
        } catch (DatabaseException e) {
            if (!e.sqlState().equals(DatabaseException.INSUFFICIENT_PRIVILEGE)) {
                throw e;
            }
            session.execute("ROLLBACK TO triggers");
            LOG.info(
                    "Schema changes that bypass the SQL port are found by polling, since the role may not create event triggers");
        }
        // Again, in case the schema was created between the first look and our own attempt.
        if (!isOwnedByLesserRole(session)) {
            session.execute("COMMIT");
        }
    }

    private static void create(Session session, String publication) {
        session.execute(
                SqlResources.read("ddl-log.sql").replace("{definition}", SqlResources.tableDefinition("affected")));
        if (publishedOid(session, publication) == ABSENT) {
            session.execute("ALTER PUBLICATION " + Names.quote(publication) + " ADD TABLE millrace.ddl_log");
        }
    }

    /** For a publication that cannot do without the log, in a superuser's transaction. It takes no lock if it is there. */
    public static void require(Session session, String publication) {
        if (publishedOid(session, publication) == ABSENT) {
            create(session, publication);
            session.execute(SqlResources.read("ddl-triggers.sql"));
        }
        if (isOwnedByLesserRole(session)) {
            throw Preflight.misconfigured(
                    "The schema millrace must be a superuser's. Run ALTER SCHEMA millrace OWNER TO CURRENT_USER.");
        }
    }

    /** Whether there is a log that no event trigger writes to. It blocks. */
    public static boolean needsCapture(Database database) {
        try (Session session = database.upkeepSession()) {
            return publishedOid(session, Publication.name(database.settings())) != ABSENT
                    && !session.test(
                            "SELECT evtenabled <> 'D' FROM pg_catalog.pg_event_trigger WHERE evtname = 'millrace_ddl'");
        }
    }

    /** The function runs with our rights, so it must not write to a table that a lesser role could put triggers on. */
    private static boolean isOwnedByLesserRole(Session session) {
        return session.test("SELECT rolname <> current_user AND NOT rolsuper "
                + "FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner WHERE nspname = 'millrace'");
    }

    static int publishedOid(Session session, String publication) {
        return session.query("""
                        SELECT c.oid::int8 FROM pg_publication p JOIN pg_publication_rel r ON r.prpubid = p.oid
                        JOIN pg_class c ON c.oid = r.prrelid JOIN pg_namespace n ON n.oid = c.relnamespace
                        WHERE p.pubname = ? AND n.nspname = 'millrace' AND c.relname = 'ddl_log'""", row -> (int) row.getLong(1), publication).stream()
                .findFirst()
                .orElse(ABSENT);
    }

    /** Passes on an entry: table OID, definition, the OIDs of tables with no rows yet, and whether values were kept. */
    static void deliver(Row entry, Transaction.Reader reader) {
        int oid = Integer.parseUnsignedInt(Objects.requireNonNull(entry.text(0)));
        String definition = entry.text(1);
        if (definition == null) {
            reader.dropped(oid);
            return;
        }
        Table table;
        Set<Integer> created;
        try {
            table = Table.parse(definition);
            created = Arrays.stream(Objects.requireNonNull(entry.text(2)).split("[{},]", -1))
                    .filter(number -> !number.isEmpty())
                    .map(Integer::parseUnsignedInt)
                    .collect(Collectors.toSet());
        } catch (RuntimeException | StackOverflowError e) {
            // Every replay would meet the same entry, so failing here would stop the stream for good.
            LOG.warn("The DDL log has an entry for table {} that cannot be read", Integer.toUnsignedString(oid));
            reader.dropped(oid);
            return;
        }
        reader.redefined(table, new SchemaChange.Facts(created, "t".equals(entry.text(3))));
    }
}

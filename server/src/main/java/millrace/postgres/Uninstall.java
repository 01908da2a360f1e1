package millrace.postgres;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.sql.Names;
import millrace.sql.Parser;

/**
 * Removes what Millrace has put in a database. Tables and their rows stay, and live views become ordinary views. What
 * instances with other stream ids share stays for as long as one of them has a publication.
 */
public final class Uninstall {

    private static final String SCHEMA_EXISTS = "SELECT to_regnamespace(?) IS NOT NULL";

    private final Database database;
    private final String publication;
    private final List<String> done = new ArrayList<>();

    private Uninstall(Database database) {
        this.database = database;
        publication = Publication.name(database.settings());
    }

    /**
     * All is done or nothing is.
     *
     * @param dryRun whether to roll it all back
     * @return what was done, a line each
     * @throws MillraceException if a server is running, or something of the user's stands in the way
     */
    public static List<String> run(Database database, boolean dryRun) {
        var uninstall = new Uninstall(database);
        DatabaseUrl url = database.settings().url();
        try (Session session = Session.connect(url, Session.properties(url))) {
            uninstall.run(session, dryRun);
        } catch (DatabaseException e) {
            throw new MillraceException(ErrorCode.MISCONFIGURED, "Nothing was removed: " + e.getMessage());
        }
        return uninstall.done;
    }

    private void run(Session session, boolean dryRun) {
        String slot = ReplicationConnection.slotName(database.settings());
        if (!session.test("SELECT pg_catalog.pg_try_advisory_lock(pg_catalog.hashtext(?))", slot)) {
            throw new MillraceException(
                    ErrorCode.MISCONFIGURED,
                    "A server is following this database through " + slot + ". Stop it first.");
        }
        boolean last = !session.test(
                "SELECT pg_catalog.starts_with(pubname, ?) AND pubname <> ? FROM pg_catalog.pg_publication",
                Publication.PREFIX,
                publication);
        LiveViewRepair.Outcome live = database.liveViewRepair().run(_ -> last && !dryRun);
        session.begin("READ WRITE", "SET LOCAL lock_timeout = '5s'");
        List<String> regionSlots = last ? dropRegionStreams(session) : List.of();
        dropPublication(session);
        if (last) {
            dropSchemas(session);
            for (AccessCatalog.LiveView view : live.views()) {
                if (dryRun && live.unfit().contains(view.name())) {
                    done.add("Did not try the live view " + view.name() + ", which must first be fitted to its tables");
                } else {
                    convert(session, view);
                }
            }
        } else {
            done.add("Left the live views and Millrace's schemas, since another stream id is in use");
        }
        // No rollback brings a slot back, so it goes last.
        String ours = " FROM pg_replication_slots WHERE slot_name = ? AND database = current_database()";
        for (String each : Stream.concat(Stream.of(slot), regionSlots.stream()).toList()) {
            if (session.test(
                    (dryRun ? "SELECT true" : "SELECT true, pg_drop_replication_slot(slot_name)") + ours, each)) {
                done.add("Dropped the slot " + each);
            }
        }
        session.execute(dryRun ? "ROLLBACK" : "COMMIT");
    }

    private void dropPublication(Session session) {
        if (!session.test("SELECT true FROM pg_publication WHERE pubname = ?", publication)) {
            return;
        }
        List<String> restores = session.query(
                SqlResources.fill("restore-identities.sql", Map.of("identities", Publication.IDENTITIES)),
                row -> row.getString(1),
                publication,
                publication);
        if (database.settings().manualPublishing()) {
            done.add("Left the publication " + publication + ", since publishing is manual");
            return;
        }
        session.execute(Publication.LOCAL_DDL + "DROP PUBLICATION " + publication);
        done.add("Dropped the publication " + publication);
        for (String restore : restores) {
            session.execute(restore);
            done.add("Ran " + restore);
        }
    }

    /** Gives the slots through which regions follow this one, for the caller to drop. */
    private List<String> dropRegionStreams(Session session) {
        if (!session.test(
                "SELECT rolsuper FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner WHERE nspname = 'millrace_mirror'")) {
            return List.of();
        }
        List<String> slots = session.query("SELECT millrace_mirror.uninstall()", row -> row.getString(1));
        done.add("Dropped the mirrors of other regions' rows, and the publication millrace_regions");
        return slots;
    }

    /** By name and never by CASCADE, so that nothing of the user's can go with them. */
    private void dropSchemas(Session session) {
        if (session.test(SCHEMA_EXISTS, "millrace")) {
            session.execute("""
                    DROP FUNCTION IF EXISTS millrace.capture_ddl CASCADE; -- and so its event triggers
                    DROP FUNCTION IF EXISTS millrace.capture, millrace.log_ddl, millrace.log_entry;
                    DROP TABLE IF EXISTS millrace.ddl_log;
                    DROP SCHEMA millrace""");
            done.add("Dropped the schema millrace, with the DDL log");
        }
        if (session.test(SCHEMA_EXISTS, "millrace_push")) {
            session.query(
                            "SELECT string_agg(oid::regclass::text, ', ') FROM pg_class "
                                    + "WHERE relnamespace = 'millrace_push'::regnamespace AND relkind = 'r' HAVING count(*) > 0",
                            row -> row.getString(1))
                    .forEach(tables -> session.execute("DROP TABLE " + tables));
            session.execute("DROP SCHEMA millrace_push");
            done.add("Dropped the schema millrace_push, with the positions of push sources");
        }
    }

    private void convert(Session session, AccessCatalog.LiveView view) {
        String name = Database.quote(view.name());
        String query = LiveViewSql.query(session, (int) view.oid());
        try {
            var _ = Parser.parseQuery(
                    Objects.requireNonNullElse(query, ""), LiveViewText.MAX_NESTING); // It must be one statement.
            String head =
                    session.query("""
                            SELECT format('(%s) %s',
                              (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
                               WHERE attrelid = c.oid AND attnum > 0),
                              (SELECT 'WITH (' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')'
                               FROM pg_options_to_table(c.reloptions)))
                            FROM pg_class c WHERE oid = ?::int8::oid""", row -> row.getString(1), view.oid()).getFirst();
            LiveViewSql.runAs(session, view, "CREATE OR REPLACE VIEW %s %s AS %s".formatted(name, head, query));
        } catch (DatabaseException | MillraceException e) {
            throw new MillraceException(
                    ErrorCode.MISCONFIGURED,
                    "Nothing was removed: the live view %s cannot become an ordinary view (%s). Mend it, or run DROP VIEW %s CASCADE."
                            .formatted(view.name(), e.getMessage(), name));
        }
        session.execute("DROP FUNCTION %s.millrace_live_view(%s)"
                .formatted(Names.quote(view.name().schema()), name));
        done.add("Made the live view " + view.name() + " an ordinary view");
    }
}

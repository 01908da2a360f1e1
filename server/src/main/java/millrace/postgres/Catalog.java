package millrace.postgres;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import millrace.catalog.Table;
import millrace.catalog.TableName;
import millrace.change.Snapshot;
import org.jspecify.annotations.Nullable;

/** Reads tables' present state from the system catalogs. Thread-safe. */
public final class Catalog {
    private static final String SCHEMA_MEMBERSHIP = """
            (SELECT min(oid)::text FROM pg_publication_namespace WHERE pnpubid = p.oid
                AND pnnspid IN (SELECT relnamespace FROM pg_class WHERE oid = ANY (kin.up)))""";

    private final Database database;
    private final Mirrors mirrors;
    private final String statusQuery;

    /** Tables by OID, as one snapshot saw them. A dropped table is absent. */
    public record Survey(Snapshot snapshot, boolean publicationExists, Map<Integer, TableStatus> tables) {}

    public Catalog(Database database) {
        this(database, Mirrors.NONE);
    }

    public Catalog(Database database, Mirrors mirrors) {
        this.mirrors = mirrors;
        this.database = database;
        statusQuery = SqlResources.read("table-access.sql")
                .replace("{definition}", SqlResources.tableDefinition("t.oid"))
                .replace("{mirror}", SqlResources.MIRROR)
                .replace("{schema_membership}", database.majorVersion() >= 15 ? SCHEMA_MEMBERSHIP : "NULL");
    }

    /** A view comes with its query. */
    public @Nullable TableStatus find(TableName name) {
        TableStatus status = findLocally(name);
        if (status == null
                || status.table().view() != null
                || !mirrors.covers(status.table().oid())) {
            return status;
        }
        // Its mirror may have just caught up with a change of its columns.
        status = findLocally(name);
        return status == null || status.table().mirrored() ? status : status.awaitingMirror();
    }

    public Mirrors mirrors() {
        return mirrors;
    }

    private @Nullable TableStatus findLocally(TableName name) {
        Supplier<@Nullable TableStatus> look = () -> findOnce(name);
        TableStatus status = Session.retryingLocks(look);
        // A view that is being made anew can go between two of the queries.
        return status != null ? status : Session.retryingLocks(look);
    }

    private @Nullable TableStatus findOnce(TableName name) {
        try (Session session = database.querySession()) {
            session.begin("ISOLATION LEVEL REPEATABLE READ READ ONLY", Session.BRIEF_WAIT);
            TableStatus status = find(session, name);
            if (status == null
                    || status.table().view() == null
                    || status.table().obstacle() != null) {
                return status;
            }
            String stored = status.table().isLiveView()
                    ? LiveViewSql.query(session, status.table().oid())
                    : null;
            String query = stored != null
                    ? stored
                    : session.<@Nullable String>query(
                                    "SELECT pg_get_viewdef(?::int8::oid)",
                                    row -> row.getString(1),
                                    Integer.toUnsignedLong(status.table().oid()))
                            .getFirst();
            return query == null
                    ? null
                    : status.with(status.table().definedAs(query.strip().replaceFirst(";$", "")));
        }
    }

    /** The views that are not Postgres's own. */
    public List<TableName> views() {
        try (Session session = database.querySession()) {
            session.begin("READ ONLY", "");
            return session.query(
                    "SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
                            + "WHERE c.relkind = 'v' AND c.oid >= 16384 AND c.relpersistence <> 't' ORDER BY 1, 2",
                    row -> new TableName(row.getString(1), row.getString(2)));
        }
    }

    /** What a query would see now. */
    public TableReader.View now() {
        try (Session session = database.querySession()) {
            return session.query(
                            "SELECT pg_catalog.pg_current_snapshot()::text, pg_catalog.pg_current_wal_insert_lsn()::text, pg_catalog.pg_current_wal_flush_lsn()::text",
                            row -> {
                                long fence = Lsn.parse(row.getString(2));
                                return new TableReader.View(
                                        Snapshot.parse(row.getString(1)),
                                        fence,
                                        Lsn.parse(row.getString(3)) >= fence,
                                        null);
                            })
                    .getFirst();
        }
    }

    @Nullable
    TableStatus find(Session session, TableName name) {
        List<Integer> oid = session.query(
                "SELECT c.oid::int8 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
                        + "WHERE n.nspname = ?::name AND c.relname = ?::name",
                row -> (int) row.getLong(1),
                name.schema(),
                name.name());
        return oid.isEmpty() ? null : read(session, oid).get(oid.getFirst());
    }

    public Survey survey(Collection<Integer> oids) {
        try (Session session = database.upkeepSession()) {
            session.begin("ISOLATION LEVEL REPEATABLE READ READ ONLY", "");
            Map<Integer, TableStatus> tables = read(session, oids);
            return session.query(
                            "SELECT pg_current_snapshot()::text, EXISTS (SELECT FROM pg_publication WHERE pubname = ?)",
                            row -> new Survey(Snapshot.parse(row.getString(1)), row.getBoolean(2), tables),
                            Publication.name(database.settings()))
                    .getFirst();
        }
    }

    private Map<Integer, TableStatus> read(Session session, Collection<Integer> oids) {
        long[] unsigned = oids.stream().mapToLong(Integer::toUnsignedLong).toArray();
        return session.query(statusQuery, Catalog::status, Publication.name(database.settings()), unsigned).stream()
                .collect(Collectors.toMap(status -> status.table().oid(), status -> status));
    }

    private static TableStatus status(ResultSet row) throws SQLException {
        return new TableStatus(
                Table.parse(row.getString("definition")),
                row.getBoolean("readable"),
                row.getBoolean("row_security"),
                row.getBoolean("owner_denied"),
                List.of((String[]) row.getArray("partial_identity").getArray()),
                row.getString("membership"),
                row.getBoolean("listed"),
                row.getString("publication_fault"));
    }
}

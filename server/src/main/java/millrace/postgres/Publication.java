package millrace.postgres;

import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import millrace.catalog.Table;
import millrace.catalog.TableName;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.sql.Names;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the publication to the tables in use, or in manual mode only looks at it. Thread-safe. */
public final class Publication {
    private static final Logger LOG = LoggerFactory.getLogger(Publication.class);

    /** A waiting ALTER blocks every later query of its table, so the application never queues for longer than this. */
    private static final String SHORT_WAIT = "SET LOCAL lock_timeout = '100ms'; SET LOCAL synchronous_commit = local;";

    /** Lets the transaction alter a table that regions share, in ways that the other regions need not hear of. */
    static final String LOCAL_DDL = "SET LOCAL millrace.local_ddl = on;";

    static final String PREFIX = "electric_publication_";
    static final String IDENTITIES = SqlResources.read("identities.sql");

    private static final String LACKS_IDENTITY = SqlResources.read("lacks-identity.sql");
    private static final Duration PAUSE = Duration.ofMillis(300);
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    private final Database database;
    private final String name;
    private volatile boolean managed;
    private volatile boolean shared;

    /** Whether it exists, and whether it is ours to create or alter. */
    public record Standing(boolean exists, boolean managed) {}

    public Publication(Database database) {
        this.database = database;
        name = name(database.settings());
    }

    /** Electric's name, so that what an administrator prepared for it serves as it is. */
    static String name(DatabaseSettings settings) {
        return PREFIX + settings.streamId();
    }

    /** Returns whether it had to be created, in which case no older slot can decode with it. */
    boolean ensureExists() {
        try (Session session = database.upkeepSession()) {
            boolean existed = inspect(session);
            if (!existed) {
                create(session);
            } else if (managed
                    && database.replicatesGeneratedColumns()
                    && session.test("SELECT pubgencols <> 's' FROM pg_publication WHERE pubname = ?", name)) {
                session.execute("ALTER PUBLICATION " + name + " SET (publish_generated_columns = stored)");
            }
            return !existed;
        }
    }

    /**
     * Uses a publication that a feed keeps and other nodes read too. Tables are added as ever, but one leaves only when
     * no node can be reading it. Returns whether the publication exists.
     */
    public boolean join() {
        shared = true;
        return exists();
    }

    public boolean exists() {
        try (Session session = database.upkeepSession()) {
            return inspect(session);
        }
    }

    /** Learns whether the publication is ours to alter, and returns whether it exists. */
    private boolean inspect(Session session) {
        Standing standing = standing(session, database.settings());
        managed = standing.managed();
        return standing.exists();
    }

    public static Standing standing(Session session, DatabaseSettings settings) {
        List<Boolean> owned = session.query(
                "SELECT pg_has_role(pubowner, 'USAGE') FROM pg_publication WHERE pubname = ?",
                row -> row.getBoolean(1),
                name(settings));
        return new Standing(!owned.isEmpty(), !settings.manualPublishing() && !owned.contains(false));
    }

    private void create(Session session) {
        String statement = "CREATE PUBLICATION " + name
                + (database.replicatesGeneratedColumns() ? " WITH (publish_generated_columns = stored)" : "");
        if (!managed) {
            throw Preflight.misconfigured(
                    "The publication does not exist, and publishing is manual. Run %s.", statement);
        }
        if (!session.test("SELECT has_database_privilege(current_database(), 'CREATE')")) {
            DatabaseUrl url = database.settings().queryUrl();
            throw Preflight.misconfigured(
                    "The role may not create a publication. Run GRANT CREATE ON DATABASE %s TO %s, or run %s.",
                    Names.quote(url.database()), Names.quote(url.options().getOrDefault("user", "")), statement);
        }
        session.begin("READ WRITE", SHORT_WAIT + statement + "; COMMIT");
    }

    /**
     * Makes the stream carry a table with whole old rows, where that is ours to do. Once this returns, no transaction
     * is open that wrote to the table before it was published: such a write would be in no snapshot and in no stream.
     */
    public void include(TableStatus status) throws InterruptedException {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        boolean ours = managed || status.table().mirrored();
        if (!ours || (status.listed() && status.partialIdentity().isEmpty())) {
            awaitWriters(status, deadline);
            return;
        }
        while (!tryToInclude(status)) {
            pause(status.table().name(), PAUSE, deadline);
        }
        LOG.info("Published {}", status.table().name());
    }

    private boolean tryToInclude(TableStatus status) {
        String table = Database.quote(status.table().stored());
        // The strongest lock comes first, because taking it after a weaker one can deadlock with a writer.
        var sql = new StringBuilder(SHORT_WAIT + "LOCK TABLE " + table
                + (status.partialIdentity().isEmpty() ? " IN SHARE ROW EXCLUSIVE MODE;" : ";"));
        if (!status.partialIdentity().isEmpty()) {
            sql.append(LOCAL_DDL).append(noteIdentities(status.table()));
        }
        status.partialIdentity().forEach(leaf -> sql.append("ALTER TABLE " + leaf + " REPLICA IDENTITY FULL;"));
        if (!status.listed()) {
            sql.append("ALTER PUBLICATION " + name + " ADD TABLE " + table + ";");
        }
        try (Session session = database.querySession()) {
            session.begin("READ WRITE", sql + "COMMIT");
            return true;
        } catch (DatabaseException e) {
            return switch (e.sqlState()) {
                case DatabaseException.LOCK_NOT_AVAILABLE, DatabaseException.DEADLOCK_DETECTED -> false;
                // Another node has just done all of this, under the same lock.
                case DatabaseException.DUPLICATE_OBJECT -> true;
                case DatabaseException.INSUFFICIENT_PRIVILEGE ->
                    throw new MillraceException(
                            ErrorCode.TABLE_NOT_READY,
                            "Table %s is not ready: Millrace's role must own it, or its owner must add it to %s and set REPLICA IDENTITY FULL."
                                    .formatted(status.table().name(), name));
                default -> throw e;
            };
        }
    }

    private String noteIdentities(Table table) {
        String relations = Stream.concat(Stream.of(table.oid()), table.leaves().keySet().stream())
                .map(Integer::toUnsignedString)
                .collect(Collectors.joining(",", "'{", "}'"));
        return "DO %s;"
                .formatted(Names.literal(SqlResources.fill(
                        "note-identities.sql",
                        Map.of("identities", IDENTITIES, "publication", Names.literal(name), "relations", relations))));
    }

    /**
     * Makes the stream carry every partition that {@code status} shows. Call it before any snapshot of that version.
     *
     * <p>A Postgres 14 sender remembers that a table was unpublished even after it is attached to a published one, and
     * drops its changes. It forgets when any publication changes, so this makes one and drops it.
     */
    public void refresh(TableStatus status) {
        Table table = status.table();
        if (database.majorVersion() >= 15 || (status.listed() && table.leaves().containsKey(table.oid()))) {
            return;
        }
        try (Session session = database.upkeepSession()) {
            // For a role that may not, the table is ready only if each partition is listed, which has the same effect.
            if (session.test("SELECT has_database_privilege(current_database(), 'CREATE')")) {
                String passing =
                        "millrace_refresh_" + UUID.randomUUID().toString().replace("-", "");
                session.begin(
                        "READ WRITE",
                        SHORT_WAIT + "CREATE PUBLICATION %1$s; DROP PUBLICATION %1$s; COMMIT".formatted(passing));
            }
        }
    }

    /** Waits out the table's present writers without taking a lock, which a role that only reads could not. */
    private void awaitWriters(TableStatus status, long deadline) throws InterruptedException {
        long[] leaves = status.table().leaves().keySet().stream()
                .mapToLong(Integer::toUnsignedLong)
                .toArray();
        List<String> open = writers(leaves);
        while (!open.isEmpty()) {
            pause(status.table().name(), Duration.ofMillis(20), deadline);
            open.retainAll(writers(leaves));
        }
    }

    private List<String> writers(long[] relations) {
        try (Session session = database.querySession()) {
            return session.query("""
                    SELECT virtualtransaction FROM pg_locks WHERE relation = ANY (?::int8[]::oid[]) AND granted
                    AND mode = 'RowExclusiveLock'
                    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())""", row -> row.getString(1), (Object) relations);
        }
    }

    private static void pause(TableName table, Duration pause, long deadline) throws InterruptedException {
        if (System.nanoTime() - deadline > 0) {
            throw new MillraceException(
                    ErrorCode.UNAVAILABLE,
                    "Table " + table + " cannot be published until the transactions that are using it end.");
        }
        Thread.sleep(pause);
    }

    /** The quoted names, by OID, of the tables that are ours to remove and are not among those in use. */
    public Map<Integer, String> unused(Collection<Integer> inUse) {
        if (!managed) {
            return Map.of();
        }
        try (Session session = database.upkeepSession()) {
            return session
                    .query(
                            """
                            SELECT c.oid::int8, format('%%I.%%I', n.nspname, c.relname)
                            FROM pg_publication p JOIN pg_publication_rel r ON r.prpubid = p.oid
                            JOIN pg_class c ON c.oid = r.prrelid JOIN pg_namespace n ON n.oid = c.relnamespace
                            WHERE p.pubname = ? AND n.nspname NOT IN ('millrace', 'millrace_mirror')
                        AND pg_has_role(c.relowner, 'USAGE') AND %s""".formatted(shared ? LACKS_IDENTITY : "true"),
                            row -> Map.entry((int) row.getLong(1), row.getString(2)),
                            name)
                    .stream()
                    .filter(table -> !inUse.contains(table.getKey()))
                    .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
        }
    }

    /** Takes a name that {@link #unused} gave. The replica identity stays, since others may rely on it. */
    public void exclude(String quotedName) {
        try (Session session = database.upkeepSession()) {
            session.begin("READ WRITE", SHORT_WAIT + "ALTER PUBLICATION " + name + " DROP TABLE " + quotedName);
            // Again under the lock, since another node may have mended the table and begun to read it.
            if (!shared
                    || session.test(
                            "SELECT " + LACKS_IDENTITY + " FROM pg_class c WHERE oid = ?::regclass", quotedName)) {
                session.execute("COMMIT");
                LOG.info("Unpublished {}, which no shape uses", quotedName);
            }
        } catch (DatabaseException e) {
            LOG.info("Left {} published for now: {}", quotedName, e.getMessage());
        }
    }
}

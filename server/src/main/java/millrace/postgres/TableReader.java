package millrace.postgres;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import millrace.catalog.Column;
import millrace.catalog.TableName;
import millrace.change.Snapshot;
import millrace.sql.Names;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * A read-only transaction on one table. One thread uses it.
 *
 * <p>The table is locked before the snapshot is taken. A snapshot older than a rewrite or a swap would see the table
 * as empty; the lock also keeps its definition still until this is closed.
 */
public final class TableReader implements AutoCloseable {
    private static final String SNAPSHOT_QUERY =
            "SELECT pg_current_snapshot()::text, pg_current_wal_insert_lsn()::text, pg_current_wal_flush_lsn()::text, ("
                    + SqlResources.tableDefinition("to_regclass(?::text)") + ")";

    private final Session session;
    private final TableName table;

    /**
     * What a transaction sees.
     *
     * @param fence every commit that the snapshot sees lies below this point of the WAL. It is the insert position,
     *     read after the snapshot, because the write position misses asynchronous commits.
     * @param fenceIsFlushed if not, the stream reaches the fence only once something else commits
     * @param definition the source of the table's version
     */
    public record View(
            Snapshot snapshot,
            long fence,
            boolean fenceIsFlushed,
            @Nullable String definition) {}

    @FunctionalInterface
    public interface RowSink {
        void accept(Row row) throws IOException;
    }

    private TableReader(Session session, TableName table) {
        this.session = session;
        this.table = table;
    }

    /** Locks a table, and those of any subqueries that Postgres is to evaluate. */
    public static TableReader lock(Database database, Database.Pool pool, TableName table, List<TableName> alsoRead) {
        String tables = Stream.concat(Stream.of(table), alsoRead.stream())
                .map(Database::quote)
                .collect(Collectors.joining(", "));
        return Session.retryingLocks(() -> lock(database.querySession(pool), table, tables));
    }

    private static TableReader lock(Session session, TableName table, String tables) {
        try {
            session.begin(
                    "ISOLATION LEVEL REPEATABLE READ READ ONLY",
                    Session.BRIEF_WAIT + "LOCK TABLE " + tables
                            + " IN ACCESS SHARE MODE; SET LOCAL lock_timeout = '5s'");
            return new TableReader(session, table);
        } catch (RuntimeException e) {
            session.close();
            throw e;
        }
    }

    /** Fixes what this transaction sees. Call it first. */
    public View takeSnapshot() {
        return session.query(
                        SNAPSHOT_QUERY,
                        row -> {
                            long fence = Lsn.parse(row.getString(2));
                            boolean flushed = Lsn.parse(row.getString(3)) >= fence;
                            return new View(Snapshot.parse(row.getString(1)), fence, flushed, row.getString(4));
                        },
                        Database.quote(table))
                .getFirst();
    }

    /** Another of the locked tables, in the same transaction. Only the first reader is to be closed. */
    public TableReader beside(TableName other) {
        return new TableReader(session, other);
    }

    public boolean isBlockingOthers() {
        return session.test("SELECT pg_backend_pid() = ANY (pg_blocking_pids(pid)) FROM pg_locks WHERE NOT granted");
    }

    public @Nullable TableStatus status(Catalog catalog) {
        return catalog.find(session, table);
    }

    /**
     * Streams some columns into their slots. Values are not cast, so they are spelt as in the replication stream.
     *
     * @param tests conditions whose results fill the slots after the last column's
     * @param clauses printed SQL to follow {@code FROM}, never a user's text
     */
    public void copy(List<Column> columns, List<String> tests, String clauses, RowSink sink) throws IOException {
        List<String> names =
                columns.stream().map(column -> Names.quote(column.name())).toList();
        // The guard comes last, where no slot reads it, and under a name that no ORDER BY means.
        String outputs = Stream.concat(names.stream(), tests.stream()).collect(Collectors.joining(", "))
                + RowLimit.guard(names)
                        .map(guard -> ", " + guard + " AS \"millrace guard\"")
                        .orElse("");
        int firstTest = columns.getLast().slot() + 1;
        int[] slots = IntStream.concat(
                        columns.stream().mapToInt(Column::slot), IntStream.range(firstTest, firstTest + tests.size()))
                .toArray();
        int[] nulls = new int[2 * (firstTest + tests.size())];
        Arrays.fill(nulls, Row.NULL);
        session.copyOut(
                "SELECT %s FROM %s %s".formatted(outputs, Database.quote(table), clauses),
                line -> sink.accept(CopyText.parse(line, slots, nulls)));
    }

    @Override
    public void close() {
        session.close();
    }
}

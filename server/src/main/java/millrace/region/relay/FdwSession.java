package millrace.region.relay;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import millrace.pgwire.Backend;
import org.jspecify.annotations.Nullable;

/**
 * Answers the statements of one connection of postgres_fdw. They are generated, so their first words tell them apart.
 * Those about transactions and cursors are answered here; only queries and writes travel. Owned by the connection's
 * thread.
 */
final class FdwSession implements AutoCloseable {
    /** The database that the control table's server names. Any other is a region. */
    static final String CONTROL = "millrace control";

    private static final Pattern DECLARE = Pattern.compile("DECLARE (c\\d+) CURSOR FOR\\s+(SELECT .*)", Pattern.DOTALL);
    private static final Pattern FETCH = Pattern.compile("FETCH (\\d{1,9}) FROM (c\\d+)");
    private static final Pattern SAVEPOINT = Pattern.compile("SAVEPOINT s(\\d{1,9})");

    /** A statement that gives or changes nothing if its one table is empty, as an aggregate or a join might. */
    private static final Pattern OF_ONE_TABLE = Pattern.compile(
            "(?:SELECT [^()']*? FROM|UPDATE|DELETE FROM) millrace_table_(\\d{1,9})\\.(?:\\w+|\"[^\"]+\")"
                    + "(?: (?:WHERE|SET|ORDER|LIMIT|FOR|RETURNING) .*)?",
            Pattern.DOTALL);

    private static final Pattern WRITTEN_TABLE =
            Pattern.compile("(?:INSERT INTO|UPDATE|DELETE FROM) millrace_table_(\\d{1,9})\\.");
    private static final Pattern INSERT_TARGET =
            Pattern.compile("INSERT INTO (?:\"[^\"]*+\"|[^\"(]++)++\\((?:\"[^\"]*+\"|[^\")]++)++\\)");

    private record Cursor(String query, List<@Nullable String> parameters, Rows rows) {}

    /** The statements that the wrapper has prepared. */
    final Map<String, String> prepared = new HashMap<>();

    private final Coordinator coordinator;
    private final String region;
    private final String role;
    private final Map<String, Cursor> cursors = new HashMap<>();
    private @Nullable Transaction transaction;
    private int depth;

    FdwSession(Coordinator coordinator, String region, String role) {
        this.coordinator = coordinator;
        this.region = region;
        this.role = role;
    }

    boolean isInTransaction() {
        return transaction != null;
    }

    Reply run(String sql, List<@Nullable String> parameters, Waiter waiter) {
        int space = sql.indexOf(' ');
        String verb = space < 0 ? sql : sql.substring(0, space);
        switch (verb) {
            case "SET" -> {} // Legs have these settings already.
            case "DEALLOCATE" -> prepared.keySet().removeIf(name -> sql.endsWith(" ALL") || sql.endsWith(" " + name));
            case "START" -> start(sql, waiter);
            case "ABORT" -> close();
            case "COMMIT" -> {
                Transaction ending = caller(waiter).transaction();
                leave();
                ending.commit(waiter);
            }
            case "SAVEPOINT" -> depth = savepointOf(sql);
            case "RELEASE", "ROLLBACK" -> endSavepoint(caller(waiter), savepointOf(sql), verb.equals("RELEASE"));
            case "DECLARE" -> {
                Matcher parts = parts(DECLARE, sql);
                declare(caller(waiter), parts.group(1), parts.group(2), parameters);
            }
            case "FETCH" -> {
                Matcher parts = parts(FETCH, sql);
                return cursor(parts.group(2)).rows().fetch(caller(waiter), Integer.parseInt(parts.group(1)));
            }
            case "CLOSE", "MOVE" -> {
                String name = sql.substring(sql.lastIndexOf(' ') + 1);
                Cursor cursor = cursor(name);
                cursor.rows().close(caller(waiter));
                cursors.remove(name);
                if (verb.equals("MOVE")) { // Always back to the start.
                    declare(caller(waiter), name, cursor.query(), cursor.parameters());
                }
            }
            case "INSERT", "UPDATE", "DELETE", "TRUNCATE" -> {
                Caller caller = caller(waiter);
                return isSkipped(caller, sql)
                        ? nothing(verb, sql)
                        : waiter.await(caller.transaction()
                                .write(
                                        caller,
                                        region,
                                        tableWrittenBy(sql),
                                        Leg.statement(overriding(sql), parameters)));
            }
            case "SELECT" -> { // ANALYZE asks for sizes.
                Caller caller = caller(waiter);
                return waiter.await(caller.send(caller.transaction().branch(region), Leg.statement(sql, parameters)));
            }
            default -> throw unknown();
        }
        return Reply.of(verb);
    }

    private void start(String sql, Waiter waiter) {
        transaction = coordinator.join(waiter);
        depth = 1;
        if (sql.contains("SERIALIZABLE")) {
            transaction.noteSerializable();
        }
    }

    private void endSavepoint(Caller caller, int savepoint, boolean isKept) {
        if (isKept) {
            caller.transaction().release(savepoint);
        } else {
            caller.transaction().rollBackTo(savepoint);
        }
        depth = savepoint - 1;
    }

    private void declare(Caller caller, String name, String query, List<@Nullable String> parameters) {
        Rows rows;
        if (region.equals(CONTROL)) {
            if (parameters.size() != 1) {
                throw unknown();
            }
            rows = Rows.of(Operations.run(caller.asMillrace(), Objects.requireNonNull(parameters.getFirst())));
        } else {
            rows = isSkipped(caller, query) ? Rows.of(List.of()) : new Scan(caller, region, query, parameters);
        }
        cursors.put(name, new Cursor(query, parameters, rows));
    }

    private boolean isSkipped(Caller caller, String sql) {
        Matcher parts = OF_ONE_TABLE.matcher(sql);
        if (!parts.matches()) {
            return false;
        }
        caller.transaction().requireReadCommitted();
        boolean empty = coordinator.peers.markers.isEmpty(Integer.parseInt(parts.group(1)), region);
        if (empty) {
            coordinator.peers.topology.metrics().skippedRegions.increment();
        }
        return empty;
    }

    private static @Nullable Integer tableWrittenBy(String sql) {
        Matcher target = WRITTEN_TABLE.matcher(sql);
        return target.lookingAt() ? Integer.valueOf(target.group(1)) : null;
    }

    /** The client's region has already drawn the values of identity columns, and checked that it may. */
    private static String overriding(String sql) {
        Matcher target = INSERT_TARGET.matcher(sql);
        return target.lookingAt() ? target.group() + " OVERRIDING SYSTEM VALUE" + sql.substring(target.end()) : sql;
    }

    /** The wrapper wants rows exactly if it asked for some, which a string in the statement could feign. */
    private static Reply nothing(String verb, String sql) {
        boolean returns = sql.replaceAll("'[^']*+'|\"[^\"]*+\"", "").contains(" RETURNING ");
        return new Reply(returns ? Backend.textColumn("none") : null, List.of(), verb + " 0");
    }

    private Caller caller(Waiter waiter) {
        if (transaction == null) {
            throw unknown();
        }
        return new Caller(transaction, role, depth, waiter);
    }

    private Cursor cursor(String name) {
        Cursor cursor = cursors.get(name);
        if (cursor == null) {
            throw unknown();
        }
        return cursor;
    }

    private static int savepointOf(String sql) {
        Matcher parts = SAVEPOINT.matcher(sql);
        if (!parts.find()) {
            throw unknown();
        }
        return Integer.parseInt(parts.group(1));
    }

    private static Matcher parts(Pattern form, String sql) {
        Matcher parts = form.matcher(sql);
        if (!parts.matches()) {
            throw unknown();
        }
        return parts;
    }

    private static Failure unknown() {
        return new Failure("0A000", "the relay serves only the scans and writes of postgres_fdw");
    }

    /** Stops what the transaction is running in other regions. */
    void cancel() {
        if (transaction != null) {
            transaction.cancel();
        }
    }

    private void leave() {
        transaction = null;
        cursors.clear();
    }

    @Override
    public void close() {
        if (transaction != null) {
            transaction.abort();
        }
        leave();
    }
}

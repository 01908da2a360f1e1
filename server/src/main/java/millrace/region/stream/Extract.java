package millrace.region.stream;

import java.util.List;
import java.util.Objects;
import millrace.catalog.Column;
import millrace.catalog.Table;
import millrace.change.Snapshot;
import millrace.postgres.Database;
import millrace.postgres.RowLimit;
import millrace.postgres.Session;
import millrace.postgres.SqlResources;
import org.jspecify.annotations.Nullable;

/**
 * One region's rows of a table and its ledger, as one snapshot saw them, staged as text in this region's Postgres.
 *
 * @param rows the quoted name of a table with a column for each of the layout's
 * @param ledger that of a table with {@link TableChanges#LEDGER_COLUMNS}
 * @param definition the table as that region stores it
 * @param streamsGenerated whether that region's stream has the values of generated columns
 */
record Extract(
        String region, String rows, String ledger, Snapshot snapshot, Table definition, boolean streamsGenerated) {
    private static final String DEFINITION = "(" + SqlResources.tableDefinition("given.oid") + ")";

    private record Seen(Snapshot snapshot, @Nullable String definition, boolean streamsGenerated) {}

    /** Has a region publish a table, and gives the table as it is stored there. */
    static Table publish(Feed feed, SharedTable table, String follower) {
        List<String> found = feed.ask(session -> session.query(
                "SELECT definition FROM (SELECT %s FROM millrace_mirror.follow(?, ?) given (oid) OFFSET 0) d (definition) WHERE definition IS NOT NULL"
                        .formatted(DEFINITION),
                row -> row.getString(1),
                table.id(),
                follower));
        if (found.isEmpty()) {
            throw new Load.Overtaken("region " + feed.region() + " does not have it");
        }
        return Table.parse(found.getFirst());
    }

    /**
     * The stream must be filling a backlog already.
     *
     * @param published what that backlog was made for
     */
    static Extract take(Feed feed, Session local, SharedTable table, Layout layout, Table published)
            throws InterruptedException {
        String rows = rowsOf(table, feed.region());
        String ledger = ledgerOf(table, feed.region());
        local.execute(
                "DROP TABLE IF EXISTS %1$s, %2$s; CREATE UNLOGGED TABLE %1$s (%3$s); CREATE UNLOGGED TABLE %2$s (%4$s text)"
                        .formatted(
                                rows,
                                ledger,
                                layout.each((index, _) -> "c" + index + " text"),
                                String.join(" text, ", TableChanges.LEDGER_COLUMNS)));
        feed.awaitCommitting(published.leaves().keySet().stream()
                .map(Integer::toUnsignedString)
                .toList());
        String stored = Database.quote(published.name());
        return feed.ask(remote -> {
            // The lock comes before the snapshot, which would see a table that was rewritten later as empty.
            remote.begin(
                    "ISOLATION LEVEL REPEATABLE READ READ ONLY",
                    "SET LOCAL lock_timeout = '250ms'; LOCK TABLE " + stored + " IN ACCESS SHARE MODE");
            Seen seen = remote.query(
                            "SELECT pg_current_snapshot()::text, %s, current_setting('server_version_num')::int >= 180000 FROM (SELECT ?::regclass::oid) given (oid)"
                                    .formatted(DEFINITION),
                            row -> new Seen(Snapshot.parse(row.getString(1)), row.getString(2), row.getBoolean(3)),
                            stored)
                    .getFirst();
            Table definition = seen.definition() == null ? null : Table.parse(seen.definition());
            if (definition == null
                    || !definition.leaves().keySet().equals(published.leaves().keySet())
                    || !layout.fits(definition)) {
                throw new Load.Overtaken("its columns in region " + feed.region() + " are not those that it has here");
            }
            var extract =
                    new Extract(feed.region(), rows, ledger, seen.snapshot(), definition, seen.streamsGenerated());
            // A row that has no key is found by all its values, so they must be those that the stream will give.
            String values = layout.each((_, field) -> extract.isStreamed(field.name()) ? field.quoted() : "NULL");
            String guard = RowLimit.guard(
                            layout.fields().stream().map(Layout.Field::quoted).toList())
                    .orElse("NULL");
            remote.copyInto("SELECT %s FROM %s WHERE %s IS NULL".formatted(values, stored, guard), local, rows);
            if (table.regionColumn() != null) {
                remote.copyInto(
                        "SELECT %s FROM %s WHERE table_id = %d"
                                .formatted(
                                        String.join(", ", TableChanges.LEDGER_COLUMNS),
                                        Database.quote(Digest.LEDGER),
                                        table.id()),
                        local,
                        ledger);
            }
            return extract;
        });
    }

    /** Drops what was staged, or begun to be. */
    static void discard(Session local, SharedTable table, String region) {
        local.execute("DROP TABLE IF EXISTS %s, %s".formatted(rowsOf(table, region), ledgerOf(table, region)));
    }

    private static String rowsOf(SharedTable table, String region) {
        return table.part("rows of " + region);
    }

    private static String ledgerOf(SharedTable table, String region) {
        return table.part("ledger of " + region);
    }

    /** Whether the mirror's column can be NOT NULL, as the table's is. */
    boolean isNotNull(String column) {
        return Objects.requireNonNull(definition.column(column)).notNull() && isStreamed(column);
    }

    private boolean isStreamed(String column) {
        return streamsGenerated
                || !Objects.requireNonNull(definition.column(column)).generated();
    }

    /** Indexes of the layout's fields. */
    List<Integer> key(Layout layout) {
        return definition.primaryKey().stream()
                .map(column -> layout.names().indexOf(column.name()))
                .toList();
    }

    /**
     * Why the table can have no mirror, if it cannot.
     *
     * @param servesGenerated whether the engine here would let clients have generated columns
     */
    @Nullable
    String obstacle(boolean servesGenerated) {
        List<Column> needed = servesGenerated ? definition.columns() : definition.primaryKey();
        return !streamsGenerated && needed.stream().anyMatch(Column::generated)
                ? "it has a generated column, which region " + region + " would replicate only from Postgres 18"
                : null;
    }
}

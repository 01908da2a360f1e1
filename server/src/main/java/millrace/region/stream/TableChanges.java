package millrace.region.stream;

import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import millrace.catalog.SchemaChange;
import millrace.catalog.Table;
import millrace.change.Relation;
import millrace.change.Transaction;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/** Reads one table's part of a region's transactions. Not thread-safe. */
final class TableChanges implements Transaction.Reader {
    /** The columns of a ledger row that a mirror takes. */
    static final List<String> LEDGER_COLUMNS = List.of("id", "side", "other_region", "row_key");

    @FunctionalInterface
    interface RowSink {
        void accept(@Nullable Row before, @Nullable Row after);
    }

    private final String tableId;
    private final Set<Integer> leaves;
    private final ColumnPicker columns;
    private final ColumnPicker ledgerColumns = new ColumnPicker(LEDGER_COLUMNS);
    private final ColumnPicker ledgerTable = new ColumnPicker(List.of("table_id"));
    private Predicate<Relation> wanted = _ -> false;
    private Consumer<Row> halves = _ -> {};
    private RowSink rows = (_, _) -> {};
    private boolean incomplete;

    /** @param source the table as that region stores it */
    TableChanges(SharedTable table, Table source, Layout layout) {
        tableId = Integer.toString(table.id());
        leaves = source.leaves().keySet();
        columns = new ColumnPicker(layout.names());
    }

    /** Gives the ledger rows that were inserted. */
    void readHalves(Digest digest, Consumer<Row> sink) {
        if (digest.hasMoves()) {
            wanted = relation -> relation.name().equals(Digest.LEDGER);
            halves = sink;
            digest.transaction().read(this);
        }
    }

    /** Gives rows in the layout's column order. */
    void readRows(Digest digest, RowSink sink) {
        wanted = relation -> leaves.contains(relation.oid());
        rows = sink;
        digest.transaction().read(this);
    }

    @Override
    public boolean wants(Relation relation) {
        return wanted.test(relation);
    }

    @Override
    public void row(Relation relation, long index, @Nullable Row before, @Nullable Row after) {
        if (leaves.contains(relation.oid())) {
            rows.accept(
                    before == null ? null : columns.pick(relation, before),
                    after == null ? null : columns.pick(relation, after));
        } else if (before == null
                && after != null
                && tableId.equals(ledgerTable.pick(relation, after).text(0))) {
            halves.accept(ledgerColumns.pick(relation, after));
        }
    }

    /** An update or a delete that lacks its old row. The ledger's all do, and they say nothing of moves. */
    @Override
    public void lost(int relationOid, String reason) {
        if (leaves.contains(relationOid)) {
            incomplete = true;
        }
    }

    /** Whether a change of the table could not be read, so that its rows must be loaded again. */
    boolean isIncomplete() {
        return incomplete;
    }

    @Override
    public void redefined(Table table, SchemaChange.Facts facts) {}

    @Override
    public void dropped(int tableOid) {}
}

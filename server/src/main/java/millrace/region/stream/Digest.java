package millrace.region.stream;

import it.unimi.dsi.fastutil.ints.IntOpenHashSet;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import millrace.catalog.SchemaChange;
import millrace.catalog.Table;
import millrace.catalog.TableName;
import millrace.change.Relation;
import millrace.change.Transaction;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * What one transaction of a region is about, so that only the mirrors that it concerns need read it.
 *
 * @param touched the OIDs of the relations that it changed in any way
 * @param upsets all but row changes, in order
 */
record Digest(Transaction transaction, Set<Integer> touched, boolean hasMoves, List<Upset> upsets) {
    static final TableName LEDGER = new TableName("millrace_region", "moves");

    sealed interface Upset {
        int oid();
    }

    /** Rows changed without being streamed, as by TRUNCATE. */
    record Lost(int oid) implements Upset {}

    record Dropped(int oid) implements Upset {}

    record Redefined(int oid, Table table, SchemaChange.Facts facts) implements Upset {}

    static Digest of(Transaction transaction) {
        var reader = new Survey();
        transaction.read(reader);
        reader.upsets.forEach(upset -> reader.touched.add(upset.oid()));
        return new Digest(transaction, reader.touched, reader.hasMoves, reader.upsets);
    }

    boolean concerns(Table table) {
        return touched.contains(table.oid())
                || !Collections.disjoint(touched, table.leaves().keySet());
    }

    List<Upset> upsetsOf(Table table) {
        return upsets.stream()
                .filter(upset -> upset.oid() == table.oid() || table.leaves().containsKey(upset.oid()))
                .toList();
    }

    private static final class Survey implements Transaction.Reader {
        private final Set<Integer> touched = new IntOpenHashSet(2);
        private final List<Upset> upsets = new ArrayList<>(0);
        private boolean hasMoves;

        @Override
        public boolean wants(Relation relation) {
            hasMoves |= touched.add(relation.oid()) && relation.name().equals(LEDGER);
            return false;
        }

        @Override
        public void row(Relation relation, long index, @Nullable Row before, @Nullable Row after) {}

        @Override
        public void lost(int relationOid, String reason) {
            upsets.add(new Lost(relationOid));
        }

        @Override
        public void redefined(Table table, SchemaChange.Facts facts) {
            upsets.add(new Redefined(table.oid(), table, facts));
        }

        @Override
        public void dropped(int tableOid) {
            upsets.add(new Dropped(tableOid));
        }
    }
}

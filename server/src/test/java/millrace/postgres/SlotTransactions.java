package millrace.postgres;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import millrace.catalog.SchemaChange;
import millrace.catalog.Table;
import millrace.catalog.TableName;
import millrace.change.Relation;
import millrace.change.Spill;
import millrace.change.Transaction;
import millrace.types.Bytes;
import millrace.types.Row;

/** Transactions in the form that a slot gives them, for tests with no database. */
public final class SlotTransactions {
    private SlotTransactions() {}

    /** Inserts each value into a table of one column, a page each. The table's OID is the value's length modulo 3, plus 1. */
    public static Transaction inserting(long position, List<String> values, Spill.Factory spills) throws IOException {
        var transaction = new StreamedTransaction(position, (int) position + 7, DdlLog.ABSENT, spills);
        for (String value : values) {
            int oid = 1 + value.length() % 3;
            var relation = new Relation(
                    oid,
                    new TableName("sch\u00e9ma", "t" + oid),
                    List.of(new Relation.Field("c" + position % 2, 25, -1)));
            Bytes tuple = new Bytes(16)
                    .add('N')
                    .addShort(1)
                    .add('t')
                    .addInt(value.length())
                    .add(value);
            transaction.addPage(new Bytes(16)
                    .add('I')
                    .addInt(transaction.numberOf(relation))
                    .addInt(tuple.size())
                    .add(tuple.toArray()));
        }
        return transaction;
    }

    /** All that a reader can learn from it. */
    public static List<String> describe(Transaction transaction) {
        List<String> lines = new ArrayList<>(List.of(transaction.position() + " xid " + transaction.xid()));
        transaction.read(new Transaction.Reader() {
            @Override
            public boolean wants(Relation relation) {
                return true;
            }

            @Override
            public void row(Relation relation, long index, Row before, Row after) {
                lines.add(index + " " + relation + " " + after.text(0));
            }

            @Override
            public void lost(int relationOid, String reason) {
                throw new AssertionError(reason);
            }

            @Override
            public void redefined(Table table, SchemaChange.Facts facts) {
                throw new AssertionError(table);
            }

            @Override
            public void dropped(int tableOid) {
                throw new AssertionError(tableOid);
            }
        });
        return lines;
    }
}

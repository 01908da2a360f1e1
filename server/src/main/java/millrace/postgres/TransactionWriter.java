package millrace.postgres;

import java.io.DataOutput;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import millrace.change.Relation;
import millrace.change.Transaction;

/**
 * Writes a batch of a slot's transactions so that it can be read with no knowledge of any other. Rows are copied as
 * {@code pgoutput} sent them, a page at a time.
 *
 * <pre>
 * batch       = count (4) | transaction...
 * transaction = commit LSN (8) | xid (4) | DDL log's OID (4) | count (4) | relation... | count (4) | page...
 * relation    = number in the batch (4) | on its first use: OID (4) | schema | name | count (4) | field...
 * field       = name | type (4) | modifier (4)
 * page        = length (4) | entries, as in {@link StreamedTransaction}
 * </pre>
 */
public final class TransactionWriter {
    private final DataOutput out;
    private final Map<Relation, Integer> numbers = new HashMap<>();

    private TransactionWriter(DataOutput out) {
        this.out = out;
    }

    /** The transactions must have come from a slot. */
    public static void write(List<Transaction> batch, DataOutput out) throws IOException {
        var writer = new TransactionWriter(out);
        out.writeInt(batch.size());
        for (Transaction transaction : batch) {
            writer.write((StreamedTransaction) transaction);
        }
    }

    private void write(StreamedTransaction transaction) throws IOException {
        out.writeLong(transaction.position());
        out.writeInt(transaction.xid());
        out.writeInt(transaction.ddlLog());
        out.writeInt(transaction.relations().size());
        for (Relation relation : transaction.relations()) {
            write(relation);
        }
        out.writeInt(transaction.pageCount());
        for (int i = 0; i < transaction.pageCount(); i++) {
            byte[] page = transaction.page(i);
            out.writeInt(page.length);
            out.write(page);
        }
    }

    private void write(Relation relation) throws IOException {
        int next = numbers.size();
        int number = numbers.computeIfAbsent(relation, _ -> next);
        out.writeInt(number);
        if (number == next) {
            out.writeInt(relation.oid());
            out.writeUTF(relation.name().schema());
            out.writeUTF(relation.name().name());
            out.writeInt(relation.fields().size());
            for (Relation.Field field : relation.fields()) {
                out.writeUTF(field.name());
                out.writeInt(field.typeOid());
                out.writeInt(field.typeModifier());
            }
        }
    }
}

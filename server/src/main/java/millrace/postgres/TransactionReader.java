package millrace.postgres;

import it.unimi.dsi.fastutil.ints.Int2ObjectMap;
import it.unimi.dsi.fastutil.ints.Int2ObjectOpenHashMap;
import java.io.DataInput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import millrace.catalog.TableName;
import millrace.change.Relation;
import millrace.change.Spill;
import millrace.change.Transaction;

/** Reads the batches that {@link TransactionWriter} wrote. Large transactions spill, as they do from a slot. */
public final class TransactionReader {
    /** The engine keeps what it has worked out about a relation for as long as it is given the same object. */
    private final Int2ObjectMap<Relation> latest = new Int2ObjectOpenHashMap<>();

    private final Spill.Factory spills;

    /** Transactions, and the memory that they hold. */
    public record Batch(List<Transaction> transactions, long heapBytes) implements AutoCloseable {
        @Override
        public void close() {
            transactions.forEach(Transaction::close);
        }
    }

    public TransactionReader(Spill.Factory spills) {
        this.spills = spills;
    }

    /** Leaves out the transactions that commit below {@code resumeAt}. If it fails, nothing is left open. */
    public Batch read(DataInput in, long resumeAt) throws IOException {
        List<Transaction> transactions = new ArrayList<>();
        List<Relation> relations = new ArrayList<>();
        long heapBytes = 0;
        try {
            for (int count = in.readInt(); count > 0; count--) {
                var transaction = new StreamedTransaction(in.readLong(), in.readInt(), in.readInt(), spills);
                boolean wanted = transaction.position() >= resumeAt;
                if (wanted) {
                    transactions.add(transaction);
                }
                for (int left = in.readInt(); left > 0; left--) {
                    transaction.numberOf(relation(in, relations));
                }
                for (int left = in.readInt(); left > 0; left--) {
                    byte[] page = new byte[in.readInt()];
                    in.readFully(page);
                    if (wanted) {
                        transaction.addPage(page);
                    }
                }
                heapBytes += wanted ? transaction.heapBytes() : 0;
            }
            return new Batch(transactions, heapBytes);
        } catch (IOException | RuntimeException e) {
            transactions.forEach(Transaction::close);
            throw e;
        }
    }

    private Relation relation(DataInput in, List<Relation> known) throws IOException {
        int number = in.readInt();
        if (number == known.size()) {
            int oid = in.readInt();
            var name = new TableName(in.readUTF(), in.readUTF());
            var fields = new ArrayList<Relation.Field>();
            for (int count = in.readInt(); count > 0; count--) {
                fields.add(new Relation.Field(in.readUTF(), in.readInt(), in.readInt()));
            }
            var read = new Relation(oid, name, List.copyOf(fields));
            known.add(latest.merge(oid, read, (before, now) -> before.equals(now) ? before : now));
        }
        return known.get(number);
    }
}

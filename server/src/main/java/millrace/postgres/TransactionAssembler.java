package millrace.postgres;

import it.unimi.dsi.fastutil.ints.Int2ObjectMap;
import it.unimi.dsi.fastutil.ints.Int2ObjectOpenHashMap;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import millrace.catalog.TableName;
import millrace.change.Bookmark;
import millrace.change.ChangeSink;
import millrace.change.Relation;
import millrace.change.Spill;
import millrace.change.Transaction;
import millrace.pgwire.Fields;
import millrace.types.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * Gathers {@code pgoutput} messages into transactions. It copies row changes and leaves decoding them to the engine,
 * because this thread's speed limits the whole stream.
 */
final class TransactionAssembler implements AutoCloseable {
    private static final int PAGE_BYTES = 256 * 1024;

    private final Int2ObjectMap<Relation> relations = new Int2ObjectOpenHashMap<>();
    private final Spill.Factory spills;
    private final String origin;
    private final int ddlLog;
    private final long resumeAt;
    private final Bytes page = new Bytes(2 * PAGE_BYTES);
    private List<Transaction> ready = new ArrayList<>();
    private long readyBytes;

    /** Null between transactions, and within one that was delivered before. */
    private @Nullable StreamedTransaction open;

    private boolean inTransaction;
    private long commit;
    private long commitMicros;
    private long reached;
    private long delivered = -1;
    private long lastCommit;
    private long lastCommitMicros;

    /**
     * Whether the last commit that was read before has yet to come again. A backup restored with its slot is like the
     * original in every other way, so this is the proof that the history is the same.
     */
    private boolean awaitingWitness;

    TransactionAssembler(ReplicationConnection.Slot slot, Bookmark read, long resumeAt, Spill.Factory spills) {
        this.spills = spills;
        this.resumeAt = resumeAt;
        origin = slot.origin();
        ddlLog = slot.ddlLog();
        reached = resumeAt;
        lastCommit = read.lastCommit();
        lastCommitMicros = read.lastCommitMicros();
        awaitingWitness = lastCommit >= slot.confirmed();
    }

    /** @param whole false if the message was too large to be read to its end */
    void add(Fields message, boolean whole) throws IOException {
        char type = message.byte1();
        switch (type) {
            case 'B' -> begin(message);
            case 'C' -> commit(message);
            case 'R' -> relation(message);
            case 'I', 'U', 'D', 'T' -> change(type, message, whole);
            default -> {} // Types and origins, which say nothing of rows.
        }
    }

    /** Commit LSN, commit time, transaction id. */
    private void begin(Fields message) {
        commit = message.int64();
        commitMicros = message.int64();
        if (commit == lastCommit && commitMicros == lastCommitMicros) {
            awaitingWitness = false;
        }
        checkWitnessIsNotBelow(commit + 1);
        inTransaction = true;
        open = commit < resumeAt ? null : new StreamedTransaction(commit, message.int32(), ddlLog, spills);
    }

    /** Flags, commit LSN, end LSN, commit time. */
    private void commit(Fields message) throws IOException {
        if (open != null) {
            open.addPage(page);
            ready.add(open);
            readyBytes += open.heapBytes();
            open = null;
            page.clear(2 * PAGE_BYTES);
        }
        if (commit > lastCommit) {
            lastCommit = commit;
            lastCommitMicros = commitMicros;
        }
        inTransaction = false;
        message.skip(1 + Long.BYTES);
        reach(message.int64());
    }

    /** OID, schema, name, replica identity, then each column's flags, name, type and modifier. */
    private void relation(Fields message) {
        int oid = message.int32();
        var name = new TableName(message.string(), message.string());
        message.byte1();
        var fields = new ArrayList<Relation.Field>();
        for (int count = message.int16(); count > 0; count--) {
            message.byte1();
            fields.add(new Relation.Field(message.string(), message.int32(), message.int32()));
        }
        relations.put(oid, new Relation(oid, name, List.copyOf(fields)));
    }

    private void change(char type, Fields message, boolean whole) throws IOException {
        if (open == null) {
            return;
        }
        int relation = type == 'T' ? 0 : open.numberOf(Objects.requireNonNull(relations.get(message.int32())));
        int length = message.remaining();
        int start = message.skip(length);
        if (whole && RowLimit.admits(message.array(), start, length)) {
            page.add(type).addInt(relation).addInt(length).add(message.array(), start, length);
        } else if (type == 'T' || open.relations().get(relation).oid() == ddlLog) {
            throw new IOException("a change of schema is " + RowLimit.PROBLEM);
        } else {
            page.add(StreamedTransaction.TOO_LARGE).addInt(relation).addInt(0);
        }
        if (page.size() >= PAGE_BYTES) {
            open.addPage(page);
            page.clear(2 * PAGE_BYTES);
        }
    }

    /** Notes that the server has sent every commit below a point. */
    void reach(long point) {
        if (!inTransaction) {
            checkWitnessIsNotBelow(point);
            reached = Math.max(reached, point);
        }
    }

    private void checkWitnessIsNotBelow(long point) {
        if (awaitingWitness && lastCommit < point) {
            throw new HistoryLostException("the database's history differs from the one that was read before");
        }
    }

    boolean awaitsWitness() {
        return awaitingWitness;
    }

    /** When the latest transaction to begin committed. */
    long commitMicros() {
        return commitMicros;
    }

    /** Hands over what is new, if anything is, and returns the point reached. The first call always hands over. */
    long deliverTo(ChangeSink sink) throws InterruptedException {
        if (reached > delivered) {
            sink.accept(ready, new Bookmark(origin, reached, lastCommit, lastCommitMicros), readyBytes);
            ready = new ArrayList<>();
            readyBytes = 0;
            delivered = reached;
        }
        return reached;
    }

    @Override
    public void close() {
        ready.forEach(Transaction::close);
        if (open != null) {
            open.close();
        }
    }
}

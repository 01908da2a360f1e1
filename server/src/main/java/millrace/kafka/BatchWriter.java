package millrace.kafka;

import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import millrace.change.Bookmark;
import millrace.change.Transaction;
import millrace.postgres.ReplicationConnection.Slot;
import millrace.postgres.TransactionWriter;
import millrace.types.Bytes;
import org.jspecify.annotations.Nullable;

/** Cuts one run's batches into chunks, going on from the topic's last record. Not thread-safe. */
final class BatchWriter {
    static final int CHUNK_BYTES = 256 * 1024;

    private final Chunk.Run run;
    private final @Nullable String gap;
    private final int chunkBytes;
    private final Bytes payload;
    private Bookmark published;
    private long batch;

    @FunctionalInterface
    interface Records {
        void add(byte[] record) throws IOException;
    }

    /** Continues the tail's history if the slot does, and otherwise begins another. */
    BatchWriter(String database, @Nullable Chunk tail, Slot slot, int chunkBytes) {
        this.chunkBytes = chunkBytes;
        payload = new Bytes(chunkBytes);
        gap = tail == null
                ? "the topic is empty"
                : slot.gapAfter(tail.published(), tail.published().reached());
        UUID history = tail != null && gap == null ? tail.run().history() : UUID.randomUUID();
        run = new Chunk.Run(database, history, ThreadLocalRandom.current().nextLong());
        published = tail != null && gap == null ? tail.published() : slot.start();
        batch = tail == null ? 0 : tail.batch() + 1;
    }

    /** Why this run begins a new history, or null if it does not. */
    @Nullable
    String gap() {
        return gap;
    }

    Bookmark published() {
        return published;
    }

    /** With no transactions, it tells only of progress, or that the feed is alive. After a failure the run is over. */
    void write(List<Transaction> transactions, Bookmark after, Records records) throws IOException {
        var cutter = new Cutter(records);
        TransactionWriter.write(transactions, new DataOutputStream(cutter));
        cutter.cut(true, after);
        published = after;
        batch++;
    }

    private final class Cutter extends OutputStream {
        private final Records records;
        private int index;

        Cutter(Records records) {
            this.records = records;
        }

        @Override
        public void write(int singleByte) throws IOException {
            makeRoom();
            payload.add(singleByte);
        }

        @Override
        public void write(byte[] bytes, int start, int length) throws IOException {
            for (int done = 0; done < length; ) {
                int count = Math.min(makeRoom(), length - done);
                payload.add(bytes, start + done, count);
                done += count;
            }
        }

        /** A full chunk is cut only when more follows, so the last byte of a batch is always in its last chunk. */
        private int makeRoom() throws IOException {
            if (payload.size() == chunkBytes) {
                cut(false, published);
            }
            return chunkBytes - payload.size();
        }

        void cut(boolean last, Bookmark whole) throws IOException {
            ByteBuffer bytes = ByteBuffer.wrap(payload.array(), 0, payload.size());
            records.add(new Chunk(run, batch, index++, last, published.reached(), whole, bytes).toBytes());
            payload.truncate(0);
        }
    }
}

package millrace.kafka;

import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import millrace.change.Bookmark;
import millrace.change.ChangeSink;
import millrace.change.Spill;
import millrace.kafka.Partition.Entry;
import millrace.postgres.HistoryLostException;
import millrace.postgres.TransactionReader;

/**
 * Turns the topic back into transactions, from any point of the WAL that it still holds. The place to start is found by
 * searching, so an engine's checkpoint needs no offset, and is the same whether it follows a slot or a topic.
 */
final class BatchReader {
    private final Partition partition;
    private final Entry tail;
    private final String origin;
    private final TransactionReader transactions;
    private long offset;
    private long reached;

    /** A feed died in the middle of this batch. The next one publishes its transactions afresh. */
    private static final class Abandoned extends IOException {
        private static final long serialVersionUID = 1;
    }

    /** @param tail the last record when the connection was made */
    BatchReader(Partition partition, Entry tail, Spill.Factory spills) {
        this.partition = partition;
        this.tail = tail;
        origin = Origins.of(tail.chunk());
        transactions = new TransactionReader(spills);
    }

    /**
     * Delivers the commits at and after a point until something fails, or until another run of the feed begins.
     *
     * @throws HistoryLostException if the topic lacks some of them
     */
    void stream(long resumeAt, ChangeSink sink) throws IOException, InterruptedException {
        offset = find(resumeAt);
        reached = resumeAt;
        sink.accept(List.of(), bookmark(), 0);
        while (true) {
            Chunk first = next();
            if (first.from() > reached) {
                throw new HistoryLostException("the topic has lost records that this node had yet to read");
            }
            try {
                if (first.index() == 0) {
                    deliver(new Pieces(first), sink);
                }
            } catch (Abandoned e) {
                // The record that showed it is read again, as the start of a batch.
                offset--;
            }
        }
    }

    /** That of the last record read. */
    long lastOffset() {
        return offset - 1;
    }

    /** The offset of the last batch that starts at or below a point. */
    private long find(long point) throws IOException {
        Entry within = partition.last(tail.offset() + 1, chunk -> !isOfThisHistory(chunk) || chunk.from() <= point);
        if (within != null && isOfThisHistory(within.chunk())) {
            long batch = within.chunk().batch();
            Entry before = partition.last(within.offset(), chunk -> chunk.batch() < batch);
            Entry first =
                    partition.first(before == null ? partition.start() : before.offset() + 1, within.offset() + 1);
            if (first != null && first.chunk().index() == 0) {
                return first.offset();
            }
        }
        throw new HistoryLostException("this node has fallen behind what the topic retains");
    }

    private boolean isOfThisHistory(Chunk chunk) {
        return chunk.sharesHistoryWith(tail.chunk());
    }

    private Chunk next() throws IOException {
        Entry entry = Objects.requireNonNull(partition.first(offset, Long.MAX_VALUE));
        // Postgres may have crashed and lost commits that this node's snapshots saw, so the engine must hear of a
        // break. It has already started over for the runs that began before this connection.
        if (!isOfThisHistory(entry.chunk()) || (entry.offset() > tail.offset() && !goesOnFromTail(entry.chunk()))) {
            throw new IOException("the feed has connected anew");
        }
        offset = entry.offset() + 1;
        return entry.chunk();
    }

    /** A run shows a new timeline only in the last chunk of its first batch. */
    private boolean goesOnFromTail(Chunk chunk) {
        return chunk.run().equals(tail.chunk().run())
                && chunk.published().origin().equals(tail.chunk().published().origin());
    }

    private void deliver(Pieces pieces, ChangeSink sink) throws IOException, InterruptedException {
        TransactionReader.Batch batch = transactions.read(new DataInputStream(pieces), reached);
        long end = pieces.chunk.published().reached();
        if (end > reached) {
            reached = end;
            try {
                sink.accept(batch.transactions(), bookmark(), batch.heapBytes());
            } catch (InterruptedException | RuntimeException e) {
                batch.close();
                throw e;
            }
        }
    }

    /** The feed is the one to check that Postgres's history is unchanged, so no last commit is needed here. */
    private Bookmark bookmark() {
        return new Bookmark(origin, reached, 0, 0);
    }

    /** One batch's payloads, fetched as they are needed. */
    private final class Pieces extends InputStream {
        private Chunk chunk;

        Pieces(Chunk first) {
            chunk = first;
        }

        @Override
        public int read() throws IOException {
            return unread().get() & 0xFF;
        }

        @Override
        public int read(byte[] into, int start, int length) throws IOException {
            ByteBuffer payload = unread();
            int count = Math.min(length, payload.remaining());
            payload.get(into, start, count);
            return count;
        }

        private ByteBuffer unread() throws IOException {
            while (!chunk.payload().hasRemaining()) {
                if (chunk.last()) {
                    throw new EOFException("a batch in the topic ends too soon");
                }
                Chunk following = next();
                if (following.batch() != chunk.batch() || following.index() != chunk.index() + 1) {
                    throw new Abandoned();
                }
                chunk = following;
            }
            return chunk.payload();
        }
    }
}

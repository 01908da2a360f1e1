package millrace.postgres;

import it.unimi.dsi.fastutil.longs.LongArrayList;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import millrace.change.Relation;
import millrace.change.Spill;
import millrace.change.Transaction;
import millrace.pgwire.Fields;
import millrace.types.Bytes;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * A transaction as {@code pgoutput} sent it, in pages of entries: message type (1), relation number (4), length (4),
 * then the message from after its relation's OID. Pages beyond the first few megabytes lie in a spill.
 */
final class StreamedTransaction implements Transaction {
    /** The type of an empty entry, which stands for a change that is over the {@link RowLimit}. */
    static final char TOO_LARGE = 'X';

    private static final int HEAP_LIMIT_BYTES = 4 << 20;
    private static final int OVERHEAD_BYTES = 200;

    private final long commitLsn;
    private final int xid;
    private final int ddlLog;
    private final Spill.Factory spills;
    /** A relation appears once for each layout that it had during the transaction. */
    private final List<Relation> relations = new ArrayList<>(1);

    private final List<byte[]> pages = new ArrayList<>(1);
    private final LongArrayList spilled = new LongArrayList();
    private @Nullable Spill spill;
    private long heapBytes = OVERHEAD_BYTES;

    StreamedTransaction(long commitLsn, int xid, int ddlLog, Spill.Factory spills) {
        this.commitLsn = commitLsn;
        this.xid = xid;
        this.ddlLog = ddlLog;
        this.spills = spills;
    }

    int numberOf(Relation relation) {
        int number = relations.lastIndexOf(relation);
        if (number < 0) {
            relations.add(relation);
            return relations.size() - 1;
        }
        return number;
    }

    void addPage(Bytes page) throws IOException {
        if (heapBytes < HEAP_LIMIT_BYTES) {
            pages.add(page.toArray());
            heapBytes += page.size();
        } else {
            spill(page.array(), page.size());
        }
    }

    /** Takes over the array. */
    void addPage(byte[] page) throws IOException {
        if (heapBytes < HEAP_LIMIT_BYTES) {
            pages.add(page);
            heapBytes += page.length;
        } else {
            spill(page, page.length);
        }
    }

    private void spill(byte[] page, int length) throws IOException {
        try {
            spill = spill == null ? spills.open() : spill;
            spilled.add(spill.write(page, length));
        } catch (IOException e) {
            // It ends the stream, where a bare "No space left on device" would be taken for Postgres's.
            throw new IOException("a large transaction cannot be written to the data folder: " + e.getMessage(), e);
        }
    }

    int pageCount() {
        return pages.size() + spilled.size();
    }

    byte[] page(int number) throws IOException {
        return number < pages.size()
                ? pages.get(number)
                : Objects.requireNonNull(spill).read(spilled.getLong(number - pages.size()));
    }

    List<Relation> relations() {
        return relations;
    }

    int ddlLog() {
        return ddlLog;
    }

    long heapBytes() {
        return heapBytes;
    }

    @Override
    public long position() {
        return commitLsn;
    }

    @Override
    public int xid() {
        return xid;
    }

    @Override
    public void read(Reader reader) {
        long index = 0;
        for (int i = 0; i < pageCount(); i++) {
            try {
                index = read(page(i), index, reader);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    private long read(byte[] page, long firstIndex, Reader reader) {
        long index = firstIndex;
        for (var entries = new Fields(page, 0, page.length); entries.remaining() > 0; index++) {
            char type = entries.byte1();
            int relation = entries.int32();
            int length = entries.int32();
            int start = entries.skip(length);
            var message = new Fields(page, start, start + length);
            if (type == 'T') {
                readTruncate(message, reader);
            } else if (type == TOO_LARGE) {
                reader.withheld(relations.get(relation).oid(), "a change of one row was " + RowLimit.PROBLEM);
            } else {
                readChange(type, relations.get(relation), index, message, reader);
            }
        }
        return index;
    }

    private static void readTruncate(Fields message, Reader reader) {
        int count = message.int32();
        message.byte1();
        for (int i = 0; i < count; i++) {
            reader.lost(message.int32(), "it was truncated");
        }
    }

    /** An update or delete has an old tuple, marked 'O' if it is whole. An insert or update has a new one, marked 'N'. */
    private void readChange(char type, Relation relation, long index, Fields message, Reader reader) {
        if (relation.oid() == ddlLog) {
            if (type == 'I') {
                message.byte1();
                DdlLog.deliver(readTuple(message, null), reader);
            }
            return;
        }
        if (!reader.wants(relation)) {
            return;
        }
        Row before = null;
        if (type != 'I') {
            if (message.byte1() != 'O') {
                reader.lost(relation.oid(), "it was changed while its replica identity was not FULL");
                return;
            }
            before = readTuple(message, null);
        }
        Row after = null;
        if (type != 'D') {
            message.byte1();
            after = readTuple(message, before);
        }
        reader.row(relation, index, before, after);
    }

    /** Each value is 'n' for NULL, 't' with a length and text, or 'u' for a large value that is as in the old row. */
    private static Row readTuple(Fields message, @Nullable Row old) {
        int[] spans = new int[2 * message.int16()];
        for (int at = 0; at < spans.length; at += 2) {
            char kind = message.byte1();
            if (kind == 't') {
                spans[at + 1] = message.int32();
                spans[at] = message.skip(spans[at + 1]);
            } else if (kind == 'n') {
                spans[at + 1] = Row.NULL;
            } else if (kind == 'u' && old != null) {
                spans[at] = old.start(at / 2);
                spans[at + 1] = old.length(at / 2);
            } else {
                throw new IllegalStateException("pgoutput sent a value of kind " + kind + " with no old row");
            }
        }
        return new Row(message.array(), spans);
    }

    @Override
    public void close() {
        if (spill != null) {
            spill.close();
        }
    }
}

package millrace.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.List;
import millrace.catalog.Column;
import millrace.catalog.Table;
import millrace.change.Bookmark;
import millrace.change.ChangeSink;
import millrace.change.Spill;
import millrace.pgwire.Fields;
import millrace.types.Bytes;

/** Writes {@code pgoutput} messages for one table ahead of time, and plays them through the real assembler. */
public final class RecordedStream {
    private static final int LSN_STEP = 16;

    private final Table table;
    private final TransactionAssembler assembler;
    private final Bytes message = new Bytes(256);
    /** Each message follows its length. */
    private final Bytes recording = new Bytes(1 << 20);

    private long lsn = 1L << 32;
    private int xid = 1000;

    public RecordedStream(Table table, Spill.Factory spills) {
        this.table = table;
        var slot = new ReplicationConnection.Slot("benchmark", lsn, lsn, true, 0);
        assembler = new TransactionAssembler(slot, new Bookmark(slot.origin(), lsn, 0, 0), lsn, spills);
        message.add('R').addInt(table.oid());
        message.add(table.name().schema())
                .add(0)
                .add(table.name().name())
                .add(0)
                .add('f');
        addCount(table.columns().size());
        for (Column column : table.columns()) {
            message.add(1).add(column.name()).add(0).addInt(column.type().oid()).addInt(column.typeModifier());
        }
        endMessage();
    }

    /** Records a transaction of inserts, and returns its position. */
    public long addTransaction(List<List<String>> rows) {
        lsn += LSN_STEP;
        message.add('B').addLong(lsn).addLong(0).addInt(xid++);
        endMessage();
        for (List<String> row : rows) {
            message.add('I').addInt(table.oid()).add('N');
            addCount(row.size());
            for (String value : row) {
                byte[] text = value.getBytes(UTF_8);
                message.add('t').addInt(text.length).add(text);
            }
            endMessage();
        }
        message.add('C').add(0).addLong(lsn).addLong(lsn + LSN_STEP).addLong(0);
        endMessage();
        return lsn;
    }

    private void addCount(int count) {
        message.add(count >> 8).add(count);
    }

    private void endMessage() {
        recording.addInt(message.size()).add(message.array(), 0, message.size());
        message.truncate(0);
    }

    /** Delivers what was recorded since the last call, a transaction at a time. */
    public void playTo(ChangeSink sink) throws IOException, InterruptedException {
        byte[] bytes = recording.array();
        for (var frames = new Fields(bytes, 0, recording.size()); frames.remaining() > 0; ) {
            int length = frames.int32();
            int start = frames.skip(length);
            assembler.add(new Fields(bytes, start, start + length), true);
            if (bytes[start] == 'C') {
                assembler.deliverTo(sink);
            }
        }
        recording.truncate(0);
    }
}

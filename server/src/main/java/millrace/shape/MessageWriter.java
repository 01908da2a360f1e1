package millrace.shape;

import java.nio.ByteBuffer;
import java.util.Objects;
import millrace.catalog.Table;
import millrace.change.Change;
import millrace.log.Log;
import millrace.log.Records;
import millrace.shape.ChangeEncoder.Form;
import millrace.types.Bytes;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * Writes to one shape's log what each change means for a client that holds one row for each key. This class serves a
 * table whose key is unique at all times, with no tags. Engine thread only.
 */
sealed class MessageWriter permits CountingWriter, NettingWriter, TaggedWriter {
    final Log log;
    private final ChangeEncoder encoder;
    private final boolean fullReplica;

    /** The latest message, kept back until it is known whether it is its transaction's last. */
    private byte @Nullable [] pending;

    private long pendingPosition;
    private long pendingOp;
    private int pendingObsoleteBytes;

    MessageWriter(Log log, ChangeEncoder encoder, boolean fullReplica) {
        this.log = log;
        this.encoder = encoder;
        this.fullReplica = fullReplica;
    }

    static MessageWriter of(Table table, Log log, ChangeEncoder encoder, boolean fullReplica) {
        if (table.isKeyless()) {
            return new CountingWriter(log, encoder, fullReplica);
        }
        return table.deferrableKey()
                ? new NettingWriter(log, encoder, fullReplica)
                : new MessageWriter(log, encoder, fullReplica);
    }

    final Projection projection() {
        return encoder.projection();
    }

    /** Takes the change's old and new row, each only if it is in the shape. At least one is. */
    void write(Change change, @Nullable Row before, @Nullable Row after, ShapeContext context) {
        if (before == null) {
            add(change, Form.INSERT);
        } else if (after == null) {
            add(change, Form.DELETE);
        } else if (!projection().sameKey(before, after)) {
            add(change, Form.OLD_KEY);
            add(change, Form.NEW_KEY);
        } else if (!projection().sameValues(before, after)) {
            add(change, Form.UPDATE);
        }
    }

    private void add(Change change, Form form) {
        add(change, form, encode(change, form));
    }

    final byte[] encode(Change change, Form form) {
        return encoder.encode(change, form, fullReplica);
    }

    final void add(Change change, Form form, byte[] message) {
        if (pending != null) {
            // Netted moves span transactions, and readers must not be shown the state between two of those.
            byte[] end = pendingPosition == change.position() ? ChangeEncoder.END : ChangeEncoder.END_AS_LAST;
            log.append(pendingPosition, pendingOp, pending, end, false, pendingObsoleteBytes);
        }
        pending = message;
        pendingPosition = change.position();
        pendingOp = form.op(change);
        pendingObsoleteBytes = obsoleteBytes(change, form, message);
    }

    /**
     * Estimates what a message adds to the log beyond the rows that are live. An update also leaves its row larger or
     * smaller, and a delete also undoes an insert.
     */
    int obsoleteBytes(Change change, Form form, byte[] message) {
        return switch (form) {
            case INSERT, NEW_KEY -> 0;
            case UPDATE -> message.length + valueBytes(change.before()) - valueBytes(change.after());
            case UPDATE_AGAIN -> message.length;
            case DELETE, OLD_KEY -> 2 * message.length + (fullReplica ? 0 : valueBytes(change.before()));
        };
    }

    private int valueBytes(@Nullable Row row) {
        return projection().valueBytes(Objects.requireNonNull(row));
    }

    void endTransaction(ShapeContext context) {
        if (pending != null) {
            log.append(pendingPosition, pendingOp, pending, ChangeEncoder.END_AS_LAST, true, pendingObsoleteBytes);
        }
        discardTransaction();
    }

    void discardTransaction() {
        pending = null;
    }

    final Bytes savePending(Bytes record) {
        return pending == null
                ? record
                : Records.addBytes(record.addLong(pendingPosition).addLong(pendingOp), pending);
    }

    final void restorePending(ByteBuffer record) {
        if (record.hasRemaining()) {
            pendingPosition = record.getLong();
            pendingOp = record.getLong();
            pending = Records.getBytes(record);
        }
    }
}

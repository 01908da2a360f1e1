package millrace.shape;

import static millrace.shape.JsonText.bytes;

import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntPredicate;
import millrace.change.Change;
import millrace.types.Bytes;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * Turns changes into messages for all the shapes that share a projection. Each form of a change is encoded once, and
 * the same array goes into every log. Owned by the engine thread.
 */
public final class ChangeEncoder {
    static final String LAST = ",\"last\":true";

    /** A message is left open, because whether it is its transaction's last differs from shape to shape. */
    static final byte[] END = bytes("}},\n");

    static final byte[] END_AS_LAST = bytes(LAST + "}},\n");

    private static final byte[] OLD_VALUE = bytes(",\"old_value\":");
    private static final byte[] KEY_CHANGE_TO = bytes(",\"key_change_to\":");
    private static final byte[] KEY_CHANGE_FROM = bytes(",\"key_change_from\":");
    private static final int BUFFER_BYTES = 1024;
    private static final int LARGE_BYTES = 1 << 20;

    enum Form {
        INSERT,
        UPDATE,
        /** The same update, at the op after. */
        UPDATE_AGAIN,
        DELETE,
        /** The first half of a change of key. */
        OLD_KEY,
        NEW_KEY;

        /** Even numbers from 2, with the odd one after for a new key. 0 is left to mean a whole transaction. */
        long op(Change change) {
            return 2 * (change.index() + 1) + (this == NEW_KEY || this == UPDATE_AGAIN ? 1 : 0);
        }
    }

    private record Large(WeakReference<Change> change, WeakReference<byte[]> message) {}

    private final Projection projection;
    private final byte[] updateHeaders;
    private final byte[] deleteHeaders;
    private final byte[] @Nullable [] encoded = new byte[2 * Form.values().length][];
    private final Map<Integer, Large> large = new HashMap<>();
    private final Bytes transactionHeaders = new Bytes(64);
    private final Bytes out = new Bytes(BUFFER_BYTES);
    private @Nullable Change current;
    private long currentPosition;
    private int currentXid;

    public ChangeEncoder(Projection projection) {
        this.projection = projection;
        updateHeaders = projection.headers("update");
        deleteHeaders = projection.headers("delete");
    }

    public Projection projection() {
        return projection;
    }

    @SuppressWarnings({"ReferenceEquality", "EnumOrdinal"}) // The cache is of one very object, by form.
    byte[] encode(Change change, Form form, boolean fullReplica) {
        int variant = 2 * form.ordinal() + (fullReplica && form != Form.INSERT ? 1 : 0);
        if (change != current) {
            if (isLarge(change.before()) || isLarge(change.after())) {
                return encodeLarge(change, form, fullReplica, variant);
            }
            current = change;
            Arrays.fill(encoded, null);
        }
        byte[] message = encoded[variant];
        if (message == null) {
            message = encodeAnew(change, form, fullReplica);
            encoded[variant] = message;
        }
        return message;
    }

    private static boolean isLarge(@Nullable Row row) {
        return row != null && row.data().length > LARGE_BYTES;
    }

    /** Shares a message for as long as a log holds it. Otherwise each table's last would stay in the heap for good. */
    @SuppressWarnings("ReferenceEquality")
    private byte[] encodeLarge(Change change, Form form, boolean fullReplica, int variant) {
        Large known = large.get(variant);
        byte[] message = known != null && known.change().get() == change
                ? known.message().get()
                : null;
        if (message == null) {
            message = encodeAnew(change, form, fullReplica);
            large.put(variant, new Large(new WeakReference<>(change), new WeakReference<>(message)));
        }
        return message;
    }

    private byte[] encodeAnew(Change change, Form form, boolean fullReplica) {
        write(change, form, fullReplica);
        byte[] message = out.toArray();
        out.clear(64 * BUFFER_BYTES);
        return message;
    }

    private void write(Change change, Form form, boolean fullReplica) {
        switch (form) {
            case INSERT -> projection.startInsert(after(change), out);
            case UPDATE, UPDATE_AGAIN -> writeUpdate(before(change), after(change), fullReplica);
            case DELETE -> writeDelete(before(change), fullReplica);
            case OLD_KEY -> {
                writeDelete(before(change), fullReplica);
                projection.addKey(after(change), out.add(KEY_CHANGE_TO));
            }
            case NEW_KEY -> {
                projection.startInsert(after(change), out);
                projection.addKey(before(change), out.add(KEY_CHANGE_FROM));
            }
        }
        if (change.position() != currentPosition || change.xid() != currentXid) {
            currentXid = change.xid();
            currentPosition = change.position();
            transactionHeaders
                    .truncate(0)
                    .add(",\"txids\":[")
                    .addDecimal(Integer.toUnsignedLong(change.xid()))
                    .add("],\"lsn\":\"")
                    .addDecimal(change.position())
                    .add("\",\"op_position\":");
        }
        out.add(transactionHeaders.array(), 0, transactionHeaders.size()).addDecimal(form.op(change));
    }

    private void writeUpdate(Row before, Row after, boolean fullReplica) {
        IntPredicate changed = slot -> !before.sameText(slot, after);
        projection.startMessage(after, out);
        projection.addValues(after, slot -> fullReplica || projection.isKey(slot) || changed.test(slot), out);
        if (fullReplica && !projection.sameValues(before, after)) {
            projection.addValues(before, changed, out.add(OLD_VALUE));
        }
        out.add(updateHeaders);
    }

    private void writeDelete(Row row, boolean fullReplica) {
        projection.startMessage(row, out);
        projection.addValues(row, slot -> fullReplica || projection.isKey(slot), out);
        out.add(deleteHeaders);
    }

    private static Row before(Change change) {
        return Objects.requireNonNull(change.before());
    }

    private static Row after(Change change) {
        return Objects.requireNonNull(change.after());
    }
}

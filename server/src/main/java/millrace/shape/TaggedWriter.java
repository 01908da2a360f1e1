package millrace.shape;

import it.unimi.dsi.fastutil.ints.IntList;
import java.util.List;
import java.util.stream.Collectors;
import millrace.change.Change;
import millrace.log.Log;
import millrace.shape.ChangeEncoder.Form;
import millrace.types.Bytes;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/** Writes for {@code moves=tags}, where each change says why its row is in the shape. */
final class TaggedWriter extends MessageWriter {
    private volatile Tagging tagging;

    TaggedWriter(Log log, ChangeEncoder encoder, boolean fullReplica, Tagging tagging) {
        super(log, encoder, fullReplica);
        this.tagging = tagging;
    }

    /** For any thread. */
    Tagging tagging() {
        return tagging;
    }

    void retag(Tagging rebound) {
        tagging = rebound;
    }

    /** Reads subqueries at the time that the context was last set to. It writes nothing until it has all its answers. */
    @Override
    void write(Change change, @Nullable Row before, @Nullable Row after, ShapeContext context) {
        String was = before == null ? "" : tagging.headers(before, tagging.active(before, context.oracle()));
        String now = after == null ? "" : tagging.headers(after, tagging.active(after, context.oracle()));
        if (before == null) {
            add(change, Form.INSERT, change.index() >= ActiveMove.FIRST_INDEX ? now + ",\"is_move_in\":true" : now);
        } else if (after == null) {
            add(change, Form.DELETE, was);
        } else if (!projection().sameKey(before, after)) {
            add(change, Form.OLD_KEY, was);
            add(change, Form.NEW_KEY, now);
        } else if (!projection().sameValues(before, after) || !was.equals(now)) {
            List<String> kept = tagging.tags(after);
            List<String> removed = tagging.tags(before).stream()
                    .filter(tag -> !kept.contains(tag))
                    .toList();
            add(change, Form.UPDATE, now + ",\"removed_tags\":[" + String.join(",", removed) + "]");
            // Removing a tag makes TanStack forget the values that it shares with its successor, until it is repeated.
            if (!removed.isEmpty() && tagging.width() > kept.size()) {
                add(change, Form.UPDATE_AGAIN, now);
            }
        }
    }

    private void add(Change change, Form form, String headers) {
        add(change, form, new Bytes(256).add(encode(change, form)).add(headers).toArray());
    }

    /** How many rows a move-out removes is not known here, so those that move in are taken to replace as many. */
    @Override
    int obsoleteBytes(Change change, Form form, byte[] message) {
        return form == Form.INSERT && (change.after() == null || change.index() >= ActiveMove.FIRST_INDEX)
                ? message.length
                : super.obsoleteBytes(change, form, message);
    }

    void addEvent(Change place, String name, List<String> patterns, IntList txids) {
        String ids = txids.intStream().mapToObj(Integer::toUnsignedString).collect(Collectors.joining(","));
        String event = "{\"headers\":{\"event\":\"%s\",\"patterns\":[%s],\"txids\":[%s]"
                .formatted(name, String.join(",", patterns), ids);
        add(place, Form.INSERT, JsonText.bytes(event));
    }
}

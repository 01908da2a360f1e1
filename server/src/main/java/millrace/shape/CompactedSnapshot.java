package millrace.shape;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import millrace.log.Compaction;

/**
 * Writes a shape's next snapshot: what a client would hold had it read the log so far.
 *
 * <p>It is made from the log and not from Postgres, so it fits the messages that follow by construction, whatever
 * the shape reads: a table, subqueries or a view. One thread uses it.
 */
public final class CompactedSnapshot {
    private static final String TXIDS = ",\"txids\":[";
    private static final int RECENT_TRANSACTIONS = 256;

    private final Compaction compaction;
    private final Deque<String> recent = new ArrayDeque<>();
    private String end = "";

    private CompactedSnapshot(Compaction compaction) {
        this.compaction = compaction;
    }

    /**
     * Does all of a compaction but its commit.
     *
     * @param memoryBytes the size of the rows beyond which they spill
     * @throws IllegalStateException if the log contradicts itself
     */
    public static void write(ShapeKey key, Compaction compaction, Path scratch, long memoryBytes) throws IOException {
        var snapshot = new CompactedSnapshot(compaction);
        if (key.changesOnly()) {
            // Its clients are owed no rows, so history is simply left out.
            compaction.readLastChunk(text -> snapshot.note(new StoredMessage(text)));
        } else {
            try (var fold = new Fold(key.tagged(), scratch, memoryBytes, 0)) {
                Compaction.Sink sink = text -> fold.add(snapshot.note(new StoredMessage(text)));
                compaction.readSnapshot(sink);
                compaction.readChanges(sink);
                fold.writeTo(snapshot::addRow);
            }
        }
        snapshot.add(snapshot.end());
    }

    private StoredMessage note(StoredMessage message) {
        boolean endsSnapshot = message.kind == StoredMessage.Kind.SNAPSHOT_END;
        end = endsSnapshot ? message.text : end;
        String txids = endsSnapshot || message.text.endsWith(ChangeEncoder.LAST + "}},") ? message.array(TXIDS) : null;
        if (txids != null && !txids.isEmpty()) {
            Collections.addAll(recent, txids.split(",", -1));
            while (recent.size() > RECENT_TRANSACTIONS) {
                recent.remove();
            }
        }
        return message;
    }

    /**
     * The rows still have all that the first load saw, and no Postgres snapshot describes the rest. So the latest
     * transactions are named, for a client that is waiting to see its own write.
     */
    private String end() {
        int named = end.indexOf(TXIDS);
        String start = end.substring(0, named < 0 ? end.length() - "}},".length() : named);
        return start + (recent.isEmpty() ? "" : TXIDS + String.join(",", recent) + "]") + "}},";
    }

    private void addRow(String insert) throws IOException {
        add(insert);
        var _ = compaction.writer().endMessage();
    }

    private void add(String message) {
        compaction.writer().buffer().add(message.getBytes(ISO_8859_1)).add('\n');
    }
}

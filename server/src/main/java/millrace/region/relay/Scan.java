package millrace.region.relay;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;
import org.jspecify.annotations.Nullable;

/**
 * A query in another region. It starts when its cursor is declared, so that regions work in parallel, and takes ever
 * larger batches, so that a long scan costs few round trips and a short one little memory.
 */
final class Scan implements Rows {
    private static final Pattern LOCKING = Pattern.compile(" FOR (UPDATE|SHARE)\\b");
    private static final int FIRST_ROWS = 1000;
    private static final int GROWTH = 8;
    private static final int BATCH_BYTES = 4 << 20;

    private final Branch branch;
    private final String portal;
    private final boolean locks;
    private final Queue<Message> rows = new ArrayDeque<>();
    private @Nullable CompletableFuture<Reply> first;
    private @Nullable Message description;
    private int batchRows = FIRST_ROWS;
    private boolean more = true;

    Scan(Caller caller, String region, String query, List<@Nullable String> parameters) {
        locks = LOCKING.matcher(query).find();
        branch = caller.transaction().branch(region);
        synchronized (caller.transaction()) {
            portal = branch.newPortal();
        }
        first = caller.send(
                branch,
                List.of(
                        Frontend.parse("", query),
                        Frontend.bind(portal, "", parameters),
                        Frontend.describe(Frontend.PORTAL, portal),
                        Frontend.execute(portal, batchRows)));
    }

    @Override
    public Reply fetch(Caller caller, int count) {
        while (more && rows.size() < count) {
            CompletableFuture<Reply> asked = first;
            if (asked == null) {
                // Rows that the client never takes should not be locked.
                asked = caller.send(branch, List.of(Frontend.execute(portal, locks ? count : batchRows)));
            }
            Reply reply = caller.waiter().await(asked);
            description = first == null ? description : reply.description();
            first = null;
            more = reply.tag().isEmpty();
            rows.addAll(reply.rows());
            if (locks && !reply.rows().isEmpty()) {
                caller.locked(branch);
            }
            long bytes =
                    reply.rows().stream().mapToLong(row -> row.bytes().length).sum();
            batchRows =
                    Math.clamp((long) BATCH_BYTES * reply.rows().size() / (bytes + 1), FIRST_ROWS, GROWTH * batchRows);
        }
        return Rows.take(description, rows, count);
    }

    @Override
    public void close(Caller caller) {
        synchronized (caller.transaction()) {
            branch.closePortal(portal);
        }
    }
}

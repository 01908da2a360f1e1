package millrace.gateway.relay;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The requests that the backend has yet to answer, in order. It follows the backend's state from the messages alone, so
 * that the gateway knows whose each reply is, and when it may speak itself.
 *
 * <pre>
 * request            last reply
 * Parse, Bind, Close ParseComplete, BindComplete, CloseComplete
 * Describe           RowDescription or NoData
 * Execute            CommandComplete, EmptyQueryResponse or PortalSuspended
 * Sync, Query, FunctionCall ReadyForQuery
 * </pre>
 *
 * An error in any of the first five is its last reply, and the backend then skips all up to the next Sync.
 */
final class Requests {
    private static final char COPY_END = 'c';

    private static final class Request {
        final char type;
        final boolean own;
        final @Nullable Outcome outcome;
        Interceptor.@Nullable Editor editor;
        boolean failed;

        Request(char type, boolean own, @Nullable Outcome outcome) {
            this.type = type;
            this.own = own;
            this.outcome = outcome;
        }

        boolean endsInReady() {
            return type == 'S' || type == 'Q' || type == 'F';
        }

        void settle(boolean succeeded) {
            if (outcome != null) {
                outcome.settled(succeeded);
            }
        }
    }

    private final ArrayDeque<Request> queue = new ArrayDeque<>();
    private int awaitingReady;
    private boolean skipping;
    private boolean copying;
    private boolean executed;
    private char status = 'I';

    /** @param own whether the gateway sent it, and not the client */
    void sent(char type, boolean own, @Nullable Outcome outcome) {
        var request = new Request(type == 'f' ? COPY_END : type, own, outcome);
        if ("PBCDESQFc".indexOf(request.type) < 0 || (request.type == COPY_END && queue.isEmpty())) {
            return;
        }
        if (skipping && type != 'S') {
            request.settle(false);
            return;
        }
        skipping = false;
        executed = !request.endsInReady() && (executed || (type == 'E' && !own));
        awaitingReady += request.endsInReady() ? 1 : 0;
        queue.add(request);
    }

    void sent(Interceptor.Part part) {
        sent(part.request().type(), false, null, part.editor());
    }

    void sent(char type, boolean own, @Nullable Outcome outcome, Interceptor.@Nullable Editor editor) {
        int before = queue.size();
        sent(type, own, outcome);
        if (queue.size() > before) {
            queue.getLast().editor = editor;
        }
    }

    /** For the reply that comes next. */
    Interceptor.@Nullable Editor editor() {
        Request first = queue.peek();
        return first == null ? null : first.editor;
    }

    /** Whether the reply that comes next is the gateway's. */
    boolean isOwn(char reply) {
        Request first = queue.peek();
        return first != null && first.own && (reply != 'Z' || first.endsInReady());
    }

    boolean isAnyOwn() {
        return queue.stream().anyMatch(request -> request.own);
    }

    void answered(char reply) {
        Request first = queue.peek();
        if (first == null) {
            return;
        }
        if (copying && (reply == 'C' || reply == 'E')) {
            endCopy();
        }
        copying |= reply == 'G';
        if (reply == 'E') {
            first.failed = true;
            if (!first.endsInReady()) {
                skipToSync();
            }
        } else if (isLast(first, reply)) {
            remove().settle(!first.failed);
            while (!queue.isEmpty() && queue.element().type == COPY_END) {
                remove();
            }
        }
    }

    private static boolean isLast(Request request, char reply) {
        return switch (request.type) {
            case 'P' -> reply == '1';
            case 'B' -> reply == '2';
            case 'C' -> reply == '3';
            case 'D' -> reply == 'T' || reply == 'n';
            case 'E' -> reply == 'C' || reply == 'I' || reply == 's';
            default -> reply == 'Z';
        };
    }

    private Request remove() {
        Request request = queue.remove();
        awaitingReady -= request.endsInReady() ? 1 : 0;
        return request;
    }

    /** The latest is settled first, so that undoing them leaves things as they were. */
    private void skipToSync() {
        List<Request> skipped = new ArrayList<>();
        while (!queue.isEmpty() && queue.element().type != 'S') {
            skipped.add(remove());
        }
        skipping = queue.isEmpty();
        skipped.reversed().forEach(request -> request.settle(false));
    }

    /** The backend ignores a Sync while it copies in, and libpq sends one before it knows. */
    private void endCopy() {
        copying = false;
        Iterator<Request> requests = queue.iterator();
        requests.next();
        while (requests.hasNext()) {
            Request request = requests.next();
            if (request.type != 'S' && request.type != COPY_END) {
                return;
            }
            requests.remove();
            if (request.type == COPY_END) {
                return;
            }
            awaitingReady--;
        }
    }

    void ready(char transactionStatus) {
        status = transactionStatus;
    }

    /** That of the latest ReadyForQuery. */
    char status() {
        return status;
    }

    boolean isEmpty() {
        return queue.isEmpty();
    }

    boolean isSkipping() {
        return skipping;
    }

    boolean isCopying() {
        return copying;
    }

    /** Whether the backend copies in, and has yet to be sent the end of the data. */
    boolean awaitsCopyData() {
        return copying && queue.stream().noneMatch(request -> request.type == COPY_END);
    }

    /** Whether the backend will send every reply that it owes without being told to. */
    boolean endsInReady() {
        return queue.isEmpty() || queue.getLast().endsInReady();
    }

    /** Whether a statement sent now would be the first of a transaction of its own. */
    boolean isOutsideTransaction() {
        return status == 'I' && awaitingReady == 0 && !executed && !skipping;
    }
}

package millrace.gateway.regional;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import millrace.gateway.relay.Line;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;

/**
 * A client's requests up to the one that a ReadyForQuery answers.
 *
 * <p>Outside a transaction block they are one transaction. If none of them can commit, and the client has had no reply,
 * then after a failure they can be run again unseen.
 */
final class Batch {
    private static final int MAX_KEPT_BYTES = 4 << 20;

    final Retries retries;
    final long missesBefore;

    /** How many statements with searches have succeeded. */
    int searches;

    /** The SQLSTATE of the client's request that has failed, or empty. */
    String failure = "";

    /** Whether that failure ended a wait that may have been a deadlock. */
    boolean suspectsDeadlock;

    private final Line line;
    private final List<Message> requests = new ArrayList<>();
    private final Set<String> parsed = new HashSet<>();
    private final Set<String> created = new HashSet<>();
    private final Set<String> inherited = new HashSet<>();
    private int count;
    private int keptBytes;
    private boolean repeatable;
    private boolean upserts;
    private boolean bound;

    Batch(Line line, boolean repeatable, Retries retries, long missesBefore) {
        this.line = line;
        this.repeatable = repeatable;
        this.retries = retries;
        this.missesBefore = missesBefore;
        if (repeatable) {
            line.hold();
        }
    }

    void add(Message request) {
        count++;
        bound |= request.type() == 'B' || request.type() == 'E';
        if (repeatable) {
            requests.add(request);
            keptBytes += request.bytes().length;
            if (keptBytes > MAX_KEPT_BYTES || !request.isWhole()) {
                forgoRetry();
            }
        }
    }

    /** Requests with no Sync came before its first. */
    void continues() {
        count++;
    }

    /** Whether the latest request is the first. */
    boolean isAtStart() {
        return count == 1;
    }

    /** Whether it has only prepared and described statements, which outlast a rollback. */
    boolean isOnlyPreparation() {
        return !bound;
    }

    void runs(Plan plan, boolean upsert) {
        upserts |= upsert;
        if (!plan.isRepeatable()) {
            forgoRetry();
        }
    }

    boolean hasUpsert() {
        return upserts;
    }

    void uses(String statement) {
        if (repeatable && !parsed.contains(statement)) {
            inherited.add(statement);
        }
    }

    /** A second run could not use a statement that was there before the first, and that the first has replaced. */
    void replaces(String statement) {
        parsed.add(statement);
        if (inherited.contains(statement)) {
            forgoRetry();
        }
    }

    /** The backend has made this statement, so it must go before a second run. */
    void created(String statement) {
        created.add(statement);
    }

    void forgoRetry() {
        if (repeatable) {
            repeatable = false;
            requests.clear();
            line.release();
        }
    }

    boolean isRepeatable() {
        return repeatable && line.isHolding();
    }

    /** Forgets the replies, and has the requests shown again. */
    void repeat() {
        line.discard();
        line.sendOwn(created.stream()
                .map(name -> Frontend.close(Frontend.STATEMENT, name))
                .toList());
        line.replay(requests);
    }
}

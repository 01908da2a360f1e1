package millrace.gateway.regional;

import java.util.ArrayList;
import java.util.List;
import millrace.gateway.relay.Line;
import millrace.pgwire.Backend;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;
import millrace.region.relay.BackendWatch;

/**
 * Follows the session's transaction, so as to tell the relay when it holds one snapshot.
 *
 * <p>The relay must know before a statement runs, and a client need not wait between BEGIN and its next statement. So
 * the level is worked out from the text, and the backend is asked afterwards wherever that could be wrong.
 */
final class Transaction {
    private final Line line;
    private final BackendWatch watch;
    private boolean inBlock;
    private boolean snapshot = true;
    private boolean defaultSnapshot = true;

    /** The default as it was outside any transaction, which a rollback would bring back. */
    private boolean lastingSnapshot = true;

    /** Whether any statement that the backend has yet to answer runs under one snapshot. */
    private boolean owed;

    /** A setting lasts only if its transaction commits, so this holds until the backend is asked outside any. */
    private boolean unsure = true;

    private boolean controlled;

    Transaction(Line line, BackendWatch watch) {
        this.line = line;
        this.watch = watch;
        watch.holdsSnapshot(true);
    }

    /** Whether the next statement will be in a transaction block, unless one before it fails. */
    boolean isInBlock() {
        return inBlock;
    }

    boolean isInBlockAfter(List<Step> steps) {
        boolean result = inBlock;
        for (Step step : steps) {
            result = step.kind() == Step.Kind.BEGIN || (result && !step.endsTransaction());
        }
        return result;
    }

    /** Whether it is REPEATABLE READ or SERIALIZABLE. */
    boolean holdsSnapshot() {
        return snapshot;
    }

    /** A Bind starts a query's executor, which connects to the relay. */
    void binds(Plan plan) {
        if (plan.steps.stream().anyMatch(Step::mayReachOut)) {
            owed |= snapshot;
            watch.holdsSnapshot(owed);
        }
    }

    void runs(Plan plan) {
        inBlock = isInBlockAfter(plan.steps);
        unsure |= plan.maySetIsolation;
        for (Step step : plan.steps) {
            Boolean level = step.snapshot();
            controlled |= !step.isRepeatable();
            unsure |= level != null;
            owed |= snapshot && step.mayReachOut();
            if (level != null && step.kind() == Step.Kind.SET_DEFAULT_LEVEL) {
                defaultSnapshot = level;
            } else if (level != null) {
                snapshot = level;
            } else if (step.endsTransaction()) {
                snapshot = defaultSnapshot || lastingSnapshot;
            }
        }
        watch.holdsSnapshot(owed);
    }

    /** For when a ReadyForQuery has come. */
    void settle(Runnable then) {
        char status = line.status();
        if (status == 'I') {
            snapshot = defaultSnapshot;
        } else if (status == 'E') {
            snapshot |= owed;
        }
        if (!unsure || status == 'E' || (status == 'T' && !controlled)) {
            settled(then);
            return;
        }
        // SHOW takes no snapshot, so the client can still set the level.
        List<Message> requests = new ArrayList<>(RegionalSession.running("SHOW transaction_isolation"));
        requests.addAll(RegionalSession.running("SHOW default_transaction_isolation"));
        requests.add(Frontend.SYNC);
        List<Boolean> levels = new ArrayList<>();
        line.sendOwn(requests, reply -> {
            if (reply.type() == 'D') {
                levels.add(!String.valueOf(Backend.dataRow(reply).getFirst()).endsWith("committed"));
            }
        });
        line.await(() -> {
            boolean answered = levels.size() == 2;
            snapshot = !answered || levels.getFirst();
            defaultSnapshot = !answered || levels.getLast();
            unsure = !answered || status != 'I';
            lastingSnapshot = unsure ? lastingSnapshot : defaultSnapshot;
            settled(then);
        });
    }

    private void settled(Runnable then) {
        inBlock = line.status() != 'I';
        owed = false;
        controlled = false;
        watch.holdsSnapshot(snapshot);
        then.run();
    }
}

package millrace.gateway.regional;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import millrace.gateway.relay.Line;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;

/**
 * Runs an upsert within a transaction block under a savepoint, and again from there if it loses a race. If it fails for
 * good the transaction has failed, as it would have without the savepoint.
 */
final class Upserts {
    private static final String SAVE = "SAVEPOINT millrace_upsert";
    private static final String UNDO = "ROLLBACK TO millrace_upsert";
    private static final String RELEASE = "RELEASE millrace_upsert";

    /** The transaction keeps its earlier locks meanwhile, and the rival may be waiting for those. */
    private static final int MAX_TRIES = 12;

    private final RegionalSession session;
    private final Line line;

    /** The names that PREPARE has given to upserts. */
    private final Set<String> prepared = new HashSet<>();

    Upserts(RegionalSession session) {
        this.session = session;
        line = session.line;
    }

    /** Whether the text has an upsert, or executes one. */
    boolean areIn(Plan plan) {
        return plan.isUpsert()
                || (!prepared.isEmpty() && plan.steps.stream().anyMatch(step -> prepared.contains(step.executes())));
    }

    /** For a statement that has succeeded. */
    void completed(Plan plan, Step step) {
        String dropped = step.deallocates();
        if (dropped != null) {
            prepared.removeIf(name -> dropped.isEmpty() || name.equals(dropped));
        } else if (step.prepares() != null && plan.isUpsert() && !step.upserts().isEmpty()) {
            prepared.add(step.prepares());
        }
    }

    /** Under one snapshot a second try would see no more than the first. */
    boolean guards(Plan plan) {
        return areIn(plan)
                && plan.isRepeatable()
                && session.transaction.isInBlock()
                && !session.transaction.holdsSnapshot()
                && line.status() != 'E';
    }

    void query(Runnable send, Runnable then) {
        save(List.of(Frontend.query(SAVE)));
        query(send, then, 1);
    }

    private void query(Runnable send, Runnable then, int tries) {
        send.run();
        line.await(() -> {
            if (line.status() == 'T') {
                line.sendOwn(List.of(Frontend.query(RELEASE)));
                line.await(then);
            } else {
                retry(tries, List.of(Frontend.query(UNDO)), () -> query(send, then, tries + 1), then);
            }
        });
    }

    /** @param rebind makes the portal again */
    void execute(Runnable send, List<Message> rebind) {
        save(RegionalSession.running(SAVE));
        List<Message> undo = new ArrayList<>(List.of(Frontend.SYNC));
        undo.addAll(RegionalSession.running(UNDO));
        // Without this the line would take the transaction for failed until the client's own Sync.
        undo.add(Frontend.SYNC);
        undo.addAll(rebind);
        execute(send, undo, 1);
    }

    private void execute(Runnable send, List<Message> undo, int tries) {
        send.run();
        line.sendOwn(RegionalSession.running(RELEASE));
        line.await(() -> retry(tries, undo, () -> execute(send, undo, tries + 1), line::release));
    }

    /** Replies are held from the savepoint on, so that those to earlier requests are not discarded with them. */
    private void save(List<Message> requests) {
        session.batch.retries.renew();
        line.sendOwn(requests, reply -> {
            if (reply.type() == 'C') {
                line.hold();
            }
        });
    }

    private void retry(int tries, List<Message> undo, Runnable again, Runnable otherwise) {
        Batch batch = session.batch;
        if (tries == MAX_TRIES || batch.suspectsDeadlock) {
            otherwise.run();
            return;
        }
        batch.retries.after(
                batch.failure,
                true,
                () -> {
                    batch.failure = "";
                    line.discard();
                    line.sendOwn(undo);
                    again.run();
                },
                otherwise);
    }
}

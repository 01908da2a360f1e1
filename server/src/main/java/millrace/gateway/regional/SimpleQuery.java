package millrace.gateway.regional;

import java.util.List;
import millrace.gateway.relay.Line;
import millrace.pgwire.Fields;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;

/**
 * Runs one Query.
 *
 * <p>A statement that must be rewritten for a schema change earlier in its text cannot be planned until that has run. So
 * such a text is sent in pieces, and a hidden BEGIN keeps them in the one transaction that they would have shared.
 */
final class SimpleQuery {
    private final RegionalSession session;
    private final Line line;
    private final Message message;

    /** A Query that follows other requests with no Sync is part of their transaction, and is simply sent. */
    private final boolean alone;

    private boolean inHiddenBlock;

    SimpleQuery(RegionalSession session, Message message) {
        this.session = session;
        this.message = message;
        line = session.line;
        alone = session.batch.isAtStart();
    }

    void run() {
        Fields body = message.body();
        String text = message.isWhole() ? session.read(body) : null;
        if (text == null || body.remaining() > 0) {
            session.runs(Plan.UNREAD);
            line.send(message, null, new Replies(session, Plan.UNREAD));
            line.await(session::ended);
        } else {
            run(text, 0);
        }
    }

    /** @param offset how many characters of the client's text have been run */
    private void run(String text, int offset) {
        Plan plan = plan(text);
        if (alone && session.catalog.doubts(plan)) {
            session.catalog.ask(plan, true, answered -> {
                if (answered) {
                    run(text, offset, plan(text));
                } else {
                    end();
                }
            });
        } else {
            run(text, offset, plan);
        }
    }

    private Plan plan(String text) {
        return session.catalog.planner().plan(text, List.of());
    }

    private void run(String text, int offset, Plan plan) {
        int first = alone ? plan.plannable() : plan.steps.size();
        if (first == plan.steps.size()) {
            Message request =
                    plan.changesText() ? Frontend.query(plan.sql()) : offset > 0 ? Frontend.query(text) : message;
            send(request, plan, offset, Integer.MAX_VALUE, this::end);
            return;
        }
        session.batch.forgoRetry();
        int cut = plan.steps.get(first).start();
        boolean opens = !session.transaction.isInBlockAfter(plan.steps.subList(0, first));
        Plan piece = plan(text.substring(0, cut) + (opens ? "BEGIN" : ""));
        send(Frontend.query(piece.sql()), piece, offset, first, () -> {
            if (line.status() == 'T') {
                inHiddenBlock |= opens;
                run(text.substring(cut), offset + text.codePointCount(0, cut));
            } else {
                end();
            }
        });
    }

    private void send(Message request, Plan plan, int offset, int shown, Runnable then) {
        boolean guarded = alone && session.upserts.guards(plan);
        session.runs(plan);
        if (guarded) {
            session.upserts.query(() -> line.send(request, null, new Replies(session, plan, offset, shown)), then);
            return;
        }
        var replies = new Replies(session, plan, offset, shown);
        line.send(request, null, replies);
        line.await(() -> {
            // The client's own BEGIN or COMMIT takes over the block.
            inHiddenBlock = inHiddenBlock
                    && replies.completed().stream()
                            .noneMatch(step -> step.kind() == Step.Kind.BEGIN || step.endsTransaction());
            then.run();
        });
    }

    private void end() {
        if (inHiddenBlock && line.status() != 'I') {
            line.sendOwn(List.of(Frontend.query(line.status() == 'T' ? "COMMIT" : "ROLLBACK")));
        }
        line.await(session::ended);
    }
}

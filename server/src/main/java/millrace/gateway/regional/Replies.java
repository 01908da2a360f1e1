package millrace.gateway.regional;

import java.util.List;
import java.util.function.IntUnaryOperator;
import millrace.gateway.relay.Interceptor;
import millrace.pgwire.Backend;
import millrace.pgwire.Message;
import org.jspecify.annotations.Nullable;

/** Makes the replies to a plan's text those that the client's text would have had. */
final class Replies implements Interceptor.Editor {
    private static final String FAILED_TRANSACTION = "25P02";
    private static final String UNDEFINED_TYPE = "42704";
    private static final String UNDEFINED_TABLE = "42P01";

    private final RegionalSession session;
    private final Plan plan;
    private final int offset;
    private final int shown;
    private int completed;

    Replies(RegionalSession session, Plan plan) {
        this(session, plan, 0, Integer.MAX_VALUE);
    }

    /**
     * @param offset how many characters of the client's text come before the plan's
     * @param shown how many of its statements are the client's
     */
    Replies(RegionalSession session, Plan plan, int offset, int shown) {
        this.session = session;
        this.plan = plan;
        this.offset = offset;
        this.shown = shown;
    }

    /** The statements that have succeeded. */
    List<Step> completed() {
        return plan.steps.subList(0, Math.min(completed, plan.steps.size()));
    }

    @Override
    public @Nullable Message edit(Message reply) {
        return switch (reply.type()) {
            case 'C' -> complete(completed++, reply);
            case 'E' -> session.failed(restore(reply));
            default -> reply;
        };
    }

    private @Nullable Message complete(int statement, Message reply) {
        if (statement >= shown) {
            return null;
        }
        if (statement >= plan.steps.size()) {
            return reply;
        }
        Step step = plan.steps.get(statement);
        if (plan.searches() && statement == plan.steps.size() - 1) {
            session.batch.searches++;
        }
        if (step.deallocates() != null) {
            session.extended.deallocate(step.deallocates());
        }
        session.upserts.completed(plan, step);
        for (String stage : plan.stages(statement)) {
            session.line.reply(
                    step.kind() == Step.Kind.EXPLAIN_TEXT ? Backend.textRow(stage) : Backend.notice("00000", stage));
        }
        String tag = plan.tag(statement);
        return tag == null ? reply : Backend.commandComplete(tag);
    }

    private Message restore(Message error) {
        Message refusal = plan.refusal();
        if (refusal != null) {
            return isOfStandIn(error) ? move(refusal, IntUnaryOperator.identity()) : error;
        }
        return move(reword(error), plan::originalPosition);
    }

    /** A search names its table as a type, so that is what Postgres misses when the table is not on the path. */
    private Message reword(Message error) {
        String message = Backend.errorField(error, 'M');
        String original = plan.originalMessage(message);
        if (original.equals(message)) {
            return error;
        }
        Message reworded = Backend.withErrorField(error, 'M', original);
        return Backend.errorField(error, 'C').equals(UNDEFINED_TYPE)
                ? Backend.withErrorField(reworded, 'C', UNDEFINED_TABLE)
                : reworded;
    }

    /** Whether it is the failure that {@link Plan#REFUSED} was sent for. */
    static boolean isOfStandIn(Message error) {
        return Backend.errorField(error, 'V').equals("ERROR")
                && !Backend.errorField(error, 'C').equals(FAILED_TRANSACTION);
    }

    private Message move(Message error, IntUnaryOperator original) {
        String position = Backend.errorField(error, 'P');
        return position.isEmpty()
                ? error
                : Backend.withErrorField(
                        error, 'P', Integer.toString(offset + original.applyAsInt(Integer.parseInt(position))));
    }
}

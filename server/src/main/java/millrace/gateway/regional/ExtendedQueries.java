package millrace.gateway.regional;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import millrace.gateway.relay.Interceptor;
import millrace.gateway.relay.Line;
import millrace.gateway.relay.Outcome;
import millrace.pgwire.Backend;
import millrace.pgwire.Fields;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;
import org.jspecify.annotations.Nullable;

/**
 * Follows the statements and portals of the extended protocol. A statement whose plan has changed since its Parse is
 * parsed again, unseen, before it is next used.
 */
final class ExtendedQueries {
    /** The rest of the SQL port asks its own questions under such names, and means them as they are. */
    private static final String OWN_PREFIX = "millrace_";

    /** As Postgres words it. Drivers know by the routine that they should prepare the statement again. */
    private static final Message CHANGED_RESULT = Backend.withNewErrorField(
            Backend.error("0A000", "cached plan must not change result type"), 'R', "RevalidateCachedQuery");

    private static final class Prepared {
        final String text;
        final List<Integer> declaredTypes;
        Planner planner;
        Plan plan;

        /** What the backend has under its name, or null if that is not known. */
        @Nullable
        String parsed;

        /** The types that the client has been told of, which it may rely on from then on. */
        List<Integer> parameters;

        int @Nullable [] columns;

        Prepared(String text, List<Integer> declaredTypes, Planner planner) {
            this.text = text;
            this.declaredTypes = declaredTypes;
            this.planner = planner;
            parameters = declaredTypes;
            plan = planner.plan(text, declaredTypes);
        }

        @SuppressWarnings("ReferenceEquality")
        void planWith(Planner current) {
            if (current != planner) {
                planner = current;
                plan = current.plan(text, declaredTypes);
            }
        }
    }

    /** @param bind null once it has run, or if it is too long to keep */
    private record Bound(
            String statementName,
            Prepared statement,
            Plan plan,
            @Nullable Message bind) {}

    private final RegionalSession session;
    private final Line line;
    private final Map<String, Prepared> statements = new HashMap<>();
    private final Map<String, Bound> portals = new HashMap<>();

    ExtendedQueries(RegionalSession session) {
        this.session = session;
        line = session.line;
    }

    /** Takes a Parse, Bind, Describe, Execute or Close. */
    void request(Message message) {
        Runnable handling;
        try {
            handling = read(message);
        } catch (IllegalStateException malformed) {
            session.batch.forgoRetry();
            handling = () -> line.send(message);
        }
        handling.run();
    }

    private Runnable read(Message message) {
        Fields body = message.body();
        boolean ofStatement = (message.type() == 'D' || message.type() == 'C') && body.byte1() == Frontend.STATEMENT;
        String name = body.name();
        return switch (message.type()) {
            case 'P' -> {
                Prepared statement = message.isWhole() && !name.startsWith(OWN_PREFIX) ? readParse(body) : null;
                yield () -> parse(message, name, statement);
            }
            case 'B' -> {
                String statementName = body.name();
                yield () -> bind(message, name, statementName);
            }
            case 'D' -> () -> describe(message, ofStatement, name);
            case 'E' -> () -> execute(message, name);
            default -> () -> close(message, ofStatement, name);
        };
    }

    private @Nullable Prepared readParse(Fields body) {
        String text = session.read(body);
        if (text == null) {
            return null;
        }
        List<Integer> types = Stream.generate(body::int32).limit(body.count()).toList();
        return body.remaining() > 0 ? null : new Prepared(text, types, session.catalog.planner());
    }

    private void parse(Message message, String name, @Nullable Prepared statement) {
        Batch batch = session.batch;
        batch.replaces(name);
        if (statement == null) {
            batch.forgoRetry();
            line.send(message, Outcome.put(statements, name, null), new Replies(session, Plan.UNREAD));
            return;
        }
        replan(statement, true, () -> {
            Plan plan = statement.plan;
            statement.parsed = plan.sql();
            Outcome undo = Outcome.put(statements, name, statement);
            line.send(
                    plan.changesText() ? Frontend.parse(name, plan.sql(), statement.declaredTypes) : message,
                    succeeded -> {
                        undo.settled(succeeded);
                        if (succeeded) {
                            batch.created(name);
                        }
                    },
                    new Replies(session, plan));
        });
    }

    /** If the asking fails the backend skips what follows, so there is nothing to do about it here. */
    private void replan(Prepared statement, boolean mayWait, Runnable then) {
        statement.planWith(session.catalog.planner());
        if (mayWait && session.catalog.doubts(statement.plan)) {
            session.catalog.ask(statement.plan, false, _ -> replan(statement, false, then));
        } else {
            then.run();
        }
    }

    /** Goes on once the backend has the statement's current plan, or is sure to skip what follows. */
    private void use(String name, Prepared statement, boolean mayWait, Runnable then) {
        session.batch.uses(name);
        if (!mayWait && statement.parsed != null) {
            then.run();
            return;
        }
        replan(statement, mayWait, () -> {
            if (statement.plan.sql().equals(statement.parsed)) {
                then.run();
            } else {
                parseAgain(name, statement, mayWait, then);
            }
        });
    }

    private void parseAgain(String name, Prepared statement, boolean mayWait, Runnable then) {
        var replies = new Replies(session, statement.plan);
        var changed = new AtomicBoolean();
        Interceptor.Editor hidden = reply -> {
            if (reply.type() == 'T' && statement.columns != null) {
                changed.set(!Arrays.equals(statement.columns, Backend.columnTypes(reply)));
            }
            return reply.type() == 'E' ? replies.edit(reply) : null;
        };
        statement.parsed = statement.plan.sql();
        line.send(Frontend.close(Frontend.STATEMENT, name), null, hidden);
        line.send(
                Frontend.parse(name, statement.plan.sql(), statement.parameters),
                succeeded -> statement.parsed = succeeded ? statement.parsed : null,
                hidden);
        if (!mayWait) {
            then.run();
            return;
        }
        line.send(Frontend.describe(Frontend.STATEMENT, name), null, hidden);
        line.await(() -> {
            if (changed.get()) {
                statement.parsed = null;
                line.send(
                        Frontend.parse(RegionalSession.OWN, Plan.REFUSED),
                        null,
                        error -> Replies.isOfStandIn(error) ? CHANGED_RESULT : error);
            }
            then.run();
        });
    }

    private void bind(Message message, String portal, String statementName) {
        Prepared statement = statements.get(statementName);
        if (statement == null) {
            portals.remove(portal);
            session.batch.forgoRetry();
            session.transaction.binds(Plan.UNREAD);
            line.send(message, null, new Replies(session, Plan.UNREAD));
            return;
        }
        use(statementName, statement, message.isWhole(), () -> {
            Plan plan = statement.plan;
            boolean kept = session.upserts.areIn(plan) && message.isWhole();
            portals.put(portal, new Bound(statementName, statement, plan, kept ? message : null));
            session.transaction.binds(plan);
            line.send(message, null, new Replies(session, plan));
        });
    }

    private void describe(Message message, boolean ofStatement, String name) {
        Bound portal = ofStatement ? null : portals.get(name);
        Prepared statement = ofStatement ? statements.get(name) : portal == null ? null : portal.statement();
        if (statement == null) {
            line.send(message);
            return;
        }
        Runnable send = () -> line.send(message, null, reply -> {
            if (reply.type() == 't') {
                statement.parameters =
                        IntStream.of(Backend.parameterTypes(reply)).boxed().toList();
            } else if (reply.type() == 'T' && statement.columns == null) {
                statement.columns = Backend.columnTypes(reply);
            }
            return reply.type() == 'E' ? new Replies(session, statement.plan).edit(reply) : reply;
        });
        if (ofStatement) {
            use(name, statement, message.isWhole(), send);
        } else {
            send.run();
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private void execute(Message message, String name) {
        Bound portal = portals.get(name);
        Plan plan = portal != null ? portal.plan() : name.startsWith(OWN_PREFIX) ? Plan.OWN : Plan.UNREAD;
        boolean guarded = session.upserts.guards(plan);
        session.runs(plan);
        Runnable send = () -> line.send(message, null, new Replies(session, plan));
        Message bind = portal == null ? null : portal.bind();
        if (portal == null || bind == null) {
            send.run();
            return;
        }
        portals.put(name, new Bound(portal.statementName(), portal.statement(), plan, null));
        if (guarded && message.isWhole() && statements.get(portal.statementName()) == portal.statement()) {
            session.upserts.execute(send, List.of(Frontend.close(Frontend.PORTAL, name), bind));
        } else {
            send.run();
        }
    }

    private void close(Message message, boolean ofStatement, String name) {
        if (ofStatement) {
            session.batch.replaces(name);
            line.send(message, Outcome.put(statements, name, null), null);
        } else {
            portals.remove(name);
            line.send(message);
        }
    }

    /** @param name empty for every statement that has a name */
    void deallocate(String name) {
        if (name.isEmpty()) {
            statements.keySet().removeIf(each -> !each.isEmpty());
        } else {
            statements.remove(new String(name.getBytes(UTF_8), StandardCharsets.ISO_8859_1));
        }
    }

    /** What a Query does. */
    void forgetUnnamed() {
        statements.remove("");
        portals.remove("");
    }

    /** What the end of a transaction does. */
    void forgetPortals() {
        portals.clear();
    }
}

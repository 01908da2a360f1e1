package millrace.gateway;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import millrace.gateway.regional.RegionalPort;
import millrace.gateway.relay.Interceptor;
import millrace.gateway.relay.Operator;
import millrace.gateway.relay.Outcome;
import millrace.gateway.relay.Turn;
import millrace.pgwire.Backend;
import millrace.pgwire.Fields;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;
import org.jspecify.annotations.Nullable;

/**
 * Follows one session's statements and portals, puts each execution to the {@link Router}, and sends the answers that
 * the gateway gives.
 *
 * <p>A client need not wait for replies, so a Parse, Bind or Close is taken to have worked, and undone if it has not.
 */
final class Conversation implements Interceptor {
    private static final Set<String> DDL_TAGS = Set.of("ALTER TABLE", "CREATE TABLE", "DROP TABLE", "DO", "CALL");

    private static final Set<String> CONSTANT_SETTINGS = Set.of("TimeZone", "DateStyle", "IntervalStyle");

    private static final int MAX_RECENT = 16;
    private static final int MAX_RECENT_LENGTH = 2_048;

    private final Router router;
    private final @Nullable RegionalPort regional;
    private final Client client = new Client();
    private final Map<String, Statement> statements = new HashMap<>();
    private final Map<String, Portal> portals = new HashMap<>();

    /** Queries that the gateway has taken, since a client that polls sends the same text again. */
    private final SequencedMap<String, Statement> recent = new LinkedHashMap<>();

    private boolean ranDdl;

    Conversation(Router router, @Nullable RegionalPort regional) {
        this.router = router;
        this.regional = regional;
    }

    @Override
    public Operator.@Nullable Factory operators() {
        return regional == null ? null : (line, backendPid) -> regional.operator(line, backendPid, client::isReadable);
    }

    @Override
    public Decision inspect(Message message, boolean whole, boolean outsideTransaction) {
        Fields body = message.body();
        return switch (message.type()) {
            case 'Q' -> query(body, whole, outsideTransaction);
            case 'P' -> {
                String name = body.name();
                Decision decision = parse(name, whole ? body : null);
                yield afterRepairs(statements.get(name), outsideTransaction, decision);
            }
            case 'B' -> {
                String name = body.name();
                String statementName = body.name();
                Decision decision = bind(name, statementName, whole ? message : null);
                yield afterRepairs(statements.get(statementName), outsideTransaction, decision);
            }
            case 'E' -> whole ? execute(message, outsideTransaction) : Decision.PASS;
            default ->
                new Pass(
                        body.byte1() == Frontend.STATEMENT
                                ? Outcome.put(statements, body.name(), null)
                                : putPortal(body.name(), null));
        };
    }

    private Decision query(Fields body, boolean whole, boolean outsideTransaction) {
        statements.remove("");
        String sql = whole ? body.string() : null;
        Statement known = sql == null || recent.isEmpty() ? null : recent.get(sql);
        Statement statement = known != null || sql == null ? known : router.classify(sql, List.of(), client);
        if (statement == null || body.remaining() > 0) {
            return Decision.PASS;
        }
        Router.Route route = router.route(statement, outsideTransaction);
        if (known == null && route.handler() != null && statement.sql.length() <= MAX_RECENT_LENGTH) {
            recent.putLast(statement.sql, statement);
            if (recent.size() > MAX_RECENT) {
                recent.pollFirstEntry();
            }
        }
        Decision decision = route.captured()
                ? DdlCapture.within(statement.sql, statement.ddl())
                : decide(route, statement, null, 0);
        return afterRepairs(statement, outsideTransaction, decision);
    }

    /** The wait comes before the backend sees the statement, whose lock on the view would block the repair. */
    private Decision afterRepairs(@Nullable Statement statement, boolean outsideTransaction, Decision decision) {
        CompletableFuture<Void> repair =
                statement != null && outsideTransaction ? router.repairBefore(statement) : null;
        if (repair == null) {
            return decision;
        }
        return switch (decision) {
            case Pass pass -> after(repair, _ -> false, pass);
            case Take(var task, var otherwise) -> after(repair, task, otherwise);
            case Replace _, Splice _ -> decision;
        };
    }

    private static Take after(CompletableFuture<Void> wait, Task task, Pass otherwise) {
        return new Take(
                turn -> {
                    turn.await(wait);
                    return task.answer(turn);
                },
                otherwise);
    }

    private Decision parse(String name, @Nullable Fields body) {
        Statement statement = null;
        if (body != null) {
            String sql = body.string();
            List<Integer> types =
                    Stream.generate(body::int32).limit(body.count()).toList();
            statement = body.remaining() == 0 ? router.classify(sql, types, client) : null;
        }
        Outcome outcome = Outcome.put(statements, name, statement);
        return statement == null || statement.command == null
                ? new Pass(outcome)
                : new Replace(Frontend.parse(name, router.standIn(statement.command)), outcome);
    }

    private Decision bind(String name, String statementName, @Nullable Message message) {
        Statement statement = statements.get(statementName);
        return new Pass(putPortal(
                name,
                statement == null || message == null ? null : new Portal(name, statementName, statement, message)));
    }

    private Outcome putPortal(String name, @Nullable Portal portal) {
        Portal old = portals.get(name);
        Outcome undo = Outcome.put(portals, name, portal);
        return succeeded -> {
            undo.settled(succeeded);
            if (succeeded && old != null) {
                old.close();
            }
            if (portal != null) {
                portal.bound = succeeded;
            }
        };
    }

    @SuppressWarnings("ReferenceEquality")
    private Decision execute(Message message, boolean outsideTransaction) {
        Fields rest = message.body();
        Portal portal = portals.get(rest.name());
        int maxRows = rest.int32();
        if (portal == null || rest.remaining() > 0) {
            return Decision.PASS;
        }
        Cursor cursor = portal.cursor;
        if (cursor != null) {
            return new Take(
                    turn -> turn.catchUp() != 'E' && !portal.isClosed() && send(turn, cursor, maxRows), Decision.PASS);
        }
        Statement statement = portal.statement;
        Router.Route route =
                router.route(statement, outsideTransaction && statements.get(portal.statementName) == statement);

        return route.captured() ? DdlCapture.after(message) : decide(route, statement, portal, maxRows);
    }

    private Decision decide(Router.Route route, Statement statement, @Nullable Portal portal, int maxRows) {
        Router.Handler handler = route.handler();
        var pass = new Pass(route.timer());
        if (handler == null) {
            return pass;
        }
        return new Take(
                turn -> {
                    Portal.Binding binding = portal == null ? Portal.Binding.NONE : portal.binding();
                    return binding != null
                            && deliver(
                                    handler.answer(new Call(turn, client, statement, portal, binding)),
                                    turn,
                                    portal,
                                    maxRows);
                },
                pass);
    }

    private static boolean deliver(Answer answer, Turn turn, @Nullable Portal portal, int maxRows) {
        return switch (answer) {
            case Answer.Deferred _ -> false;
            case Answer.Done(var tag) -> {
                turn.write(Backend.commandComplete(tag));
                yield true;
            }
            case Answer.Rows(var description, var cursor)
            when portal == null -> {
                turn.write(description);
                yield sendAll(turn, cursor);
            }
            case Answer.Rows(var _, var cursor) -> {
                portal.cursor = cursor;
                if (portal.isClosed()) {
                    cursor.close();
                }
                yield send(turn, cursor, maxRows);
            }
            case Answer.CopyOut(var columns, var cursor) -> {
                turn.write(Backend.copyOutResponse(columns));
                yield sendAll(turn, cursor);
            }
        };
    }

    private static boolean sendAll(Turn turn, Cursor cursor) {
        try {
            return send(turn, cursor, 0);
        } finally {
            cursor.close();
        }
    }

    /** A fetch of a subscription ends early at a pause, so that its client need not wait for a whole batch. */
    private static boolean send(Turn turn, Cursor cursor, int maxRows) {
        for (long rows = 0; maxRows <= 0 || rows < maxRows; ) {
            Cursor.Step step = cursor.next(turn.output());
            if (step == Cursor.Step.END) {
                turn.write(Backend.commandComplete(cursor.tag(rows)));
                return true;
            } else if (step == Cursor.Step.ROW) {
                rows++;
                turn.spill();
            } else if (maxRows > 0 && rows > 0) {
                break;
            } else {
                turn.flush();
                turn.awaitNews(cursor.more());
            }
        }
        turn.write(Backend.PORTAL_SUSPENDED);
        return true;
    }

    @Override
    public @Nullable Message amend(Message error) {
        return router.amend(error);
    }

    @Override
    public void parameter(String name, String value) {
        client.report(name, value);
        recent.clear();
        // Postgres read a prepared statement's constants under the old setting.
        if (CONSTANT_SETTINGS.contains(name)) {
            statements.values().removeIf(statement -> statement.template() != null);
        }
    }

    @Override
    public void completed(String tag) {
        ranDdl |= DDL_TAGS.contains(tag);
        if (tag.equals("DO") || tag.equals("CALL")) {
            client.prepared.clear(); // It may have deallocated.
        }
        // SQL can then prepare something else under a name, though not a command.
        if (tag.startsWith("DEALLOCATE") || tag.equals("DISCARD ALL")) {
            client.prepared.clear();
            statements.entrySet().removeIf(entry -> !entry.getKey().isEmpty() && entry.getValue().command == null);
        }
    }

    @Override
    public void idle() {
        if (ranDdl) {
            ranDdl = false;
            router.noteDdl();
        }
        if (!portals.isEmpty()) {
            portals.values().removeIf(portal -> {
                if (portal.bound) {
                    portal.close();
                }
                return portal.bound;
            });
        }
    }

    @Override
    public void closed() {
        portals.values().forEach(Portal::close);
    }
}

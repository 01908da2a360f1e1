package millrace.gateway;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import millrace.engine.Engine;
import millrace.error.MillraceException;
import millrace.gateway.relay.Outcome;
import millrace.gateway.relay.StatementFailure;
import millrace.pgwire.Backend;
import millrace.pgwire.Message;
import millrace.postgres.AccessCatalog;
import millrace.postgres.Catalog;
import millrace.postgres.Database;
import millrace.postgres.DatabaseException;
import millrace.sql.Command;
import millrace.sql.Commands;
import millrace.sql.Names;
import millrace.sql.Template;
import org.jspecify.annotations.Nullable;

/**
 * The one place where a statement is classified and routed.
 *
 * <pre>
 * a command of Millrace's                                   its handler
 * DDL, where no event trigger logs it                       Postgres, followed by DdlCapture
 * a query that locks a live view's rows                     refused
 * a query outside a transaction, of one live view           MemoryReads, or else Postgres
 * a query outside a transaction, costly and often repeated  AutoLookups, or else Postgres
 * anything else                                             Postgres
 * </pre>
 *
 * It runs on event loops, so it only looks at text and at what is in memory.
 */
final class Router {
    private static final long PATTERN_BYTES = 16 << 20;
    private static final int BYTES_PER_CHARACTER = 64;

    /** The routines in which Postgres 14 to 18 find that a view cannot be written to. */
    private static final Set<String> WRITE_CHECKS = Set.of("rewriteTargetView", "error_view_not_updatable");

    /** Runs off the event loop. */
    @FunctionalInterface
    interface Handler {
        Answer answer(Call call);
    }

    /**
     * Where one execution goes.
     *
     * @param handler null for Postgres
     * @param timer hears when Postgres has answered, if it does
     * @param captured whether it is DDL that the gateway must log
     */
    record Route(@Nullable Handler handler, @Nullable Outcome timer, boolean captured) {
        static final Route POSTGRES = new Route(null, null);
        static final Route CAPTURED = new Route(null, null, true);

        Route(@Nullable Handler handler, @Nullable Outcome timer) {
            this(handler, timer, false);
        }
    }

    private final LiveViews liveViews;
    private final LiveViewDdl ddl;
    private final LiveViewReports reports;
    private final PushReport pushes;
    private final VersionReport versions;
    private final Subscriptions subscriptions;
    private final MemoryReads reads;
    private final @Nullable AutoLookups lookups;

    private final Cache<QueryPattern.Key, QueryPattern> patterns = Caffeine.newBuilder()
            .maximumWeight(PATTERN_BYTES)
            .<QueryPattern.Key, QueryPattern>weigher((_, pattern) -> BYTES_PER_CHARACTER * pattern.length())
            .build();

    /** Whether the DDL log has no event triggers. */
    volatile boolean capturesDdl;

    Router(Engine engine, LiveViews liveViews, MemoryReads reads, @Nullable AutoLookups lookups) {
        Database database = engine.database();
        versions = new VersionReport(engine);
        this.liveViews = liveViews;
        this.reads = reads;
        this.lookups = lookups;
        ddl = new LiveViewDdl(liveViews, database);
        reports = new LiveViewReports(liveViews, lookups, new Catalog(database));
        pushes = new PushReport(database);
        subscriptions = new Subscriptions(liveViews, new AccessCatalog(database));
    }

    /** Null for a text that is sure to go to Postgres, as one does that cannot be read for certain. */
    @Nullable
    Statement classify(String sql, List<Integer> declaredTypes, Client client) {
        if (!client.isDecoded(sql)) {
            return null;
        }
        Command command = Commands.parse(sql, client.hasStandardStrings());
        boolean maybeQuery = sql.length() <= Template.MAX_LENGTH && client.hasStandardStrings();
        return command != null || maybeQuery ? new Statement(sql, declaredTypes, command) : null;
    }

    Route route(Statement statement, boolean outsideTransaction) {
        Command command = statement.command;
        if (command != null) {
            return new Route(call -> run(command, call), null);
        }
        if (capturesDdl && !statement.ddl().isEmpty()) {
            return Route.CAPTURED;
        }
        Set<String> liveNames = liveViews.names();
        List<List<String>> locked = liveNames.isEmpty() ? List.of() : statement.lockedAmong(liveNames);
        if (!locked.isEmpty()) {
            return new Route(call -> refuseLocks(call, locked), null);
        }
        Template template =
                outsideTransaction && (lookups != null || !liveNames.isEmpty()) ? statement.template() : null;
        if (template == null || (lookups == null && !template.mentions(liveNames))) {
            return Route.POSTGRES;
        }
        QueryPattern pattern = statement.pattern != null ? statement.pattern : patternOf(statement, template);
        boolean ofLiveView = !liveNames.isEmpty() && template.mentions(liveNames) && pattern.readsOneOf(liveNames);
        AutoLookups costly = pattern.isCostly() ? lookups : null;
        Outcome timer = lookups == null || costly != null ? null : pattern.startTimer(lookups.costlyNanos);
        if (!ofLiveView && costly == null) {
            return new Route(null, timer);
        }
        return new Route(
                call -> orPostgres(call, () -> {
                    Answer answer = ofLiveView ? reads.ofLiveView(call, template, pattern) : Answer.DEFERRED;
                    return answer.equals(Answer.DEFERRED) && costly != null
                            ? costly.answer(call, template, pattern)
                            : answer;
                }),
                timer);
    }

    private QueryPattern patternOf(Statement statement, Template template) {
        QueryPattern pattern = patterns.get(
                new QueryPattern.Key(template.key(), statement.declaredTypes),
                key -> new QueryPattern(key, template, statement.sql.length()));
        statement.pattern = pattern;
        return pattern;
    }

    String standIn(Command command) {
        return command instanceof Command.Subscribe subscribe
                        && !subscribe.copy()
                        && liveViews.hasRowType(subscribe.name())
                ? StandIns.unlocked(subscribe)
                : StandIns.of(command);
    }

    /** Postgres would lock nothing, and say nothing. */
    private Answer refuseLocks(Call call, List<List<String>> names) {
        if (call.turn.catchUp() == 'E') {
            return Answer.DEFERRED;
        }
        for (List<String> name : names) {
            Client.Resolved relation = call.resolve(name);
            if (relation != null && liveViews.byOid(relation.oid()) != null) {
                throw new StatementFailure(
                        "0A000",
                        "the rows of the live view %s cannot be locked: lock those of its tables"
                                .formatted(relation.name()));
            }
        }
        return Answer.DEFERRED;
    }

    /** A session has ended a transaction in which it may have altered a table. */
    void noteDdl() {
        var _ = liveViews.settle();
    }

    @Nullable
    CompletableFuture<Void> repairBefore(Statement statement) {
        return liveViews.repairBefore(statement);
    }

    /** Postgres refuses a write to a live view in words about views, which suggest triggers. Null for any other error. */
    @Nullable
    Message amend(Message error) {
        if (!WRITE_CHECKS.contains(Backend.errorField(error, 'R'))) {
            return null;
        }
        String text = Backend.errorField(error, 'M');
        return liveViews.names().stream()
                .filter(name -> text.contains('"' + name + '"'))
                .findAny()
                .map(name -> Backend.error(
                        "0A000", "the live view %s is read-only: write to its tables".formatted(Names.quote(name))))
                .orElse(null);
    }

    private Answer run(Command command, Call call) {
        var _ = call.turn.catchUp();
        if (call.portal != null && call.portal.isClosed()) {
            return Answer.DEFERRED;
        }
        try {
            return switch (command) {
                case Command.CreateLiveView create -> ddl.create(create, call);
                case Command.DropLiveView drop -> ddl.drop(drop, call);
                case Command.ShowLiveViews _ -> reports.show(call);
                case Command.ShowPushSources _ -> pushes.show(call);
                case Command.ShowTableVersions _ -> versions.show(call);
                case Command.ExplainLiveView(var name) -> reports.explain(name, call);
                case Command.Subscribe subscribe -> subscriptions.start(subscribe, call);
                case Command.Refused(var error) -> throw error;
            };
        } catch (DatabaseException e) {
            throw e.forUser();
        }
    }

    /**
     * Whatever is wrong with a query, Postgres says it best. But a wait that was cut short must not start again, and
     * after an Execute's failure its portal is gone.
     */
    private static Answer orPostgres(Call call, Supplier<Answer> attempt) {
        try {
            return attempt.get();
        } catch (MillraceException | DatabaseException e) {
            return Answer.DEFERRED;
        } catch (StatementFailure e) {

            if (!call.turn.isSimple() || Set.of("57014", "55P03", "40P01").contains(e.sqlState())) {
                throw e;
            }
            return Answer.DEFERRED;
        }
    }
}

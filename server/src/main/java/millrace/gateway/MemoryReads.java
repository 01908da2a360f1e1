package millrace.gateway;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import millrace.engine.MaintainedView;
import millrace.engine.MaintainedViews;
import millrace.error.MillraceException;
import millrace.expression.Oracle;
import millrace.metrics.Heap;
import millrace.pgwire.Backend;
import millrace.pgwire.Message;
import millrace.plan.Sensitivity;
import millrace.postgres.Database;
import millrace.postgres.PostgresOracle;
import millrace.sql.Mentions;
import millrace.sql.Template;
import millrace.types.PgType;
import millrace.types.Row;
import millrace.view.BatchedOracle;
import millrace.view.Selection;
import millrace.view.ViewRows;
import org.jspecify.annotations.Nullable;

/**
 * Answers a select from a view's rows, if that is sure to be Postgres's answer. At any doubt it defers, and Postgres
 * answers. The description of the result is always Postgres's own.
 */
final class MemoryReads {
    /** How long a read of a live view waits for the engine before Postgres computes it instead. */
    private static final Duration PATIENCE = Duration.ofSeconds(2);

    private static final int HEAP_SHARE = 16;

    /**
     * One select, and the view that is to answer it.
     *
     * @param relations the OID that each relation in {@code mentions} must have
     * @param onOutdated hears that the view's tables or grants have changed
     */
    record Request(
            Kept kept,
            Template template,
            Mentions mentions,
            List<Long> relations,
            BiFunction<List<String>, Oracle, Selection> bind,
            Duration patience,
            Runnable onOutdated) {}

    /** How a statement was last answered, which holds for as long as its view, display and values stay the same. */
    record Reading(
            WeakReference<Kept> kept,
            Call.Description description,
            Display display,
            List<String> values,
            Selection selection,
            Recording recording) {}

    private final LiveViews liveViews;
    private final MaintainedViews views;
    private final PostgresOracle oracle;
    private final ReadMemory memory = new ReadMemory(Heap.share(HEAP_SHARE));
    private final Counter answered;
    private final Counter deferred;

    MemoryReads(LiveViews liveViews, MaintainedViews views, Database database, MeterRegistry registry) {
        this.liveViews = liveViews;
        this.views = views;
        oracle = new PostgresOracle(database);
        answered = Counter.builder("millrace.sql.reads.memory")
                .description("Selects answered from memory")
                .register(registry);
        deferred = Counter.builder("millrace.sql.reads.deferred")
                .description("Selects of a maintained view that were left to Postgres")
                .register(registry);
    }

    Answer ofLiveView(Call call, Template template, QueryPattern pattern) {
        Mentions mentions = Objects.requireNonNull(pattern.mentions());
        List<String> name = mentions.relations().getFirst();
        Client.Resolved relation = call.guess(name);
        if (relation != null && liveViews.byOid(relation.oid()) == null) {
            relation = call.resolve(name);
        }
        LiveView live = relation == null ? null : liveViews.byOid(relation.oid());
        if (live == null) {
            return Answer.DEFERRED;
        }
        views.noteRequest();
        Kept kept = live.ready();
        if (kept == null) {
            deferred.increment();
            awaitRepairs(call);
            return Answer.DEFERRED;
        }
        Answer answer = read(
                call,
                new Request(
                        kept,
                        template,
                        mentions,
                        List.of(live.listing().oid()),
                        (values, binding) -> Selection.bind(template.fill(values), kept.source(), binding),
                        PATIENCE,
                        () -> {
                            awaitRepairs(call);
                            live.reopen();
                        }));
        live.hits.add(answer.equals(Answer.DEFERRED) ? 0 : 1);
        return answer;
    }

    /** Postgres can answer for a view only once that fits its tables. A portal's lock would block the repair. */
    private void awaitRepairs(Call call) {
        if (call.portal == null) {
            call.turn.await(liveViews.settle());
        }
    }

    Answer read(Call call, Request request) {
        Answer answer = Answer.DEFERRED;
        try {
            answer = attempt(call, request);
        } catch (MillraceException e) {
            // Either it is no simple select, or it fails, and Postgres has the exact words for that.
        }
        (answer.equals(Answer.DEFERRED) ? deferred : answered).increment();
        return answer;
    }

    private Answer attempt(Call call, Request request) {
        MaintainedView view = request.kept().view();
        views.noteRequest();
        Reading last = call.statement.lastReading;
        last = last != null && last.kept().refersTo(request.kept()) ? last : null;
        call.statement.lastReading = null;
        // While the probe's findings hold, Postgres would describe the same text alike.
        boolean described = last != null && call.portal == null;
        Probe probe = Probe.of(
                call,
                view.rights(),
                request.mentions(),
                request.relations(),
                described ? Call.ENDING_UNNAMED : call.describing(call.statement.sql));
        if (!probe.sameRelations()) {
            call.client.forgetNames();
            return Answer.DEFERRED;
        }
        if (!probe.unchanged()) {
            request.onOutdated().run();
            return Answer.DEFERRED;
        }
        if (last != null && !last.display().equals(probe.display())) {
            return attempt(call, request);
        }
        Call.Description description =
                last != null && described ? last.description() : Call.Description.in(probe.replies());
        if (!(probe.permitted() && probe.readCommitted() && probe.printsAlike() && probe.readsAlike())) {
            return Answer.DEFERRED;
        }
        if (probe.fresh() && view.spansRegions()) {
            return Answer.DEFERRED;
        }
        Cursor replay = last != null && described
                ? last.recording().replayAt(probe.now().snapshot())
                : null;
        if (replay != null) {
            call.statement.lastReading = last;
            return new Answer.Rows(description.rows(), replay);
        }
        List<String> values =
                call.values(request.template(), description, request.kept().columns());
        if (values == null
                || description.rows().type() != 'T'
                || !probe.display().allows(view.settings())) {
            return Answer.DEFERRED;
        }
        Selection selection = last != null && last.values().equals(values)
                ? last.selection()
                : bind(request, values, probe.display());
        RowEncoder encoder = selection == null
                ? null
                : encoder(selection.types(), description.rows(), call.binding, probe.display());
        if (selection == null || encoder == null) {
            return Answer.DEFERRED;
        }
        var recording = new Recording(probe.now().snapshot());
        call.statement.lastReading = new Reading(
                new WeakReference<>(request.kept()), description, probe.display(), values, selection, recording);
        ViewRows rows = view.read(probe.fresh() ? probe.now() : null, selection.lookups(), request.patience());
        if (rows == null) {
            return Answer.DEFERRED;
        }
        ReadMemory.Share share = memory.share();
        try {
            Iterator<Row> results = selection.run(rows, new BatchedOracle(oracle::answerAll), oracle, share::take);
            Cursor cursor = Cursor.of(results, encoder, count -> "SELECT " + count, share::close);
            // Rows that did not wait for the snapshot are not its rows.
            return new Answer.Rows(
                    description.rows(), call.portal == null && probe.fresh() ? recording.of(cursor) : cursor);
        } catch (RuntimeException e) {
            share.close();
            throw e;
        }
    }

    /** Null if the session would compute it otherwise. */
    private @Nullable Selection bind(Request request, List<String> values, Display display) {
        var sensitivity = new Sensitivity(oracle);
        Selection selection = request.bind().apply(values, sensitivity.oracle());
        selection.expressions().forEach(sensitivity::add);
        return display.allows(sensitivity.settings()) ? selection : null;
    }

    private static @Nullable RowEncoder encoder(
            List<PgType> types, Message description, Portal.Binding binding, Display display) {
        int[] described = Backend.columnTypes(description);
        boolean[] binary = binding.binaryResults(described.length);
        // The binder gives no OID to an array of a type that is not built in, which only its binary form would show.
        boolean same = types.size() == described.length
                && IntStream.range(0, described.length)
                        .allMatch(i -> types.get(i).oid() == described[i]
                                || (types.get(i).oid() == 0 && !binary[i]));
        return same ? RowEncoder.exact(types, binary, display) : null;
    }
}

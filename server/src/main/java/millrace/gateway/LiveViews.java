package millrace.gateway;

import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import millrace.catalog.TableName;
import millrace.engine.MaintainedView;
import millrace.engine.MaintainedViews;
import millrace.error.MillraceException;
import millrace.gateway.relay.StatementFailure;
import millrace.gateway.relay.Turn;
import millrace.postgres.AccessCatalog;
import millrace.postgres.LiveViewRepair;
import millrace.postgres.TableReader;
import millrace.sql.Names;
import millrace.sql.Template;
import org.jspecify.annotations.Nullable;

/** The live views that Postgres's catalog lists, which is the only record of them. Thread-safe. */
final class LiveViews implements AutoCloseable {
    /** Each holds pooled connections while it is opened, and shapes need some too. */
    private static final int OPENING_AT_ONCE = 2;

    private static final Duration REPAIR_PATIENCE = Duration.ofSeconds(10);

    private final MaintainedViews views;
    private final Map<Long, LiveView> byOid = new ConcurrentHashMap<>();
    private final Semaphore opening = new Semaphore(OPENING_AT_ONCE);
    private final Object settleLock = new Object();
    private volatile Set<String> names = Set.of();
    private volatile Set<String> unfit = Set.of();
    private volatile CompletableFuture<Void> settling = CompletableFuture.completedFuture(null);

    /** Whether the refresh that {@link #settling} stands for has yet to begin, so that others can share it. */
    private boolean settleQueued;

    LiveViews(MaintainedViews views) {
        this.views = views;
    }

    /** Without their schemas. */
    Set<String> names() {
        return names;
    }

    /** Whether a live view has this name, and no type of Postgres's own hides its row type. */
    boolean hasRowType(List<String> name) {
        return byOid.values().stream()
                .map(LiveView::listing)
                .anyMatch(
                        view -> view.name().name().equals(name.getLast()) && (name.size() > 1 || !view.typeIsHidden()));
    }

    @Nullable
    LiveView byOid(long oid) {
        return byOid.get(oid);
    }

    Collection<LiveView> all() {
        return byOid.values();
    }

    /** Completes after a refresh that begins from now on, or once that has taken too long. It does not block. */
    CompletableFuture<Void> settle() {
        synchronized (settleLock) {
            if (!settleQueued && !names.isEmpty()) {
                settleQueued = true;
                settling = CompletableFuture.runAsync(this::refreshQueued, Thread::startVirtualThread)
                        .completeOnTimeout(null, REPAIR_PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
            }
            return settling;
        }
    }

    private synchronized void refreshQueued() {
        synchronized (settleLock) {
            settleQueued = false;
        }
        refresh();
    }

    /** What a query must wait for, if it names a view that DDL may have just outdated, or made whole again. */
    @Nullable
    CompletableFuture<Void> repairBefore(Statement statement) {
        CompletableFuture<Void> running = settling;
        Template template =
                (running.isDone() && unfit.isEmpty()) || statement.command != null ? null : statement.template();
        if (template == null || !template.mentions(names)) {
            return null;
        }
        return template.mentions(unfit) ? settle() : running.isDone() ? null : running;
    }

    /** Repairs views whose tables have changed, reads the list again, and starts or stops views to match. It blocks. */
    synchronized void refresh() {
        LiveViewRepair.Outcome outcome = views.liveViews();
        unfit = outcome.unfit().stream().map(TableName::name).collect(Collectors.toUnmodifiableSet());
        List<AccessCatalog.LiveView> listed = outcome.views();
        Set<Long> gone = new HashSet<>(byOid.keySet());
        for (AccessCatalog.LiveView listing : listed) {
            gone.remove(listing.oid());
            byOid.computeIfAbsent(listing.oid(), _ -> new LiveView(listing, this::open))
                    .relist(listing);
        }
        gone.forEach(oid -> Objects.requireNonNull(byOid.remove(oid)).close());
        names = listed.stream().map(listing -> listing.name().name()).collect(Collectors.toUnmodifiableSet());
    }

    private MaintainedView open(TableName name) {
        opening.acquireUninterruptibly();
        try {
            return views.open(name);
        } finally {
            opening.release();
        }
    }

    /** As {@link MaintainedViews#catchUp}. */
    TableReader.View catchUp(MaintainedView view) {
        return views.catchUp(view);
    }

    /** The one that a name means in a client's session. */
    LiveView named(List<String> name, Call call) {
        views.noteRequest();
        Client.Resolved relation = call.resolve(name);
        if (relation == null) {
            throw new StatementFailure("42P01", "live view %s does not exist".formatted(Names.quoteQualified(name)));
        }
        if (!byOid.containsKey(relation.oid())) {
            refresh();
        }
        LiveView view = byOid.get(relation.oid());
        if (view == null) {
            throw new StatementFailure(
                    "0A000",
                    "%s is not a live view: make one with CREATE LIVE VIEW".formatted(Names.quoteQualified(name)));
        }
        if (!call.holds(mayRead(relation.oid()))) {
            throw denied(view);
        }
        return view;
    }

    /** A condition, for a client's session. */
    static String mayRead(long relation) {
        return "pg_catalog.has_table_privilege('%d'::pg_catalog.oid, 'SELECT')".formatted(relation);
    }

    static StatementFailure denied(LiveView view) {
        return new StatementFailure(
                "42501",
                "permission denied for live view " + view.listing().name().name());
    }

    /** Waits for a view's rows, for as long as its client will. */
    static Kept awaitReady(LiveView view, Turn turn) {
        while (true) {
            Kept kept = view.ready();
            if (kept != null) {
                return kept;
            }
            view.reopen();
            turn.await(view.attempt());
            MillraceException failure = view.failure();
            if (failure != null) {
                throw failure;
            }
        }
    }

    /** It does not wait for a refresh, which may be waiting for Postgres. */
    @Override
    public void close() {
        byOid.values().forEach(LiveView::close);
    }
}

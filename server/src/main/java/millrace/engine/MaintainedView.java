package millrace.engine;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import millrace.catalog.Table;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.expression.Setting;
import millrace.plan.physical.Node;
import millrace.postgres.DatabaseException;
import millrace.postgres.TableReader;
import millrace.postgres.TableStatus;
import millrace.view.Explanation;
import millrace.view.Lookup;
import millrace.view.Rights;
import millrace.view.ViewCatalog;
import millrace.view.ViewDefinition;
import millrace.view.ViewRows;
import org.jspecify.annotations.Nullable;

/** A hold on a view, which the engine maintains until this is closed or the view fails. Thread-safe. */
public final class MaintainedView implements AutoCloseable {
    private static final Duration POLL = Duration.ofMillis(1);

    /**
     * A view's size and progress.
     *
     * @param bytes its rows, and all of the dataflow that it reads, shared or not
     * @param position every commit up to here is in its rows
     */
    public record Status(long rows, long bytes, long position) {}

    private final Core core;
    private final ViewEntry view;
    private final ViewCatalog.Draft draft;
    private final Rights rights;
    private final Set<Setting> settings;
    private final Seam seam;
    private final AtomicBoolean closed = new AtomicBoolean();

    MaintainedView(
            Core core, ViewEntry view, ViewCatalog.Draft draft, Rights rights, Set<Setting> settings, Seam seam) {
        this.settings = settings;
        this.core = core;
        this.view = view;
        this.draft = draft;
        this.rights = rights;
        this.seam = seam;
    }

    /** With its query and key. */
    public Table table() {
        return view.definition.view();
    }

    /** The tables and views that it reads, however indirectly. */
    public List<Table> inputs() {
        return Stream.concat(
                        draft.definition().parts().stream(),
                        draft.tables().stream().map(TableStatus::table))
                .toList();
    }

    /** Whether it has rows of other regions, of whose commits this region's snapshots say nothing. */
    public boolean spansRegions() {
        return draft.tables().stream().anyMatch(status -> status.table().mirrored());
    }

    /** While their stamp holds, the view means what its query would mean to Postgres. */
    public Rights rights() {
        return rights;
    }

    /** What its query's meaning depends on. Its rows are those of a session with the engine's own settings. */
    public Set<Setting> settings() {
        return settings;
    }

    public ViewDefinition definition() {
        return view.definition;
    }

    /** Completes when its first load has ended, in any way. */
    public CompletableFuture<?> loaded() {
        return view.ready.handle((_, _) -> true);
    }

    public boolean isReady() {
        return view.ready.isDone() && !view.dropped;
    }

    /** Why it is no longer maintained, if it is not. A retryable error means that it can be opened again at once. */
    public @Nullable MillraceException ending() {
        RuntimeException cause = view.ending;
        return cause == null ? null : describe(cause);
    }

    static MillraceException describe(RuntimeException ending) {
        return ending instanceof MillraceException known
                ? known
                : new MillraceException(ErrorCode.UNAVAILABLE, "The view stopped, as " + ending.getMessage() + ".");
    }

    /**
     * Takes the rows that some lookups find, and perhaps others. It blocks.
     *
     * @param after what they must include, or null for whatever the engine has
     * @return null if the view has stopped, or does not get there in time
     */
    public @Nullable ViewRows read(
            TableReader.@Nullable View after, @Nullable List<Lookup> lookups, Duration patience) {
        return once(after, patience, through -> ViewQueries.tryRead(core, view, through, lookups));
    }

    /** As {@link #read}, with all the changes that follow. Its first rows are none unless {@code withRows} is set. */
    public @Nullable ViewSubscription subscribe(TableReader.View after, boolean withRows, Duration patience) {
        return once(after, patience, through -> {
            ViewRows rows = ViewQueries.tryRead(core, view, through, withRows ? null : List.of());
            if (rows == null) {
                return null;
            }
            var subscription = new ViewSubscription(rows);
            view.subscriptions.removeIf(ViewSubscription::isEnded);
            view.subscriptions.add(subscription);
            return subscription;
        });
    }

    /** Repeats an attempt on the engine thread, once the stream has reached a fence, until it gives something. */
    private <T> @Nullable T once(
            TableReader.@Nullable View after, Duration patience, LongFunction<@Nullable T> attempt) {
        long deadline = System.nanoTime() + patience.toNanos();
        TableReader.View fence = after == null ? null : earliestEqual(after);
        long through = fence == null ? Long.MIN_VALUE : fence.fence() - 1;
        try {
            do {
                var passed = new CompletableFuture<Void>();
                // No other thread may wait for the first future, or it could be the one to run this.
                CompletableFuture<@Nullable T> result = passed.thenApply(_ -> {
                    core.covered = fence == null ? core.covered : fence;
                    return attempt.apply(through);
                });
                Seam.addFence(core, fence == null ? 0 : fence.fence(), passed);
                if (fence != null) {
                    seam.prompt(fence, result);
                }
                if (!Waits.isDoneWithin(result, Duration.ofNanos(deadline - System.nanoTime()))
                        && result.cancel(false)) {
                    return null;
                }
                T value = result.join();
                if (value != null) {
                    return value;
                }
                Thread.sleep(POLL);
            } while (System.nanoTime() - deadline < 0);
            return null;
        } catch (CompletionException e) {
            if (e.getCause() instanceof Stale) {
                return null;
            }
            throw e;
        } catch (DatabaseException | InterruptedException e) {
            return null;
        }
    }

    /** Equal snapshots see the same commits, so WAL that has been written between them need not be waited for. */
    private TableReader.View earliestEqual(TableReader.View now) {
        TableReader.View covered = core.covered;
        return covered != null && covered.snapshot().equals(now.snapshot())
                ? new TableReader.View(covered.snapshot(), covered.fence(), true, null)
                : now;
    }

    /** Null unless it is ready. */
    public CompletableFuture<@Nullable Status> status() {
        return core.loop
                .<@Nullable Status>call(() -> isReady()
                        ? new Status(view.result().rows(), view.bytes(), Math.min(view.knownThrough(), core.passed()))
                        : null)
                .exceptionally(_ -> null);
    }

    /** Its dataflow, with the views that share each arrangement. It must have been ready. */
    public String explain() {
        Map<String, Node> others = new HashMap<>();
        for (ViewEntry other : core.views.all()) {
            Node root = other.root;
            if (root != null && !other.equals(view)) {
                others.put(other.definition.view().name().toString(), root);
            }
        }
        return Explanation.ofRunning(table(), Objects.requireNonNull(view.root), others);
    }

    @Override
    public void close() {
        if (!closed.getAndSet(true)) {
            core.loop.execute(() -> {
                view.pins--;
                if (view.expendable) {
                    core.views.drop(view, "it is not wanted");
                }
            });
        }
    }
}

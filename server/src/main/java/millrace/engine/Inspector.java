package millrace.engine;

import java.time.Duration;
import java.util.Collection;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Gatherers;
import millrace.catalog.TableName;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import org.jspecify.annotations.Nullable;

/**
 * Reads what the engine holds, for operators. It changes nothing, and does not count as use.
 *
 * <p>Shapes are read without the engine thread. What only that thread may read is fetched in slices, one task at a time,
 * so that transactions go between them however much there is. Methods block, and may be called from any other thread.
 */
public final class Inspector {
    private static final int SUBQUERIES_PER_TASK = 1_000;
    private static final int VIEWS_PER_TASK = 50;
    private static final Duration PATIENCE = Duration.ofSeconds(3);

    private final Availability availability;
    private final Activity activity;
    private final TableAllowList allowed;

    /** A task outlives a caller that gives up, so a stalled engine's mailbox would otherwise fill with them. */
    private final Semaphore tasks = new Semaphore(8);

    /**
     * What the engine is doing.
     *
     * @param asleep whether it has closed its connections for want of use
     * @param reason why it is not streaming, if it is awake and is not
     */
    public record Standing(
            boolean streaming, boolean asleep, @Nullable String reason, long viewMemoryLimitBytes) {}

    Inspector(Availability availability, Activity activity, TableAllowList allowed) {
        this.availability = availability;
        this.activity = activity;
        this.allowed = allowed;
    }

    public Standing standing() {
        Core core = availability.core();
        boolean streaming = availability.isStreaming();
        boolean asleep = activity.isAsleep();
        return new Standing(
                streaming,
                asleep,
                streaming || asleep ? null : availability.reason(),
                core == null ? 0 : core.views.budget.limitBytes());
    }

    /** Whether the operator lets clients sync a table. */
    public boolean allows(TableName table) {
        return allowed.allows(table);
    }

    public void forEachShape(Consumer<ShapeStatus> each) {
        long nowNanos = System.nanoTime();
        core().shapes.all().forEach(entry -> each.accept(ShapeStatus.of(entry, nowNanos)));
    }

    public void forEachSubquery(Consumer<SubqueryStatus> each) {
        Core core = core();
        inSlices(core, core.subqueries.all(), SUBQUERIES_PER_TASK, SubqueryStatus::of, each);
    }

    public void forEachView(Consumer<ViewStatus> each) {
        Core core = core();
        inSlices(core, core.views.all(), VIEWS_PER_TASK, ViewStatus::of, each);
    }

    /** Null if no such view is maintained. It needs a stack as deep as the view's expressions. */
    public @Nullable ViewPlan plan(int oid) {
        Core core = core();
        for (ViewEntry view : core.views.all()) {
            if (view.table.version.oid() == oid) {
                return ViewPlan.of(view, onEngine(core, () -> ViewPlan.Reading.of(view)), core.views.all());
            }
        }
        return null;
    }

    private <E, S> void inSlices(Core core, Collection<E> entries, int size, Function<E, S> read, Consumer<S> each) {
        entries.stream()
                .gather(Gatherers.windowFixed(size))
                .forEach(slice ->
                        onEngine(core, () -> slice.stream().map(read).toList()).forEach(each));
    }

    private <T> T onEngine(Core core, Supplier<T> work) {
        if (!tasks.tryAcquire()) {
            throw busy();
        }
        try {
            return core.loop
                    .call(work)
                    .whenComplete((_, _) -> tasks.release())
                    .get(PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
        } catch (ExecutionException | TimeoutException e) {
            throw e.getCause() instanceof MillraceException known ? known : busy();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw busy();
        }
    }

    private Core core() {
        Core core = availability.core();
        if (core == null) {
            throw new MillraceException(
                    ErrorCode.UNAVAILABLE, "The engine is not running, because " + availability.reason() + ".");
        }
        return core;
    }

    private static MillraceException busy() {
        return new MillraceException(ErrorCode.UNAVAILABLE, "The engine is too busy to report. Try again.");
    }
}

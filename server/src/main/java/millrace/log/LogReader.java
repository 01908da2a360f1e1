package millrace.log;

import org.jspecify.annotations.Nullable;

/**
 * A log as its readers see it. Thread-safe; only {@link #read} blocks.
 *
 * <p>Offsets are taken as clients send them. In particular {@code L_0} means the end of transaction {@code L}.
 */
public interface LogReader {
    Standing standing(LogOffset after);

    /** The last offset that readers may see. */
    LogOffset head();

    /** As {@link #read}, but null if that would need the disk. */
    @Nullable
    Page readFromMemory(LogOffset after, LogOffset head);

    /**
     * Reads what follows {@code after}, to the end of its chunk or to {@code head}, which {@link Standing.Behind} gave.
     * Returns null if that was dropped meanwhile, or the log has just been found damaged and dropped.
     */
    @Nullable
    Page read(LogOffset after, LogOffset head);

    /**
     * Runs {@code wake} once, when the standing of {@code after} may have changed from {@code known}: at once if it
     * already has. It runs on any thread, the engine's included, so it must do no more than hand work to another.
     */
    void watch(LogOffset after, Standing known, Runnable wake);

    /** Forgets a watcher that has not run. */
    void unwatch(Runnable wake);
}

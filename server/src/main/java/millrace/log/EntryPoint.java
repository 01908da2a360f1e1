package millrace.log;

import org.jspecify.annotations.Nullable;

/**
 * A log as it is read by those who started from the snapshot at one base. All entry points share the log's messages, so
 * one goes on working, and costs nothing, long after its snapshot has gone.
 */
record EntryPoint(Log log, long base) implements LogReader {
    @Override
    public Standing standing(LogOffset after) {
        return log.standing(base, after);
    }

    @Override
    public LogOffset head() {
        return log.head();
    }

    @Override
    public @Nullable Page readFromMemory(LogOffset after, LogOffset head) {
        return log.readFromMemory(base, after, head);
    }

    @Override
    public @Nullable Page read(LogOffset after, LogOffset head) {
        return log.read(base, after, head);
    }

    @Override
    public void watch(LogOffset after, Standing known, Runnable wake) {
        log.watch(base, after, known, wake);
    }

    @Override
    public void unwatch(Runnable wake) {
        log.unwatch(wake);
    }
}

package millrace.http;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.metrics.Heap;

/** The threads for work that would stall an event loop. Short jobs have their own, so they never queue behind gzip. */
final class Workers {
    private static final int MAX_QUEUED = 65_536;

    /** A chunk of the usual size, as it is stored and as it is sent. */
    private static final int HEAP_BYTES_PER_PAGE = 20 << 20;

    private final ThreadPoolExecutor pages = pool(
            "http-page",
            Math.clamp(
                    Heap.share(6) / HEAP_BYTES_PER_PAGE,
                    1,
                    Math.max(4, Runtime.getRuntime().availableProcessors())));
    private final ThreadPoolExecutor chores = pool("http-io", 2);

    static MillraceException overloaded() {
        return new MillraceException(ErrorCode.UNAVAILABLE, "The server has too many responses under way. Try again.");
    }

    /** Hands a task to an executor, and says whether it took it. An event loop refuses only once it has stopped. */
    static boolean offer(Executor executor, Runnable task) {
        try {
            executor.execute(task);
            return true;
        } catch (RejectedExecutionException e) {
            return false;
        }
    }

    /** Reads and encodes whole responses. Its size bounds how many are on the heap at once. */
    Executor pages() {
        return pages;
    }

    /** Reads slices of files, and the like. */
    Executor chores() {
        return chores;
    }

    /** Runs a clean-up that may touch the disk: on a worker if possible, but in any case. */
    void tidy(Runnable task) {
        if (!offer(chores, task)) {
            task.run();
        }
    }

    /** Waits for running jobs without interrupting them, since an interrupt would close the file being read. */
    void close() {
        pages.shutdown();
        chores.shutdown();
        try {
            pages.awaitTermination(HttpServer.GRACE.toSeconds(), SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static ThreadPoolExecutor pool(String name, int threads) {
        return new ThreadPoolExecutor(
                threads,
                threads,
                0,
                SECONDS,
                new LinkedBlockingQueue<>(MAX_QUEUED),
                new DefaultThreadFactory(name, true));
    }
}

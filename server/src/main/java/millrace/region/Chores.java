package millrace.region;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import millrace.error.MillraceException;
import millrace.postgres.DatabaseException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Repeats work, each kind on a thread of its own, so that a silent region holds up only what concerns it. */
final class Chores implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Chores.class);
    private static final Duration GRACE = Duration.ofMillis(500);

    private final List<Thread> threads = new CopyOnWriteArrayList<>();
    private final CountDownLatch closing = new CountDownLatch(1);

    void every(Duration pause, String name, Runnable work) {
        threads.add(Thread.ofVirtual().name(name).start(() -> {
            try {
                while (!closing.await(pause.toNanos(), TimeUnit.NANOSECONDS)) {
                    attempt(name, work);
                }
            } catch (InterruptedException e) {
                LOG.debug("Stopped {}", name);
            }
        }));
    }

    /** The heartbeats and the engine report a Postgres that is down. */
    private static void attempt(String name, Runnable work) {
        try {
            work.run();
        } catch (DatabaseException | MillraceException e) {
            LOG.debug("Could not finish {}: {}", name, e.getMessage());
        } catch (RuntimeException e) {
            LOG.error("Could not finish {}", name, e);
        }
    }

    /** Work that is under way gets a moment to end, since an interrupt breaks its connection and the pool logs that. */
    @Override
    public void close() {
        closing.countDown();
        long deadline = System.nanoTime() + GRACE.toNanos();
        try {
            for (Thread thread : threads) {
                thread.join(Duration.ofNanos(deadline - System.nanoTime()));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        threads.forEach(Thread::interrupt);
    }
}

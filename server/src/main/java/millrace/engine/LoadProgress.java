package millrace.engine;

import java.util.Locale;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import millrace.catalog.TableName;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reports a first load to the log while it is taking long. A quick one leaves no line. Its own worker counts the rows. */
final class LoadProgress implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(LoadProgress.class);
    private static final int INTERVAL_SECONDS = 5;

    private final String subject;
    private final long startNanos = System.nanoTime();
    private final AtomicLong rows = new AtomicLong();
    private final Future<?> timer;
    private volatile boolean copied;
    private volatile boolean reported;

    LoadProgress(String kind, TableName table) {
        subject = "a " + kind + " of " + table;
        timer = ForkJoinPool.commonPool()
                .scheduleWithFixedDelay(this::report, INTERVAL_SECONDS, INTERVAL_SECONDS, TimeUnit.SECONDS);
    }

    void countRow() {
        rows.setOpaque(rows.getPlain() + 1);
    }

    /** All the rows have come. */
    void noteCopied() {
        copied = true;
    }

    void noteLoaded() {
        if (reported) {
            LOG.info("Loaded {}: {}", subject, figures());
        }
    }

    private void report() {
        reported = true;
        String wait = copied ? "; waiting for replication" : rows.get() == 0 ? "; waiting for Postgres" : "";
        LOG.info("Loading {}: {}{}", subject, figures(), wait);
    }

    private String figures() {
        double seconds = (System.nanoTime() - startNanos) / 1e9;
        long count = rows.get();
        return String.format(Locale.ROOT, "%,d rows in %.0f s, %,.0f/s", count, seconds, (double) count / seconds);
    }

    @Override
    public void close() {
        timer.cancel(false);
    }
}

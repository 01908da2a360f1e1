package millrace.region.stream;

import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.postgres.DatabaseException;
import millrace.region.topology.Topology;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the loads that mirrors need, a few at a time. Thread-safe. */
final class Loader {
    private static final Logger LOG = LoggerFactory.getLogger(Loader.class);
    private static final int AT_ONCE = 3;
    private static final Duration PAUSE = Duration.ofMillis(200);
    private static final String CHECK_VIOLATION = "23514";

    private final Topology topology;
    private final MirrorSet set;
    private final Function<String, Feed> feeds;
    private final Absences absences;
    private final Timer loads;
    private final Semaphore room = new Semaphore(AT_ONCE, true);

    Loader(Topology topology, MirrorSet set, Function<String, Feed> feeds, Absences absences, Timer loads) {
        this.topology = topology;
        this.set = set;
        this.feeds = feeds;
        this.absences = absences;
        this.loads = loads;
    }

    /** Starts a load if the mirror needs one and has none. It completes when there is none. */
    synchronized CompletableFuture<Void> level(Mirror mirror) {
        if (mirror.loading.isDone()) {
            mirror.loading = mirror.dropped || mirror.isLevel(topology)
                    ? CompletableFuture.completedFuture(null)
                    : CompletableFuture.runAsync(
                            () -> run(mirror),
                            Thread.ofPlatform().name("mirror-load").daemon()::start);
        }
        return mirror.loading;
    }

    /** A mirror that has never been whole is given up after a failure. Any other keeps its rows, and is tried again. */
    private void run(Mirror mirror) {
        boolean first = mirror.layout == null;
        try {
            loadPatiently(mirror);
        } catch (InterruptedException | RuntimeException e) {
            boolean hopeless = e instanceof Load.Outgrown
                    || (e instanceof MillraceException refusal && refusal.code() == ErrorCode.NO_ROOM)
                    || (e instanceof DatabaseException known && (known.isStaleName() || known.isCausedByQuery()));
            report(mirror, e);
            if (!set.isClosed() && (mirror.layout == null || hopeless)) {
                set.drop(mirror);
            }
            if (first || !hopeless) {
                throw e instanceof RuntimeException failure ? failure : new IllegalStateException(e);
            }
        }
    }

    /** Postgres's own words are left out, since they can quote a row. */
    private void report(Mirror mirror, Exception failure) {
        String cause = failure instanceof DatabaseException known
                ? "Postgres raised " + known.sqlState()
                : String.valueOf(failure.getMessage());
        if (!set.isClosed() && !cause.equals(mirror.trouble)) {
            LOG.info("Could not load the mirror of table {}: {}", mirror.table.id(), cause);
            LOG.debug("The load ended with", failure);
        }
        mirror.trouble = cause;
    }

    private void loadPatiently(Mirror mirror) throws InterruptedException {
        for (long deadline = 0; ; Thread.sleep(PAUSE)) {
            room.acquire();
            long start = System.nanoTime();
            try (var load = new Load(topology, set, feeds, absences, mirror)) {
                load.run();
                loads.record(System.nanoTime() - start, TimeUnit.NANOSECONDS);
                return;
            } catch (Load.Overtaken | DatabaseException e) {
                if (e instanceof DatabaseException known && known.sqlState().equals(CHECK_VIOLATION)) {
                    throw new Load.Outgrown("a row breaks a NOT VALID check of a column's domain");
                }
                deadline = deadline == 0
                        ? System.nanoTime() + topology.settings().timeout().toNanos()
                        : deadline;
                if ((e instanceof DatabaseException known && !known.isLockTimeout())
                        || System.nanoTime() - deadline > 0) {
                    throw e;
                }
            } finally {
                room.release();
            }
        }
    }
}

package millrace.region.stream;

import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import millrace.change.Bookmark;
import millrace.change.Transaction;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.postgres.Database;
import millrace.postgres.DatabaseException;
import millrace.postgres.HistoryLostException;
import millrace.postgres.Lsn;
import millrace.postgres.Session;
import millrace.postgres.SessionPool;
import millrace.postgres.SlotReader;
import millrace.postgres.SqlResources;
import millrace.region.topology.Topology;
import millrace.sql.Names;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Follows one region's stream on a thread of its own, and connects again after any failure. Thread-safe. */
final class Feed implements AutoCloseable {
    static final String PUBLICATION = "millrace_regions";

    private static final Logger LOG = LoggerFactory.getLogger(Feed.class);
    private static final String COMMITTING = SqlResources.read(Feed.class, "committing.sql");
    private static final Duration FIRST_RETRY = Duration.ofMillis(50);
    private static final Duration LAST_RETRY = Duration.ofSeconds(1);
    private static final Duration LOOK_INTERVAL = Duration.ofMillis(20);
    private static final int SESSIONS = 6;

    /** Gives the end of the WAL, and commits something if that is needed for the stream to get there. */
    private static final String FENCE = """
            SELECT fence::text, CASE WHEN pg_current_wal_flush_lsn() < fence
                THEN set_config('synchronous_commit', 'local', true) || pg_logical_emit_message(true, 'millrace', '') END
            FROM pg_current_wal_insert_lsn() fence""";

    /** Its methods are called on the feed's thread. Once one returns, the slot may be confirmed past what it was told. */
    interface Follower extends SlotReader.Listener {
        void accept(List<Transaction> transactions, Bookmark after);

        void resumed();

        void interrupted();
    }

    private final String region;
    private final Topology topology;
    private final Follower follower;
    private final Duration timeout;
    private final Thread thread;
    private @Nullable SessionPool sessions;
    private volatile @Nullable SlotReader reader;
    private volatile boolean closed;

    /** Every commit below it has been applied. It is zero while there is no stream. Changed under this monitor. */
    private volatile long reached;

    private volatile String trouble = "its stream has not started";
    private CompletableFuture<Void> latestRound = CompletableFuture.completedFuture(null);
    private boolean roundIsQueued;

    Feed(String region, Topology topology, Follower follower) {
        this.region = region;
        this.topology = topology;
        this.follower = follower;
        timeout = topology.settings().timeout();
        thread = Thread.ofPlatform().name("stream-" + region).daemon().unstarted(this::run);
    }

    Feed start() {
        thread.start();
        return this;
    }

    String region() {
        return region;
    }

    boolean isStreaming() {
        return reached > 0;
    }

    private void run() {
        String slotQuery = "SELECT millrace_mirror.slot_of(" + Names.literal(topology.here()) + ")";
        boolean startAfresh = false;
        Duration pause = FIRST_RETRY;
        try {
            while (!closed) {
                try (var opened = new SlotReader(topology.url(region), PUBLICATION)) {
                    reader = opened;
                    if (!closed) {
                        opened.stream(slotQuery, startAfresh, follower, this::deliver, () -> reached, Scratch.FILES);
                    }
                } catch (IOException | RuntimeException e) {
                    startAfresh = e instanceof HistoryLostException || (startAfresh && !isStreaming());
                    pause = isStreaming() ? FIRST_RETRY : pause;
                    report(e);
                }
                advanceTo(0);
                follower.interrupted();
                Thread.sleep(pause);
                pause = Collections.min(List.of(pause.multipliedBy(2), LAST_RETRY));
            }
        } catch (InterruptedException closing) {
            LOG.debug("Stopped following region {}", region);
        }
    }

    private void report(Exception failure) {
        String cause = String.valueOf(failure.getMessage());
        if (!closed && !cause.equals(trouble)) {
            LOG.atLevel(failure instanceof SlotReader.NotStarted ? Level.INFO : Level.WARN)
                    .log("Not following region {}: {}", region, cause);
            LOG.debug("Its stream ended with", failure);
        }
        trouble = cause;
    }

    private void deliver(List<Transaction> transactions, Bookmark after, long heapBytes) {
        try {
            follower.accept(transactions, after);
        } finally {
            transactions.forEach(Transaction::close);
        }
        boolean resumed = !isStreaming();
        advanceTo(after.reached());
        if (resumed) {
            LOG.info("Following region {}", region);
            trouble = "its stream has stopped";
            follower.resumed();
        }
    }

    private synchronized void advanceTo(long point) {
        reached = point;
        notifyAll();
    }

    /** Fails once the stream has made no progress for the region timeout. */
    private synchronized void awaitPoint(long point) throws InterruptedException {
        long seen = reached;
        long deadline = System.nanoTime() + timeout.toNanos();
        while (reached < point) {
            if (reached > seen) {
                seen = reached;
                deadline = System.nanoTime() + timeout.toNanos();
            }
            if (closed || deadline - System.nanoTime() <= 0) {
                throw unavailable(isStreaming() ? "its stream is behind" : trouble);
            }
            TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
        }
    }

    void awaitStream() throws InterruptedException {
        awaitPoint(1);
    }

    /** Returns once the stream has brought all that the region had committed. It takes one round trip. */
    void catchUp() throws InterruptedException {
        awaitPoint(ask(session ->
                session.query(FENCE, row -> Lsn.parse(row.getString(1))).getFirst()));
    }

    /** As {@link #catchUp}, shared among all who ask while an earlier one is under way. */
    synchronized CompletableFuture<Void> caughtUp() {
        if (!roundIsQueued) {
            roundIsQueued = true;
            latestRound = latestRound.exceptionally(_ -> null).thenRunAsync(this::runRound, Thread::startVirtualThread);
        }
        return latestRound;
    }

    private void runRound() {
        synchronized (this) {
            roundIsQueued = false;
        }
        try {
            catchUp();
        } catch (InterruptedException e) {
            throw unavailable("this server is stopping");
        }
    }

    /**
     * As {@link #catchUp}, and the stream has then brought this region's half of every move that any region had
     * committed. Such a half is either committed or prepared.
     */
    void catchUpWithMoves() throws InterruptedException {
        awaitCommitting(List.of(Database.quote(Digest.LEDGER)));
        catchUp();
    }

    /**
     * Waits for the writers of some relations that are committing. A commit is streamed before snapshots see it, and long
     * before if it waits for a standby.
     *
     * @param relations names or OIDs
     */
    void awaitCommitting(List<String> relations) throws InterruptedException {
        Function<Session, List<String>> writers = session ->
                session.query(COMMITTING, row -> row.getString(1), (Object) relations.toArray(String[]::new));
        long deadline = System.nanoTime() + timeout.toNanos();
        for (List<String> open = ask(writers); !open.isEmpty(); open.retainAll(ask(writers))) {
            if (System.nanoTime() - deadline > 0) {
                throw unavailable("a transaction there is still writing, or is in doubt");
            }
            Thread.sleep(LOOK_INTERVAL);
        }
    }

    /** Works in a session of the region's Postgres, where no reply may take longer than the region timeout. */
    <T> T ask(Function<Session, T> work) {
        try (Session session = sessions().session()) {
            return work.apply(session);
        } catch (DatabaseException e) {
            if (e.isLockTimeout() || e.isStaleName()) {
                throw new Load.Overtaken("it is being altered in region " + region);
            }
            throw unavailable(e.getMessage());
        }
    }

    private synchronized SessionPool sessions() {
        if (closed) {
            throw unavailable("it is no longer followed");
        }
        if (sessions == null) {
            sessions = new SessionPool(topology.url(region), "stream-" + region, SESSIONS, timeout);
        }
        return sessions;
    }

    MillraceException unavailable(String cause) {
        return new MillraceException(
                ErrorCode.UNAVAILABLE,
                "The rows of region %s cannot be read now: %s.".formatted(region, cause.replaceFirst("\\.$", "")));
    }

    @Override
    public void close() {
        SessionPool pool;
        synchronized (this) {
            closed = true;
            pool = sessions;
            notifyAll();
        }
        SlotReader open = reader;
        if (open != null) {
            open.close();
        }
        thread.interrupt();
        if (pool != null) {
            pool.close();
        }
    }
}

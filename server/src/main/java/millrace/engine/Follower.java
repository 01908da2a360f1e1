package millrace.engine;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import millrace.change.Bookmark;
import millrace.change.Transaction;
import millrace.engine.ShapeService.Health;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.log.DataFolder;
import millrace.log.Disk;
import millrace.log.LogStore;
import millrace.log.ServedMark;
import millrace.log.StorageException;
import millrace.postgres.Database;
import millrace.postgres.DatabaseException;
import millrace.postgres.HistoryLostException;
import millrace.postgres.Publication;
import millrace.postgres.ReplicationConnection.Slot;
import millrace.postgres.Upstream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The replication thread. It waits its turn for the data folder and the slot, recovers the engine, feeds it, and
 * starts over after any failure.
 *
 * <p>A lost connection keeps the engine and its shapes. A storage failure restarts the engine from its last checkpoint.
 * A gap in history, or a damaged store, discards everything, so that every client refetches.
 */
final class Follower implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Follower.class);
    private static final Duration LOCK_POLL = Duration.ofMillis(200);
    private static final Duration FIRST_RETRY = Duration.ofMillis(50);
    private static final Duration LAST_RETRY = Duration.ofSeconds(2);

    private final EngineSettings settings;
    private final Database database;
    private final Upstream.Factory upstreams;
    private final Publication publication;
    private final ReaderQueries.Means queries;
    private final ResyncWorker.Means resyncs;
    private final Disk disk;
    private final EngineMetrics metrics;
    private final Activity activity;
    private final Availability availability;
    private final CompletableFuture<Void> stopped = new CompletableFuture<>();
    private final Thread thread = Thread.ofPlatform().name("replication").unstarted(this::run);

    private volatile @Nullable Upstream connection;
    private volatile @Nullable Throwable engineFailure;
    private volatile boolean closing;

    private @Nullable DataFolder folder;
    private @Nullable Core core;
    private @Nullable Bookmark read;
    private long resumeAt;
    private boolean everStreamed;
    private boolean replaceSlot;
    private Duration retry = FIRST_RETRY;

    Follower(
            EngineSettings settings,
            Database database,
            Upstream.Factory upstreams,
            Publication publication,
            ReaderQueries.Means queries,
            ResyncWorker.Means resyncs,
            Disk disk,
            EngineMetrics metrics,
            Activity activity,
            Availability availability) {
        this.settings = settings;
        this.database = database;
        this.upstreams = upstreams;
        this.publication = publication;
        this.queries = queries;
        this.resyncs = resyncs;
        this.disk = disk;
        this.metrics = metrics;
        this.activity = activity;
        this.availability = availability;
    }

    void start() {
        thread.start();
    }

    CompletableFuture<Void> stopped() {
        return stopped;
    }

    private void run() {
        try {
            while (!closing) {
                try {
                    follow();
                } catch (IOException | RuntimeException e) {
                    recoverFrom(Objects.requireNonNullElse(engineFailure, e));
                }
            }
        } catch (InterruptedException e) {
            LOG.debug("Replication stopped");
        } catch (RuntimeException | Error e) {
            stopped.completeExceptionally(e);
        } finally {
            closeCore();
            if (folder != null) {
                folder.close();
            }
            stopped.complete(null);
        }
    }

    private void follow() throws IOException, InterruptedException {
        // The folder comes first. Were it second, two instances that share it could each hold one lock for ever.
        folder = folder == null ? DataFolder.lock(settings.dataDir()) : folder;
        try (Upstream opened = upstreams.open(database)) {
            connection = opened;
            while (!closing && !opened.tryLock()) {
                availability.suspend(Health.WAITING, "another instance holds the replication slot");
                Thread.sleep(LOCK_POLL);
            }
            if (closing || engineFailure != null) {
                throw new IOException("interrupted while connecting");
            }
            Slot slot = opened.prepare(publication, replaceSlot);
            replaceSlot = false;
            stream(opened, slot, coreFor(opened, slot, folder));
        }
    }

    private void stream(Upstream opened, Slot slot, Core engine) throws IOException, InterruptedException {
        engine.loop.execute(() -> engine.streamStarted(slot.walEnd()));
        try (ServedMark served = ServedMark.open(engine.folder, slot)) {
            engine.served = served;
            opened.stream(
                    slot,
                    Objects.requireNonNull(read),
                    resumeAt,
                    (transactions, after, heapBytes) -> {
                        served.raise(after.reached());
                        deliver(engine, transactions, after, heapBytes);
                    },
                    engine.checkpointer::durable,
                    engine.folder);
        } finally {
            engine.loop.execute(engine::streamEnded);
        }
    }

    private void deliver(Core engine, List<Transaction> transactions, Bookmark after, long heapBytes)
            throws InterruptedException {
        boolean any = !transactions.isEmpty();
        engine.accept(transactions, after, heapBytes);
        if (any) {
            activity.noteChange();
        }
        if (after.reached() > resumeAt && engine.checkpointer.durable() > 0) {
            retry = FIRST_RETRY;
        }
        resumeAt = after.reached();
        read = read == null || after.reached() >= read.reached() ? after : read;
        if (availability.resume(engine)) {
            everStreamed = true;
            metrics.connections.increment();
            LOG.info(
                    "Following the database, with {} shape(s)",
                    engine.shapes.all().size());
        }
    }

    /** The running engine or the stored one, if the slot continues its history, and otherwise an empty one. */
    private Core coreFor(Upstream upstream, Slot slot, DataFolder data) throws InterruptedException {
        if (core != null) {
            String gap = ServedMark.gapAfter(data, slot, Objects.requireNonNull(read), resumeAt);
            if (gap == null) {
                return core;
            }
            discardEverything(gap);
        }
        var store = new LogStore(data, settings.chunkBytes(), disk);
        try {
            Map<String, ByteBuffer> records = store.recoverRecords();
            ByteBuffer stored = records.get(Progress.RECORD);
            Progress start = stored == null ? Progress.at(upstream.beginning(slot)) : Progress.read(stored);
            String gap = stored == null ? null : ServedMark.gapAfter(data, slot, start.bookmark(), start.resumeAt());
            if (gap != null) {
                store.close();
                discardEverything(gap);
                return coreFor(upstream, slot, data);
            }
            if (upstream.isShared()) {
                store.nameLogsApart(records);
            }
            var started = new Core(
                    data,
                    store,
                    start,
                    settings,
                    Tuning.standard(data),
                    engine -> new ViewQueries(engine, queries),
                    metrics);
            started.views.builds.buildWith(new ViewBuilder(started, database, queries)::start);
            started.views.resyncs.workWith(new ResyncWorker(started, resyncs), started::passed);
            started.start(records, this::engineFailed);
            read = start.bookmark();
            resumeAt = start.resumeAt();
            core = started;
            return started;
        } catch (InterruptedException | RuntimeException e) {
            store.close();
            throw e;
        }
    }

    private void engineFailed(Throwable failure) {
        engineFailure = failure;
        reconnect();
    }

    /** Ends the present connection, if there is one. For any thread. */
    void reconnect() {
        Upstream open = connection;
        if (open != null) {
            open.close();
        }
    }

    private void recoverFrom(Throwable failure) throws InterruptedException {
        if (closing) {
            return;
        }
        if (failure instanceof MillraceException e && e.code() == ErrorCode.MISCONFIGURED && !everStreamed) {
            throw e;
        }
        if (engineFailure == null && activity.isAsleep()) {
            availability.sleep();
            database.closeConnections();
            activity.awaitRequest();
            return;
        }
        if (engineFailure != null) {
            closeCore();
        }
        try {
            respondTo(failure);
        } catch (StorageException e) {
            availability.suspend(Health.STARTING, "the data folder cannot be cleared: " + e.getMessage());
        }
        Thread.sleep(retry);
        retry = Duration.ofMillis(Math.min(2 * retry.toMillis(), LAST_RETRY.toMillis()));
    }

    private void respondTo(Throwable failure) {
        switch (failure) {
            case HistoryLostException e -> {
                replaceSlot = true;
                discardEverything(String.valueOf(e.getMessage()));
            }
            case StorageException e
            when e.kind() == StorageException.Kind.DAMAGED ->
                discardEverything("the store is damaged (" + e.getMessage() + ")");
            case StorageException e
            when e.kind() == StorageException.Kind.IN_USE -> {
                retry = LOCK_POLL;
                availability.suspend(Health.WAITING, String.valueOf(e.getMessage()));
            }
            case StorageException e ->
                availability.suspend(Health.STARTING, "the data folder cannot be written: " + e.getMessage());
            case IOException _, DatabaseException _, MillraceException _ ->
                availability.suspend(Health.STARTING, "replication stopped: " + failure.getMessage());
            default -> {
                LOG.error("The engine failed, and restarts from its last checkpoint", failure);
                closeCore();
                availability.suspend(Health.STARTING, "the engine is restarting");
            }
        }
    }

    private void discardEverything(String reason) {
        LOG.warn("Every client must refetch, because {}", reason);
        Core old = core;
        closeCore();
        Objects.requireNonNull(folder).discardContents();
        if (old != null) {
            old.shapes.all().forEach(entry -> entry.shape.log().abandon());
        }
    }

    private void closeCore() {
        availability.withdraw();
        if (core != null) {
            core.close();
            core = null;
        }
        engineFailure = null;
    }

    @Override
    public void close() {
        closing = true;
        reconnect();
        thread.interrupt();
        Waits.join(thread);
    }
}

package millrace.kafka;

import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import millrace.change.Bookmark;
import millrace.engine.ShapeService.Health;
import millrace.engine.Waits;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.log.DataFolder;
import millrace.log.StorageException;
import millrace.postgres.Database;
import millrace.postgres.DatabaseException;
import millrace.postgres.HistoryLostException;
import millrace.postgres.Publication;
import millrace.postgres.ReplicationConnection;
import millrace.postgres.ReplicationConnection.Slot;
import millrace.postgres.SharedStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds the slot and publishes its transactions to the topic, starting over after any failure.
 *
 * <p>Each commit is published once because of the order in which a run starts. It takes Postgres's lock, so that other
 * feeds wait. It fences the topic's earlier writers, which may not know that they have lost that lock. It reads the
 * topic's last record, which is then final. And only then does it look at the slot, on the connection that holds the
 * lock, so that a feed which lost the lock meanwhile fails before it writes.
 */
public final class Feed implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Feed.class);
    private static final Duration LOCK_POLL = Duration.ofMillis(200);
    private static final Duration RETRY = Duration.ofSeconds(1);
    private static final Duration PUBLICATION_POLL = Duration.ofSeconds(1);

    private final KafkaSettings settings;
    private final Clients clients;
    private final Database database;
    private final Publication publication;
    private final Path dataDir;
    private final FeedMetrics metrics;
    private final CompletableFuture<Void> stopped = new CompletableFuture<>();
    private final Thread thread = Thread.ofPlatform().name("feed").unstarted(this::run);
    private final Thread watcher =
            Thread.ofPlatform().name("publication-watcher").daemon().unstarted(this::watchPublication);

    private volatile @Nullable ReplicationConnection connection;
    private volatile Health health = Health.STARTING;
    private volatile boolean everPublished;
    private volatile boolean closing;
    private String reason = "";
    private boolean replaceSlot;

    /** The topic's, when this feed last looked at the slot. */
    private @Nullable UUID history;

    /** @param dataDir where large transactions wait. Nothing in it outlives the process. */
    public Feed(KafkaSettings settings, Database database, Path dataDir, MeterRegistry registry) {
        DataFolder.check(dataDir);
        this.settings = settings;
        this.database = database;
        this.dataDir = dataDir;
        clients = new Clients(settings);
        publication = new Publication(database);
        metrics = new FeedMetrics(registry, () -> health == Health.ACTIVE);
    }

    public void start() {
        thread.start();
        watcher.start();
    }

    public Health health() {
        return health;
    }

    /** Completes when it has been closed, and fails if it stops for a reason that no retry can mend. */
    public CompletableFuture<Void> stopped() {
        return stopped;
    }

    private void run() {
        try {
            while (!closing) {
                try {
                    connect();
                } catch (IOException
                        | DatabaseException
                        | HistoryLostException
                        | StorageException
                        | MillraceException e) {
                    recoverFrom(e);
                }
            }
        } catch (InterruptedException e) {
            LOG.debug("The feed stopped");
        } catch (RuntimeException | Error e) {
            stopped.completeExceptionally(e);
        } finally {
            stopped.complete(null);
        }
    }

    private void connect() throws IOException, InterruptedException {
        try (DataFolder folder = DataFolder.lock(dataDir);
                ReplicationConnection opened = ReplicationConnection.open(database)) {
            connection = opened;
            while (!opened.tryLock()) {
                suspend(Health.WAITING, "another instance holds the replication slot");
                Thread.sleep(LOCK_POLL);
            }
            String identity = SharedStream.identity(database);
            TopicSetup.ensure(clients);
            try (var partition = new KafkaPartition(clients);
                    var producer = new FencedProducer(clients)) {
                // A topic that is another database's is refused before its feed can be fenced.
                tail(partition, identity);
                producer.takeOver();
                Chunk tail = tail(partition, identity);
                UUID found = tail == null ? null : tail.run().history();
                // If a history has begun since, the slot that failed may be gone. One that is not will fail again.
                Slot slot = opened.prepare(publication, replaceSlot && Objects.equals(found, history));
                replaceSlot = false;
                history = found;
                publish(opened, slot, new BatchWriter(identity, tail, slot, BatchWriter.CHUNK_BYTES), producer, folder);
            }
        }
    }

    private static @Nullable Chunk tail(Partition partition, String identity) throws IOException {
        Partition.Entry tail = partition.tail();
        if (tail == null) {
            return null;
        }
        tail.chunk().requireDatabase(identity);
        return tail.chunk();
    }

    private void publish(
            ReplicationConnection opened, Slot slot, BatchWriter writer, FencedProducer producer, DataFolder folder)
            throws IOException, InterruptedException {
        if (writer.gap() != null) {
            metrics.histories.increment();
            LOG.warn("Beginning a new history, in which every client starts afresh, because {}", writer.gap());
        }
        Bookmark read = writer.published();
        try (var publisher = new Publisher(writer, producer, metrics, this::published, opened::close)) {
            publisher.start();
            try {
                opened.stream(slot, read, read.reached(), publisher, publisher::durable, folder);
            } catch (IOException e) {
                // A publisher that fails ends the stream by closing its connection.
                switch (publisher.failure()) {
                    case IOException cause -> throw cause;
                    case RuntimeException cause -> throw cause;
                    case null, default -> throw e;
                }
            }
        }
    }

    private synchronized void published() {
        if (health != Health.ACTIVE) {
            LOG.info("Publishing to {}", settings);
            health = Health.ACTIVE;
            everPublished = true;
            reason = "";
        }
    }

    private synchronized void suspend(Health state, String why) {
        if (!why.equals(reason)) {
            LOG.warn("Not publishing: {}", why);
        }
        health = state;
        reason = why;
    }

    private void recoverFrom(Exception failure) throws InterruptedException {
        if (closing) {
            return;
        }
        if (failure instanceof MillraceException e && e.code() == ErrorCode.MISCONFIGURED && !everPublished) {
            throw e;
        }
        replaceSlot |= failure instanceof HistoryLostException;
        boolean inUse = failure instanceof StorageException e && e.kind() == StorageException.Kind.IN_USE;
        suspend(inUse ? Health.WAITING : Health.STARTING, String.valueOf(failure.getMessage()));
        Thread.sleep(RETRY);
    }

    /** From Postgres 18 on, a stream whose publication was dropped carries on, empty. */
    private void watchPublication() {
        try {
            while (true) {
                Thread.sleep(PUBLICATION_POLL);
                ReplicationConnection open = connection;
                try {
                    if (open != null && health == Health.ACTIVE && !publication.exists()) {
                        open.close();
                    }
                } catch (DatabaseException e) {
                    LOG.debug("Could not look for the publication: {}", e.getMessage());
                }
            }
        } catch (InterruptedException e) {
            LOG.debug("Stopped watching the publication");
        }
    }

    @Override
    public void close() {
        closing = true;
        watcher.interrupt();
        ReplicationConnection open = connection;
        if (open != null) {
            open.close();
        }
        thread.interrupt();
        Waits.join(thread);
    }
}

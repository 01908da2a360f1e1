package millrace.kafka;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import millrace.change.Bookmark;
import millrace.change.ChangeSink;
import millrace.change.Transaction;
import millrace.engine.Waits;
import org.jspecify.annotations.Nullable;

/**
 * Publishes one run's transactions from a thread of its own, so that the slot is read while Kafka commits. Whatever
 * arrives during one commit is the next batch.
 *
 * <p>Invariant: {@link #durable} never passes what Kafka has acknowledged, since Postgres forgets what lies below it.
 */
final class Publisher implements ChangeSink, AutoCloseable {
    /** Tells nodes that the feed is alive, and keeps a record in the topic however short its retention. */
    private static final Duration HEARTBEAT = Duration.ofSeconds(2);

    private static final long QUEUED_BYTES = 16 << 20;

    private final BatchWriter writer;
    private final FencedProducer producer;
    private final FeedMetrics metrics;
    private final Runnable onPublished;
    private final Runnable onFailure;
    private final Thread thread = Thread.ofPlatform().name("publisher").unstarted(this::run);
    private volatile long durable;

    // Guarded by this.
    private List<Transaction> queued = new ArrayList<>();
    private long queuedBytes;
    private @Nullable Bookmark received;
    private boolean news;
    private @Nullable Exception failure;

    private record Batch(List<Transaction> transactions, Bookmark after) {}

    Publisher(
            BatchWriter writer,
            FencedProducer producer,
            FeedMetrics metrics,
            Runnable onPublished,
            Runnable onFailure) {
        this.writer = writer;
        this.producer = producer;
        this.metrics = metrics;
        this.onPublished = onPublished;
        this.onFailure = onFailure;
    }

    void start() {
        thread.start();
    }

    /** Zero until the first batch is in the topic. */
    long durable() {
        return durable;
    }

    /** What stopped it, if anything has. */
    synchronized @Nullable Exception failure() {
        return failure;
    }

    @Override
    public synchronized void accept(List<Transaction> transactions, Bookmark after, long heapBytes)
            throws InterruptedException {
        while (queuedBytes >= QUEUED_BYTES && failure == null) {
            wait();
        }
        queued.addAll(transactions);
        queuedBytes += heapBytes;
        received = after;
        news = true;
        notifyAll();
    }

    /** Nothing is published before the first delivery, which proves that the slot is this feed's. */
    private synchronized Batch take() throws InterruptedException {
        long deadline = System.nanoTime() + HEARTBEAT.toNanos();
        while (!news && (received == null || deadline - System.nanoTime() > 0)) {
            TimeUnit.NANOSECONDS.timedWait(this, received == null ? HEARTBEAT.toNanos() : deadline - System.nanoTime());
        }
        var batch = new Batch(queued, Objects.requireNonNull(received));
        queued = new ArrayList<>();
        queuedBytes = 0;
        news = false;
        notifyAll();
        return batch;
    }

    private void run() {
        try {
            while (true) {
                publish(take());
            }
        } catch (IOException | InterruptedException | RuntimeException e) {
            synchronized (this) {
                failure = e;
                notifyAll();
            }
            onFailure.run();
        }
    }

    private void publish(Batch batch) throws IOException {
        long start = System.nanoTime();
        try {
            writer.write(batch.transactions(), batch.after(), record -> {
                producer.add(record);
                metrics.bytes.increment(record.length);
            });
            producer.commit();
        } finally {
            batch.transactions().forEach(Transaction::close);
        }
        durable = batch.after().reached();
        metrics.published(batch.transactions().size(), durable, System.nanoTime() - start);
        onPublished.run();
    }

    /** What is unpublished stays in the slot. */
    @Override
    public void close() {
        thread.interrupt();
        Waits.join(thread);
        synchronized (this) {
            queued.forEach(Transaction::close);
        }
    }
}

package millrace.kafka;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Reads the topic by offset, with no consumer group. One thread uses it, but any may {@link #wake} it. */
final class KafkaPartition implements Partition, AutoCloseable {
    /** Several of the feed's heartbeats. */
    static final Duration SILENCE_LIMIT = Duration.ofSeconds(15);

    private static final Duration POLL = Duration.ofMillis(500);

    private final Clients clients;
    private final Consumer<byte[], byte[]> consumer;
    private final TopicPartition partition;

    /** All the records from {@link #fetchedFrom} up to {@link #position}. */
    private final NavigableMap<Long, byte[]> fetched = new TreeMap<>();

    private long fetchedFrom = -1;
    private long position = -1;
    private volatile long lag;

    /** The topic has stood still for longer than a running feed lets it. */
    static final class Silence extends IOException {
        private static final long serialVersionUID = 1;

        Silence() {
            super("the topic has had no news for %d s, so the feed or Kafka is down"
                    .formatted(SILENCE_LIMIT.toSeconds()));
        }
    }

    KafkaPartition(Clients clients) throws IOException {
        this.clients = clients;
        consumer = clients.consumer();
        partition = new TopicPartition(clients.topic(), 0);
        consumer.assign(List.of(partition));
    }

    boolean exists() throws IOException {
        return call(() -> !consumer.partitionsFor(partition.topic()).isEmpty());
    }

    @Override
    public long start() throws IOException {
        return offsetIn(call(() -> consumer.beginningOffsets(List.of(partition))));
    }

    @Override
    public long end() throws IOException {
        return offsetIn(call(() -> consumer.endOffsets(List.of(partition))));
    }

    private long offsetIn(Map<TopicPartition, Long> offsets) {
        return Objects.requireNonNull(offsets.get(partition));
    }

    @Override
    public @Nullable Entry first(long from, long to) throws IOException {
        if (from < fetchedFrom || from > position) {
            consumer.seek(partition, from);
            fetched.clear();
            fetchedFrom = from;
            position = from;
        }
        long movedNanos = System.nanoTime();
        while (fetched.ceilingKey(from) == null && position < to) {
            fetched.clear();
            fetchedFrom = from;
            long before = position;
            position = call(this::fetch);
            if (position != before) {
                movedNanos = System.nanoTime();
            } else if (System.nanoTime() - movedNanos > SILENCE_LIMIT.toNanos()) {
                throw new Silence();
            }
        }
        Map.Entry<Long, byte[]> found = fetched.ceilingEntry(from);
        return found == null || found.getKey() >= to ? null : new Entry(found.getKey(), Chunk.parse(found.getValue()));
    }

    private long fetch() {
        for (ConsumerRecord<byte[], byte[]> record : consumer.poll(POLL)) {
            fetched.put(record.offset(), Objects.requireNonNullElseGet(record.value(), () -> new byte[0]));
        }
        lag = consumer.currentLag(partition).orElse(lag);
        return consumer.position(partition);
    }

    /** How many offsets lay beyond the latest fetch. For any thread. */
    long lag() {
        return lag;
    }

    private <T> T call(Supplier<T> request) throws IOException {
        try {
            return request.get();
        } catch (OffsetOutOfRangeException e) {
            throw new IOException("the topic no longer has the record that was to be read next", e);
        } catch (KafkaException e) {
            throw clients.failure(e);
        }
    }

    /** Fails the present or the next request. */
    void wake() {
        consumer.wakeup();
    }

    @Override
    public void close() {
        Clients.closeUninterrupted(() -> consumer.close(CloseOptions.timeout(Duration.ZERO)));
    }
}

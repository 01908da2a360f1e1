package millrace.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.IntStream;
import millrace.change.Bookmark;
import millrace.change.Transaction;
import millrace.error.MillraceException;
import millrace.log.DataFolder;
import millrace.log.ServedMark;
import millrace.postgres.HistoryLostException;
import millrace.postgres.ReplicationConnection.Slot;
import millrace.postgres.SlotTransactions;
import millrace.postgres.Timelines;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The topic's format and its rules for resuming, on a partition in memory. */
class TopicTest {
    private static final long START = 100;
    private static final Slot SLOT = new Slot("origin", START, Long.MAX_VALUE, false, 0);

    private final MemoryPartition partition = new MemoryPartition();

    /** The transactions of whole batches, by position. */
    private final NavigableMap<Long, List<String>> published = new TreeMap<>();

    private DataFolder folder;
    private String timeline = SLOT.origin();

    private static final class MemoryPartition implements Partition {
        final NavigableMap<Long, byte[]> records = new TreeMap<>();
        long start;
        long end;

        /** Leaves gaps, as Kafka's markers do. */
        void add(byte[] record) {
            records.put(end, record);
            end += 1 + record.length % 3;
        }

        void forgetBelow(long offset) {
            records.headMap(offset).clear();
            start = offset;
        }

        @Override
        public long start() {
            return start;
        }

        @Override
        public long end() {
            return end;
        }

        @Override
        public Entry first(long from, long to) throws IOException {
            Map.Entry<Long, byte[]> found =
                    records.subMap(from, true, to, false).firstEntry();
            if (found == null && to > end) {
                throw new KafkaPartition.Silence();
            }
            return found == null ? null : new Entry(found.getKey(), Chunk.parse(found.getValue()));
        }
    }

    @BeforeEach
    void lock(@TempDir Path dir) {
        folder = DataFolder.lock(dir);
    }

    @AfterEach
    void unlock() {
        folder.close();
    }

    private BatchWriter run(Slot slot, int chunkBytes) throws IOException {
        Partition.Entry tail = partition.tail();
        return new BatchWriter("database", tail == null ? null : tail.chunk(), slot, chunkBytes);
    }

    /** Publishes a transaction for each list of values, ten apart, unless it dies after so many chunks. */
    private boolean publish(BatchWriter writer, List<List<String>> contents, int chunks) throws IOException {
        long position = writer.published().reached();
        List<Transaction> batch = new ArrayList<>();
        for (List<String> values : contents) {
            batch.add(SlotTransactions.inserting(position, values, folder));
            position += 10;
        }
        int limit = partition.records.size() + chunks;
        try {
            writer.write(batch, new Bookmark(timeline, position, 0, 0), record -> {
                if (partition.records.size() == limit) {
                    throw new IOException("killed");
                }
                partition.add(record);
            });
            batch.forEach(each -> published.put(each.position(), SlotTransactions.describe(each)));
            return true;
        } catch (IOException killed) {
            return false;
        } finally {
            batch.forEach(Transaction::close);
        }
    }

    private void publish(BatchWriter writer, String... values) throws IOException {
        assertThat(publish(writer, List.of(List.of(values)), 1000)).isTrue();
    }

    private List<List<String>> read(Partition.Entry tail, long resumeAt) throws Exception {
        List<List<String>> delivered = new ArrayList<>();
        try {
            new BatchReader(partition, tail, folder).stream(resumeAt, (transactions, after, _) -> {
                for (Transaction transaction : transactions) {
                    assertThat(transaction.position()).isLessThan(after.reached());
                    delivered.add(SlotTransactions.describe(transaction));
                    transaction.close();
                }
            });
        } catch (KafkaPartition.Silence end) {
            return delivered;
        }
        throw new AssertionError("A stream ends only by failing");
    }

    private List<List<String>> read(long resumeAt) throws Exception {
        return read(partition.tail(), resumeAt);
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3, 4})
    void aReaderGetsEachTransactionOnceFromAnyPointWhereverFeedsDie(long seed) throws Exception {
        var random = new SplittableRandom(seed);
        BatchWriter writer = run(SLOT, 50);
        publish(writer, "first");
        int deaths = 0;
        for (int step = 0; step < 30; step++) {
            List<List<String>> contents = IntStream.range(0, random.nextInt(4))
                    .mapToObj(_ -> random.ints(random.nextInt(4), 0, 60)
                            .mapToObj("x"::repeat)
                            .toList())
                    .toList();
            if (!publish(writer, contents, random.nextInt(12))) {
                writer = run(SLOT, random.nextInt(20, 80));
                assertThat(writer.gap()).isNull();
                deaths++;
            }
        }
        assertThat(deaths).isPositive();
        for (long point = START; point <= writer.published().reached(); point += 5) {
            assertThat(read(point))
                    .as("from %d", point)
                    .containsExactlyElementsOf(published.tailMap(point).values());
        }
    }

    @Test
    void aTransactionLargerThanMemoryAllowsIsCutAndSpilled() throws Exception {
        publish(run(SLOT, BatchWriter.CHUNK_BYTES), "a".repeat(3 << 20), "b".repeat(2 << 20), "c".repeat(1 << 20), "d");
        assertThat(partition.records.values())
                .hasSize(25)
                .allMatch(record -> record.length < BatchWriter.CHUNK_BYTES + 256);
        assertThat(read(START).equals(List.copyOf(published.values()))).isTrue();
    }

    @Test
    void retentionCostsOnlyTheReadersThatNeedWhatItTook() throws Exception {
        BatchWriter writer = run(SLOT, 50);
        publish(writer, "first");
        long second = partition.end;
        publish(writer, "second".repeat(30));
        publish(writer, "third");

        partition.forgetBelow(second);
        assertThat(read(START + 10)).hasSize(2);
        assertThatThrownBy(() -> read(START)).isInstanceOf(HistoryLostException.class);

        partition.forgetBelow(second + 1);
        assertThatThrownBy(() -> read(START + 10)).isInstanceOf(HistoryLostException.class);
        assertThat(read(START + 20)).hasSize(1);
    }

    @Test
    void aRecordLostFromTheMiddleIsAGap() throws Exception {
        BatchWriter writer = run(SLOT, 50);
        for (int i = 0; i < 3; i++) {
            publish(writer, "value".repeat(20));
        }
        long lastBatch =
                partition.last(partition.end, chunk -> chunk.batch() < 2).offset();
        for (long offset :
                List.copyOf(partition.records.headMap(lastBatch, true).keySet())) {
            byte[] lost = partition.records.remove(offset);
            assertThatThrownBy(() -> read(START)).isInstanceOf(HistoryLostException.class);
            partition.records.put(offset, lost);
        }
    }

    @Test
    void aFeedBeginsANewHistoryUnlessTheSlotContinuesTheTopic() throws Exception {
        BatchWriter first = run(SLOT, 50);
        assertThat(first.gap()).isEqualTo("the topic is empty");
        publish(first, "old");
        String origin = Origins.of(partition.tail().chunk());
        assertThat(run(SLOT, 50).published().reached()).isEqualTo(START + 10);
        assertThat(List.of(
                        new Slot("origin", START, Long.MAX_VALUE, true, 0),
                        new Slot("origin", START + 11, Long.MAX_VALUE, false, 0),
                        new Slot("origin", START, START + 9, false, 0),
                        new Slot("another", START, Long.MAX_VALUE, false, 0)))
                .allSatisfy(slot -> assertThat(run(slot, 50).gap()).isNotNull());

        published.clear();
        publish(run(new Slot("origin", 50, 50, true, 0), 50), "restored");
        assertThat(Origins.of(partition.tail().chunk())).isNotEqualTo(origin);
        assertThat(read(50)).containsExactlyElementsOf(published.values());
        assertThatThrownBy(() -> read(40)).isInstanceOf(HistoryLostException.class);
    }

    @Test
    void aNewRunOfTheFeedBreaksTheStreamOnce() throws Exception {
        publish(run(SLOT, 50), "before");
        Partition.Entry connected = partition.tail();
        publish(run(SLOT, 50), "after");
        assertThatThrownBy(() -> read(connected, START)).hasMessageContaining("connected anew");
        assertThat(read(START)).hasSize(2);
    }

    /** The run of a feed that finds a promoted standby, which has all that the topic has. */
    private BatchWriter failOver() throws IOException {
        var forks = new Timelines(Map.of(timeline, Long.MAX_VALUE));
        timeline += "'s standby";
        BatchWriter writer = run(new Slot(timeline, START, Long.MAX_VALUE, false, 0, forks), 50);
        assertThat(writer.gap()).isNull();
        return writer;
    }

    @ParameterizedTest
    @ValueSource(longs = {0, 1})
    void aNodeOutlivesFailoversUnlessItServedMoreThanTheTopicHad(long beyond) throws Exception {
        BatchWriter first = run(SLOT, 50);
        publish(first, "one");
        Slot before = Origins.slot(partition, partition.tail());
        var stored = new Bookmark(before.origin(), before.walEnd(), 0, 0);
        publish(first, "two");
        try (ServedMark served = ServedMark.open(folder, before)) {
            served.raise(first.published().reached() + beyond);
        }
        publish(failOver(), "three".repeat(30));
        publish(failOver(), "four");

        Slot after = Origins.slot(partition, partition.tail());
        assertThat(ServedMark.gapAfter(folder, after, stored, stored.reached()) == null)
                .isEqualTo(beyond == 0);
        assertThat(read(stored.reached())).hasSize(3);

        publish(run(new Slot(timeline, START, Long.MAX_VALUE, true, 0), 50), "another history");
        assertThat(Origins.slot(partition, partition.tail()).gapAfter(stored, stored.reached()))
                .isNotNull();
    }

    @Test
    void aNewTimelineBreaksAStreamThatBeganWithinItsFirstBatch() throws Exception {
        publish(run(SLOT, 50), "before");
        long next = partition.end;
        publish(failOver(), "after".repeat(30));
        Partition.Entry connected = partition.first(next, partition.end);
        assertThatThrownBy(() -> read(connected, START)).hasMessageContaining("connected anew");
    }

    @Test
    void othersRecordsAreRefused() throws Exception {
        publish(run(SLOT, 50), "value");
        byte[] newer = partition.records.firstEntry().getValue().clone();
        newer[4]++;
        assertThatThrownBy(() -> Chunk.parse(newer)).hasMessageContaining("newer Millrace");
        assertThatThrownBy(() -> Chunk.parse("{\"a\":1}".getBytes(UTF_8))).hasMessageContaining("topic of its own");
        assertThatThrownBy(() -> Chunk.parse(new byte[0])).isInstanceOf(MillraceException.class);
        assertThatThrownBy(() -> partition.tail().chunk().requireDatabase("other"))
                .hasMessageContaining("The topic carries database");
    }

    @Test
    void clientPropertiesCanNeitherBreakThePromisesNorReachTheLog() {
        assertThatThrownBy(() -> new KafkaSettings("127.0.0.1:0", "t", Map.of("acks", "1")))
                .hasMessageContaining("Remove acks");
        assertThatThrownBy(() -> new KafkaSettings(
                        "127.0.0.1:0", "t", Map.of("security_protocol", "SSL", "ssl.truststore.type", "PEM")))
                .hasMessageContaining("Add security.protocol");
        var settings = new KafkaSettings(
                "127.0.0.1:0",
                "t",
                Map.of(
                        "security.protocol", "SASL_PLAINTEXT",
                        "sasl.mechanism", "PLAIN",
                        "sasl.jaas.config", "Module required password=half hunter2;"));
        assertThat(settings.toString()).doesNotContain("hunter2");
        assertThatThrownBy(() -> new Clients(settings).consumer())
                .hasMessageContaining("--kafka-config")
                .hasMessageContaining("***")
                .hasMessageNotContaining("hunter2");
    }
}

package millrace.kafka;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import millrace.change.Bookmark;
import millrace.postgres.ReplicationConnection.Slot;

/** Makes the topic end with a commit that Postgres never made, as it does once an older backup has been restored. */
public final class FalseCommit {
    private FalseCommit() {}

    public static void append(String brokers, String topic, long end) throws IOException {
        var clients = new Clients(new KafkaSettings(brokers, topic, Map.of()));
        try (var partition = new KafkaPartition(clients);
                var producer = new FencedProducer(clients)) {
            producer.takeOver();
            Chunk tail = partition.tail().chunk();
            String origin = tail.published().origin();
            new BatchWriter(tail.run().database(), tail, new Slot(origin, 0, end, false, 0), BatchWriter.CHUNK_BYTES)
                    .write(List.of(), new Bookmark(origin, end, end - 1, 1), producer);
            producer.commit();
        }
    }
}

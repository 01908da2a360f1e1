package millrace.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.Map;

/** Reads the topic itself, since a node would pass over a repeated batch and its clients would never know. */
public record TopicAudit(long batches, long abandoned, long mostChunks) {
    /** Requires one history, in which each batch starts exactly where the last whole one ended. */
    public static TopicAudit of(String brokers, String topic) throws IOException {
        long batches = 0;
        long abandoned = 0;
        long mostChunks = 0;
        try (var partition = new KafkaPartition(new Clients(new KafkaSettings(brokers, topic, Map.of())))) {
            long end = partition.end();
            Chunk before = null;
            for (var entry = partition.first(0, end); entry != null; entry = partition.first(entry.offset() + 1, end)) {
                Chunk chunk = entry.chunk();
                if (before != null) {
                    assertThat(chunk.run().history()).isEqualTo(before.run().history());
                    assertThat(chunk.from()).isEqualTo(before.published().reached());
                    assertThat(chunk.published().reached()).isGreaterThanOrEqualTo(chunk.from());
                    assertThat(chunk.batch()).isEqualTo(before.batch() + (chunk.index() == 0 ? 1 : 0));
                    assertThat(chunk.index()).isIn(0, before.index() + 1);
                    abandoned += chunk.index() == 0 && !before.last() ? 1 : 0;
                }
                batches += chunk.last() ? 1 : 0;
                mostChunks = Math.max(mostChunks, chunk.index() + 1);
                before = chunk;
            }
        }
        return new TopicAudit(batches, abandoned, mostChunks);
    }
}

package millrace.kafka;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import millrace.kafka.Partition.Entry;
import millrace.postgres.ReplicationConnection.Slot;
import millrace.postgres.Timelines;

/**
 * Describes the topic to an engine as a slot, so that the engine judges a failover as it would on its own.
 *
 * <p>The feed goes on with a history if the new primary has all that the topic has. But a node's subsets come from
 * Postgres, and can have shown more. So an origin names the timeline too, and one that has ended is taken to fork where
 * the topic left it, which is never beyond its true fork.
 */
final class Origins {
    private Origins() {}

    /** What an engine's bookmarks call this chunk's history and timeline. */
    static String of(Chunk chunk) {
        return "kafka/" + chunk.run().history() + "/" + chunk.published().origin();
    }

    /** It has confirmed nothing, since only a search tells how far back the topic goes. */
    static Slot slot(Partition partition, Entry tail) throws IOException {
        return new Slot(of(tail.chunk()), 0, tail.chunk().published().reached(), false, 0, earlier(partition, tail));
    }

    private static Timelines earlier(Partition partition, Entry tail) throws IOException {
        Entry oldest = Objects.requireNonNullElse(partition.first(partition.start(), tail.offset()), tail);
        Map<String, Long> forks = new HashMap<>();
        Entry later = tail;
        while (!of(later.chunk()).equals(of(oldest.chunk()))) {
            String origin = of(later.chunk());
            Entry left = partition.last(later.offset(), chunk -> !of(chunk).equals(origin));
            if (left == null || !left.chunk().sharesHistoryWith(tail.chunk())) {
                break;
            }
            forks.put(of(left.chunk()), left.chunk().published().reached());
            later = left;
        }
        return new Timelines(forks);
    }
}

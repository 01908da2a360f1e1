package millrace.kafka;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.util.Objects;
import java.util.function.LongSupplier;
import millrace.change.Bookmark;
import millrace.change.ChangeSink;
import millrace.change.Spill;
import millrace.postgres.Database;
import millrace.postgres.Publication;
import millrace.postgres.ReplicationConnection.Slot;
import millrace.postgres.SharedStream;
import millrace.postgres.Upstream;
import org.jspecify.annotations.Nullable;

/** Lets an engine follow a feed's topic in place of a slot. It takes no lock, and confirms nothing to anyone. */
public final class TopicUpstream implements Upstream.Factory {
    private final Clients clients;
    private volatile @Nullable KafkaPartition latest;

    /** Where the topic ended when it fell silent. There is no use in following it again until that changes. */
    private long silentAt = -1;

    public TopicUpstream(KafkaSettings settings, MeterRegistry registry) {
        clients = new Clients(settings);
        Gauge.builder("millrace.kafka.lag.offsets", this::lag)
                .description("Offsets of the topic that this node has yet to fetch")
                .register(registry);
    }

    private long lag() {
        KafkaPartition partition = latest;
        return partition == null ? 0 : partition.lag();
    }

    @Override
    public Upstream open(Database database) throws IOException {
        var partition = new KafkaPartition(clients);
        latest = partition;
        return new Connection(database, partition);
    }

    private final class Connection implements Upstream {
        private final Thread owner = Thread.currentThread();
        private final Database database;
        private final KafkaPartition partition;
        private Partition.@Nullable Entry tail;

        Connection(Database database, KafkaPartition partition) {
            this.database = database;
            this.partition = partition;
        }

        @Override
        public boolean isShared() {
            return true;
        }

        @Override
        public boolean tryLock() {
            return true;
        }

        @Override
        public Slot prepare(Publication publication, boolean startAfresh) throws IOException {
            Partition.Entry found = partition.exists() ? partition.tail() : null;
            if (found == null) {
                throw new IOException("no feed has written to the topic " + clients.topic());
            }
            if (found.offset() == silentAt) {
                throw new KafkaPartition.Silence();
            }
            silentAt = -1;
            // After a failover the former primary may still be up, and hold connections from before the address moved.
            database.closeConnections();
            found.chunk().requireDatabase(SharedStream.identity(database));
            if (!publication.join()) {
                throw new IOException("the feed has yet to create the publication");
            }
            tail = found;
            return Origins.slot(partition, found);
        }

        @Override
        public Bookmark beginning(Slot slot) throws InterruptedException {
            SharedStream.awaitOpenTransactions(database);
            return new Bookmark(slot.origin(), slot.walEnd(), 0, 0);
        }

        @Override
        public void stream(
                Slot start, Bookmark read, long resumeAt, ChangeSink sink, LongSupplier durable, Spill.Factory spills)
                throws IOException, InterruptedException {
            var reader = new BatchReader(partition, Objects.requireNonNull(tail), spills);
            try {
                reader.stream(resumeAt, sink);
            } catch (KafkaPartition.Silence e) {
                silentAt = reader.lastOffset();
                throw e;
            }
        }

        @Override
        public void close() {
            if (Thread.currentThread().equals(owner)) {
                partition.close();
            } else {
                partition.wake();
            }
        }
    }
}

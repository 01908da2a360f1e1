package millrace.kafka;

import java.io.IOException;
import java.time.Duration;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;

/** The topic's one writer. Records reach readers in Kafka transactions, and none do once another has taken over. */
final class FencedProducer implements BatchWriter.Records, AutoCloseable {
    /** A Kafka transaction has a time limit and a Postgres one has no size limit, so a large batch takes several. */
    private static final long COMMIT_BYTES = 16 << 20;

    private final Clients clients;
    private final Producer<byte[], byte[]> producer;
    private long uncommittedBytes;

    FencedProducer(Clients clients) throws IOException {
        this.clients = clients;
        producer = clients.producer();
    }

    /** Fences every earlier writer and settles its last transaction, after which the topic's end stands still. */
    void takeOver() throws IOException {
        call(producer::initTransactions);
    }

    @Override
    public void add(byte[] record) throws IOException {
        if (uncommittedBytes >= COMMIT_BYTES) {
            commit();
        }
        if (uncommittedBytes == 0) {
            call(producer::beginTransaction);
        }
        uncommittedBytes += record.length;
        call(() -> {
            // A send that fails fails the commit.
            var _ = producer.send(new ProducerRecord<>(clients.topic(), 0, null, record));
        });
    }

    /** Returns once all the in-sync replicas have what was added. */
    void commit() throws IOException {
        call(producer::commitTransaction);
        uncommittedBytes = 0;
    }

    private void call(Runnable request) throws IOException {
        try {
            request.run();
        } catch (KafkaException | IllegalStateException e) {
            throw clients.failure(e);
        }
    }

    @Override
    public void close() {
        Clients.closeUninterrupted(() -> producer.close(Duration.ZERO));
    }
}

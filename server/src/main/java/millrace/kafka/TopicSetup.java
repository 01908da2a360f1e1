package millrace.kafka;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Creates the topic, or checks that the one which exists can hold a feed. */
final class TopicSetup {
    private static final Logger LOG = LoggerFactory.getLogger(TopicSetup.class);
    private static final int LEAST_MESSAGE_BYTES = 2 * BatchWriter.CHUNK_BYTES;

    private TopicSetup() {}

    static void ensure(Clients clients) throws IOException, InterruptedException {
        Admin admin = clients.admin();
        try {
            try {
                check(admin, clients.topic());
            } catch (ExecutionException e) {
                if (!(e.getCause() instanceof UnknownTopicOrPartitionException)) {
                    throw e;
                }
                create(admin, clients.topic());
            }
        } catch (ExecutionException e) {
            throw e.getCause() instanceof TopicExistsException
                    ? new IOException("the topic is being created or deleted")
                    : clients.failure(e);
        } finally {
            Clients.closeUninterrupted(() -> admin.close(Duration.ZERO));
        }
    }

    /** Its replication and its retention are the broker's defaults. */
    private static void create(Admin admin, String topic) throws ExecutionException, InterruptedException {
        var wanted = new NewTopic(topic, Optional.of(1), Optional.empty())
                .configs(Map.of("cleanup.policy", "delete", "max.message.bytes", Integer.toString(1 << 20)));
        admin.createTopics(List.of(wanted)).all().get();
        LOG.info("Created the topic {}", topic);
    }

    private static void check(Admin admin, String topic) throws ExecutionException, InterruptedException {
        TopicDescription found = Objects.requireNonNull(
                admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic));
        if (found.partitions().size() != 1) {
            throw unfit(topic, "one partition, since commits have one order");
        }
        var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
        Config config = Objects.requireNonNull(
                admin.describeConfigs(List.of(resource)).all().get().get(resource));
        if (config.get("cleanup.policy").value().contains("compact")) {
            throw unfit(topic, "cleanup.policy=delete");
        }
        if (Integer.parseInt(config.get("max.message.bytes").value()) < LEAST_MESSAGE_BYTES) {
            throw unfit(topic, "a max.message.bytes of at least " + LEAST_MESSAGE_BYTES);
        }
    }

    private static MillraceException unfit(String topic, String need) {
        return new MillraceException(ErrorCode.MISCONFIGURED, "The topic %s must have %s.".formatted(topic, need));
    }
}

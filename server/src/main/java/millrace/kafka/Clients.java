package millrace.kafka;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Makes Kafka's clients, and words their failures without the secrets that they were given. */
final class Clients {
    private static final Map<String, String> DEFAULTS = Map.of(
            "client.id", "millrace",
            "compression.type", "lz4",
            "linger.ms", "0",
            "request.timeout.ms", "10000",
            "default.api.timeout.ms", "10000",
            "max.block.ms", "15000",
            "delivery.timeout.ms", "15000",
            // A fetch is limited in compressed bytes, so only this limits what one poll inflates.
            "max.poll.records", "64",
            // A seek waits for the fetch that is under way.
            "fetch.max.wait.ms", "100");

    /** What the promises rest on. No metrics go to the broker either. */
    private static final Map<String, String> FIXED = Map.of(
            "acks", "all",
            "enable.idempotence", "true",
            "isolation.level", "read_committed",
            "auto.offset.reset", "none",
            "enable.auto.commit", "false",
            "allow.auto.create.topics", "false",
            "enable.metrics.push", "false");

    private static final Set<String> OURS = Set.of("bootstrap.servers", "transactional.id", "group.id");
    private static final Pattern SECRET_NAME = Pattern.compile("password|secret|jaas|\\.key$");
    private static final Pattern LOGIN_OPTION = Pattern.compile("\\s(username|password)=");

    private final KafkaSettings settings;

    Clients(KafkaSettings settings) {
        this.settings = settings;
    }

    static boolean isFixed(String property) {
        return FIXED.containsKey(property) || OURS.contains(property);
    }

    String topic() {
        return settings.topic();
    }

    Consumer<byte[], byte[]> consumer() throws IOException {
        return create(all -> new KafkaConsumer<>(all, new ByteArrayDeserializer(), new ByteArrayDeserializer()));
    }

    /** All feeds of a topic have one transactional id, by which the broker fences all but the latest. */
    Producer<byte[], byte[]> producer() throws IOException {
        return create(all -> {
            all.put("transactional.id", "millrace-feed-" + topic());
            return new KafkaProducer<>(all, new ByteArraySerializer(), new ByteArraySerializer());
        });
    }

    Admin admin() throws IOException {
        return create(Admin::create);
    }

    private <T> T create(Function<Map<String, Object>, T> constructor) throws IOException {
        Map<String, Object> all = new HashMap<>(DEFAULTS);
        all.putAll(settings.properties());
        all.putAll(FIXED);
        all.put("bootstrap.servers", settings.brokers());
        try {
            return constructor.apply(all);
        } catch (KafkaException e) {
            String reason = reason(e);
            // A name that does not resolve yet is usual while containers start.
            if (reason.contains("No resolvable bootstrap")) {
                throw new IOException("no address is known for " + settings.brokers());
            }
            throw new MillraceException(ErrorCode.MISCONFIGURED, "Kafka's client refuses --kafka-config: " + reason);
        }
    }

    /**
     * Gives the exception to throw for a failure that a retry may mend.
     *
     * @throws MillraceException if only an administrator can
     */
    IOException failure(Throwable failure) {
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof AuthenticationException || cause instanceof AuthorizationException) {
                throw new MillraceException(
                        ErrorCode.MISCONFIGURED,
                        "Kafka refuses access (%s). Check --kafka-config and the broker's ACLs."
                                .formatted(reason(cause)));
            }
            if (cause instanceof TimeoutException) {
                return new IOException("Kafka does not answer for " + settings);
            }
        }
        return new IOException("Kafka: " + reason(failure));
    }

    /** The first cause's message. Those of bad settings quote pieces of them, so each word of a secret is hidden. */
    private String reason(Throwable failure) {
        Throwable root = failure;
        while (root.getCause() != null) {
            root = root.getCause();
        }
        String reason = root.getMessage() == null ? root.getClass().getSimpleName() : root.getMessage();
        List<String> words = new ArrayList<>();
        settings.properties().forEach((name, value) -> {
            if (SECRET_NAME.matcher(name).find()) {
                words.addAll(List.of(LOGIN_OPTION.matcher(value).replaceAll(" ").split("[^\\p{L}\\p{N}]+", -1)));
            }
        });
        words.removeIf(String::isEmpty);
        words.sort(Comparator.comparingInt(String::length).reversed());
        for (String word : words) {
            reason = reason.replaceAll("(?<![\\p{L}\\p{N}])" + word + "(?![\\p{L}\\p{N}])", "***");
        }
        return reason;
    }

    /** Kafka's clients give up closing on a thread that has been interrupted. */
    static void closeUninterrupted(Runnable close) {
        boolean interrupted = Thread.interrupted();
        try {
            close.run();
        } catch (KafkaException e) {
            // Whatever was under way is the next connection's to find out about.
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}

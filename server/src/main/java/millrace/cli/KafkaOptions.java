package millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static millrace.error.MillraceException.misconfigured;

import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Collectors;
import millrace.kafka.KafkaSettings;
import org.apache.commons.io.input.BOMInputStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that name the topic between a feed and its nodes. */
final class KafkaOptions {
    @Option(names = "--kafka", paramLabel = "HOST:PORT", description = "The feed's Kafka brokers, separated by commas.")
    @Nullable
    String brokers;

    @Option(names = "--kafka-topic", paramLabel = "NAME", description = "The feed's topic (millrace-<stream id>).")
    @Nullable
    String topic;

    @Option(
            names = "--kafka-config",
            paramLabel = "FILE",
            description = "Properties for Kafka's client, such as those of TLS and SASL.")
    @Nullable
    Path config;

    /** Null if no broker is named. */
    @Nullable
    KafkaSettings settings(String streamId) {
        if (brokers == null) {
            if (topic != null || config != null) {
                throw misconfigured("--kafka-topic and --kafka-config need brokers: give --kafka too.");
            }
            return null;
        }
        return new KafkaSettings(
                brokers, topic == null ? "millrace-" + streamId : topic, config == null ? Map.of() : read(config));
    }

    private static Map<String, String> read(Path file) {
        var properties = new Properties();
        try (Reader reader =
                new InputStreamReader(BOMInputStream.builder().setPath(file).get(), UTF_8.newDecoder())) {
            properties.load(reader);
        } catch (IOException | IllegalArgumentException e) {
            throw misconfigured("--kafka-config must be a readable properties file in UTF-8, and " + file + " is not.");
        }
        return properties.stringPropertyNames().stream()
                .collect(Collectors.toMap(name -> name, properties::getProperty));
    }
}

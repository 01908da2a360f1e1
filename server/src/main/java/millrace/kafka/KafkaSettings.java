package millrace.kafka;

import static millrace.error.MillraceException.misconfigured;

import java.util.Map;

/**
 * How to reach the topic.
 *
 * @param brokers {@code host:port}, separated by commas
 * @param properties for Kafka's clients, such as those of TLS and SASL. They may hold secrets.
 */
public record KafkaSettings(String brokers, String topic, Map<String, String> properties) {
    private static final String BROKER = "([\\w.-]+|\\[[\\p{XDigit}:.]+]):\\d{1,5}";

    public KafkaSettings {
        properties = Map.copyOf(properties);
        // The text is never quoted, since a slip may have put a password in it.
        if (!brokers.matches(BROKER + "(, *" + BROKER + ")*")) {
            throw misconfigured("Write --kafka as host:port, with commas between several brokers.");
        }
        if (!topic.matches("[\\w.-]{1,200}") || topic.matches("\\.\\.?")) {
            throw misconfigured("--kafka-topic must be 1 to 200 letters, digits, dots, dashes or underscores.");
        }
        for (String name : properties.keySet()) {
            if (Clients.isFixed(name)) {
                throw misconfigured("Remove " + name + " from --kafka-config, since Millrace sets it.");
            }
        }
        // Kafka's client passes over a name that it does not know, and would then talk in the clear.
        if (!properties.containsKey("security.protocol")
                && properties.keySet().stream().anyMatch(name -> name.startsWith("ssl.") || name.startsWith("sasl."))) {
            throw misconfigured("Add security.protocol to --kafka-config, or its ssl and sasl properties do nothing.");
        }
    }

    @Override
    public String toString() {
        return "topic " + topic + " at " + brokers;
    }
}

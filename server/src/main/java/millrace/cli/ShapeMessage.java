package millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One message of a shape's log, as a client reads it.
 *
 * @param json as the server sent it
 * @param operation null for a control message
 * @param old the former values of the columns that an update changed
 */
record ShapeMessage(
        String json, @Nullable String operation, Map<String, @Nullable String> row, Map<String, @Nullable String> old) {
    private static final JsonFactory JSON = JsonFactory.builder()
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxStringLength(Integer.MAX_VALUE)
                    .build())
            .build();

    /** Reads a response's array. */
    static void readAll(byte[] body, Consumer<ShapeMessage> sink) throws IOException {
        try (JsonParser parser = JSON.createParser(body)) {
            if (parser.nextToken() != JsonToken.START_ARRAY) {
                throw new IOException("not an array of messages");
            }
            while (parser.nextToken() == JsonToken.START_OBJECT) {
                sink.accept(read(parser, body));
            }
        }
    }

    private static ShapeMessage read(JsonParser parser, byte[] body) throws IOException {
        int start = (int) parser.currentTokenLocation().getByteOffset();
        Map<String, Map<String, @Nullable String>> parts = new HashMap<>();
        while (parser.nextToken() == JsonToken.FIELD_NAME) {
            String name = parser.currentName();
            if (parser.nextToken() == JsonToken.START_OBJECT) {
                parts.put(name, scalars(parser));
            }
            parser.skipChildren();
        }
        int end = (int) parser.currentTokenLocation().getByteOffset() + 1;
        return new ShapeMessage(
                new String(body, start, end - start, UTF_8),
                parts.getOrDefault("headers", Map.of()).get("operation"),
                parts.getOrDefault("value", Map.of()),
                parts.getOrDefault("old_value", Map.of()));
    }

    private static Map<String, @Nullable String> scalars(JsonParser parser) throws IOException {
        Map<String, @Nullable String> members = new LinkedHashMap<>();
        while (parser.nextToken() == JsonToken.FIELD_NAME) {
            String name = parser.currentName();
            if (parser.nextToken().isScalarValue()) {
                members.put(name, parser.getValueAsString());
            }
            parser.skipChildren();
        }
        return members;
    }

    /** The words of an error's body, each after the parameter that it blames. Empty if the body is not JSON. */
    static String complaint(byte[] body) {
        List<String> words = new ArrayList<>();
        try (JsonParser parser = JSON.createParser(body)) {
            for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
                if (token == JsonToken.VALUE_STRING
                        && parser.getParsingContext().inArray()) {
                    words.add(parser.getParsingContext().getParent().getCurrentName() + ": "
                            + withoutLocation(parser.getText()));
                } else if (token == JsonToken.VALUE_STRING && !"code".equals(parser.currentName())) {
                    words.add(parser.getText());
                }
            }
        } catch (IOException e) {
            return "";
        }
        return String.join(". ", words);
    }

    /** The protocol shifts some errors' locations for Electric's clients, which would mislead a person. */
    private static String withoutLocation(String fault) {
        return fault.replaceFirst("^At location \\d+: ", "");
    }

    /** A sign and the row on one line, as in {@code ~ id=7 title="Fix" -> "Fix login"}. */
    String readable() {
        var line = new StringBuilder("insert".equals(operation) ? "+" : "delete".equals(operation) ? "-" : "~");
        row.forEach((column, value) -> {
            line.append(' ').append(spell(column)).append('=');
            if (old.containsKey(column)) {
                line.append(spell(old.get(column))).append(" -> ");
            }
            line.append(spell(value));
        });
        return line.toString();
    }

    /** Quoted wherever it could be taken for anything else. */
    private static String spell(@Nullable String text) {
        if (text == null) {
            return "NULL";
        }
        boolean plain = !text.isEmpty()
                && !text.equals("NULL")
                && text.chars().allMatch(each -> Character.isLetterOrDigit(each) || "_.:+-/@".indexOf(each) >= 0);
        return plain ? text : '"' + Harmless.text(text.replace("\\", "\\\\").replace("\"", "\\\"")) + '"';
    }
}

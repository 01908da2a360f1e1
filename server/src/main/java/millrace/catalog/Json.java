package millrace.catalog;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A small, read-only JSON tree. Scalars are kept as text, and an absent member reads as null. */
public record Json(@Nullable String scalar, List<Json> items, Map<String, Json> members) {
    private static final JsonFactory FACTORY = new JsonFactory();
    private static final Json NULL = new Json(null, List.of(), Map.of());

    public static Json parse(String text) {
        try (JsonParser parser = FACTORY.createParser(text)) {
            parser.nextToken();
            return read(parser);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Json read(JsonParser parser) throws IOException {
        return switch (parser.currentToken()) {
            case START_ARRAY -> {
                var items = new ArrayList<Json>();
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    items.add(read(parser));
                }
                yield new Json(null, items, Map.of());
            }
            case START_OBJECT -> {
                var members = new HashMap<String, Json>();
                while (parser.nextToken() != JsonToken.END_OBJECT) {
                    String name = parser.currentName();
                    parser.nextToken();
                    members.put(name, read(parser));
                }
                yield new Json(null, List.of(), members);
            }
            case VALUE_NULL -> NULL;
            default -> new Json(parser.getText(), List.of(), Map.of());
        };
    }

    public Json get(String name) {
        return members.getOrDefault(name, NULL);
    }

    public boolean isNull() {
        return equals(NULL);
    }

    public String text() {
        return Objects.requireNonNull(scalar);
    }

    public String text(String name) {
        return get(name).text();
    }

    /** The items of an array of scalars. None for null. */
    public List<String> texts() {
        return items.stream().map(Json::text).toList();
    }

    /** An OID above 2^31 wraps, as it does on the wire. */
    public int integer() {
        return (int) Long.parseLong(text());
    }

    public int integer(String name) {
        return get(name).integer();
    }

    public boolean flag(String name) {
        return "true".equals(get(name).scalar);
    }
}

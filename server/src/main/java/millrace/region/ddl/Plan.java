package millrace.region.ddl;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A JSON object for {@code run_ddl}, or a part of one. The file {@code run.sql} lists the members. */
final class Plan {
    private final Map<String, Object> members = new LinkedHashMap<>();

    static Plan of(String kind, String sql) {
        return new Plan().with("kind", kind).with("sql", sql);
    }

    /** A statement to run with the name of some relation between its two halves. */
    static Plan step(String on, String head, String tail) {
        return new Plan().with("on", on).with("head", head).with("tail", tail);
    }

    /** The value is a string, a boolean, a plan or a list of these. Null leaves the member out. */
    Plan with(String name, @Nullable Object value) {
        if (value != null) {
            members.put(name, value);
        }
        return this;
    }

    String json() {
        return json(this);
    }

    private static String json(Object value) {
        return switch (value) {
            case Plan plan ->
                plan.members.entrySet().stream()
                        .map(member -> json(member.getKey()) + ":" + json(member.getValue()))
                        .collect(joining(",", "{", "}"));
            case List<?> items -> items.stream().map(Plan::json).collect(joining(",", "[", "]"));
            case String text -> '"' + new String(JsonStringEncoder.getInstance().quoteAsString(text)) + '"';
            default -> value.toString();
        };
    }
}

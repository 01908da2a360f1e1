package millrace.shape;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds the parts of a message that this package wrote. Its text has a character for each byte, so values are copied
 * and never decoded, and the members' order is the one that {@link Projection} and {@link ChangeEncoder} give them.
 *
 * <p>A quote within a JSON string follows a backslash, so a search for a comma and a quoted name finds only a member.
 */
final class StoredMessage {
    private static final String KEY = "{\"key\":";
    private static final String VALUE = ",\"value\":";
    private static final String OLD_VALUE = ",\"old_value\":";
    private static final String OPERATION = ",\"headers\":{\"operation\":\"";
    private static final String RELATION = ",\"relation\":[";
    private static final String EVENT = "{\"headers\":{\"event\":\"move-";

    enum Kind {
        INSERT,
        UPDATE,
        DELETE,
        MOVE_IN,
        MOVE_OUT,
        SNAPSHOT_END
    }

    final String text;
    final Kind kind;
    /** With its quotes, and empty if the message is not about a row. */
    final String key;
    /** The members of its value, each a name, a colon and a string or null. */
    final List<String> members = new ArrayList<>();

    private final int headers;

    StoredMessage(String text) {
        this.text = text;
        if (!text.startsWith(KEY)) {
            key = "";
            headers = 0;
            kind = !text.startsWith(EVENT)
                    ? Kind.SNAPSHOT_END
                    : text.startsWith("in", EVENT.length()) ? Kind.MOVE_IN : Kind.MOVE_OUT;
            return;
        }
        int at = endOfString(KEY.length());
        key = text.substring(KEY.length(), at);
        at = readObject(skip(VALUE, at), members);
        headers = text.startsWith(OLD_VALUE, at) ? readObject(at + OLD_VALUE.length(), new ArrayList<>()) : at;
        kind = switch (text.charAt(skip(OPERATION, headers))) {
            case 'i' -> Kind.INSERT;
            case 'u' -> Kind.UPDATE;
            default -> Kind.DELETE;
        };
    }

    /** Writes an insert as a snapshot has it. The tags are members of its headers, each after a comma. */
    static String insert(String key, String[] members, String relation, String tags) {
        return KEY + key + VALUE + "{" + String.join(",", members) + "}" + OPERATION + "insert\"" + RELATION + relation
                + "]" + tags + "}},";
    }

    /** The elements of its {@code relation}, which may hold brackets. */
    String relation() {
        int start = text.indexOf(RELATION, headers) + RELATION.length();
        return text.substring(start, endOfString(endOfString(start) + 1));
    }

    /**
     * The elements of an array in its headers, none of which holds a bracket, or null if it has no such member.
     *
     * @param opening a comma, the quoted name, a colon and the bracket
     */
    @Nullable
    String array(String opening) {
        int at = text.indexOf(opening, headers);
        return at < 0 ? null : text.substring(at + opening.length(), text.indexOf(']', at));
    }

    /** Whether two members have one name. */
    static boolean sameName(String member, String other) {
        return member.regionMatches(0, other, 0, endOfString(other, 0));
    }

    private int readObject(int start, List<String> found) {
        int at = start + 1;
        while (text.charAt(at) != '}') {
            int value = endOfString(at) + 1;
            int end = text.charAt(value) == '"' ? endOfString(value) : skip("null", value);
            found.add(text.substring(at, end));
            at = text.charAt(end) == ',' ? end + 1 : end;
        }
        return at + 1;
    }

    private int skip(String expected, int at) {
        if (!text.startsWith(expected, at)) {
            throw new IllegalStateException("a stored message lacks " + expected);
        }
        return at + expected.length();
    }

    private int endOfString(int openingQuote) {
        return endOfString(text, openingQuote);
    }

    private static int endOfString(String json, int openingQuote) {
        int at = openingQuote + 1;
        for (char next; (next = json.charAt(at)) != '"'; ) {
            at += next == '\\' ? 2 : 1;
        }
        return at + 1;
    }
}

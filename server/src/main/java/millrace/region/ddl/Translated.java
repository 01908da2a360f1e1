package millrace.region.ddl;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A text in which each schema change is replaced by one statement.
 *
 * @param tags the command tags that the replaced statements would have had, by statement. Statements count from 0,
 *     and empty ones are left out
 * @param edits in the order of the text
 */
public record Translated(String sql, Map<Integer, String> tags, List<Edit> edits) {
    /** What spanned {@code start} to {@code end} now has this length. All count characters, as Postgres does. */
    public record Edit(int start, int end, int length) {}

    public Translated {
        tags = Map.copyOf(tags);
        edits = List.copyOf(edits);
    }

    /** Null for a statement that was left as it is. */
    public @Nullable String tag(int statement) {
        return tags.get(statement);
    }

    /** Takes and gives an error's position, which counts from 1. One within a replacement gives its start. */
    public int originalPosition(int position) {
        int result = position;
        for (Edit edit : edits) {
            if (result <= edit.start()) {
                break;
            }
            if (result <= edit.start() + edit.length()) {
                return edit.start() + 1;
            }
            result += edit.end() - edit.start() - edit.length();
        }
        return result;
    }
}

package millrace.shape;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A shape's definition as a client spelt it, not yet parsed or checked.
 *
 * @param params the text of {@code $1}, {@code $2} and so on
 * @param fullReplica whether updates and deletes carry whole rows
 * @param changesOnly whether the log starts with no rows
 * @param moves null for the server's default
 */
public record ShapeRequest(
        String table,
        @Nullable String where,
        List<String> params,
        @Nullable String columns,
        @Nullable String queryableColumns,
        boolean fullReplica,
        boolean changesOnly,
        @Nullable Moves moves) {
    /** How rows that a subquery's change moves in or out are sent. */
    public enum Moves {
        ROWS,
        TAGS
    }

    public ShapeRequest {
        params = List.copyOf(params);
    }

    /** The length of what must be parsed. */
    public int chars() {
        return table.length() + lengthOf(where) + lengthOf(columns) + lengthOf(queryableColumns) + lengthOfAll(params);
    }

    static int lengthOf(@Nullable String text) {
        return text == null ? 0 : text.length();
    }

    static int lengthOfAll(List<? extends @Nullable String> texts) {
        int chars = 0;
        for (String text : texts) {
            chars += lengthOf(text);
        }
        return chars;
    }
}

package millrace.console;

import java.util.Comparator;
import java.util.regex.Pattern;
import millrace.catalog.TableName;
import millrace.sql.Names;

/** Users' text, as reports give it. */
final class Texts {
    /** A where clause can be very long, and a page holds many. */
    static final int MAX_LENGTH = 2_000;

    static final Comparator<TableName> BY_NAME =
            Comparator.comparing(TableName::schema).thenComparing(TableName::name);

    private static final Pattern PLAIN = Pattern.compile("[a-z_][a-z0-9_]*");

    private Texts() {}

    static String clip(String text) {
        return clip(text, MAX_LENGTH);
    }

    /** Ends in an ellipsis if any of it is left out. */
    static String clip(String text, int maxLength) {
        if (text.length() <= maxLength) {
            return text;
        }
        int end = maxLength - (Character.isLowSurrogate(text.charAt(maxLength - 1)) ? 2 : 1);
        return text.substring(0, end) + "…";
    }

    /** As a shape request would spell it. */
    static String of(TableName table) {
        return (table.schema().equals("public") ? "" : identifier(table.schema()) + ".") + identifier(table.name());
    }

    static String identifier(String name) {
        return PLAIN.matcher(name).matches() ? name : Names.quote(name);
    }
}

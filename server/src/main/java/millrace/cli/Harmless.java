package millrace.cli;

import java.util.HexFormat;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Spells text from a database or a server so that it cannot move a terminal's cursor, start a line or reorder one. */
final class Harmless {
    /** Controls, separators of lines, and the marks that set the direction of text. */
    private static final Pattern ACTIVE =
            Pattern.compile("[\\p{Cc}\\p{Zl}\\p{Zp}\\u061C\\u200E\\u200F\\u202A-\\u202E\\u2066-\\u2069]");

    private static final Pattern BEYOND_ASCII = Pattern.compile("[^ -~]+");
    private static final Pattern IDENTIFIER = Pattern.compile("(?:\"[^\"]*+\")++");

    private Harmless() {}

    static String text(String text) {
        return replace(ACTIVE, text, found -> switch (found) {
            case "\n" -> "\\n";
            case "\r" -> "\\r";
            case "\t" -> "\\t";
            default -> escape("\\u", found);
        });
    }

    /** The same JSON in ASCII, which survives any encoding of the output. It must have no space between its tokens. */
    static String json(String json) {
        return replace(BEYOND_ASCII, json, found -> escape("\\u", found));
    }

    /** The same statement. Only its quoted names may hold such characters. */
    static String sql(String statement) {
        return replace(
                IDENTIFIER,
                statement,
                name -> ACTIVE.matcher(name).find()
                        ? "U&" + replace(ACTIVE, name.replace("\\", "\\\\"), found -> escape("\\", found))
                        : name);
    }

    private static String replace(Pattern pattern, String text, UnaryOperator<String> by) {
        return pattern.matcher(text).replaceAll(match -> Matcher.quoteReplacement(by.apply(match.group())));
    }

    private static String escape(String prefix, String chars) {
        return chars.chars()
                .mapToObj(each -> prefix + HexFormat.of().toHexDigits((char) each))
                .collect(Collectors.joining());
    }
}

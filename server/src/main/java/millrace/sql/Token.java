package millrace.sql;

/**
 * One token, which spans {@code start} to {@code end} in the source.
 *
 * @param text its meaning: a word folded to lower case, a name or string without quotes and escapes
 */
public record Token(Kind kind, String text, int start, int end) {
    public enum Kind {
        WORD,
        QUOTED_NAME,
        STRING,
        NUMBER,
        PARAMETER,
        OPERATOR,
        PUNCTUATION,
        END
    }

    /** Whether this is the given key word, operator or punctuation. */
    public boolean is(String spelling) {
        return (kind == Kind.WORD || kind == Kind.OPERATOR || kind == Kind.PUNCTUATION) && text.equals(spelling);
    }

    /** Whether it could name a column or a table where it stands alone. */
    public boolean isIdentifier() {
        return kind == Kind.QUOTED_NAME
                || (kind == Kind.WORD && !Keywords.RESERVED.contains(text) && !Keywords.FUNCTION_NAMES.contains(text));
    }
}

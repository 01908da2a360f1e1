package millrace.expression;

import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import org.jspecify.annotations.Nullable;

/** LIKE patterns: {@code %} is any text, {@code _} any character, and a backslash makes the next one literal. */
final class Like {
    private static final int STEPS_PER_CHARACTER = 32;

    private Like() {}

    /**
     * Returns null for what is left to Postgres: a pattern that backtracks so much that matching is far from linear, or
     * one that ends in its escape, which is an error for some texts only.
     */
    static @Nullable Boolean matches(String text, String pattern) {
        if (endsInEscape(pattern)) {
            return null;
        }
        long steps = STEPS_PER_CHARACTER * (1L + text.length() + pattern.length());
        int inText = 0;
        int inPattern = 0;
        // Only the latest % ever needs to take more text.
        int afterWildcard = -1;
        int wildcardEnd = 0;
        while (inText < text.length()) {
            if (steps-- == 0) {
                return null;
            }
            int wanted = inPattern < pattern.length() ? pattern.charAt(inPattern) : -1;
            int literalAt = wanted == '\\' ? inPattern + 1 : inPattern;
            if (wanted == '%') {
                afterWildcard = ++inPattern;
                wildcardEnd = inText;
                if (inPattern == pattern.length()) {
                    return true;
                }
            } else if (wanted == '_') {
                inText += Character.charCount(text.codePointAt(inText));
                inPattern++;
            } else if (wanted >= 0 && pattern.charAt(literalAt) == text.charAt(inText)) {
                inText++;
                inPattern = literalAt + 1;
            } else if (afterWildcard >= 0) {
                wildcardEnd += Character.charCount(text.codePointAt(wildcardEnd));
                int next = pattern.codePointAt(afterWildcard);
                if (next != '_' && next != '\\') {
                    wildcardEnd = text.indexOf(next, wildcardEnd);
                    if (wildcardEnd < 0) {
                        return false;
                    }
                }
                inText = wildcardEnd;
                inPattern = afterWildcard;
            } else {
                return false;
            }
        }
        while (inPattern < pattern.length() && pattern.charAt(inPattern) == '%') {
            inPattern++;
        }
        return inPattern == pattern.length();
    }

    static boolean endsInEscape(String pattern) {
        int start = pattern.length();
        while (start > 0 && pattern.charAt(start - 1) == '\\') {
            start--;
        }
        return (pattern.length() - start) % 2 == 1;
    }

    /** Rewrites a pattern that has another escape character, or none. */
    static String withBackslashes(String pattern, String escape) {
        if (escape.codePointCount(0, escape.length()) > 1) {
            throw new MillraceException(ErrorCode.DATA_EXCEPTION, "the ESCAPE string must be empty or one character");
        }
        if (escape.equals("\\")) {
            return pattern;
        }
        Limits.requireComputedLength(2L * pattern.length());
        int escapeCharacter = escape.isEmpty() ? -1 : escape.codePointAt(0);
        var rewritten = new StringBuilder();
        boolean escaped = false;
        for (int c : pattern.codePoints().toArray()) {
            boolean escapes = c == escapeCharacter && !escaped;
            if (escapes || (c == '\\' && !escaped)) {
                rewritten.append('\\');
            }
            if (!escapes) {
                rewritten.appendCodePoint(c);
            }
            escaped = escapes;
        }
        return rewritten.toString();
    }
}

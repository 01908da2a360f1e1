package millrace.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.sql.Token.Kind;

/** Cuts SQL into tokens as Postgres does with {@code standard_conforming_strings} on. */
public final class Lexer {
    private static final String OPERATOR_CHARACTERS = "+-*/<>=~!@#%^&|`?";
    private static final Pattern DOLLAR_TAG = Pattern.compile("\\$(?:[A-Za-z_\\P{ASCII}][\\w\\P{ASCII}]*+)?\\$");
    private static final Pattern ESCAPE = Pattern.compile(
            "([0-7]{1,3})|x(\\p{XDigit}{1,2})|u([dD][89abAB]\\p{XDigit}{2})\\\\u([dD][c-fC-F]\\p{XDigit}{2})"
                    + "|u(\\p{XDigit}{4})|U(00\\p{XDigit}{6})");

    private final String sql;
    private final boolean lenient;
    private int at;
    private int start;

    Lexer(String sql) {
        this(sql, false);
    }

    private Lexer(String sql, boolean lenient) {
        this.sql = Names.requireStorable(sql);
        this.lenient = lenient;
    }

    /** For text that goes on to Postgres. It also takes B, X, N and U& strings, whose tokens' text means nothing. */
    public static Lexer lenient(String sql) {
        return new Lexer(sql, true);
    }

    public Token next() {
        skipSpaceAndComments();
        start = at;
        if (at == sql.length()) {
            return token(Kind.END, "");
        }
        char c = peek(0);
        if (c == '\'') {
            return string(false);
        }
        if ((c == 'e' || c == 'E') && peek(1) == '\'') {
            at++;
            return string(true);
        }
        int prefix = "bBxXnN".indexOf(c) >= 0 ? 1 : (c == 'u' || c == 'U') && peek(1) == '&' ? 2 : 0;
        if (lenient && prefix > 0 && peek(prefix) == '\'') {
            at += prefix;
            return string(false);
        }
        if ("bBxXnN".indexOf(c) >= 0 && peek(1) == '\'') {
            throw unsupported(c + "'...' constants are not supported: write a plain string");
        }
        if ((c == 'u' || c == 'U') && peek(1) == '&' && (peek(2) == '\'' || peek(2) == '"')) {
            throw unsupported("U& escapes are not supported: write the characters themselves");
        }
        if (c == '"') {
            return quotedName();
        }
        if (c == '$') {
            return isDigit(peek(1), 10) ? parameter() : dollarQuoted();
        }
        if (isDigit(c, 10) || (c == '.' && isDigit(peek(1), 10))) {
            return number();
        }
        if (Names.startsName(c)) {
            while (Names.continuesName(peek(0))) {
                at++;
            }
            return token(Kind.WORD, Names.truncate(Names.fold(spelling())));
        }
        if (OPERATOR_CHARACTERS.indexOf(c) >= 0) {
            return operator();
        }
        at += sql.startsWith("::", at) ? 2 : 1;
        return token(Kind.PUNCTUATION, spelling());
    }

    private void skipSpaceAndComments() {
        while (true) {
            skipSpaceAndLineComments();
            if (!sql.startsWith("/*", at)) {
                return;
            }
            start = at;
            int open = 0;
            do {
                if (at >= sql.length()) {
                    throw error("unterminated /* comment");
                }
                int change = sql.startsWith("/*", at) ? 1 : sql.startsWith("*/", at) ? -1 : 0;
                open += change;
                at += change == 0 ? 1 : 2;
            } while (open > 0);
        }
    }

    /** Returns whether a line ended on the way. */
    private boolean skipSpaceAndLineComments() {
        boolean lineEnded = false;
        boolean inComment = false;
        for (; at < sql.length(); at++) {
            char c = peek(0);
            if (c == '\n' || c == '\r') {
                lineEnded = true;
                inComment = false;
            } else if (c == '-' && peek(1) == '-') {
                inComment = true;
            } else if (!inComment && !Names.isSpace(c)) {
                break;
            }
        }
        return lineEnded;
    }

    private Token quotedName() {
        at = Names.endOfQuoted(sql, start);
        if (at < 0) {
            throw error("unterminated quoted identifier");
        }
        if (at == start + 2) {
            throw error("zero-length delimited identifier");
        }
        return token(
                Kind.QUOTED_NAME,
                Names.truncate(sql.substring(start + 1, at - 1).replace("\"\"", "\"")));
    }

    /** Gathers bytes, because an octal or hexadecimal escape may spell a part of a character. */
    private Token string(boolean escapes) {
        var bytes = new ByteArrayOutputStream();
        at++;
        while (true) {
            if (at >= sql.length()) {
                throw error("unterminated quoted string");
            }
            if (peek(0) == '\\' && escapes && at + 1 < sql.length()) {
                at++;
                escape(bytes);
            } else if (peek(0) != '\'') {
                copyCharacter(bytes);
            } else if (peek(1) == '\'') {
                bytes.write('\'');
                at += 2;
            } else if (!continuesOnNextLine()) {
                return token(Kind.STRING, decode(bytes.toByteArray()));
            }
        }
    }

    private boolean continuesOnNextLine() {
        int end = ++at;
        boolean continues = skipSpaceAndLineComments() && peek(0) == '\'';
        at = continues ? at + 1 : end;
        return continues;
    }

    private void escape(ByteArrayOutputStream bytes) {
        Matcher escape = ESCAPE.matcher(sql).region(at, sql.length());
        if (!escape.lookingAt()) {
            if (peek(0) == 'u' || peek(0) == 'U' || peek(0) == 'v') {
                // \v means a vertical tab or a letter, depending on the version of Postgres.
                throw error("invalid escape \\" + peek(0));
            }
            int control = "bfnrt".indexOf(peek(0));
            if (control < 0) {
                copyCharacter(bytes);
            } else {
                bytes.write("\b\f\n\r\t".charAt(control));
                at++;
            }
            return;
        }
        at = escape.end();
        if (escape.group(1) != null) {
            bytes.write(Integer.parseInt(escape.group(1), 8));
        } else if (escape.group(2) != null) {
            bytes.write(Integer.parseInt(escape.group(2), 16));
        } else {
            int character = escape.group(3) != null
                    ? Character.toCodePoint(
                            (char) Integer.parseInt(escape.group(3), 16), (char) Integer.parseInt(escape.group(4), 16))
                    : Integer.parseInt(escape.group().substring(1), 16);
            if (!Character.isValidCodePoint(character) || Character.getType(character) == Character.SURROGATE) {
                throw error("invalid Unicode escape value");
            }
            bytes.writeBytes(Character.toString(character).getBytes(UTF_8));
        }
    }

    private void copyCharacter(ByteArrayOutputStream bytes) {
        int character = sql.codePointAt(at);
        at += Character.charCount(character);
        if (character < 0x80) {
            bytes.write(character);
        } else {
            bytes.writeBytes(Character.toString(character).getBytes(UTF_8));
        }
    }

    private String decode(byte[] bytes) {
        try {
            String text = UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
            if (text.indexOf(0) >= 0) {
                throw error("the NUL character is not allowed");
            }
            return text;
        } catch (CharacterCodingException e) {
            throw error("invalid byte sequence for encoding \"UTF8\"");
        }
    }

    private Token dollarQuoted() {
        Matcher tag = DOLLAR_TAG.matcher(sql).region(at, sql.length());
        if (!tag.lookingAt()) {
            throw error("syntax error at or near \"$\"");
        }
        int close = sql.indexOf(tag.group(), tag.end());
        if (close < 0) {
            throw error("unterminated dollar-quoted string");
        }
        at = close + tag.group().length();
        return token(Kind.STRING, sql.substring(tag.end(), close));
    }

    private Token parameter() {
        at++;
        while (isDigit(peek(0), 10)) {
            at++;
        }
        refuseJunk("parameter");
        if (at - start > 10) {
            throw error("parameter number too large");
        }
        return token(Kind.PARAMETER, spelling().substring(1));
    }

    /** The token's text is always in decimal, with no underscores. */
    private Token number() {
        int radix = switch (peek(0) == '0' ? peek(1) : ' ') {
            case 'x', 'X' -> 16;
            case 'o', 'O' -> 8;
            case 'b', 'B' -> 2;
            default -> 10;
        };
        if (radix != 10 && isDigit(peek(2), radix)) {
            at += 2;
            skipDigits(radix);
            refuseJunk("numeric literal");
            return token(Kind.NUMBER, new BigInteger(spelling().substring(2).replace("_", ""), radix).toString());
        }
        skipDigits(10);
        if (peek(0) == '.' && peek(1) != '.') {
            at++;
            skipDigits(10);
        }
        int sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
        if ((peek(0) == 'e' || peek(0) == 'E') && isDigit(peek(1 + sign), 10)) {
            at += 1 + sign;
            skipDigits(10);
        }
        refuseJunk("numeric literal");
        return token(Kind.NUMBER, spelling().replace("_", ""));
    }

    private void skipDigits(int radix) {
        while (isDigit(peek(0), radix)) {
            at += peek(1) == '_' && isDigit(peek(2), radix) ? 2 : 1;
        }
    }

    private void refuseJunk(String what) {
        if (Names.startsName(peek(0))) {
            at += Character.charCount(sql.codePointAt(at));
            throw error("trailing junk after %s at or near \"%s\"".formatted(what, spelling()));
        }
    }

    private Token operator() {
        boolean standard = true;
        while (OPERATOR_CHARACTERS.indexOf(peek(0)) >= 0 && !sql.startsWith("--", at) && !sql.startsWith("/*", at)) {
            standard &= "+-*/<>=".indexOf(peek(0)) >= 0;
            if (++at - start > 1_000) {
                throw error("operator too long");
            }
        }
        // In "a<-1" the sign belongs to what follows.
        while (standard && at - start > 1 && (peek(-1) == '+' || peek(-1) == '-')) {
            at--;
        }
        return token(Kind.OPERATOR, spelling().equals("!=") ? "<>" : spelling());
    }

    private static boolean isDigit(char c, int radix) {
        return c < 0x80 && Character.digit(c, radix) >= 0;
    }

    private char peek(int ahead) {
        return at + ahead < sql.length() ? sql.charAt(at + ahead) : 0;
    }

    private String spelling() {
        return sql.substring(start, at);
    }

    private Token token(Kind kind, String text) {
        return new Token(kind, text, start, at);
    }

    private MillraceException error(String message) {
        return new MillraceException(ErrorCode.SYNTAX_ERROR, message).at(start);
    }

    private MillraceException unsupported(String message) {
        return new MillraceException(ErrorCode.NOT_SUPPORTED, message).at(start);
    }
}

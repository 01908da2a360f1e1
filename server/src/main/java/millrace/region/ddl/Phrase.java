package millrace.region.ddl;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.sql.Token;
import millrace.sql.Token.Kind;

/** A run of tokens with a cursor. Whatever is in brackets counts as one item, so a search never looks inside it. */
final class Phrase {
    private final String sql;
    private final List<Token> tokens;
    /** What follows the last token. */
    private final Token after;

    private int at;

    Phrase(String sql, List<Token> tokens, Token after) {
        this.sql = sql;
        this.tokens = tokens;
        this.after = after;
    }

    int position() {
        return at;
    }

    boolean atEnd() {
        return at >= tokens.size();
    }

    /** Whether these words come next. */
    boolean at(String... words) {
        return at + words.length <= tokens.size()
                && IntStream.range(0, words.length)
                        .allMatch(i -> tokens.get(at + i).is(words[i]));
    }

    boolean atAny(String... words) {
        return Stream.of(words).anyMatch(word -> at(word));
    }

    boolean atString() {
        return !atEnd() && tokens.get(at).kind() == Kind.STRING;
    }

    boolean accept(String... words) {
        boolean found = at(words);
        at += found ? words.length : 0;
        return found;
    }

    boolean acceptAny(String... words) {
        return Stream.of(words).anyMatch(word -> accept(word));
    }

    void expect(String... words) {
        for (String word : words) {
            if (!accept(word)) {
                throw unexpected();
            }
        }
    }

    void expectEnd() {
        if (!atEnd()) {
            throw unexpected();
        }
    }

    /** Passes one item. */
    void skip() {
        int depth = 0;
        do {
            if (atEnd()) {
                throw unexpected();
            }
            depth += atAny("(", "[") ? 1 : atAny(")", "]") ? -1 : 0;
            at++;
        } while (depth > 0);
    }

    /** Moves to the next place where these words come, or to the end, and says which. */
    boolean seek(String... words) {
        while (!atEnd() && !at(words)) {
            skip();
        }
        return !atEnd();
    }

    /** Whether these words come anywhere later. */
    boolean has(String... words) {
        return rest().seek(words);
    }

    String identifier() {
        if (atEnd() || (tokens.get(at).kind() != Kind.WORD && tokens.get(at).kind() != Kind.QUOTED_NAME)) {
            throw unexpected();
        }
        return tokens.get(at++).text();
    }

    /** Takes a dotted name. */
    List<String> name() {
        List<String> parts = new ArrayList<>();
        do {
            parts.add(identifier());
        } while (accept("."));
        return parts;
    }

    List<List<String>> names() {
        List<List<String>> names = new ArrayList<>();
        do {
            names.add(name());
        } while (accept(","));
        return names;
    }

    /** Takes a pair of parentheses, and gives what is between them. */
    Phrase parenthesized() {
        if (!at("(")) {
            throw unexpected();
        }
        int open = at;
        skip();
        return part(open + 1, at - 1);
    }

    /** Takes all that is left, as the parts between commas. */
    List<Phrase> split() {
        List<Phrase> parts = new ArrayList<>();
        boolean more = !atEnd();
        while (more) {
            int start = at;
            seek(",");
            if (at == start) {
                throw unexpected();
            }
            parts.add(part(start, at));
            more = accept(",");
        }
        return parts;
    }

    /** What is left, with a cursor of its own. */
    Phrase rest() {
        return part(at, tokens.size());
    }

    Phrase part(int from, int to) {
        return new Phrase(sql, tokens.subList(from, to), token(to));
    }

    /** As the user wrote it, wherever the cursor is. */
    String text() {
        return tokens.isEmpty()
                ? ""
                : sql.substring(tokens.getFirst().start(), tokens.getLast().end());
    }

    /** From a position to the cursor. */
    String textFrom(int from) {
        return part(from, at).text();
    }

    MillraceException unexpected() {
        Token token = token(at);
        String place = token.kind() == Kind.END
                ? "end of input"
                : "or near \"" + sql.substring(token.start(), token.end()) + '"';
        return new MillraceException(ErrorCode.SYNTAX_ERROR, "syntax error at " + place).at(token.start());
    }

    MillraceException unsupported(String message) {
        return new MillraceException(ErrorCode.NOT_SUPPORTED, message)
                .at(token(at).start());
    }

    private Token token(int position) {
        return position < tokens.size() ? tokens.get(position) : after;
    }
}

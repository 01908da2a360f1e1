package millrace.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.sql.Token.Kind;

/** A cursor over tokens, shared by the parts of the grammar. It lexes on demand, so the first error is reported. */
final class Tokens {
    private final String sql;
    private final Lexer lexer;
    private final List<Token> lexed = new ArrayList<>();
    private int next;

    Tokens(String sql) {
        this.sql = sql;
        this.lexer = new Lexer(sql);
    }

    Token peek() {
        return peek(0);
    }

    Token peek(int distance) {
        while (lexed.size() <= next + distance) {
            lexed.add(lexer.next());
        }
        return lexed.get(next + distance);
    }

    Token take() {
        Token token = peek();
        next++;
        return token;
    }

    Token take(Kind kind) {
        if (peek().kind() != kind) {
            throw unexpected();
        }
        return take();
    }

    /** Takes the given run of tokens if all of it comes next. */
    boolean accept(String... spellings) {
        for (int i = 0; i < spellings.length; i++) {
            if (!peek(i).is(spellings[i])) {
                return false;
            }
        }
        next += spellings.length;
        return true;
    }

    void expect(String spelling) {
        if (!accept(spelling)) {
            throw unexpected();
        }
    }

    /** Takes a dotted name. Only its first part may not be a reserved word. */
    List<String> name() {
        if (peek().kind() == Kind.WORD && Keywords.RESERVED.contains(peek().text())) {
            throw unexpected();
        }
        List<String> parts = new ArrayList<>();
        do {
            parts.add(label());
        } while (peek().is(".") && !peek(1).is("*") && accept("."));
        return List.copyOf(parts);
    }

    /** Takes a name at a place where any word is one. */
    String label() {
        return (peek().kind() == Kind.WORD ? take() : take(Kind.QUOTED_NAME)).text();
    }

    /** Whether a name that could be a column's comes next. */
    boolean atIdentifier() {
        return peek().isIdentifier();
    }

    String identifier() {
        if (!atIdentifier()) {
            throw unexpected();
        }
        return take().text();
    }

    /** Parses one or more items that commas separate. */
    <T> List<T> separated(Supplier<T> item) {
        List<T> items = new ArrayList<>();
        do {
            items.add(item.get());
        } while (accept(","));
        return List.copyOf(items);
    }

    MillraceException unexpected() {
        Token token = peek();
        String place = token.kind() == Kind.END
                ? "end of input"
                : "or near \"" + sql.substring(token.start(), token.end()) + "\"";
        return new MillraceException(ErrorCode.SYNTAX_ERROR, "syntax error at " + place).at(token.start());
    }

    /** An error for valid SQL, starting at the next token, that this parser does not take. */
    MillraceException unsupported(String message) {
        return new MillraceException(ErrorCode.NOT_SUPPORTED, message).at(peek().start());
    }
}

package millrace.region.rewrite;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.IntPredicate;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.sql.Lexer;
import millrace.sql.Token;
import millrace.sql.Token.Kind;
import org.jspecify.annotations.Nullable;

/** The tokens of a client's text, with its brackets paired. An index out of range reads as the end of the text. */
final class Source {
    /** It bounds the depth of every recursion in this package. */
    static final int MAX_NESTING = 100;

    private static final long SPARE_READS = 500_000;
    private static final long READS_PER_TOKEN = 250;
    private static final Set<String> AFTER_A_QUERY =
            Set.of("union", "intersect", "except", "order", "limit", "offset", "fetch", "for");

    private final String sql;
    private final Token[] tokens;
    private final int[] next;
    private long readsLeft;

    private Source(String sql, Token[] tokens, int[] next) {
        this.sql = sql;
        this.tokens = tokens;
        this.next = next;
        readsLeft = SPARE_READS + READS_PER_TOKEN * tokens.length;
    }

    /** Null if it is too deeply nested, or if it is malformed, which is for Postgres to report. */
    static @Nullable Source of(String sql) {
        List<Token> lexed = new ArrayList<>();
        try {
            Lexer lexer = Lexer.lenient(sql);
            do {
                lexed.add(lexer.next());
            } while (lexed.getLast().kind() != Kind.END);
        } catch (MillraceException _) {
            return null;
        }
        var tokens = lexed.toArray(new Token[0]);
        var next = new int[tokens.length];
        var open = new int[MAX_NESTING];
        int depth = 0;
        for (int at = 0; at < tokens.length; at++) {
            next[at] = at + 1;
            char c = tokens[at].kind() == Kind.PUNCTUATION ? tokens[at].text().charAt(0) : ' ';
            if (c == '(' || c == '[') {
                if (depth == MAX_NESTING) {
                    return null;
                }
                open[depth++] = at;
            } else if (c == ')' || c == ']') {
                if (depth == 0 || !tokens[open[--depth]].is(c == ')' ? "(" : "[")) {
                    return null;
                }
                next[open[depth]] = at + 1;
            }
        }
        return depth == 0 ? new Source(sql, tokens, next) : null;
    }

    /** Thrown to leave alone a construct that is not understood. */
    static final class Unsure extends RuntimeException {
        private static final long serialVersionUID = 1;

        Unsure() {
            super(null, null, false, false);
        }
    }

    /** Thrown once the tokens have been read too often. It keeps the work linear, whatever shape the text has. */
    static final class Exhausted extends RuntimeException {
        private static final long serialVersionUID = 1;

        Exhausted() {
            super(null, null, false, false);
        }
    }

    static void require(boolean understood) {
        if (!understood) {
            throw new Unsure();
        }
    }

    String sql() {
        return sql;
    }

    Span all() {
        return new Span(0, tokens.length - 1);
    }

    Token token(int at) {
        if (--readsLeft < 0) {
            throw new Exhausted();
        }
        return tokens[at >= 0 && at < tokens.length ? at : tokens.length - 1];
    }

    Kind kind(int at) {
        return token(at).kind();
    }

    String text(int at) {
        return token(at).text();
    }

    boolean is(int at, String spelling) {
        return token(at).is(spelling);
    }

    /** Whether these key words, operators or punctuation start at the index. */
    boolean is(int at, String first, String... rest) {
        if (!is(at, first)) {
            return false;
        }
        for (int i = 0; i < rest.length; i++) {
            if (!is(at + 1 + i, rest[i])) {
                return false;
            }
        }
        return true;
    }

    /** The word at the index, or an empty string if there is none or it can only be a label, as after a dot. */
    String keyword(int at) {
        if (kind(at) != Kind.WORD) {
            return "";
        }
        boolean label = is(at - 1, ".") || (is(at - 1, "as") && !is(at - 2, ".") && !is(at - 2, "as"));
        return label ? "" : text(at);
    }

    boolean isIdentifier(int at) {
        return token(at).isIdentifier();
    }

    boolean isLabel(int at) {
        return kind(at) == Kind.WORD || kind(at) == Kind.QUOTED_NAME;
    }

    /** The index after the token, or after the brackets that it opens. */
    int next(int at) {
        return at < next.length ? next[at] : at + 1;
    }

    /** The brackets that open at the index, with what they hold. */
    Span group(int at) {
        return new Span(at, next(at));
    }

    /** The index after the dotted name that starts at this one. */
    int endOfName(int at) {
        int end = at + 1;
        while (is(end, ".") && isLabel(end + 1)) {
            end += 2;
        }
        return end;
    }

    boolean isName(Span span) {
        return isIdentifier(span.from()) && endOfName(span.from()) == span.to();
    }

    List<String> parts(Span name) {
        List<String> parts = new ArrayList<>(2);
        for (int at = name.from(); at < name.to(); at += 2) {
            parts.add(text(at));
        }
        return parts;
    }

    boolean isParenthesized(Span span) {
        return is(span.from(), "(") && next(span.from()) == span.to();
    }

    /** Whether a parenthesized query opens at the index. */
    boolean opensQuery(int at) {
        if (!is(at, "(")) {
            return false;
        }
        int first = at + 1;
        if (is(first, "(")) {
            return (is(next(first), ")") || AFTER_A_QUERY.contains(keyword(next(first)))) && opensQuery(first);
        }
        return is(first, "select") || is(first, "with") || is(first, "table") || is(first, "values", "(");
    }

    boolean isSubquery(Span span) {
        return isParenthesized(span) && opensQuery(span.from());
    }

    /** Without parentheses that only group. */
    Span unwrap(Span span) {
        Span bare = span;
        while (isParenthesized(bare)
                && !opensQuery(bare.from())
                && find(bare.inside(), at -> is(at, ",")) == bare.to() - 1) {
            bare = bare.inside();
        }
        return bare;
    }

    /** The first index outside brackets that passes the test, or else the end of the span. */
    int find(Span span, IntPredicate test) {
        for (int at = span.from(); at < span.to(); at = next(at)) {
            if (test.test(at)) {
                return at;
            }
        }
        return span.to();
    }

    /** The first key word outside brackets that is this one and starts a clause, or else the end of the span. */
    int findClause(Span span, String word) {
        return find(span, at -> is(at, word) && startsClause(at));
    }

    /** Whether a reserved word here is not part of an expression. */
    boolean startsClause(int at) {
        return switch (keyword(at)) {
            case "from" ->
                !(is(at - 1, "distinct") && (is(at - 2, "is") || is(at - 2, "not")))
                        && !(is(at - 1, "rows") && is(at + 1, "(") && !opensQuery(at + 1));
            case "group", "order" -> is(at + 1, "by");
            case "for" -> !is(at + 1, "(");
            case "" -> false;
            default -> true;
        };
    }

    /** Whether any token, in brackets or not, passes the test. */
    boolean any(Span span, IntPredicate test) {
        for (int at = span.from(); at < span.to(); at++) {
            if (test.test(at)) {
                return true;
            }
        }
        return false;
    }

    /** Cuts it at the commas outside brackets. */
    List<Span> list(Span span) {
        List<Span> items = new ArrayList<>();
        for (int from = span.from(); from < span.to(); ) {
            int comma = find(span.startingAt(from), at -> is(at, ","));
            items.add(new Span(from, comma));
            from = comma + 1;
        }
        return items;
    }

    /** The first token of each item of the parenthesized list at the index. */
    List<String> names(int open) {
        return list(group(open).inside()).stream()
                .map(name -> text(name.from()))
                .toList();
    }

    /** The elements of {@code (a, b)} or {@code ROW(a, b)}. Anything else is a row of one. */
    List<Span> row(Span span) {
        Span bare = unwrap(span);
        Span group = is(bare.from(), "row") ? bare.startingAt(bare.from() + 1) : bare;
        return isParenthesized(group) && !opensQuery(group.from())
                ? list(group.inside()).stream().map(this::unwrap).toList()
                : List.of(bare);
    }

    /** The conditions that must all hold for this one to. */
    List<Span> conjuncts(Span condition) {
        Span bare = unwrap(condition);
        List<Span> parts = operands(bare, "or").size() > 1 ? List.of(bare) : operands(bare, "and");
        if (parts.size() == 1) {
            return bare.isEmpty() ? List.of() : parts;
        }
        List<Span> conjuncts = new ArrayList<>();
        parts.forEach(part -> conjuncts.addAll(conjuncts(part)));
        return conjuncts;
    }

    /** Cuts a condition at each AND or OR that is outside brackets and belongs to no CASE or BETWEEN. */
    List<Span> operands(Span condition, String connective) {
        List<Span> operands = new ArrayList<>();
        int from = condition.from();
        int cases = 0;
        int betweens = 0;
        for (int at = from; at < condition.to(); at = next(at)) {
            String word = keyword(at);
            if (word.equals("case") || word.equals("end")) {
                cases += word.equals("case") ? 1 : -1;
            } else if (cases == 0 && word.equals("between")) {
                betweens++;
            } else if (cases == 0 && word.equals("and") && betweens > 0) {
                betweens--;
            } else if (cases == 0 && word.equals(connective)) {
                operands.add(new Span(from, at));
                from = at + 1;
            }
        }
        operands.add(condition.startingAt(from));
        return operands;
    }

    int characters(Span span) {
        return token(span.to() - 1).end() - token(span.from()).start();
    }

    MillraceException refusal(int at, String message) {
        return new MillraceException(ErrorCode.NOT_SUPPORTED, message)
                .at(token(at).start());
    }
}

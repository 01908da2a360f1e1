package millrace.region.rewrite;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import millrace.sql.Token;
import org.jspecify.annotations.Nullable;

/** Recognizes expressions that give the same value however often a statement evaluates them. */
final class Expressions {
    private static final Set<String> COMPARISONS = Set.of("=", "<", ">", "<=", ">=", "<>");
    private static final Set<String> TYPE_WORDS = words("precision varying with without time zone");
    private static final Set<String> VALUE_WORDS = words("""
            null true false array cast current_user current_role session_user user current_date current_timestamp
            localtimestamp""");
    private static final Set<String> CONDITION_WORDS = words("""
            and or not is in between symmetric like ilike any all some distinct from case when then else end isnull
            notnull row both leading trailing""");
    private static final Set<String> FUNCTIONS = words("""
            abs array_length btrim cardinality ceil char_length coalesce concat current_setting date_trunc decode encode
            floor greatest here jsonb_typeof least left length lower lpad ltrim md5 mod now nullif replace right round
            rpad rtrim sha256 split_part starts_with string_to_array substr substring to_char trim upper""");
    private static final Set<String> FUNCTION_SCHEMAS = words("pg_catalog millrace_region");

    private Expressions() {}

    private static Set<String> words(String text) {
        return Set.of(text.split("\\s+", -1));
    }

    /** Whether it names no column, and binds more tightly than a comparison. */
    static boolean isValue(Source source, Span span) {
        if (span.length() == 1 && !source.isLabel(span.from())) {
            Token.Kind kind = source.kind(span.from());
            return kind != Token.Kind.OPERATOR && kind != Token.Kind.PUNCTUATION;
        }
        List<Span> columns = columnsOfOperand(source, span);
        return columns != null && columns.isEmpty();
    }

    /** As {@link #columnsIfStable}, and null too unless it is one value that binds more tightly than a comparison. */
    static @Nullable List<Span> columnsOfOperand(Source source, Span span) {
        int loose = source.find(
                span,
                at -> CONDITION_WORDS.contains(source.keyword(at))
                        || source.is(at, ",")
                        || (source.kind(at) == Token.Kind.OPERATOR && COMPARISONS.contains(source.text(at))));
        return span.isEmpty() || loose < span.to() || source.row(span).size() != 1
                ? null
                : columnsIfStable(source, span);
    }

    /** The names in it that may be of columns. Null if it has a subquery, a collation or a function we do not know. */
    static @Nullable List<Span> columnsIfStable(Source source, Span span) {
        List<Span> columns = new ArrayList<>();
        int at = span.from();
        while (at < span.to()) {
            String word = source.keyword(at);
            if (source.opensQuery(at) || source.is(at, ".")) {
                return null;
            } else if (source.is(at, "::") || word.equals("as")) {
                at = endOfType(source, at + 1);
            } else if (!source.isLabel(at) || VALUE_WORDS.contains(word) || CONDITION_WORDS.contains(word)) {
                at++;
            } else {
                var name = new Span(at, source.endOfName(at));
                if (source.is(name.to(), "(") ? !isStableFunction(source, name) : !source.isIdentifier(at)) {
                    return null;
                }
                // A name before a string is that string's type.
                if (!source.is(name.to(), "(") && source.kind(name.to()) != Token.Kind.STRING) {
                    columns.add(name);
                }
                at = name.to();
            }
        }
        return columns;
    }

    static boolean isStableFunction(Source source, Span name) {
        return FUNCTIONS.contains(source.text(name.to() - 1))
                && (name.length() == 1 || (name.length() == 3 && FUNCTION_SCHEMAS.contains(source.text(name.from()))));
    }

    /** Whether it calls a function that may be an aggregate or volatile. */
    static boolean callsUnknownFunction(Source source, Span span) {
        return source.any(
                span,
                at -> source.isIdentifier(at)
                        && source.is(at + 1, "(")
                        && !source.is(at - 1, "::")
                        && !CONDITION_WORDS.contains(source.text(at))
                        && !FUNCTIONS.contains(source.text(at)));
    }

    static int endOfType(Source source, int first) {
        int at = source.endOfName(first);
        while (source.is(at, "(") || source.is(at, "[") || TYPE_WORDS.contains(source.keyword(at))) {
            at = source.next(at);
        }
        return at;
    }
}

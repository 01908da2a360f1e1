package millrace.region.rewrite;

import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import millrace.region.rewrite.Binding.Value;
import millrace.region.topology.RegionalTable;
import millrace.sql.Names;
import millrace.sql.Token;
import org.jspecify.annotations.Nullable;

/**
 * Writes the values of one column of a key as the array that a search takes.
 *
 * <p>Nothing is cast unless the cast is the one Postgres would make to compare it, or loses nothing. A value whose type
 * is not plain from the text goes through {@code fit()}, which decides when the statement runs.
 */
final class KeyColumn {
    private static final int INT2 = 21;
    private static final int INT4 = 23;
    private static final int INT8 = 20;
    private static final int TEXT = 25;
    private static final int VARCHAR = 1043;
    private static final int NUMERIC = 1700;
    private static final Set<Integer> INTEGERS = Set.of(INT2, INT4, INT8);
    private static final Set<Integer> STRINGS = Set.of(TEXT, VARCHAR);
    private static final Map<String, Integer> OIDS = Map.ofEntries(
            Map.entry("smallint", INT2),
            Map.entry("int2", INT2),
            Map.entry("integer", INT4),
            Map.entry("int", INT4),
            Map.entry("int4", INT4),
            Map.entry("bigint", INT8),
            Map.entry("int8", INT8),
            Map.entry("text", TEXT),
            Map.entry("character varying", VARCHAR),
            Map.entry("varchar", VARCHAR),
            Map.entry("numeric", NUMERIC),
            Map.entry("uuid", 2950),
            Map.entry("bytea", 17),
            Map.entry("boolean", 16),
            Map.entry("date", 1082),
            Map.entry("timestamp without time zone", 1114),
            Map.entry("timestamp with time zone", 1184));

    /** @param sure whether it can be cast to the array's element type with no change in what it equals */
    record Typed(Text text, boolean sure) {}

    private final Source source;
    private final Parameters parameters;
    private final String rowType;
    private final String name;
    private final String type;
    private final String searchType;
    private final int oid;
    private final IdentityHashMap<List<Span>, Boolean> keepsType = new IdentityHashMap<>(2);

    KeyColumn(Source source, Parameters parameters, String rowType, RegionalTable.Key key, int index) {
        this.source = source;
        this.parameters = parameters;
        this.rowType = rowType;
        name = key.columns().get(index);
        type = key.types().get(index);
        searchType = key.searchTypes().get(index);
        oid = OIDS.getOrDefault(type, 0);
    }

    /** Null if a search would have to read the whole table for it, or if its type might change. */
    @Nullable
    Typed typed(Value value) {
        Span span = value.span();
        if (!isUntyped(span)) {
            int given = typeOf(span);
            boolean sure = isLossless(given);
            boolean hopeless = given > 0 && oid != 0 && !(isNumber(given) && isNumber(oid));
            return sure || !hopeless ? new Typed(Text.of(span), sure) : null;
        }
        boolean alone = value.list().size() == 1;
        if (!alone && !keepsType.computeIfAbsent(value.list(), this::hasColumnsType)) {
            return null;
        }
        boolean parameter = parameters.isUntyped(span.from());
        if (oid != 0 && (!parameter || parameters.isOnlyUse(span.from()))) {
            return new Typed(Text.of(span, "::", alone && oid == VARCHAR ? "text" : type), true);
        }
        return new Typed(
                parameter
                        ? inferred(alone ? Text.of(" = ", span) : Text.of(" IN (", span, ", NULL)"), span)
                        : Text.of("COALESCE(", sample(), ", ", span, ")"),
                false);
    }

    /** The operand of {@code = ANY}. */
    Text typedArray(Span array) {
        if (!isUntyped(array)) {
            return Text.of(array);
        }
        return parameters.isUntyped(array.from())
                ? inferred(Text.of(" = ANY (", array, ")"), array)
                : Text.of("CASE WHEN false THEN ARRAY[", sample(), ", NULL] ELSE ", array, " END");
    }

    /** The parameter, after a comparison that is never true and that gives it the type the client's own would. */
    private Text inferred(Text comparison, Span parameter) {
        return Text.of("CASE WHEN ", sample(), comparison, " THEN NULL ELSE ", parameter, " END");
    }

    private String sample() {
        return "(NULL::" + rowType + ")." + Names.quote(name);
    }

    Text array(List<Typed> values) {
        Text array = Text.of(
                "ARRAY[", Text.join(", ", values.size(), i -> values.get(i).text()), "]");
        return values.stream().allMatch(Typed::sure) ? Text.of(array, "::", arrayType()) : fit(array, "");
    }

    /** @param limit empty, or a comma and the number of keys past which the whole table is to be read */
    Text fit(Text array, String limit) {
        // The collation of the keys must not become that of the search.
        String collation = searchType.equals("text") ? " COLLATE \"default\"" : "";
        return Text.of("millrace_region.fit(NULL::", arrayType(), ", ", array, limit, ")", collation);
    }

    String arrayType() {
        return searchType + "[]";
    }

    /** Whether Postgres would compare all of an IN list as the column's own type. */
    private boolean hasColumnsType(List<Span> list) {
        for (Span span : list) {
            int given = isUntyped(span) ? oid : typeOf(span);
            boolean wider = INTEGERS.contains(oid) && given != oid && given != INT2 && oid != INT8;
            if (!isUntyped(span) && (wider || !isLossless(given))) {
                return false;
            }
        }
        return true;
    }

    private boolean isUntyped(Span span) {
        int at = span.from();
        if (span.length() != 1) {
            return false;
        }
        // B'', X'' and N'' have types of their own.
        return source.kind(at) == Token.Kind.STRING
                ? "bBxXnN".indexOf(source.sql().charAt(source.token(at).start())) < 0
                : source.is(at, "null") || parameters.isUntyped(at);
    }

    /** Zero or less unless it is plain from the text. */
    private int typeOf(Span span) {
        int last = span.to() - 1;
        if (span.length() == 1 && source.kind(last) == Token.Kind.PARAMETER) {
            return parameters.declaredType(last);
        }
        if (source.kind(last) == Token.Kind.NUMBER
                && (span.length() == 1 || (span.length() == 2 && source.is(span.from(), "-")))) {
            return numberType(source.text(last));
        }
        int operand = source.is(span.from(), "cast") ? span.from() + 1 : span.from();
        boolean cast = source.is(last - 1, "::") && source.next(operand) == last - 1;
        return cast && source.kind(last) == Token.Kind.WORD ? OIDS.getOrDefault(source.text(last), 0) : 0;
    }

    private static int numberType(String digits) {
        if (digits.length() > 19 || !digits.chars().allMatch(Character::isDigit)) {
            return NUMERIC;
        }
        long number = Long.parseUnsignedLong(digits);
        return number < 0 ? NUMERIC : number > Integer.MAX_VALUE ? INT8 : INT4;
    }

    private boolean isLossless(int given) {
        return oid != 0
                && (given == oid
                        || (INTEGERS.contains(given) && isNumber(oid))
                        || (STRINGS.contains(given) && STRINGS.contains(oid)));
    }

    private static boolean isNumber(int type) {
        return INTEGERS.contains(type) || type == NUMERIC;
    }
}

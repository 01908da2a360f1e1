package millrace.region.rewrite;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/** Finds the statements of a text that are run now, as opposed to stored in a definition. */
final class Script {
    private static final Set<String> DEFINING = Set.of("create", "alter", "drop", "call", "do", "import");
    private static final Set<String> RUNNABLE =
            Set.of("select", "with", "values", "table", "insert", "update", "delete", "merge", "(");

    /**
     * @param span without any EXPLAIN, PREPARE, DECLARE or COPY around it
     * @param followsDefinition whether an earlier statement of the text may have changed what its names mean
     */
    record Statement(Span span, List<Integer> declaredTypes, boolean followsDefinition) {}

    private Script() {}

    static List<Statement> statements(Source source, List<Integer> declaredTypes) {
        List<Statement> statements = new ArrayList<>();
        boolean defined = false;
        for (Span rest = source.all(); !rest.isEmpty(); ) {
            Span whole = rest.endingAt(endOfStatement(source, rest));
            Span span = whole.startingAt(afterExplain(source, whole.from()));
            List<Integer> types = declaredTypes;
            int first = span.from();
            if (source.is(first, "prepare")) {
                types = source.is(first + 2, "(")
                        ? Collections.nCopies(source.names(first + 2).size(), Parameters.SOME_TYPE)
                        : List.of();
                boolean open = source.is(first + 2, "(")
                        && source.any(source.group(first + 2), at -> source.is(at, "unknown"));
                span = span.startingAt(open ? span.to() : source.find(span, at -> source.is(at, "as")) + 1);
            } else if (source.is(first, "declare")) {
                span = span.startingAt(source.findClause(span, "for") + 1);
            } else if (source.is(first, "copy", "(")) {
                span = source.group(first + 1).inside();
            }
            if (!span.isEmpty() && RUNNABLE.stream().anyMatch(source.token(span.from())::is)) {
                statements.add(new Statement(span, types, defined));
            }
            defined |= DEFINING.contains(source.keyword(whole.from()));
            rest = rest.startingAt(whole.to() + 1);
        }
        return statements;
    }

    /** The body of a function may hold semicolons, each before a statement or before its END. */
    private static int endOfStatement(Source source, Span rest) {
        int end = source.find(rest, at -> source.is(at, ";"));
        int body = source.is(rest.from(), "create")
                ? source.find(rest.endingAt(end), at -> source.is(at, "begin", "atomic"))
                : end;
        if (body == end || source.is(body + 2, "end")) {
            return end;
        }
        return Math.min(rest.to(), source.find(rest, at -> source.is(at, ";", "end")) + 2);
    }

    private static int afterExplain(Source source, int first) {
        if (!source.is(first, "explain")) {
            return first;
        }
        int at = first + 1;
        if (source.is(at, "(") && !source.opensQuery(at)) {
            return source.next(at);
        }
        while (source.is(at, "analyze") || source.is(at, "analyse") || source.is(at, "verbose")) {
            at++;
        }
        return at;
    }
}

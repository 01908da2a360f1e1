package millrace.region.rewrite;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import millrace.sql.Token;

/**
 * The parameters of one statement.
 *
 * <p>Postgres gives a parameter of no declared type the type that its first use calls for. A copy that is read before
 * the original must therefore be of the first use, or the type might change.
 */
final class Parameters {
    /** Stands for the OID of a type that PREPARE gives by name. */
    static final int SOME_TYPE = -1;

    private static final int UNKNOWN_TYPE = 705;

    private final Source source;
    private final List<Integer> declaredTypes;
    private final Map<Integer, List<Integer>> uses = new HashMap<>();
    private final BitSet copied = new BitSet();

    Parameters(Source source, Span statement, List<Integer> declaredTypes) {
        this.source = source;
        this.declaredTypes = declaredTypes;
        for (int at = statement.from(); at < statement.to(); at++) {
            if (isUntyped(at)) {
                uses.computeIfAbsent(number(at), _ -> new ArrayList<>()).add(at);
            }
        }
    }

    private int number(int at) {
        return Integer.parseInt(source.text(at));
    }

    /** Zero if it has none. */
    int declaredType(int at) {
        int number = number(at);
        int type = number >= 1 && number <= declaredTypes.size() ? declaredTypes.get(number - 1) : 0;
        return type == UNKNOWN_TYPE ? 0 : type;
    }

    boolean isUntyped(int at) {
        return source.kind(at) == Token.Kind.PARAMETER && declaredType(at) == 0;
    }

    /** Whether it has a string or a parameter whose type may depend on what it is compared with. */
    boolean takesTypeFromContext(Span span) {
        return source.any(
                span, at -> (source.kind(at) == Token.Kind.STRING || isUntyped(at)) && !source.is(at + 1, "::"));
    }

    /** The numbers of those in the span that have no declared type. */
    Set<Integer> untypedIn(Span span) {
        return IntStream.range(span.from(), span.to())
                .filter(this::isUntyped)
                .mapToObj(this::number)
                .collect(Collectors.toSet());
    }

    boolean isOnlyUse(int at) {
        return usesOf(at).size() == 1;
    }

    /** Whether {@link #tryCopy} would allow the span in any block. */
    boolean areFirstUses(Span span) {
        return !source.any(
                span, at -> isUntyped(at) && !span.contains(usesOf(at).getFirst()));
    }

    private List<Integer> usesOf(int at) {
        return uses.getOrDefault(number(at), List.of());
    }

    /** Notes that the spans will be read before the rest of the block, unless that might change a parameter's type. */
    boolean tryCopy(List<Span> spans, Block block) {
        if (uses.isEmpty()) {
            return true;
        }
        Set<Integer> moved = new HashSet<>();
        for (Span span : spans) {
            for (int at = span.from(); at < span.to(); at++) {
                if (isUntyped(at)) {
                    moved.add(at);
                }
            }
        }
        for (int at : moved) {
            int first = firstUse(usesOf(at), block.firstRead());
            if (first < at && !moved.contains(first) && !copied.get(first)) {
                return false;
            }
        }
        moved.forEach(copied::set);
        return true;
    }

    private static int firstUse(List<Integer> uses, int from) {
        int found = Collections.binarySearch(uses, from);
        int index = found >= 0 ? found : -found - 1;
        return index < uses.size() ? uses.get(index) : Integer.MAX_VALUE;
    }
}

package millrace.region.rewrite;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;

/** New SQL, made of our own words and of parts of the client's, whose places are kept for errors. */
record Text(List<Text.Piece> pieces) {
    static final Text EMPTY = new Text(List.of());

    sealed interface Piece {}

    record Words(String sql) implements Piece {}

    enum Mode {
        VERBATIM,
        EDITED,
        /** With the edits within it, but not what has replaced it as a whole. */
        DISPLACED
    }

    record Copy(Span span, Mode mode) implements Piece {}

    /** @param parts each a {@code Text}, a {@code Span} to copy as the client wrote it, or a value to print */
    static Text of(Object... parts) {
        List<Piece> pieces = new ArrayList<>(parts.length);
        for (Object part : parts) {
            add(part, pieces);
        }
        return new Text(pieces);
    }

    static Text edited(Span span) {
        return new Text(List.of(new Copy(span, Mode.EDITED)));
    }

    static Text displaced(Span span) {
        return new Text(List.of(new Copy(span, Mode.DISPLACED)));
    }

    static Text join(String separator, List<?> parts) {
        List<Piece> pieces = new ArrayList<>();
        var between = new Words(separator);
        for (int i = 0; i < parts.size(); i++) {
            if (i > 0) {
                pieces.add(between);
            }
            add(parts.get(i), pieces);
        }
        return new Text(pieces);
    }

    static Text join(String separator, int count, IntFunction<?> part) {
        List<Object> parts = new ArrayList<>(count);
        for (int i = 0; i < count; i++) {
            parts.add(part.apply(i));
        }
        return join(separator, parts);
    }

    /** A WHERE clause of all the conditions, or nothing if there are none. */
    static Text where(List<?> conditions) {
        return conditions.isEmpty() ? EMPTY : of(" WHERE (", join(") AND (", conditions), ")");
    }

    private static void add(Object part, List<Piece> pieces) {
        switch (part) {
            case Text text -> pieces.addAll(text.pieces);
            case Span span -> pieces.add(new Copy(span, Mode.VERBATIM));
            default -> pieces.add(new Words(part.toString()));
        }
    }
}

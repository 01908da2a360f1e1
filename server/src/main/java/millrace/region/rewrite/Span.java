package millrace.region.rewrite;

/** The tokens from one index up to another, which is not among them. */
record Span(int from, int to) {
    int length() {
        return to - from;
    }

    boolean isEmpty() {
        return to <= from;
    }

    boolean contains(int at) {
        return from <= at && at < to;
    }

    /** Without its first and last tokens. */
    Span inside() {
        return new Span(from + 1, to - 1);
    }

    Span startingAt(int at) {
        return new Span(at, to);
    }

    Span endingAt(int at) {
        return new Span(from, at);
    }
}

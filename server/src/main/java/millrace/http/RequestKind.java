package millrace.http;

/** What a request turned out to be. It labels the metrics, and decides a few headers. */
enum RequestKind {
    /** A shape request that was refused before its kind was known, or a preflight. */
    SHAPE,
    /** From {@code -1} or {@code now}. */
    INITIAL,
    CATCH_UP,
    LONG_POLL,
    SSE,
    SUBSET,
    DELETE,
    PUSH,
    HEALTH,
    CONSOLE,
    OTHER;

    boolean isForShape() {
        return this != PUSH && this != HEALTH && this != CONSOLE && this != OTHER;
    }
}

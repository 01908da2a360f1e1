package millrace.engine;

import millrace.catalog.Table;

/**
 * One maintained view at one moment.
 *
 * @param readers its shapes, subqueries and subscriptions
 * @param bytes its rows and all of the dataflow that it reads, shared or not
 */
public record ViewStatus(Table view, Kind kind, State state, long readers, long rows, long bytes) {
    /** How it came to be maintained. */
    public enum Kind {
        VIEW,
        LIVE_VIEW,
        SUBQUERY,
        LOOKUP
    }

    public enum State {
        LIVE,
        LOADING,
        BEHIND
    }

    /** For the engine thread. */
    static ViewStatus of(ViewEntry entry) {
        boolean built = isBuilt(entry);
        State running = entry.knownThrough() == Long.MAX_VALUE ? State.LIVE : State.BEHIND;
        return new ViewStatus(
                entry.table.version,
                kindOf(entry),
                built ? running : State.LOADING,
                entry.table.readerCount() + entry.subscribers(),
                built ? entry.result().rows() : 0,
                built ? entry.bytes() : 0);
    }

    static boolean isBuilt(ViewEntry entry) {
        return !entry.dropped
                && entry.result != null
                && entry.output != null
                && entry.flow != null
                && entry.flow.isBuilt();
    }

    private static Kind kindOf(ViewEntry entry) {
        if (entry.expendable) {
            return Kind.LOOKUP;
        }
        if (entry.table.version.isAnonymous()) {
            return Kind.SUBQUERY;
        }
        return entry.table.version.isLiveView() ? Kind.LIVE_VIEW : Kind.VIEW;
    }
}

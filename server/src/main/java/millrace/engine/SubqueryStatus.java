package millrace.engine;

import millrace.subquery.MultiTimeView;

/**
 * One subquery at one moment.
 *
 * @param depth how many levels of subqueries it reads
 * @param readers the shapes and subqueries that share it
 * @param histories the values whose past is kept for a reader that is behind
 * @param pendingMoves those that the slowest reader has yet to make
 */
public record SubqueryStatus(
        long id, String sql, State state, int depth, int readers, int values, int histories, int pendingMoves) {
    public enum State {
        LIVE,
        LOADING,
        HELD
    }

    /** For the engine thread. */
    static SubqueryStatus of(SubqueryEntry entry) {
        MultiTimeView view = entry.view();
        State running = entry.materializer.isHeld() ? State.HELD : State.LIVE;
        return new SubqueryStatus(
                entry.materializer.id(),
                view.subquery().sql(),
                view.isReady() ? running : State.LOADING,
                entry.level,
                entry.monitor.size(),
                view.sizeAt(MultiTimeView.NOW),
                view.retainedHistories(),
                view.moves().after(view.minRequiredTime()).size());
    }
}

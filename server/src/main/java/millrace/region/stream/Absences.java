package millrace.region.stream;

import java.util.List;
import java.util.function.Function;
import millrace.postgres.Session;
import millrace.region.topology.Markers;
import millrace.sql.Names;

/**
 * Lets a mirror do without a region that is out of reach and has none of its rows, so that new shapes still start.
 *
 * <p>A region's first row commits only after this region has marked it occupied, and every request reads that marker
 * again. A region that is wanted again is loaded as one that has just joined. Thread-safe.
 */
final class Absences {
    private final String here;
    private final Markers markers;
    private final MirrorSet set;
    private final Function<String, Feed> feeds;

    Absences(String here, Markers markers, MirrorSet set, Function<String, Feed> feeds) {
        this.here = here;
        this.markers = markers;
        this.set = set;
        this.feeds = feeds;
    }

    boolean isDispensable(Mirror mirror, String region) {
        return mirror.table.regionColumn() != null
                && !region.equals(here)
                && markers.isEmpty(mirror.table.id(), region);
    }

    /**
     * Stops following a dispensable region, unless its stream broke before it had emptied the mirror too. The other
     * streams must have caught up, or a move to that region could be unknown yet.
     */
    boolean excuse(Mirror mirror, String region) {
        set.writing(session -> {
            if (mirror.layout == null || mirror.dropped || !hasTrace(session, mirror.table, region)) {
                mirror.regions.remove(region);
                mirror.sources.remove(region);
                mirror.forgetAllBut(session, List.copyOf(mirror.regions));
                mirror.excused.add(region);
            }
        });
        return mirror.excused.contains(region);
    }

    private static boolean hasTrace(Session session, SharedTable table, String region) {
        return PendingMoves.debtors(session, table, Long.MAX_VALUE).contains(region)
                || session.test(
                        "SELECT EXISTS (SELECT FROM %s WHERE %s = ?)"
                                .formatted(table.mirror(), Names.quote(String.valueOf(table.regionColumn()))),
                        region);
    }

    /** Wants again the regions that may have rows now. */
    void review(Mirror mirror) {
        mirror.excused.removeIf(region -> !isDispensable(mirror, region));
    }

    /** As {@link #review}, and later wants those that prove to be within reach. It waits for none. */
    void recall(Mirror mirror) {
        review(mirror);
        for (String region : mirror.excused) {
            var _ = feeds.apply(region).caughtUp().thenRun(() -> mirror.excused.remove(region));
        }
    }
}

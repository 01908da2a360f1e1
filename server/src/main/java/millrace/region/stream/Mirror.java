package millrace.region.stream;

import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import millrace.catalog.Table;
import millrace.postgres.Session;
import millrace.region.topology.Topology;
import org.jspecify.annotations.Nullable;

/** What this node knows of one mirror. The lock of the {@link MirrorSet} guards all that is not volatile. */
final class Mirror {
    /**
     * A region whose stream the mirror is following.
     *
     * @param definition the table as that region had it at this position
     * @param position every commit below it is in the mirror
     */
    record Source(String origin, Table definition, long position) {}

    final SharedTable table;

    /** Null until its first load has ended. */
    volatile @Nullable Layout layout;

    /** The regions that it has rows of. */
    final Set<String> regions = ConcurrentHashMap.newKeySet();

    /** Those of them that need no load. */
    final Map<String, Source> sources = new ConcurrentHashMap<>();

    /** The regions that it is doing without: see {@link Absences}. */
    final Set<String> excused = ConcurrentHashMap.newKeySet();

    final Map<String, Backlog> backlogs = new HashMap<>();

    /** Ends with the load that is under way, or has ended with the last. */
    volatile CompletableFuture<Void> loading = CompletableFuture.completedFuture(null);

    volatile long wantedNanos = System.nanoTime();
    volatile boolean dropped;

    /** Why its last load failed. */
    volatile String trouble = "";

    /** The version of the regions' catalog whose indexes it has. */
    volatile long indexedVersion = -1;

    /** False only if it is sure to have no pending moves. */
    boolean mayHaveMoves = true;

    Mirror(SharedTable table) {
        this.table = table;
    }

    /** The regions that it should follow. */
    List<String> wanted(Topology topology) {
        return table.regions(topology).stream()
                .filter(region -> !excused.contains(region))
                .toList();
    }

    /** Whether it is following just those. */
    boolean isLevel(Topology topology) {
        List<String> wanted = wanted(topology);
        return layout != null
                && regions.size() == wanted.size()
                && sources.keySet().containsAll(wanted);
    }

    /** Stores a position, in the transaction that has brought the mirror there. */
    void save(Session session, String region, Source source) {
        session.update(
                """
                INSERT INTO millrace_mirror.sources AS known (parent, region, table_id, origin, definition, position)
                VALUES (?::int8::oid, ?, ?, ?, ?, ?)
                ON CONFLICT (parent, region) DO UPDATE SET (origin, timeline, definition, position)
                    = (excluded.origin, excluded.timeline, excluded.definition, excluded.position)""",
                parent(),
                region,
                table.id(),
                source.origin(),
                source.definition().source(),
                source.position());
    }

    /** As {@link #save}, where nothing but the position has changed. */
    void savePosition(Session session, String region, long position) {
        session.update(
                "UPDATE millrace_mirror.sources SET position = ? WHERE parent = ?::int8::oid AND region = ?",
                position,
                parent(),
                region);
    }

    /** Stops following some regions until they have been loaded again. Their rows stay meanwhile. */
    void suspend(Session session, Collection<String> suspended) {
        if (suspended.stream().anyMatch(sources::containsKey)) {
            session.update(
                    "UPDATE millrace_mirror.sources SET definition = NULL WHERE parent = ?::int8::oid AND region = ANY (?)",
                    parent(),
                    suspended.toArray(String[]::new));
            sources.keySet().removeAll(Set.copyOf(suspended));
        }
    }

    /** Deletes the record of every source but some. */
    void forgetAllBut(Session session, List<String> kept) {
        session.update(
                "DELETE FROM millrace_mirror.sources WHERE parent = ?::int8::oid AND region <> ALL (?)",
                parent(),
                kept.toArray(String[]::new));
    }

    long parent() {
        return Integer.toUnsignedLong(table.oid());
    }
}

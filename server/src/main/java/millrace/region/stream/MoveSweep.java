package millrace.region.stream;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import millrace.postgres.DatabaseException;
import millrace.postgres.Session;
import millrace.region.topology.Topology;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends the wait for halves of moves that will never come, because they came before a snapshot or were lost with a slot.
 * No clock decides that: a half is given up only once its region's stream is known to be past it.
 */
final class MoveSweep {
    private static final Logger LOG = LoggerFactory.getLogger(MoveSweep.class);

    private final Topology topology;
    private final MirrorSet set;
    private final Function<String, Feed> feeds;

    /** What each mirror had pending at the last look. Most moves complete between two looks, and cost nothing here. */
    private final Map<Mirror, Long> marks = new WeakHashMap<>();

    private final Set<List<Object>> asking = ConcurrentHashMap.newKeySet();

    MoveSweep(Topology topology, MirrorSet set, Function<String, Feed> feeds) {
        this.topology = topology;
        this.set = set;
        this.feeds = feeds;
    }

    /** For one thread. It waits for no other region. */
    void look(Mirror mirror) {
        set.exclusively(() -> {
            if (mirror.table.regionColumn() == null
                    || mirror.layout == null
                    || mirror.dropped
                    || !mirror.mayHaveMoves) {
                return;
            }
            try (Session session = topology.session(topology.here())) {
                session.begin("READ ONLY", "SET LOCAL lock_timeout = '50ms'");
                long mark = marks.getOrDefault(mirror, 0L);
                PendingMoves.debtors(session, mirror.table, mark).forEach(region -> start(mirror, region, mark));
                long latest = PendingMoves.latest(session, mirror.table);
                marks.put(mirror, latest);
                mirror.mayHaveMoves = latest > 0;
            } catch (DatabaseException e) {
                LOG.debug("Could not look at pending moves: {}", e.getMessage());
            }
        });
    }

    private void start(Mirror mirror, String region, long mark) {
        List<Object> question = List.of(mirror, region);
        if (asking.add(question)) {
            Thread.startVirtualThread(() -> {
                try {
                    expire(mirror, region, mark);
                } catch (InterruptedException | RuntimeException e) {
                    LOG.debug("Still waiting for moves of region {}: {}", region, e.getMessage());
                } finally {
                    asking.remove(question);
                }
            });
        }
    }

    private void expire(Mirror mirror, String region, long mark) throws InterruptedException {
        boolean member = topology.refresh().members().contains(region);
        if (member) {
            feeds.apply(region).catchUpWithMoves();
        }
        set.writing(session -> {
            // While a region is not followed its stream tells the mirror nothing, and its load does this.
            boolean settled = member ? mirror.sources.containsKey(region) : !mirror.regions.contains(region);
            if (settled && !mirror.dropped) {
                session.execute("BEGIN");
                MirrorWriter writer = MirrorWriter.of(
                        session,
                        mirror.table,
                        mirror.table.mirror(),
                        Objects.requireNonNull(mirror.layout),
                        topology.settings().primary());
                writer.expire(List.of(region), mark, false);
                writer.finish();
                session.execute("COMMIT");
            }
        });
    }
}

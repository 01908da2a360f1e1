package millrace.region.stream;

import static java.util.stream.Collectors.toSet;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import millrace.change.Bookmark;
import millrace.change.Transaction;
import millrace.postgres.DatabaseException;
import millrace.region.topology.Markers;
import millrace.region.topology.Topology;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The feeds and the mirrors, from one recovery to the next. There is no orderly end, so every start is a recovery. */
final class Run implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Run.class);

    final MirrorSet mirrors;
    final Loader loader;
    final Absences absences;
    private final Topology topology;
    private final Map<String, RegionKeys> keys;
    private final Runnable wake;
    private final MoveSweep sweep;
    private final MirrorIndexes indexes;
    private final Map<String, Feed> feeds = new ConcurrentHashMap<>();

    /** How many mirrors had been dropped when the primary region was last told which are left. */
    private final AtomicLong toldDrops = new AtomicLong(-1);

    /** @param keys by region */
    Run(Topology topology, Markers markers, Map<String, RegionKeys> keys, StreamMetrics metrics, Runnable wake) {
        this.topology = topology;
        this.keys = keys;
        this.wake = wake;
        mirrors = MirrorSet.restore(topology, metrics.changes, wake);
        absences = new Absences(topology.here(), markers, mirrors, this::feed);
        loader = new Loader(topology, mirrors, this::feed, absences, metrics.loads);
        indexes = new MirrorIndexes(topology, this::feed);
        sweep = new MoveSweep(topology, mirrors, this::feed);
    }

    /** Starts it if need be. */
    synchronized Feed feed(String region) {
        if (mirrors.isClosed()) {
            throw MirrorSet.restarting();
        }
        return feeds.computeIfAbsent(region, _ -> new Feed(region, topology, new Follower(region)).start());
    }

    boolean isStreaming(String region) {
        Feed feed = feeds.get(region);
        return feed != null && feed.isStreaming();
    }

    /** Starts and stops whatever the catalog and the mirrors' states call for. For one thread. */
    void level() {
        List<String> members = topology.refresh().members();
        for (String region : members) {
            Feed feed = feed(region);
            keysOf(region).ifPresent(known -> known.level(feed));
        }
        for (String region : Set.copyOf(feeds.keySet())) {
            if (!members.contains(region)) {
                Objects.requireNonNull(feeds.remove(region)).close();
                mirrors.interrupted(region);
                mirrors.all().forEach(mirror -> mirror.excused.remove(region));
                mirrors.distrust(region, _ -> true);
                keysOf(region).ifPresent(RegionKeys::forgetAll);
            }
        }
        for (Mirror mirror : mirrors.all()) {
            if (mirror.layout != null) {
                var _ = loader.level(mirror);
            }
        }
    }

    /** What is due from time to time. For the same thread. */
    void tidy() {
        mirrors.dropDoomed();
        mirrors.all().forEach(sweep::look);
        mirrors.all().forEach(absences::recall);
        indexes.level(mirrors.all());
        // This also finds out that the session, and with it the right to write, has been lost.
        mirrors.writing(session -> {
            try {
                session.execute("SELECT millrace_mirror.forget_strangers()");
            } catch (DatabaseException e) {
                LOG.debug("Could not drop the slots of former regions: {}", e.getMessage());
                session.execute("SELECT");
            }
        });
        String primary = topology.settings().primary();
        long drops = mirrors.drops();
        if (!primary.equals(topology.here()) && isStreaming(primary) && toldDrops.getAndSet(drops) != drops) {
            Thread.startVirtualThread(() -> unfollow(primary));
        }
    }

    private Set<Integer> ordinaryTables() {
        return mirrors.all().stream()
                .filter(mirror -> mirror.table.regionColumn() == null)
                .map(mirror -> mirror.table.id())
                .collect(toSet());
    }

    /** Tokens are read before the mirrors are, and a later load gets a new one, so no table in use is given up. */
    private void unfollow(String primary) {
        try {
            var _ = feed(primary).ask(session -> {
                List<Map.Entry<Integer, String>> followed = session.query(
                        "SELECT table_id, token::text FROM millrace_mirror.followers WHERE region = ?",
                        row -> Map.entry(row.getInt(1), row.getString(2)),
                        topology.here());
                Set<Integer> inUse = mirrors.locked(this::ordinaryTables);
                return followed.stream()
                        .filter(table -> !inUse.contains(table.getKey()))
                        .map(table -> session.test(
                                "SELECT true FROM millrace_mirror.unfollow(?, ?::uuid)",
                                table.getKey(),
                                table.getValue()))
                        .toList();
            });
        } catch (RuntimeException e) {
            LOG.debug("Region {} still publishes tables that are not mirrored here: {}", primary, e.getMessage());
            toldDrops.set(-1);
        }
    }

    private Optional<RegionKeys> keysOf(String region) {
        return Optional.ofNullable(keys.get(region));
    }

    private final class Follower implements Feed.Follower {
        private final String region;

        Follower(String region) {
            this.region = region;
        }

        @Override
        public void losingSlot() {
            mirrors.distrust(region, _ -> true);
            keysOf(region).ifPresent(RegionKeys::forgetAll);
        }

        @Override
        public void starting(String origin, long walEnd) {
            mirrors.distrust(region, source -> !source.origin().equals(origin) || source.position() > walEnd);
        }

        @Override
        public void accept(List<Transaction> transactions, Bookmark after) {
            keysOf(region).ifPresent(known -> known.accept(transactions));
            mirrors.accept(region, transactions, after);
        }

        @Override
        public void resumed() {
            wake.run();
        }

        @Override
        public void interrupted() {
            mirrors.interrupted(region);
        }
    }

    @Override
    public synchronized void close() {
        feeds.values().forEach(Feed::close);
        mirrors.close();
    }
}

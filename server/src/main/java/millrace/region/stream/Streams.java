package millrace.region.stream;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import java.util.stream.Stream;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.metrics.Heap;
import millrace.postgres.DatabaseException;
import millrace.postgres.DdlLog;
import millrace.postgres.Mirrors;
import millrace.postgres.Session;
import millrace.postgres.SqlResources;
import millrace.region.topology.Hints;
import millrace.region.topology.Markers;
import millrace.region.topology.Topology;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This node's end of every region's stream. It gives the engine its mirrors, and the relay its hints. Thread-safe.
 *
 * <pre>
 * each region's slot --Feed--> MirrorSet --> mirrors --the engine's slot--> shapes and views
 *                         \--> RegionKeys --> HintMap
 * </pre>
 */
public final class Streams implements Mirrors, Hints, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Streams.class);
    private static final Duration TICK = Duration.ofSeconds(1);

    /** A request that has waited this long is told to come again, and the load goes on. */
    private static final Duration PATIENCE = Duration.ofSeconds(25);

    /** Time enough for the engine to start following a mirror that it has opened. */
    private static final Duration GRACE = Duration.ofSeconds(60);

    private static final int HINTS_HEAP_SHARE = 32;

    private final Topology topology;
    private final Markers markers;
    private final StreamMetrics metrics;
    private final HintMap hints = new HintMap(Heap.share(HINTS_HEAP_SHARE));

    /** A region's number in the hints is its place here. */
    private final List<String> peers;

    private final Map<String, RegionKeys> keys = new HashMap<>();
    private final Semaphore wakeUps = new Semaphore(0);
    private final Thread thread =
            Thread.ofPlatform().name("region-streams").daemon().unstarted(this::supervise);
    private volatile @Nullable Run run;
    private volatile boolean closed;

    public Streams(Topology topology, Markers markers) {
        this.topology = topology;
        this.markers = markers;
        topology.onChange(_ -> wakeUps.release());
        peers = topology.settings().peers().keySet().stream().sorted().toList();
        peers.forEach(peer -> keys.put(peer, new RegionKeys(hints, peers.indexOf(peer), topology, wakeUps::release)));
        metrics = new StreamMetrics(topology.metrics().registry());
        metrics.gauge("hints.keys", "Keys whose region is known", hints::size);
        metrics.gauge("hints.bytes", "The memory that hints take", hints::bytes);
        metrics.gauge("mirrors", "Tables that are mirrored here", () -> count(_ -> true));
        metrics.gauge(
                "mirrors.loading",
                "Mirrors that are not following every region, since they need a load",
                () -> count(mirror -> !mirror.isLevel(topology)));
        for (String region :
                Stream.concat(Stream.of(topology.here()), peers.stream()).toList()) {
            metrics.gauge(
                    "stream.up",
                    "1 while the region's stream is running",
                    () -> isStreaming(region) ? 1 : 0,
                    "region",
                    region);
        }
    }

    /**
     * Installs what this region's Postgres needs, which must have the regions' own schema, and starts to follow. It
     * needs no other region.
     *
     * @throws DatabaseException if it should be called again
     */
    public void start() {
        try (Session session = topology.session(topology.here())) {
            session.begin(
                    "", "SET LOCAL lock_timeout = '1s'; SELECT pg_advisory_xact_lock(hashtext('millrace streams'))");
            session.execute(SqlResources.read(Streams.class, "install.sql"));
            DdlLog.require(session, Feed.PUBLICATION);
            session.execute("COMMIT");
        }
        thread.start();
    }

    private long count(Predicate<Mirror> test) {
        Run now = run;
        return now == null ? 0 : now.mirrors.all().stream().filter(test).count();
    }

    private boolean isStreaming(String region) {
        Run now = run;
        return now != null && now.isStreaming(region);
    }

    private void supervise() {
        String trouble = "";
        try {
            while (!closed) {
                try (var started = new Run(topology, markers, keys, metrics, wakeUps::release)) {
                    announce(started);
                    keepLevel(started);
                } catch (RuntimeException e) {
                    if (!closed && !trouble.equals(e.getMessage())) {
                        LOG.warn("The streams of regions start over: {}", e.getMessage());
                        LOG.debug("They stopped with", e);
                    }
                    trouble = String.valueOf(e.getMessage());
                }
                announce(null);
                Thread.sleep(TICK.dividedBy(4));
            }
        } catch (InterruptedException closing) {
            LOG.debug("Stopped following the regions");
        }
    }

    private void keepLevel(Run running) throws InterruptedException {
        long tidyNanos = System.nanoTime();
        while (!closed && !running.mirrors.isClosed()) {
            running.level();
            if (System.nanoTime() - tidyNanos >= 0) {
                running.tidy();
                tidyNanos = System.nanoTime() + TICK.toNanos();
            }
            var _ = wakeUps.tryAcquire(TICK.toMillis(), TimeUnit.MILLISECONDS);
            wakeUps.drainPermits();
        }
    }

    private synchronized void announce(@Nullable Run now) {
        run = now;
        notifyAll();
    }

    private synchronized Run awaitRun() throws InterruptedException {
        long deadline = System.nanoTime() + topology.settings().timeout().toNanos();
        while (true) {
            Run now = run;
            if (now != null && !now.mirrors.isClosed()) {
                return now;
            }
            if (closed || deadline - System.nanoTime() <= 0) {
                throw MirrorSet.restarting();
            }
            TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
        }
    }

    @Override
    public @Nullable String regionOf(int table, List<String> columns, List<String> values) {
        int region = hints.get(HintMap.hash(table, columns, Row.of(values)));
        return region == HintMap.NOWHERE ? null : peers.get(region);
    }

    @Override
    public boolean covers(int table) {
        Run now = run;
        Mirror mirror = now == null ? null : now.mirrors.get(table);
        Layout layout = mirror == null ? null : mirror.layout;
        try (Session session = topology.session(topology.here())) {
            if (SharedTable.find(session, table) == null) {
                return false;
            }
            Layout parent = layout == null ? null : Layout.of(session, Integer.toUnsignedString(table));
            if (layout == null || parent == null || (layout.isStartOf(parent) && parent.isStartOf(layout))) {
                return true;
            }
        }
        try {
            catchUp(List.of(table));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        return true;
    }

    @Override
    public void open(int table) throws InterruptedException {
        var _ = level(awaitRun(), table, deadline());
    }

    private static long deadline() {
        return System.nanoTime() + PATIENCE.toNanos();
    }

    /** Waits until the table has a mirror that follows the regions it needs. Gives null if it is not a shared table now. */
    private @Nullable Mirror level(Run now, int oid, long deadline) throws InterruptedException {
        while (true) {
            Mirror mirror = now.mirrors.get(oid);
            if (mirror == null) {
                SharedTable table;
                try (Session session = topology.session(topology.here())) {
                    table = SharedTable.find(session, oid);
                }
                if (table == null) {
                    return null;
                }
                mirror = now.mirrors.enter(table);
            }
            mirror.wantedNanos = System.nanoTime();
            now.absences.review(mirror);
            if (mirror.isLevel(topology) && !mirror.dropped) {
                return mirror;
            }
            try {
                awaitStreams(now, List.of(mirror), deadline);
                if (!mirror.isLevel(topology)) {
                    await(
                            now.loader.level(mirror),
                            deadline,
                            "Still copying a table's rows from " + String.join(", ", mirror.wanted(topology)) + ".");
                }
            } catch (Load.Outgrown e) {
                throw new MillraceException(
                                ErrorCode.FORBIDDEN_TABLE, "Cannot sync " + nameOf(oid) + ": " + e.getMessage() + ".")
                        .in("table");
            } catch (Load.Overtaken e) {
                throw new MillraceException(
                        ErrorCode.UNAVAILABLE, "Cannot copy " + nameOf(oid) + " now: " + e.getMessage() + ".");
            }
        }
    }

    private String nameOf(int oid) {
        try (Session session = topology.session(topology.here())) {
            return session.query(
                            "SELECT ?::int8::oid::regclass::text", row -> row.getString(1), Integer.toUnsignedLong(oid))
                    .getFirst();
        }
    }

    @Override
    public void catchUp(Collection<Integer> tables) throws InterruptedException {
        Run now = awaitRun();
        long deadline = deadline();
        var _ = topology.refresh();
        awaitStreams(
                now,
                tables.stream()
                        .flatMap(table -> Stream.ofNullable(now.mirrors.get(table)))
                        .toList(),
                deadline);
        // A mirror that is not following one of them gets all of that region's commits from its load.
        for (int table : tables) {
            var _ = level(now, table, deadline);
        }
    }

    /** Waits for all that the mirrors' regions have committed, and does without those that fail and are not needed. */
    private void awaitStreams(Run now, List<Mirror> mirrors, long deadline) throws InterruptedException {
        Map<String, List<Mirror>> followers = new TreeMap<>();
        for (Mirror mirror : mirrors) {
            mirror.wanted(topology)
                    .forEach(region -> followers
                            .computeIfAbsent(region, _ -> new ArrayList<>())
                            .add(mirror));
        }
        Map<String, CompletableFuture<Void>> rounds = new TreeMap<>();
        followers.keySet().forEach(region -> rounds.put(region, now.feed(region).caughtUp()));
        Map<String, MillraceException> failures = new TreeMap<>();
        for (Map.Entry<String, List<Mirror>> entry : followers.entrySet()) {
            String region = entry.getKey();
            try {
                await(
                        requireNonNull(rounds.get(region)),
                        deadline,
                        "Still waiting for the changes of region " + region + ".");
            } catch (MillraceException e) {
                if (!entry.getValue().stream().allMatch(mirror -> now.absences.isDispensable(mirror, region))) {
                    throw e;
                }
                failures.put(region, e);
            }
        }
        failures.forEach((region, failure) -> {
            if (!requireNonNull(followers.get(region)).stream()
                    .allMatch(mirror -> now.absences.excuse(mirror, region))) {
                throw failure;
            }
        });
    }

    private static void await(CompletableFuture<Void> step, long deadline, String excuse) throws InterruptedException {
        try {
            if (deadline - System.nanoTime() <= 0) {
                throw new TimeoutException();
            }
            step.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (TimeoutException e) {
            throw new MillraceException(ErrorCode.UNAVAILABLE, excuse);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
        }
    }

    @Override
    public void keepOnly(Set<Integer> tables) {
        dropUnwanted(tables, GRACE);
    }

    /** As {@link #keepOnly}, with another time for which a mirror that was opened is kept. */
    void dropUnwanted(Set<Integer> tables, Duration grace) {
        Run now = run;
        for (Mirror mirror : now == null ? List.<Mirror>of() : now.mirrors.all()) {
            if (!mirror.loading.isDone() && mirror.layout == null) {
                mirror.wantedNanos = System.nanoTime();
            } else if (now != null
                    && !tables.contains(mirror.table.oid())
                    && System.nanoTime() - mirror.wantedNanos >= grace.toNanos()) {
                LOG.info("Dropping the mirror of {}, which nothing reads", nameOf(mirror.table.oid()));
                now.mirrors.drop(mirror);
            }
        }
    }

    @Override
    public void close() {
        closed = true;
        thread.interrupt();
        Run now = run;
        if (now != null) {
            now.close();
        }
    }
}

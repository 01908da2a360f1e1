package millrace.region.stream;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.stream.Stream;
import millrace.catalog.Table;
import millrace.change.Bookmark;
import millrace.postgres.Session;
import millrace.region.topology.Topology;
import millrace.sql.Names;
import org.jspecify.annotations.Nullable;

/**
 * One attempt to bring a mirror level with the regions that it is not following: all of them at first, and later any
 * whose stream had a gap.
 *
 * <ol>
 *   <li>Each region's stream starts a {@link Backlog}, and the region is then copied under a snapshot that sees all that
 *       the stream had delivered before.
 *   <li>The streams are caught up with. The backlogs then have the other half of every move that a snapshot has half of.
 *   <li>The snapshots are applied, and then what they did not see of the backlogs.
 * </ol>
 *
 * <p>A first load fills a table of another name while the streams run on, and renames it, so the engine never sees a
 * part of a mirror. A later one writes only the difference, in one transaction, so readers keep their handles.
 */
final class Load implements AutoCloseable {
    /** How often a first load empties its backlogs before it holds up the streams to finish. */
    private static final int UNLOCKED_ROUNDS = 2;

    /** What the load worked from changed under it. Another attempt may succeed at once. */
    static final class Overtaken extends RuntimeException {
        private static final long serialVersionUID = 1;

        Overtaken(String reason) {
            super(reason, null, false, false);
        }
    }

    /** The mirror cannot be made to fit its table. */
    static final class Outgrown extends RuntimeException {
        private static final long serialVersionUID = 1;

        Outgrown(String reason) {
            super(reason, null, false, false);
        }
    }

    @FunctionalInterface
    private interface RegionWork<T> {
        T run(Feed feed) throws InterruptedException;
    }

    private final Topology topology;
    private final MirrorSet set;
    private final Function<String, Feed> feeds;
    private final Absences absences;
    private final Mirror mirror;
    private final SharedTable table;
    private final Session local;

    /** The mirror's, at the start. Null for a first load. */
    private final @Nullable Layout layout;

    private List<String> members = List.of();
    private List<String> regions = List.of();

    Load(Topology topology, MirrorSet set, Function<String, Feed> feeds, Absences absences, Mirror mirror) {
        this.topology = topology;
        this.set = set;
        this.feeds = feeds;
        this.absences = absences;
        this.mirror = mirror;
        table = mirror.table;
        layout = mirror.layout;
        local = Session.open(topology.url(topology.here()));
    }

    void run() throws InterruptedException {
        local.execute(MirrorSet.WRITER_SETTINGS);
        // A load that an earlier set began may not have noticed its end yet, and uses the same names.
        local.execute("SELECT pg_advisory_lock(hashtext('millrace load'), " + table.id() + ")");
        if (set.isClosed()) {
            throw MirrorSet.restarting();
        }
        Layout parent = Layout.of(local, table.oid());
        if (!table.equals(SharedTable.find(local, table.oid())) || parent.width() == 0) {
            throw new Outgrown("it was dropped or replaced");
        }
        if (layout == null) {
            MirrorSet.purge(local, table.oid());
        } else if (!layout.isStartOf(parent) || !layout.equals(Layout.of(local, table.mirror()))) {
            set.exclusively(this::requireSameColumns);
            throw new Outgrown("its columns changed");
        }
        var _ = topology.refresh();
        members = mirror.wanted(topology);
        // New columns need every region's values. The rows of a region that has left may have moved to any other.
        if ((layout != null && layout.width() < parent.width()) || !members.containsAll(mirror.regions)) {
            set.suspend(mirror, mirror.regions);
        }
        regions = members.stream()
                .filter(region -> !mirror.sources.containsKey(region))
                .toList();
        if (regions.isEmpty()) {
            return;
        }
        List<Extract> extracts = inEachRegion(feed -> extract(feed, parent));
        requireFit(extracts, parent);
        long mark = layout == null || table.regionColumn() == null
                ? 0
                : set.locked(() -> PendingMoves.latest(local, table));
        var _ = inEachRegion(feed -> {
            feed.catchUpWithMoves();
            return true;
        });
        if (layout == null) {
            fill(extracts, parent);
        } else {
            set.exclusively(() -> reconcile(extracts, layout, parent, mark));
        }
    }

    private Extract extract(Feed feed, Layout parent) throws InterruptedException {
        feed.awaitStream();
        Table published = Extract.publish(feed, table, topology.here());
        refuseIf(published.obstacle());
        set.exclusively(() -> {
            if (set.reached(feed.region()) == null) {
                throw new Overtaken("the stream of region " + feed.region() + " was interrupted");
            }
            mirror.backlogs.put(feed.region(), new Backlog(table, published, parent));
        });
        try (Session staging = Session.open(topology.url(topology.here()))) {
            return Extract.take(feed, staging, table, parent, published);
        }
    }

    private void requireFit(List<Extract> extracts, Layout parent) {
        boolean servesGenerated = local.test("SELECT current_setting('server_version_num')::int >= 180000");
        for (Extract extract : extracts) {
            refuseIf(extract.obstacle(servesGenerated));
            if (layout != null && !MirrorSchema.hasConstraintsOf(layout, parent, extract)) {
                throw new Outgrown("its key or its NOT NULL columns changed");
            }
            if (!extract.key(parent).equals(extracts.getFirst().key(parent))) {
                throw new Overtaken("its key differs among the regions");
            }
        }
    }

    private static void refuseIf(@Nullable String obstacle) {
        if (obstacle != null) {
            throw new Outgrown(obstacle);
        }
    }

    private void fill(List<Extract> extracts, Layout parent) {
        String rows = table.part("loading");
        local.execute(MirrorSchema.create(rows, parent, extracts.getFirst()));
        Layout made = Layout.of(local, rows);
        MirrorWriter writer = writer(rows, made);
        writer.prepare();
        List<MirrorIndexes.Index> indexes = MirrorIndexes.wanted(feeds, topology, table);
        local.execute("BEGIN");
        writer.fill(extracts);
        MirrorIndexes.build(local, table, rows, made, indexes);
        local.execute("ANALYZE " + rows);
        for (int round = 0; round < UNLOCKED_ROUNDS; round++) {
            replay(extracts, writer);
        }
        set.exclusively(() -> {
            replay(extracts, writer);
            settle(writer, 0);
            local.execute("ALTER TABLE %s RENAME TO %s"
                    .formatted(rows, Names.quote(Table.mirrorOf(table.oid()).name())));
            commit(extracts, made);
        });
    }

    private void reconcile(List<Extract> extracts, Layout before, Layout parent, long mark) {
        requireSameColumns();
        local.execute("BEGIN");
        if (before.width() < parent.width()) {
            local.execute(MirrorSchema.widen(
                    table.mirror(), before, parent, extracts.getFirst().definition()));
        }
        MirrorWriter writer = writer(table.mirror(), Layout.of(local, table.mirror()));
        writer.reconcile(extracts, departed());
        replay(extracts, writer);
        settle(writer, mark);
        MirrorSchema.constrain(table.mirror(), before, parent, extracts.getFirst())
                .forEach(local::execute);
        commit(extracts, Layout.of(local, table.mirror()));
    }

    /** The streams of the regions that it still follows may widen the mirror at any time. The lock must be held. */
    private void requireSameColumns() {
        if (!Objects.equals(layout, mirror.layout)) {
            throw new Overtaken("it gained a column while it was being copied");
        }
    }

    private MirrorWriter writer(String rows, Layout of) {
        return MirrorWriter.of(local, table, rows, of, topology.settings().primary());
    }

    private List<String> departed() {
        return mirror.regions.stream()
                .filter(region -> !members.contains(region))
                .toList();
    }

    private void replay(List<Extract> extracts, MirrorWriter writer) {
        for (Extract extract : extracts) {
            try (Backlog.Slice slice = set.locked(() -> Objects.requireNonNull(mirror.backlogs.get(extract.region()))
                    .take(extract.snapshot()))) {
                slice.replay(extract.region(), extract.snapshot(), writer);
            }
        }
    }

    private void settle(MirrorWriter writer, long mark) {
        // A region that is still marked empty, after the snapshots, has pruned its halves of the moves in them.
        absences.review(mirror);
        writer.expire(
                Stream.of(regions, departed(), mirror.excused)
                        .flatMap(Collection::stream)
                        .toList(),
                mark,
                true);
        writer.finish();
        // A table cannot be altered while checks of its key are pending.
        local.execute("SET CONSTRAINTS ALL IMMEDIATE");
    }

    /** From here on the streams write to the mirror themselves. The lock must be held. */
    private void commit(List<Extract> extracts, Layout now) {
        if (mirror.dropped) {
            throw new Outgrown("it was dropped");
        }
        Map<String, Mirror.Source> sources = new HashMap<>();
        for (Extract extract : extracts) {
            Bookmark reached = Objects.requireNonNull(set.reached(extract.region()));
            sources.put(extract.region(), new Mirror.Source(reached.origin(), extract.definition(), reached.reached()));
        }
        sources.forEach((region, source) -> mirror.save(local, region, source));
        mirror.forgetAllBut(local, members);
        // If the outcome is unknown, so is what the mirror follows, and the set must start over.
        set.writing(_ -> local.execute("COMMIT"));
        mirror.regions.retainAll(members);
        mirror.excused.removeAll(Set.copyOf(regions));
        mirror.regions.addAll(regions);
        mirror.sources.putAll(sources);
        mirror.mayHaveMoves = true;
        mirror.layout = now;
        endBacklogs();
    }

    private void endBacklogs() {
        mirror.backlogs.values().forEach(Backlog::close);
        mirror.backlogs.clear();
    }

    /** Runs in all the regions at once, and waits for all even if one fails, since they share what is to be cleared. */
    private <T> List<T> inEachRegion(RegionWork<T> work) throws InterruptedException {
        List<Callable<T>> tasks = regions.stream()
                .<Callable<T>>map(region -> () -> work.run(feeds.apply(region)))
                .toList();
        ExecutorService threads = Executors.newThreadPerTaskExecutor(
                Thread.ofPlatform().name("mirror-copy-", 1).daemon().factory());
        try {
            List<T> results = new ArrayList<>();
            for (Future<T> result : threads.invokeAll(tasks)) {
                results.add(result.get());
            }
            return results;
        } catch (ExecutionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
        } finally {
            threads.shutdown();
        }
    }

    @Override
    public void close() {
        try (local) {
            local.execute("ROLLBACK");
            regions.forEach(region -> Extract.discard(local, table, region));
        } finally {
            set.regardless(this::endBacklogs);
        }
    }
}

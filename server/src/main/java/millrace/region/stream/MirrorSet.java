package millrace.region.stream;

import io.micrometer.core.instrument.Counter;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import millrace.catalog.Table;
import millrace.change.Bookmark;
import millrace.change.Transaction;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.postgres.DatabaseException;
import millrace.postgres.Session;
import millrace.postgres.SqlResources;
import millrace.region.topology.Topology;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This region's mirrors, and the one session through which streams write to them.
 *
 * <p>Invariant: a source's stored position is committed together with the changes below it, and a slot is confirmed only
 * past what every mirror has committed or has been marked as having to load again. After a failure that leaves either in
 * doubt the whole set closes, and a new one starts from what is stored.
 *
 * <p>One lock orders all that changes a mirror which may have readers. Thread-safe.
 */
final class MirrorSet implements AutoCloseable {
    /** Under Postgres's deadlock timeout, so that a migration is never the victim. */
    static final String WRITER_SETTINGS = """
            SET lock_timeout = '900ms';
            SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'""";

    private static final Logger LOG = LoggerFactory.getLogger(MirrorSet.class);
    private static final String RESTORE = SqlResources.read(MirrorSet.class, "restore.sql");

    private record Stored(
            SharedTable table,
            String region,
            String origin,
            long position,
            @Nullable String definition) {}

    private final Session session;
    private final String primaryRegion;
    private final Counter changes;
    private final Runnable onUpset;
    private final ReentrantLock lock = new ReentrantLock(true);
    private final Map<Integer, Mirror> mirrors = new ConcurrentHashMap<>();

    /** By region, for those that are streaming. */
    private final Map<String, Bookmark> reached = new HashMap<>();

    /** The tables whose mirrors are given up, and have yet to be dropped. */
    private final Set<Integer> doomed = new HashSet<>();

    private final AtomicLong drops = new AtomicLong();
    private volatile boolean closed;

    private MirrorSet(Session session, String primaryRegion, Counter changes, Runnable onUpset) {
        this.session = session;
        this.primaryRegion = primaryRegion;
        this.changes = changes;
        this.onUpset = onUpset;
    }

    /** @param onUpset hears that a mirror needs a load, or that the set has closed */
    static MirrorSet restore(Topology topology, Counter changes, Runnable onUpset) {
        var set = new MirrorSet(
                Session.open(topology.url(topology.here())), topology.settings().primary(), changes, onUpset);
        try {
            set.restore();
            return set;
        } catch (RuntimeException e) {
            set.session.close();
            throw e;
        }
    }

    private void restore() {
        session.execute(WRITER_SETTINGS + "; SELECT pg_advisory_lock(hashtext('millrace mirrors'))");
        for (Stored stored : session.query(RESTORE, MirrorSet::stored)) {
            Mirror mirror = mirrors.computeIfAbsent(stored.table().oid(), _ -> new Mirror(stored.table()));
            mirror.regions.add(stored.region());
            if (stored.definition() != null) {
                mirror.sources.put(
                        stored.region(),
                        new Mirror.Source(stored.origin(), Table.parse(stored.definition()), stored.position()));
            }
        }
        mirrors.values().forEach(mirror -> mirror.layout = Layout.of(session, mirror.table.mirror()));
        doomed.addAll(session.query(
                "SELECT parent::int8 FROM millrace_mirror.parts() UNION SELECT parent::int8 FROM millrace_mirror.sources",
                row -> (int) row.getLong(1)));
        doomed.removeAll(mirrors.keySet());
    }

    private static Stored stored(ResultSet row) throws SQLException {
        return new Stored(
                new SharedTable((int) row.getLong(1), row.getInt(2), row.getString(3)),
                row.getString(4),
                row.getString(5),
                row.getLong(6),
                row.getString(7));
    }

    Collection<Mirror> all() {
        return mirrors.values();
    }

    @Nullable
    Mirror get(int oid) {
        return mirrors.get(oid);
    }

    /** How many mirrors it has dropped. */
    long drops() {
        return drops.get();
    }

    boolean isClosed() {
        return closed;
    }

    static MillraceException restarting() {
        return new MillraceException(ErrorCode.UNAVAILABLE, "This server is not following the regions yet. Try again.");
    }

    /** Works while no stream is writing. */
    <T extends @Nullable Object> T locked(Supplier<T> work) {
        lock.lock();
        try {
            if (closed) {
                throw restarting();
            }
            return work.get();
        } finally {
            lock.unlock();
        }
    }

    void exclusively(Runnable work) {
        var _ = locked(() -> {
            work.run();
            return true;
        });
    }

    /** As above, even if the set has closed. */
    void regardless(Runnable work) {
        lock.lock();
        try {
            work.run();
        } finally {
            lock.unlock();
        }
    }

    /** Works in the set's own session. Any failure closes the set. */
    void writing(Consumer<Session> work) {
        exclusively(() -> {
            try {
                work.accept(session);
            } catch (RuntimeException e) {
                close();
                throw e;
            }
        });
    }

    /** Finds the table's mirror, or enters one that has yet to be loaded. */
    Mirror enter(SharedTable table) {
        Mirror known = mirrors.get(table.oid());
        return known != null
                ? known
                : locked(() -> {
                    doomed.remove(table.oid());
                    return mirrors.computeIfAbsent(table.oid(), _ -> new Mirror(table));
                });
    }

    /** Where a region's stream stands, if it is running. The lock must be held. */
    @Nullable
    Bookmark reached(String region) {
        return reached.get(region);
    }

    /** Suspends the sources in a region that its stream cannot continue. */
    void distrust(String region, Predicate<Mirror.Source> isCutOff) {
        writing(_ -> {
            for (Mirror mirror : all()) {
                Mirror.Source source = mirror.sources.get(region);
                if (source != null && isCutOff.test(source)) {
                    LOG.warn(
                            "The stream of region {} has a gap, so its rows of {} are loaded again",
                            region,
                            source.definition().name().name());
                    suspend(mirror, List.of(region));
                }
            }
        });
    }

    void suspend(Mirror mirror, Collection<String> regions) {
        writing(_ -> mirror.suspend(session, regions));
        onUpset.run();
    }

    void interrupted(String region) {
        regardless(() -> {
            reached.remove(region);
            all().stream()
                    .flatMap(mirror -> Stream.ofNullable(mirror.backlogs.get(region)))
                    .forEach(Backlog::breakOff);
        });
    }

    /** Commits a batch of one region's transactions to all the mirrors that they concern, as one transaction. */
    void accept(String region, List<Transaction> transactions, Bookmark after) {
        writing(_ -> {
            List<Digest> batch = mirrors.isEmpty()
                    ? List.of()
                    : transactions.stream().map(Digest::of).toList();
            List<Intake> intakes = new ArrayList<>();
            for (Mirror mirror : all()) {
                Backlog backlog = mirror.backlogs.get(region);
                Mirror.Source source = mirror.sources.get(region);
                if (backlog != null) {
                    batch.forEach(backlog::add);
                } else if (source != null) {
                    intakes.add(new Intake(mirror, region, source, batch));
                }
            }
            intakes.removeIf(Intake::isEmpty);
            intakes.forEach(intake -> attempt(intake, () -> intake.addColumns(session)));
            do {
                intakes.removeIf(intake -> setAside(intake, region));
            } while (!intakes.isEmpty() && !commit(intakes, after.reached()));
            intakes.forEach(intake -> intake.mirror.sources.put(region, intake.after(after.reached())));
            reached.put(region, after);
        });
    }

    /** Gives whether the intake can still be applied. One mirror's trouble is no other's. */
    private boolean attempt(Intake intake, Runnable step) {
        try {
            if (intake.fate() == Intake.Fate.APPLY) {
                step.run();
            }
        } catch (DatabaseException e) {
            if (closed) {
                throw e;
            }
            LOG.warn(
                    "The mirror of table {} is loaded again, as it could not be written: {}",
                    intake.mirror.table.id(),
                    e.sqlState());
            LOG.debug("The write ended with", e);
            intake.fail();
        }
        return intake.fate() == Intake.Fate.APPLY;
    }

    private boolean commit(List<Intake> intakes, long position) {
        session.execute("BEGIN");
        boolean whole = intakes.stream()
                .allMatch(intake -> attempt(intake, () -> intake.apply(session, primaryRegion, position, changes)));
        session.execute(whole ? "COMMIT" : "ROLLBACK");
        return whole;
    }

    private boolean setAside(Intake intake, String region) {
        switch (intake.fate()) {
            case APPLY -> {
                return false;
            }
            case RELOAD_REGION -> suspend(intake.mirror, List.of(region));
            case RELOAD_ALL -> suspend(intake.mirror, intake.mirror.regions);
        }
        return true;
    }

    /** Its readers are told by the engine, which sees it dropped. */
    void drop(Mirror mirror) {
        writing(_ -> {
            if (mirrors.remove(mirror.table.oid(), mirror)) {
                mirror.dropped = true;
                drops.incrementAndGet();
                mirror.forgetAllBut(session, List.of());
                doomed.add(mirror.table.oid());
                dropDoomed();
            }
        });
    }

    /** Drops what it can of the mirrors that are given up. A long query of one may be in the way. */
    void dropDoomed() {
        writing(_ -> doomed.removeIf(oid -> {
            try {
                purge(session, oid);
                return true;
            } catch (DatabaseException e) {
                if (!e.isLockTimeout()) {
                    throw e;
                }
                return false;
            }
        }));
    }

    /** Removes whatever is left of a table's mirror. */
    static void purge(Session session, int oid) {
        session.execute(
                "SELECT millrace_mirror.drop_mirror(%1$s::oid); DELETE FROM millrace_mirror.sources WHERE parent = %1$s::oid"
                        .formatted(Integer.toUnsignedString(oid)));
    }

    @Override
    public void close() {
        closed = true;
        session.abort();
        onUpset.run();
    }
}

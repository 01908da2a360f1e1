package millrace.engine;

import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.Stream;
import millrace.catalog.Table;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.postgres.Catalog;
import millrace.postgres.Database;
import millrace.postgres.Publication;
import millrace.postgres.TableReader;
import millrace.postgres.TableStatus;
import millrace.view.ViewCatalog;
import org.jspecify.annotations.Nullable;

/**
 * Brings the engine's knowledge of a table level with the catalog, from a worker thread.
 *
 * <p>The catalog is ahead of the stream, so a version read from it may not be the one in force where the engine stands.
 * But while we hold a lock on the table its definition cannot change. So we lock, read, and wait for the stream to
 * reach that moment: the version is then right for wherever the engine is.
 */
final class Adoption {
    private static final Duration LOOK_INTERVAL = Duration.ofMillis(100);

    private final Database database;
    private final Catalog catalog;
    private final Publication publication;
    private final Seam seam;
    /** By OID. One thread at a time may publish, adopt or unpublish a table. */
    private final Map<Integer, CountDownLatch> busy = new ConcurrentHashMap<>();

    Adoption(Database database, Catalog catalog, Publication publication, Seam seam) {
        this.database = database;
        this.catalog = catalog;
        this.publication = publication;
        this.seam = seam;
    }

    static boolean isLevel(Core core, TableStatus status) {
        TrackedTable tracked = core.tables.byOid(status.table().oid());
        return tracked != null && isIntact(tracked, status) && tracked.version.sameVersionAs(status.table());
    }

    /** Whether the stream has carried all of a table's changes since tracking began, and still does. */
    static boolean isIntact(TrackedTable tracked, TableStatus status) {
        return status.unreadiness() == null && tracked.membership.equals(status.membership());
    }

    /** Publishes the table if need be. Once it returns, the engine tracks this version of it or a later one. */
    void adopt(Core core, TableStatus seen) throws InterruptedException {
        int oid = seen.table().oid();
        if (isLevel(core, seen)) {
            return;
        }
        if (seen.table().mirrored()) {
            catalog.mirrors().open(oid);
        }
        while (!tryEnter(oid)) {
            CountDownLatch other = busy.get(oid);
            if (other != null && !other.await(Seam.PATIENCE.toMillis(), TimeUnit.MILLISECONDS)) {
                throw new MillraceException(
                        ErrorCode.UNAVAILABLE, "Table " + seen.table().name() + " is still being published.");
            }
        }
        try {
            TableStatus status = sameTable(catalog.find(seen.table().name()), oid);
            if (!isLevel(core, status)) {
                publishAndAdopt(core, status);
            }
        } finally {
            leave(oid);
        }
    }

    private void publishAndAdopt(Core core, TableStatus before) throws InterruptedException {
        int oid = before.table().oid();
        TrackedTable tracked = core.tables.byOid(oid);
        if (tracked == null || !isIntact(tracked, before)) {
            if (tracked != null) {
                core.loop.execute(() -> core.tables.untrack(tracked, "its publication or replica identity changed"));
            }
            throwIfAny(before.refusal());
            publication.include(before);
        }
        try (TableReader reader =
                TableReader.lock(database, Database.Pool.LOADS, before.table().stored(), List.of())) {
            TableReader.View view = reader.takeSnapshot();
            TableStatus status = sameTable(reader.beside(before.table().name()).status(catalog), oid);
            throwIfAny(status.unreadiness());
            publication.refresh(status);
            var locked = new AtomicBoolean(true);
            try {
                awaitPolitely(seam.fence(core, view), reader);
                awaitPolitely(core.loop.call(() -> adoptIf(locked.get(), core, status)), reader);
            } finally {
                locked.set(false);
            }
        }
    }

    /** Starts to maintain a view, whose tables have been adopted, unless it runs already. */
    void adopt(Core core, ViewCatalog.Draft draft) throws InterruptedException {
        var pending = new AtomicReference<@Nullable CompletableFuture<Void>>();
        whileDefinedAs(core, draft, () -> {
            pending.set(core.views.resyncs.pending(draft.definition()));
            if (pending.get() == null) {
                core.views.adopt(draft.definition(), draft.versions());
            }
        });
        CompletableFuture<Void> rebinding = pending.get();
        if (rebinding != null) {
            Waits.await(rebinding, Seam.PATIENCE, "the view to be bound to its tables again");
        }
    }

    /** Takes a step on the engine thread at a point where a view's definition holds, by locking it as a table is. */
    void whileDefinedAs(Core core, ViewCatalog.Draft draft, Runnable step) throws InterruptedException {
        List<Table> views = draft.definition().postgresViews();
        var locked = new AtomicBoolean(true);
        Supplier<Boolean> start = () -> {
            if (locked.get()) {
                step.run();
            }
            return true;
        };
        if (views.isEmpty()) {
            Seam.onEngine(core, start);
            return;
        }
        try (TableReader reader = TableReader.lock(
                database,
                Database.Pool.LOADS,
                views.getFirst().name(),
                views.stream().map(Table::name).toList())) {
            TableReader.View now = reader.takeSnapshot();
            for (Table view : views) {
                if (!view.source()
                        .equals(reader.beside(view.name()).takeSnapshot().definition())) {
                    throw new Stale("the view was replaced");
                }
            }
            awaitPolitely(seam.fence(core, now), reader);
            awaitPolitely(core.loop.call(start), reader);
        } finally {
            locked.set(false);
        }
    }

    private static boolean adoptIf(boolean stillLocked, Core core, TableStatus status) {
        if (stillLocked) {
            core.tables.adopt(status.table(), Objects.requireNonNull(status.membership()));
        }
        return stillLocked;
    }

    /** Gives up the lock to a migration that wants it, behind which all the application's queries would queue. */
    private static void awaitPolitely(CompletableFuture<?> step, TableReader reader) throws InterruptedException {
        long looks = Seam.PATIENCE.dividedBy(LOOK_INTERVAL);
        while (!Waits.isDoneWithin(step, LOOK_INTERVAL) && looks > 0 && !reader.isBlockingOthers()) {
            looks--;
        }
        Waits.await(step, Duration.ZERO, "replication to catch up");
    }

    private static TableStatus sameTable(@Nullable TableStatus status, int oid) {
        if (status == null || status.table().oid() != oid) {
            throw new Stale("the table was replaced");
        }
        return status;
    }

    private static void throwIfAny(@Nullable MillraceException problem) {
        if (problem != null) {
            throw problem;
        }
    }

    /** Takes the tables that the engine does not track out of the publication. */
    void unpublishUnused(Core core) {
        Set<Integer> tracked = new HashSet<>();
        core.tables.all().forEach(table -> tracked.add(table.version.oid()));
        catalog.mirrors().keepOnly(tracked);
        publication.unused(tracked).forEach((oid, name) -> {
            if (tryEnter(oid)) {
                try {
                    if (core.tables.byOid(oid) == null) {
                        publication.exclude(name);
                    }
                } finally {
                    leave(oid);
                }
            }
        });
    }

    /** Waits until the mirrors that these tables and views read have all that other regions have committed. */
    void catchUp(Core core, List<Table> read) throws InterruptedException {
        List<Integer> mirrored = read.stream()
                .flatMap(table -> storedInputs(core, table))
                .filter(Table::mirrored)
                .map(Table::oid)
                .toList();
        if (!mirrored.isEmpty()) {
            catalog.mirrors().catchUp(mirrored);
        }
    }

    private static Stream<Table> storedInputs(Core core, Table read) {
        TrackedTable tracked = read.view() == null ? null : core.tables.byName(read.name());
        ViewEntry view = tracked == null ? null : tracked.view;
        return view == null
                ? Stream.of(read)
                : view.definition.inputs().keySet().stream()
                        .flatMap(oid -> Stream.ofNullable(core.tables.byOid(oid)))
                        .map(input -> input.version);
    }

    boolean isBusy(int oid) {
        return busy.containsKey(oid);
    }

    private boolean tryEnter(int oid) {
        return busy.putIfAbsent(oid, new CountDownLatch(1)) == null;
    }

    private void leave(int oid) {
        Objects.requireNonNull(busy.remove(oid)).countDown();
    }
}

package millrace.engine;

import java.util.Collection;
import java.util.Comparator;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import millrace.error.MillraceException;
import millrace.log.Log;
import millrace.log.LogStore;
import millrace.shape.Shape;
import millrace.shape.ShapeDefinition;
import millrace.shape.ShapeKey;
import millrace.shape.ShapeRequest;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Every shape. The engine thread changes it, and any thread looks things up. */
final class Shapes {
    private static final Logger LOG = LoggerFactory.getLogger(Shapes.class);

    private final Map<String, ShapeEntry> byHandle = new ConcurrentHashMap<>();
    /** Without the superseded ones. */
    private final Map<ShapeKey, ShapeEntry> byKey = new ConcurrentHashMap<>();
    /** Oldest first, and empty if there is no limit. */
    private final NavigableSet<ShapeEntry> evictionOrder =
            new TreeSet<>(Comparator.<ShapeEntry>comparingLong(entry -> entry.filedNanos)
                    .thenComparingLong(entry -> entry.shape.log().id()));

    private final Spellings spellings = new Spellings();
    private final Subqueries subqueries;
    private final LogStore store;
    private final int limit;
    private final EngineMetrics metrics;

    Shapes(LogStore store, Subqueries subqueries, int limit, EngineMetrics metrics) {
        this.subqueries = subqueries;
        this.store = store;
        this.limit = limit;
        this.metrics = metrics;
    }

    @Nullable
    ShapeEntry byHandle(String handle) {
        return byHandle.get(Shape.firstHandle(handle));
    }

    @Nullable
    ShapeEntry byKey(ShapeKey key) {
        return byKey.get(key);
    }

    /** The handle's shape, if the request is known to mean it. It may have been dropped since. */
    @Nullable
    ShapeEntry bySpelling(ShapeRequest request, String handle) {
        String first = Shape.firstHandle(handle);
        ShapeEntry entry = byHandle.get(first);
        return entry != null && request.equals(entry.spelling) ? entry : spellings.find(request, first);
    }

    /** For any thread. */
    void noteSpelling(ShapeRequest request, ShapeEntry entry) {
        if (entry.spelling == null) {
            entry.spelling = request;
        } else if (!request.equals(entry.spelling)) {
            spellings.add(request, entry);
        }
    }

    Collection<ShapeEntry> all() {
        return byHandle.values();
    }

    /** Starts a shape that has yet to be loaded. */
    ShapeEntry create(ShapeDefinition definition, Tables tables, long after) {
        while (limit > 0 && byHandle.size() >= limit) {
            evictOne();
        }
        metrics.shapesCreated.increment();
        ShapeEntry entry = add(definition, tables, store.create(), after, true, false);
        subqueries.awaitSnapshot(entry);
        return entry;
    }

    /** Call it for shapes in order of position, since a subquery that was not stored starts where its first reader does. */
    void restore(ShapeDefinition definition, Tables tables, Log log, long finishedThrough, boolean superseded) {
        ShapeEntry entry = add(definition, tables, log, finishedThrough, false, superseded);
        // Only held shapes have positions of their own in a checkpoint. The rest stand where their view does.
        ViewEntry view = entry.table.view;
        if (entry.level > 0 || (view != null && finishedThrough < view.promisedThrough)) {
            subqueries.hold(entry, finishedThrough);
        }
    }

    private ShapeEntry add(
            ShapeDefinition definition, Tables tables, Log log, long after, boolean loading, boolean superseded) {
        TrackedTable table = tables.tracking(definition.table());
        Subqueries.Acquired acquired = subqueries.acquire(definition.condition(), tables, after);
        TrackedTable.Selection selection = table.select(definition.key().columns());
        // Sharing the column set keeps an idle shape small.
        ShapeKey key = definition.key().withColumns(selection.slots);
        var shared = new ShapeDefinition(definition.table(), key, acquired.condition());
        var entry = new ShapeEntry(new Shape(shared, selection.encoder, log, after), table, acquired.inputs(), loading);
        entry.superseded = superseded;
        subqueries.attach(entry, acquired.inputs());
        byHandle.put(entry.shape.handle(), entry);
        if (!superseded) {
            byKey.put(key, entry);
        }
        if (limit > 0) {
            evictionOrder.add(entry);
        }
        return entry;
    }

    /** A request only notes the time, so a shape that was used since it was filed is filed again here. */
    private void evictOne() {
        for (int chances = evictionOrder.size(); chances > 0; chances--) {
            ShapeEntry oldest = evictionOrder.first();
            if (oldest.lastUsedNanos == oldest.filedNanos) {
                break;
            }
            evictionOrder.remove(oldest);
            oldest.filedNanos = oldest.lastUsedNanos;
            evictionOrder.add(oldest);
        }
        drop(evictionOrder.first(), "the limit on shapes was reached");
    }

    static String supersededRecord(Log log) {
        return "superseded/" + log.id();
    }

    void supersede(ShapeEntry entry) {
        if (!entry.superseded) {
            entry.superseded = true;
            byKey.remove(entry.shape.key(), entry);
            store.putRecord(supersededRecord(entry.shape.log()), new byte[0]);
        }
    }

    void drop(ReaderEntry entry, String reason) {
        LOG.debug("Dropping a reader of {}: {}", entry.table.version.name(), reason);
        dropWithReaders(entry, new Stale(reason));
    }

    /** A subquery goes with its last reader. */
    private void dropWithReaders(ReaderEntry entry, RuntimeException forWaiters) {
        if (entry instanceof SubqueryEntry subquery) {
            subquery.monitor.readers().forEach(reader -> dropWithReaders(reader, forWaiters));
        } else if (!entry.dropped) {
            var _ = drop((ShapeEntry) entry, forWaiters);
        }
    }

    /**
     * Drops a shape, and tells when its handle is gone for good.
     *
     * @param forWaiters what those who wait for its first chunk are told
     */
    CompletableFuture<Void> drop(ShapeEntry entry, RuntimeException forWaiters) {
        if (entry.dropped) {
            return store.soon();
        }
        ShapeRequest spelling = entry.spelling;
        if (spelling != null) {
            spellings.add(spelling, entry);
        }
        byHandle.remove(entry.shape.handle());
        byKey.remove(entry.shape.key(), entry);
        evictionOrder.remove(entry);
        long start = System.nanoTime();
        subqueries.detach(entry);
        metrics.removals.record(System.nanoTime() - start, TimeUnit.NANOSECONDS);
        entry.readable().completeExceptionally(forWaiters);
        if (entry.superseded) {
            store.deleteRecord(supersededRecord(entry.shape.log()));
        }
        if (entry.storedIdleNanos > 0) {
            store.deleteRecord(Expiry.record(entry.shape.log()));
        }
        metrics.shapesDropped.increment();
        return store.drop(entry.shape.log());
    }

    /** One shape's failure is no other's. Its clients refetch, and so meet the error if it still stands. */
    void fail(ReaderEntry entry, RuntimeException failure) {
        if (entry.dropped) {
            return;
        }
        String name = entry instanceof ShapeEntry shape ? "Shape " + shape.shape.handle() : "A subquery";
        LOG.warn("{} of {} failed: {}", name, entry.table.version.name(), failure.getMessage());
        LOG.debug("The failure was", failure);
        metrics.shapeFailures.increment();
        boolean blamesRequest =
                failure instanceof MillraceException known && !known.field().isEmpty();
        dropWithReaders(entry, blamesRequest ? failure : new Stale(String.valueOf(failure.getMessage())));
    }
}

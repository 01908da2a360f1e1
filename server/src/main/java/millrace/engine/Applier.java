package millrace.engine;

import it.unimi.dsi.fastutil.ints.Int2ObjectMap;
import it.unimi.dsi.fastutil.ints.Int2ObjectOpenHashMap;
import java.util.List;
import millrace.catalog.SchemaChange;
import millrace.catalog.Table;
import millrace.change.Change;
import millrace.change.Relation;
import millrace.change.Transaction;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * Takes one transaction at a time to the readers that it can affect. It reads the transaction once for each level of
 * readers, so that a subquery has seen all of it before any row is routed by that subquery's values. Views take it
 * in the first reading, and their changes then go to each level as a table's do. Owned by the engine thread.
 */
final class Applier implements Transaction.Reader {
    private record Routes(Relation relation, List<Route> routes) {}

    private final Tables tables;
    private final Views views;
    private final Dispatch dispatch;
    private final Int2ObjectMap<Routes> routesByRelation = new Int2ObjectOpenHashMap<>();

    private int routesGeneration;

    private long position;
    private int xid;
    private boolean repeated;
    private int level;
    private int levels;
    private int changes;

    Applier(Tables tables, Views views, Dispatch dispatch) {
        this.tables = tables;
        this.views = views;
        this.dispatch = dispatch;
    }

    /**
     * Returns the number of row changes that reached a table with shapes.
     *
     * @param repeated whether the checkpoint already covers it, but for shapes that were held. Its schema changes are
     *     then not applied again.
     */
    int apply(Transaction transaction, boolean repeated) {
        this.repeated = repeated;
        position = transaction.position();
        xid = transaction.xid();
        changes = 0;
        levels = 1;
        List<Flow.Delta> deltas = List.of();
        int viewLevels = 0;
        for (level = 0; level < Math.max(levels, viewLevels); level++) {
            if (level < levels) {
                transaction.read(this);
            }
            deltas = level == 0 ? views.endTransaction() : deltas;
            for (Flow.Delta delta : deltas) {
                viewLevels = Math.max(viewLevels, delta.table().levels());
                dispatch.offerAll(delta.table(), level, delta.changes());
            }
            dispatch.endTransaction(position);
            // Its schema changes have been applied now.
            this.repeated = true;
        }
        views.resyncs.endTransaction(position, xid);
        tables.save();
        return changes;
    }

    @Override
    public boolean wants(Relation relation) {
        boolean wanted = false;
        for (Route route : routes(relation)) {
            levels = Math.max(levels, route.table.levels());
            wanted |= level == route.table.levels() - 1 || needsRows(route.table);
        }
        return wanted;
    }

    @Override
    public void row(Relation relation, long index, @Nullable Row before, @Nullable Row after) {
        int lastLevel = 0;
        for (Route route : routes(relation)) {
            lastLevel = Math.max(lastLevel, route.table.levels() - 1);
            if (needsRows(route.table)) {
                var change = new Change(position, xid, index, route.toSlots(before), route.toSlots(after));
                dispatch.offer(route.table, level, change);
                if (level == 0 && !route.table.flows.isEmpty()) {
                    views.accept(route.table, change);
                }
            }
        }
        changes += level == lastLevel ? 1 : 0;
        dispatch.endChange();
    }

    private boolean needsRows(TrackedTable table) {
        return table.hasReadersAt(level) || (level == 0 && !table.flows.isEmpty());
    }

    @SuppressWarnings("ReferenceEquality") // A relation is sent again whenever it may have changed.
    private List<Route> routes(Relation relation) {
        if (routesGeneration != tables.generation()) {
            routesGeneration = tables.generation();
            routesByRelation.clear();
        }
        Routes known = routesByRelation.get(relation.oid());
        if (known == null || known.relation() != relation) {
            known = new Routes(relation, findRoutes(relation));
            if (!repeated) {
                dropMismatched(known.routes());
            }
            if (!repeated || known.routes().stream().allMatch(route -> route.mismatched.isEmpty())) {
                routesByRelation.put(relation.oid(), known);
            }
        }
        return known.routes();
    }

    private List<Route> findRoutes(Relation relation) {
        return tables.containing(relation.oid()).stream()
                .map(table -> new Route(relation, table))
                .toList();
    }

    private void dropMismatched(List<Route> routes) {
        for (Route route : routes) {
            if (!route.mismatched.isEmpty()) {
                tables.retire(
                        route.table,
                        used -> used.intersects(route.mismatched) ? "a column that it uses changed" : null);
            }
        }
    }

    @Override
    public void lost(int relationOid, String reason) {
        if (!repeated) {
            tables.containing(relationOid).forEach(table -> tables.lose(table, reason));
        }
    }

    /** Even a repeat counts, since the shapes that were held have yet to get the change. */
    @Override
    public void withheld(int relationOid, String reason) {
        if (level == 0) {
            tables.containing(relationOid).forEach(table -> tables.lose(table, reason));
        }
    }

    @Override
    public void redefined(Table version, SchemaChange.Facts facts) {
        TrackedTable table = tables.byOid(version.oid());
        if (table != null && !repeated) {
            tables.redefine(table, version, facts);
        }
    }

    @Override
    public void dropped(int tableOid) {
        TrackedTable table = tables.byOid(tableOid);
        if (table != null && !repeated) {
            tables.untrack(table, "it was dropped or replaced");
        }
        if (!repeated) {
            views.retireUsing(tableOid);
        }
        for (TrackedTable whole : tables.containing(tableOid)) {
            if (whole.version.mirrored() && !repeated) {
                tables.untrack(whole, "its mirror was dropped");
            }
        }
        lost(tableOid, "one of its partitions was dropped");
    }
}

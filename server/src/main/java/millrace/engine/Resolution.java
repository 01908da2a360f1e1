package millrace.engine;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import millrace.catalog.Table;
import millrace.catalog.TableName;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.expression.TableSource;
import millrace.postgres.Catalog;
import millrace.postgres.TableStatus;
import millrace.view.ViewCatalog;
import millrace.view.ViewDefinition;

/**
 * Finds the tables and views of one request: among those that the engine follows, which costs no query, or afresh in the
 * catalog. What it found there must be adopted before a shape can be made.
 */
final class Resolution implements TableSource {
    private final Core core;
    private final TableAllowList allowed;
    private final Catalog catalog;
    private final ViewCatalog viewCatalog;
    private final boolean fresh;
    private final Map<TableName, Table> found = new HashMap<>();
    private final Map<TableName, TableStatus> tables = new LinkedHashMap<>();
    private final Map<TableName, ViewCatalog.Draft> views = new LinkedHashMap<>();

    Resolution(Core core, TableAllowList allowed, Catalog catalog, ViewCatalog viewCatalog, boolean fresh) {
        this.core = core;
        this.allowed = allowed;
        this.catalog = catalog;
        this.viewCatalog = viewCatalog;
        this.fresh = fresh;
    }

    /** The shape's own table, which has been checked against the list. */
    Table own(TableName name) {
        Table table = found.get(name);
        if (table == null) {
            table = fresh ? fromCatalog(name) : core.tables.version(name);
            found.put(name, table);
        }
        if (table.isAnonymous()) {
            throw missing(name);
        }
        return table;
    }

    @Override
    public Table find(TableName name) {
        return inWhere(() -> {
            allowed.check(name);
            return own(name);
        });
    }

    @Override
    public Table viewOf(String sql) {
        return inWhere(() -> {
            if (fresh) {
                return add(viewCatalog.resolveQuery(sql, this::requireReadable));
            }
            TrackedTable known = core.tables.byName(ViewDefinition.nameOfQuery(sql));
            ViewEntry view = known == null ? null : known.view;
            if (view == null) {
                throw new Stale("its subquery is not maintained yet");
            }
            view.definition.named().forEach(allowed::check);
            return view.definition.view();
        });
    }

    /** The fault is in the where clause, and not in the parameter that names the shape's own table. */
    private static Table inWhere(Supplier<Table> lookUp) {
        try {
            return lookUp.get();
        } catch (MillraceException e) {
            throw new MillraceException(e.code(), e.getMessage());
        }
    }

    private void requireReadable(TableName name) {
        allowed.check(name);
        var _ = status(name);
    }

    private TableStatus status(TableName name) {
        TableStatus status = catalog.find(name);
        if (status == null) {
            throw missing(name);
        }
        MillraceException refusal = status.refusal();
        if (refusal != null) {
            throw refusal;
        }
        return status;
    }

    private Table fromCatalog(TableName name) {
        TableStatus status = status(name);
        if (status.table().awaitsMirror()) {
            // A request is checked against the table's key, which only the region that stores it knows.
            openMirror(status.table());
            status = status(name);
        }
        if (status.table().view() == null) {
            tables.put(name, status);
            return status.table();
        }
        TrackedTable known = core.tables.byOid(status.table().oid());
        return known != null && known.version.sameVersionAs(status.table())
                ? known.version
                : add(status.table().isLiveView() ? viewCatalog.resolve(name) : viewCatalog.resolve(status.table()));
    }

    private void openMirror(Table table) {
        try {
            catalog.mirrors().open(table.oid());
        } catch (InterruptedException e) {
            throw Failures.translate(e, "table");
        }
    }

    private Table add(ViewCatalog.Draft draft) {
        views.put(draft.definition().view().name(), draft);
        return draft.definition().view();
    }

    private static MillraceException missing(TableName name) {
        return new MillraceException(
                        ErrorCode.UNDEFINED_TABLE,
                        "Table " + name + " does not exist. A name with capitals or symbols needs double quotes.")
                .in("table");
    }

    boolean needsAdoption() {
        return !tables.isEmpty() || !views.isEmpty();
    }

    /** Only those that are read in the end: binding a clause can look at others. */
    void adopt(List<Table> read, Adoption adoption) throws InterruptedException {
        for (Table table : read) {
            ViewCatalog.Draft view = views.get(table.name());
            for (TableStatus status :
                    view == null ? Stream.ofNullable(tables.get(table.name())).toList() : view.tables()) {
                adoption.adopt(core, status);
            }
            if (view != null) {
                adoption.adopt(core, view);
            }
        }
    }
}

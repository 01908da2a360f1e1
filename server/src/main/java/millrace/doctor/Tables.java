package millrace.doctor;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.partitioningBy;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import millrace.catalog.Column;
import millrace.catalog.Table;
import millrace.catalog.TableName;
import millrace.doctor.Doctor.Wanted;
import millrace.doctor.Finding.Level;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.expression.TableSource;
import millrace.postgres.Catalog;
import millrace.postgres.Database;
import millrace.postgres.DatabaseException;
import millrace.postgres.Mirrors;
import millrace.postgres.PostgresOracle;
import millrace.postgres.Session;
import millrace.postgres.SqlResources;
import millrace.postgres.TableStatus;
import millrace.shape.ShapeDefinition;
import millrace.shape.ShapeRequest;
import millrace.shape.ShapeRequest.Moves;
import millrace.sql.Names;
import millrace.view.ViewCatalog;
import org.jspecify.annotations.Nullable;

/** Finds the tables that shapes read, by binding each shape as the server would, and has them checked. */
final class Tables implements TableSource {
    private static final String USER_TABLES = SqlResources.read(Tables.class, "user-tables.sql");
    private static final String TABLES_OF_VIEW = SqlResources.read(Tables.class, "tables-of-view.sql");

    private final Database database;
    private final Catalog catalog;
    private final ViewCatalog views;
    private final Consumer<Finding> report;
    private final Map<TableName, Table> bound = new HashMap<>();
    private final Map<Integer, TableStatus> read = new LinkedHashMap<>();

    Tables(Database database, Mirrors mirrors, Consumer<Finding> report) {
        this.database = database;
        this.report = report;
        catalog = new Catalog(database, mirrors);
        views = new ViewCatalog(database, catalog);
    }

    void check(List<Wanted> shapes) {
        List<ShapeDefinition> definitions = new ArrayList<>();
        shapes.forEach(shape -> bind(shape, definitions));
        if (shapes.isEmpty()) {
            addAll(USER_TABLES);
        }
        try (Session session = database.querySession()) {
            session.begin("READ ONLY", "");
            var publishing = new Publishing(database, session, report);
            publishing.checkPublication();
            int all = read.size();
            if (shapes.isEmpty()) {
                read.values().removeIf(status -> !publishing.isCandidate(status));
            }
            Map<Integer, Table> stored = new HashMap<>();
            int ready = 0;
            int unaltered = 0;
            for (TableStatus status : read.values()) {
                if (publishing.check(status, shapes.isEmpty() ? Level.WARNING : Level.FAILURE)) {
                    ready++;
                    unaltered += status.partialIdentity().isEmpty() ? 0 : 1;
                }
                stored.put(status.table().oid(), status.table());
            }
            if (ready > 0 || all == 0) {
                report.accept(Finding.ok("%d of %d table(s) can be synced".formatted(ready, all)
                        + (unaltered == 0
                                ? ""
                                : "; " + unaltered + " will get REPLICA IDENTITY FULL at their first shape")));
            }
            var indexes = new Indexes(session, report);
            definitions.forEach(definition -> indexes.checkMoves(definition.table(), definition.condition()));
            indexes.checkForeignKeys(stored);
            indexes.conclude();
        }
    }

    private void bind(Wanted shape, List<ShapeDefinition> definitions) {
        var environment = new ShapeDefinition.Environment(
                this, new PostgresOracle(database), database.replicatesGeneratedColumns(), Moves.ROWS);
        try {
            Table table = find(ShapeDefinition.tableName(shape.table()));
            var request = new ShapeRequest(
                    shape.table(), shape.where(), List.of(), streamedColumns(table), null, false, false, null);
            definitions.add(ShapeDefinition.bind(request, table, environment));
        } catch (MillraceException | DatabaseException e) {
            report.accept(Finding.failure("The shape of " + shape.table() + " is refused: " + e.getMessage()));
        }
    }

    /** Null if the stream carries them all. Otherwise it warns that a request must list them. */
    private @Nullable String streamedColumns(Table table) {
        if (database.replicatesGeneratedColumns() || table.columns().stream().noneMatch(Column::generated)) {
            return null;
        }
        Map<Boolean, String> byGenerated = table.columns().stream()
                .collect(
                        partitioningBy(Column::generated, mapping(column -> Names.quote(column.name()), joining(","))));
        report.accept(Finding.warning(
                "Postgres replicates generated columns only from version 18, so the columns parameter of a shape of %s must leave out %s."
                        .formatted(table.name(), byGenerated.get(true))));
        return byGenerated.get(false);
    }

    @Override
    public Table find(TableName name) {
        Table table = bound.get(name);
        if (table == null) {
            Table found = note(name);
            table = found.view() == null ? found : remember(views.resolve(found));
            bound.put(name, table);
        }
        return table;
    }

    @Override
    public Table viewOf(String sql) {
        return remember(views.resolveQuery(sql, this::note));
    }

    /** A view's tables are noted before it is bound, since binding stops at the first that is not ready. */
    private Table note(TableName name) {
        TableStatus status = catalog.find(name);
        if (status == null) {
            throw new MillraceException(ErrorCode.UNDEFINED_TABLE, "Table " + name + " does not exist.");
        }
        read.putIfAbsent(status.table().oid(), status);
        if (status.table().view() != null) {
            addAll(TABLES_OF_VIEW, Integer.toUnsignedLong(status.table().oid()));
        }
        return status.table();
    }

    private Table remember(ViewCatalog.Draft draft) {
        draft.tables().forEach(status -> read.putIfAbsent(status.table().oid(), status));
        Table view = draft.definition().view();
        bound.put(view.name(), view);
        return view;
    }

    private void addAll(String query, Object... parameters) {
        List<Integer> oids;
        try (Session session = database.querySession()) {
            session.begin("READ ONLY", "");
            oids = session.query(query, row -> (int) row.getLong(1), parameters);
        }
        Map<Integer, TableStatus> found = catalog.survey(oids).tables();
        for (int oid : oids) {
            TableStatus status = found.get(oid);
            // A survey knows only of the mirrors that exist already.
            if (status != null && catalog.mirrors().covers(oid)) {
                status = catalog.find(status.table().name());
            }
            if (status != null) {
                read.putIfAbsent(oid, status);
            }
        }
    }
}

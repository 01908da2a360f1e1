package millrace.view;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import millrace.catalog.Column;
import millrace.catalog.Table;
import millrace.expression.Expression;
import millrace.expression.SqlPrinter;
import millrace.plan.physical.Statistics;
import millrace.postgres.Database;
import millrace.postgres.DatabaseException;
import millrace.postgres.PlannerFigures;
import millrace.types.Kind;
import org.jspecify.annotations.Nullable;

/** Asks Postgres for each figure once. For one round of planning, on one thread. */
public final class PostgresStatistics implements Statistics {
    /** What Postgres assumes of a column that has not been analysed. */
    private static final double DEFAULT_DISTINCT = 200;

    private static final int DEFAULT_TEXT_BYTES = 32;

    private final PlannerFigures figures;
    private final Map<List<Object>, Double> rows = new HashMap<>();
    private final Map<Integer, Map<String, PlannerFigures.ColumnFigures>> columns = new HashMap<>();

    public PostgresStatistics(Database database) {
        figures = new PlannerFigures(database);
    }

    @Override
    public double rows(Table table, @Nullable Expression filter) {
        String clauses = filter == null ? "" : "WHERE " + SqlPrinter.print(filter);
        try {
            return rows.computeIfAbsent(List.of(table.oid(), clauses), _ -> figures.rows(table.stored(), clauses));
        } catch (DatabaseException e) {
            // The filter may hold one of the planner's own functions, or a constant that cannot be computed.
            if (filter == null || !e.isCausedByQuery()) {
                throw e;
            }
            return rows(table, null) / 3;
        }
    }

    @Override
    public double distinctValues(Table table, Column column) {
        double all = rows(table, null);
        PlannerFigures.ColumnFigures known = figuresOf(table, column);
        if (table.primaryKey().equals(List.of(column))) {
            return all;
        }
        if (known == null || known.distinct() == 0) {
            return Math.min(all, DEFAULT_DISTINCT);
        }
        return known.distinct() > 0 ? known.distinct() : -known.distinct() * all;
    }

    @Override
    public int averageBytes(Table table, Column column) {
        PlannerFigures.ColumnFigures known = figuresOf(table, column);
        Kind kind = Kind.of(column.type());
        boolean fixed = kind.isNumber() || kind.isMoment() || kind == Kind.BOOL || kind == Kind.ENUM;
        return known != null ? known.averageBytes() : fixed ? Long.BYTES : DEFAULT_TEXT_BYTES;
    }

    private PlannerFigures.@Nullable ColumnFigures figuresOf(Table table, Column column) {
        return columns.computeIfAbsent(table.oid(), _ -> figures.columns(table.stored()))
                .get(column.name());
    }
}

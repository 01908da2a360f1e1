package millrace.doctor;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import millrace.catalog.Table;
import millrace.expression.Expression;
import millrace.postgres.Database;
import millrace.postgres.Session;
import millrace.postgres.SqlResources;
import millrace.sql.Names;
import org.jspecify.annotations.Nullable;

/** Finds the columns by which moves fetch rows, or are likely to, and that have no index. */
final class Indexes {
    private static final String FOREIGN_KEYS = SqlResources.read(Indexes.class, "foreign-keys.sql");
    private static final String UNINDEXED = SqlResources.read(Indexes.class, "unindexed.sql");

    private record Lookup(int table, List<String> columns) {}

    private record ForeignKey(String name, Lookup lookup) {}

    private final Session session;
    private final Consumer<Finding> report;
    private final Set<Lookup> checked = new HashSet<>();
    private boolean anyMissing;

    Indexes(Session session, Consumer<Finding> report) {
        this.session = session;
        this.report = report;
    }

    /** A move of a nested subquery fetches rows of the subquery around it. A view's rows are in memory. */
    void checkMoves(Table table, @Nullable Expression condition) {
        for (Expression.Member member : condition == null ? List.<Expression.Member>of() : condition.members()) {
            if (table.view() == null) {
                List<String> columns = member.columns().stream()
                        .map(each -> each.column().name())
                        .toList();
                check(table, new Lookup(table.oid(), columns), "so each move of its subquery scans the table");
            }
            checkMoves(member.subquery().table(), member.subquery().condition());
        }
    }

    void checkForeignKeys(Map<Integer, Table> tables) {
        long[] oids =
                tables.keySet().stream().mapToLong(Integer::toUnsignedLong).toArray();
        for (ForeignKey key : session.query(
                FOREIGN_KEYS,
                row -> new ForeignKey(row.getString(2), new Lookup((int) row.getLong(1), List.of((String[])
                        row.getArray(3).getArray()))),
                (Object) oids)) {
            check(
                    Objects.requireNonNull(tables.get(key.lookup().table())),
                    key.lookup(),
                    "so a subquery along the foreign key " + key.name() + " would scan the table at each move");
        }
    }

    void conclude() {
        if (!anyMissing) {
            report.accept(Finding.ok("No index for moves is missing, of " + checked.size() + " looked for"));
        }
    }

    private void check(Table table, Lookup lookup, String consequence) {
        if (!checked.add(lookup)) {
            return;
        }
        String columns = lookup.columns().stream().map(Names::quote).collect(Collectors.joining(", "));
        for (boolean partitioned : session.query(
                UNINDEXED,
                row -> row.getBoolean(1),
                Integer.toUnsignedLong(lookup.table()),
                lookup.columns().toArray(String[]::new))) {
            anyMissing = true;
            report.accept(Finding.warning(
                    "Table %s has no index on %s, %s.%s"
                            .formatted(
                                    table.name(),
                                    String.join(", ", lookup.columns()),
                                    consequence,
                                    table.mirrored()
                                            ? " Create it through the SQL port, so that every region gets it."
                                            : ""),
                    "CREATE INDEX %sON %s (%s)"
                            .formatted(partitioned ? "" : "CONCURRENTLY ", Database.quote(table.name()), columns)));
        }
    }
}

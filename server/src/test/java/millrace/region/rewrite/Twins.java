package millrace.region.rewrite;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import millrace.postgres.SqlResources;
import millrace.testing.TestDatabase;
import millrace.testing.TestRegions;
import millrace.testing.TestRegions.Region;

/** Three regions, and one plain database with the same tables and rows to tell what they should answer. */
final class Twins implements AutoCloseable {
    private static final List<String> TABLES =
            List.of("users", "posts", "seats", "\"Odd \"\"one\"\"\"", "accounts", "homed", "path", "slugs", "orders");

    final TestRegions regions = TestRegions.start();
    final Region east = regions.region("east");
    final Region west = regions.region("west");
    private final TestDatabase plain = east.postgres.createDatabase();
    private final Connection oracle = plain.connect();
    private final Map<String, Connection> sessions = new HashMap<>();

    Twins() throws SQLException {
        String schema = resource("schema.sql");
        east.sql.execute(schema);
        plain.execute(schema.replace("id)) LOCALITY REGIONAL BY ROW", "id))")
                .replace(") LOCALITY REGIONAL BY ROW", ", _region text NOT NULL DEFAULT 'east')"));
        east.sql.execute(resource("rows.sql"));
        plain.execute(resource("rows.sql"));
        for (Region region : regions.all()) {
            region.server.regions().topology().refresh();
            sessions.put(region.name, region.sql.connect());
        }
    }

    static String resource(String name) {
        return SqlResources.read(Twins.class, name);
    }

    Connection session(Region region) {
        return sessions.get(region.name);
    }

    Rewriter rewriter(Region region) {
        return new Rewriter(region.server.regions().topology().refresh(), region.name, true);
    }

    /** Runs the statements in a transaction on both sides, until one fails, and rolls it back. */
    void assertAlike(Region region, List<String> statements) {
        List<Connection> sides = List.of(oracle, session(region));
        sides.forEach(side -> run(side, "BEGIN"));
        try {
            for (String sql : statements) {
                Outcome expected = run(oracle, sql);
                Outcome actual = run(sides.getLast(), sql);
                assertThat(actual.lines())
                        .as("in %s: %s%n%s%s", region.name, sql, actual.error(), expected.error())
                        .isEqualTo(expected.lines());
                if (!expected.error().isEmpty()) {
                    return;
                }
            }
        } finally {
            sides.forEach(side -> run(side, "ROLLBACK; DEALLOCATE ALL"));
        }
    }

    private record Outcome(List<String> lines, String error) {}

    /** Statements that show every row of the tables that a text names. */
    static List<String> contents(String sql) {
        return TABLES.stream()
                .filter(sql::contains)
                .map(table -> "TABLE " + table)
                .toList();
    }

    private static Outcome run(Connection connection, String sql) {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            // The rows of an upsert come back in the order that they were given.
            boolean ordered = sql.startsWith("INSERT") && sql.contains("CONFLICT");
            return new Outcome(
                    statement.execute(sql)
                            ? describe(statement.getResultSet(), ordered)
                            : List.of("count " + statement.getUpdateCount()),
                    "");
        } catch (SQLException e) {
            return new Outcome(List.of("error " + e.getSQLState()), e.getMessage());
        }
    }

    private static List<String> describe(ResultSet result, boolean ordered) throws SQLException {
        ResultSetMetaData columns = result.getMetaData();
        List<String> rows = new ArrayList<>();
        while (result.next()) {
            var row = new StringJoiner("|");
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                row.add(result.getString(i));
            }
            rows.add(row.toString());
        }
        if (!ordered) {
            Collections.sort(rows);
        }
        var heading = new StringJoiner(", ");
        for (int i = 1; i <= columns.getColumnCount(); i++) {
            heading.add("%s %s(%d)"
                    .formatted(columns.getColumnLabel(i), columns.getColumnTypeName(i), columns.getPrecision(i)));
        }
        rows.addFirst(heading.toString());
        return rows;
    }

    @Override
    public void close() throws SQLException {
        for (Connection session : sessions.values()) {
            session.close();
        }
        oracle.close();
        plain.close();
        regions.close();
    }
}

package millrace.postgres;

import java.util.Collection;
import java.util.Set;

/** The tables with rows in other regions, for a command that only looks: it makes and drops no mirror. */
public record SharedTables(Set<Integer> oids) implements Mirrors {
    public static SharedTables of(Database database) {
        try (Session session = database.querySession()) {
            session.begin("READ ONLY", "");
            // The catalog of regions is made at a node's first start.
            return new SharedTables(
                    session.test("SELECT has_table_privilege(to_regclass('millrace_region.tables'), 'SELECT')")
                            ? Set.copyOf(session.query(
                                    "SELECT parent::oid::int8 FROM millrace_region.tables WHERE regional OR stored IS NULL",
                                    row -> (int) row.getLong(1)))
                            : Set.of());
        }
    }

    @Override
    public boolean covers(int table) {
        return oids.contains(table);
    }

    @Override
    public void open(int table) {}

    @Override
    public void catchUp(Collection<Integer> tables) {}

    @Override
    public void keepOnly(Set<Integer> tables) {}
}

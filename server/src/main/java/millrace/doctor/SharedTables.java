package millrace.doctor;

import java.util.Collection;
import java.util.Set;
import millrace.postgres.Database;
import millrace.postgres.Mirrors;
import millrace.postgres.Session;

/** The tables with rows in other regions, which a node follows through mirrors. An examination makes and drops none. */
record SharedTables(Set<Integer> oids) implements Mirrors {
    static SharedTables of(Database database) {
        try (Session session = database.querySession()) {
            session.begin("READ ONLY", "");
            // The catalog of regions is made at a node's first start.
            return new SharedTables(
                    session.test("SELECT to_regclass('millrace_region.tables') IS NOT NULL")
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

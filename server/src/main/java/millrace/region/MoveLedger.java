package millrace.region;

import java.time.Duration;
import java.util.List;
import millrace.postgres.Session;
import millrace.region.topology.Topology;

/**
 * Prunes the ledger of re-homed rows. A search that sees an 'out' without its 'in' looks again, and one that sees no
 * 'out' trusts its miss. So an 'out' goes only when every snapshot at its destination sees the 'in', and an 'in' goes
 * long after its 'out'.
 */
final class MoveLedger {
    private static final String OLD = """
            SELECT id::text FROM millrace_region.moves
            WHERE other_region = ? AND side = ? AND CASE side WHEN 'out' THEN made ELSE released END
                < clock_timestamp() - ? * interval '1 ms'
            LIMIT 100000""";
    private static final String RELEASE = """
            UPDATE millrace_region.moves m SET released = clock_timestamp()
            WHERE id = ANY (?::uuid[]) AND (released IS NOT NULL OR age(m.xmin) > ALL (
                SELECT age(backend_xmin) FROM pg_stat_activity
                WHERE datname = current_database() AND backend_type = 'client backend' AND backend_xmin IS NOT NULL))
            RETURNING id::text""";
    private static final String ABSENT = """
            SELECT given::text FROM unnest(?::uuid[]) given
            WHERE NOT EXISTS (SELECT FROM millrace_region.moves WHERE id = given)""";
    private static final String DELETE = "DELETE FROM millrace_region.moves WHERE id = ANY (?::uuid[]) RETURNING ''";

    private final Topology topology;

    MoveLedger(Topology topology) {
        this.topology = topology;
    }

    /** Prunes the moves between this region and another that have been over for longer than any search takes. */
    void prune(String other, Duration age) {
        prune(other, "out", age, RELEASE);
        prune(other, "in", age, ABSENT);
    }

    private void prune(String other, String side, Duration age, String confirm) {
        List<String> old = run(topology.here(), OLD, other, side, age.toMillis());
        if (!old.isEmpty()) {
            List<String> confirmed = run(other, confirm, (Object) old.toArray(String[]::new));
            run(topology.here(), DELETE, (Object) confirmed.toArray(String[]::new));
        }
    }

    private List<String> run(String region, String sql, Object... parameters) {
        try (Session session = topology.session(region)) {
            return session.query(sql, row -> row.getString(1), parameters);
        }
    }
}

package millrace.region;

import io.micrometer.core.instrument.Gauge;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import millrace.error.MillraceException;
import millrace.postgres.DatabaseException;
import millrace.postgres.Session;
import millrace.region.topology.PreparedId;
import millrace.region.topology.Topology;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends the prepared transactions that a crash has left in doubt, by asking their coordinator's Postgres. A node sweeps
 * those that are in its region and those that its region coordinated, so either of two nodes is enough.
 */
final class Sweeper {
    private static final Logger LOG = LoggerFactory.getLogger(Sweeper.class);

    /** Younger ones are nearly always about to be ended by their relay. To sweep one is safe all the same. */
    private static final double MIN_AGE_SECONDS = 2;

    private static final String PREPARED = """
            SELECT gid, extract(epoch FROM clock_timestamp() - prepared) FROM pg_prepared_xacts
            WHERE database = current_database()""";

    private record Prepared(PreparedId id, double ageSeconds) {}

    private final Topology topology;
    private volatile double oldestSeconds;

    Sweeper(Topology topology) {
        this.topology = topology;
        Gauge.builder("millrace.region.in.doubt.age", () -> oldestSeconds)
                .description("The age of the oldest prepared transaction in this region")
                .baseUnit("seconds")
                .register(topology.metrics().registry());
    }

    void sweep(String region) {
        boolean isHere = region.equals(topology.here());
        List<Prepared> all = preparedIn(region);
        if (isHere) {
            oldestSeconds = all.stream().mapToDouble(Prepared::ageSeconds).max().orElse(0);
        }
        Set<String> unreachable = new HashSet<>();
        for (Prepared prepared : all) {
            PreparedId id = prepared.id();
            if (prepared.ageSeconds() >= MIN_AGE_SECONDS
                    && (isHere || id.coordinator().equals(topology.here()))
                    && !unreachable.contains(id.coordinator())
                    && !resolve(region, id)) {
                unreachable.add(id.coordinator());
            }
        }
    }

    private boolean resolve(String region, PreparedId id) {
        try {
            boolean committed = PreparedId.outcome(topology, id.coordinator(), id.decision());
            try (Session session = topology.session(region)) {
                session.execute(PreparedId.ending(id.toString(), committed));
            }
            topology.metrics().resolved.increment();
            LOG.info("{} the in-doubt transaction {}", committed ? "Committed" : "Rolled back", id);
            return true;
        } catch (DatabaseException | MillraceException e) {
            LOG.debug("Could not end the in-doubt transaction {}: {}", id, e.getMessage());
            return false;
        }
    }

    private List<Prepared> preparedIn(String region) {
        try (Session session = topology.session(region)) {
            return session
                    .query(PREPARED, row -> {
                        double age = row.getDouble(2);
                        return PreparedId.parse(row.getString(1)).map(id -> new Prepared(id, age));
                    })
                    .stream()
                    .flatMap(Optional::stream)
                    .toList();
        }
    }

    /** A decision can be seen only after its branches were prepared, so one that no region has since is done with. */
    void forgetDecisions() {
        Set<String> done;
        try (Session session = topology.session(topology.here())) {
            done = new HashSet<>(
                    session.query("SELECT id FROM millrace_region.decisions LIMIT 500000", row -> row.getString(1)));
        }
        if (done.isEmpty()) {
            return;
        }
        // A region that is being added takes part before it is a member.
        for (String peer : topology.settings().peers().keySet()) {
            try {
                preparedIn(peer).forEach(prepared -> done.remove(prepared.id().decision()));
            } catch (DatabaseException e) {
                if (topology.refresh().members().contains(peer)) {
                    throw e;
                }
            }
        }
        if (topology.refresh().members().stream()
                .allMatch(member -> member.equals(topology.here())
                        || topology.settings().peers().containsKey(member))) {
            try (Session session = topology.session(topology.here())) {
                session.update("DELETE FROM millrace_region.decisions WHERE id = ANY (?)", (Object)
                        done.toArray(String[]::new));
            }
        }
    }
}

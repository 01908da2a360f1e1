package millrace.region;

import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import millrace.error.MillraceException;
import millrace.postgres.DatabaseException;
import millrace.postgres.DatabaseSettings;
import millrace.postgres.Session;
import millrace.region.relay.BackendWatch;
import millrace.region.relay.RelayServer;
import millrace.region.stream.Streams;
import millrace.region.topology.Markers;
import millrace.region.topology.RegionSettings;
import millrace.region.topology.Topology;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** This node's part in a database of several regions: its relay, and the upkeep of what that leaves behind. */
public final class Regions implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Regions.class);
    private static final Duration POLL = Duration.ofMillis(200);
    private static final Duration SWEEP = Duration.ofSeconds(1);
    private static final Duration TIDY = Duration.ofSeconds(15);
    private static final int TIMEOUTS_IN_LEDGER = 12;

    private final Topology topology;
    private final Markers markers;
    private final Streams streams;
    private final RelayServer relay;
    private final Sweeper sweeper;
    private final MoveLedger ledger;
    private final Chores chores = new Chores();
    private volatile boolean installed;
    private List<Integer> wereEmpty = List.of();

    private Regions(Topology topology) {
        this.topology = topology;
        markers = new Markers(topology);
        streams = new Streams(topology, markers);
        relay = new RelayServer(topology, markers, streams);
        sweeper = new Sweeper(topology);
        ledger = new MoveLedger(topology);
    }

    /**
     * Starts the relay, and installs what this region's Postgres needs, now or when that is up. It needs no other region.
     *
     * @throws MillraceException if the relay cannot listen, or Postgres is unfit
     */
    public static Regions start(RegionSettings settings, DatabaseSettings database, MeterRegistry registry) {
        var regions = new Regions(new Topology(settings, database.url(), registry));
        try {
            regions.install();
        } catch (DatabaseException e) {
            LOG.warn("Could not set up region {} yet: {}", settings.name(), e.getMessage());
        } catch (MillraceException e) {
            regions.close();
            throw e;
        }
        regions.schedule();
        return regions;
    }

    private void install() {
        Installer.install(topology, relay.port());
        streams.start();
        installed = true;
        topology.refresh();
    }

    private void schedule() {
        chores.every(POLL, "reading the regions' catalog", this::poll);
        chores.every(POLL, "breaking deadlocks", relay::breakDeadlocks);
        chores.every(SWEEP, "mapping roles", this::mapRoles);
        chores.every(SWEEP, "forgetting notes", this::forgetNotes);
        chores.every(TIDY, "closing empty tables", this::closeEmptyTables);
        chores.every(TIDY, "forgetting decisions", sweeper::forgetDecisions);
        Duration kept = topology.settings().timeout().multipliedBy(TIMEOUTS_IN_LEDGER);
        for (String peer : topology.settings().peers().keySet()) {
            chores.every(TIDY, "pruning moves", () -> ledger.prune(peer, kept));
        }
        Stream.concat(Stream.of(topology.here()), topology.settings().peers().keySet().stream())
                .forEach(region -> {
                    chores.every(SWEEP, "sweeping " + region, () -> sweeper.sweep(region));
                    chores.every(SWEEP, "announcing markers", () -> markers.announce(region));
                });
    }

    private void poll() {
        if (installed) {
            topology.refresh();
            return;
        }
        try {
            install();
        } catch (MillraceException e) {
            LOG.error("{}", e.getMessage());
            LockSupport.parkNanos(TIDY.toNanos());
        }
    }

    /** A role can gain privileges through another, which is no change to this database. */
    private void mapRoles() {
        try (Session session = topology.session(topology.here())) {
            if (session.test("SELECT true FROM millrace_region.mapping_changes() LIMIT 1")) {
                session.begin("", "SET LOCAL lock_timeout = 200; SELECT millrace_region.connect(); COMMIT");
            }
        }
    }

    /** Autovacuum comes too seldom for a table that every write passes through. */
    private void forgetNotes() {
        try (Session session = topology.session(topology.here())) {
            if (session.test(
                    "WITH gone AS (DELETE FROM millrace_region.pending RETURNING 1) SELECT count(*) > 100 FROM gone")) {
                session.execute("VACUUM (SKIP_LOCKED) millrace_region.pending");
            }
        }
    }

    /** Only those that have stayed empty for a while, since opening one again needs every region. */
    private void closeEmptyTables() {
        List<Integer> empty = markers.emptyHere();
        empty.stream().filter(wereEmpty::contains).forEach(markers::close);
        wereEmpty = empty;
    }

    /** Does at once the tidying that otherwise waits for a quiet spell. No search may be running. */
    public void tidyNow() {
        sweeper.forgetDecisions();
        topology.settings().peers().keySet().forEach(peer -> ledger.prune(peer, Duration.ZERO));
        closeEmptyTablesNow();
    }

    /** Closes the tables that are empty in this region, however briefly they have been. */
    public void closeEmptyTablesNow() {
        markers.emptyHere().forEach(markers::close);
        topology.catalog().members().forEach(markers::announce);
    }

    public Topology topology() {
        return topology;
    }

    /** The engine's mirrors of shared tables, and the hints. */
    public Streams streams() {
        return streams;
    }

    /** The caller must close it. */
    public BackendWatch watch(int backendPid) {
        return relay.watch(backendPid);
    }

    @Override
    public void close() {
        chores.close();
        streams.close();
        relay.close();
        topology.close();
    }
}

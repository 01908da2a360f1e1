package millrace.region.topology;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Function;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.postgres.DatabaseException;
import millrace.postgres.Session;

/**
 * Opens and closes regions for a table, by the protocol in {@code markers.sql}. Each step is a transaction of its own,
 * apart from the one that inserts. Thread-safe.
 */
public final class Markers {
    private static final String MARK = "SELECT millrace_region.mark(?, ?, ?, ?)";
    private static final String OWN = """
            SELECT t.id, coalesce(g.epoch, 1), coalesce(g.state <> 'closed', false), millrace_region.regions()
            FROM millrace_region.tables t LEFT JOIN millrace_region.gates g ON g.table_id = t.id WHERE t.regional""";
    private static final Executor THREADS = Thread::startVirtualThread;

    private record Place(int table, String region) {}

    private record Marker(int table, long epoch, boolean occupied, List<String> members) {}

    private final Topology topology;

    /** Only "occupied" may be remembered, since only that may be wrong. */
    private final Cache<Place, Boolean> occupied =
            Caffeine.newBuilder().expireAfterWrite(Duration.ofSeconds(1)).build();

    private final Map<Place, Marker> announced = new ConcurrentHashMap<>();

    public Markers(Topology topology) {
        this.topology = topology;
    }

    /** Whether the region is sure to have no rows of the table, at some moment during the call. */
    public boolean isEmpty(int table, String region) {
        var place = new Place(table, region);
        if (occupied.getIfPresent(place) != null) {
            return false;
        }
        boolean marked = in(
                topology.here(),
                session -> session.test(
                        "SELECT occupied FROM millrace_region.markers WHERE table_id = ? AND region = ?",
                        table,
                        region));
        if (marked) {
            occupied.put(place, true);
        }
        return !marked;
    }

    /** For a transaction that holds the region's gate. It fails, naming the region, unless every region answers. */
    public CompletableFuture<Boolean> open(int table, String region) {
        return CompletableFuture.supplyAsync(
                () -> {
                    long epoch = in(
                                    region,
                                    session -> session.query(
                                            "SELECT millrace_region.begin_opening(?)", row -> row.getLong(1), table))
                            .getFirst();
                    // Read after the epoch rose, so a region that has been told the old one is among them.
                    List<String> members = in(
                            region,
                            session ->
                                    session.query("SELECT name FROM millrace_region.members", row -> row.getString(1)));
                    members.stream()
                            .map(member -> CompletableFuture.runAsync(
                                    () -> mark(member, region, new Marker(table, epoch, true, members)), THREADS))
                            .toList()
                            .forEach(CompletableFuture::join);
                    if (!in(
                            region,
                            session -> session.test("SELECT millrace_region.finish_opening(?, ?)", table, epoch))) {
                        throw new IllegalStateException("Region " + region + " closed while its gate was held");
                    }
                    return true;
                },
                THREADS);
    }

    private void mark(String member, String region, Marker marker) {
        in(
                member,
                session -> session.query(MARK, _ -> true, marker.table(), region, marker.epoch(), marker.occupied()));
    }

    /** The open tables that have no rows in this region. */
    public List<Integer> emptyHere() {
        return in(
                topology.here(),
                session -> session.query(
                        "SELECT table_id FROM millrace_region.gates WHERE state <> 'closed' AND millrace_region.is_empty(table_id)",
                        row -> row.getInt(1)));
    }

    /** Does nothing if the table has rows here, or is being given some. */
    public boolean close(int table) {
        return in(topology.here(), session -> session.test("SELECT millrace_region.close_if_empty(?)", table));
    }

    /** Tells a member those markers of this region that it has not been told. */
    public void announce(String member) {
        List<Marker> own = in(
                topology.here(),
                session -> session.query(
                        OWN,
                        row -> new Marker(row.getInt(1), row.getLong(2), row.getBoolean(3), List.of((String[])
                                row.getArray(4).getArray()))));
        for (Marker marker : own) {
            var place = new Place(marker.table(), member);
            if (marker.members().contains(member) && !marker.equals(announced.get(place))) {
                mark(member, topology.here(), marker);
                announced.put(place, marker);
            }
        }
    }

    private <T> T in(String region, Function<Session, T> work) {
        try (Session session = topology.session(region)) {
            return work.apply(session);
        } catch (DatabaseException e) {
            throw new MillraceException(
                    ErrorCode.UNAVAILABLE,
                    "region %s is unavailable: %s"
                            .formatted(
                                    region,
                                    e.sqlState().startsWith("08") ? "its Postgres cannot be reached" : e.getMessage()));
        }
    }
}

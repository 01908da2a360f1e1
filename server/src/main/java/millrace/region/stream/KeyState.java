package millrace.region.stream;

import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * The merge rule: which copies of one key a mirror shows. A key here is the primary key without the region column.
 *
 * <p>A move is a delete on one stream and an insert on another, which arrive in either order. Each half has a ledger
 * row, and a half counts here until the other has been seen.
 *
 * <ul>
 *   <li>A <em>departure</em> says that the row still exists, so the copy that was shown stays, as a ghost.
 *   <li>An <em>arrival</em> says that its source's stream has yet to show the departure. Whatever that stream has
 *       shown is therefore older than the copy that arrived, and is outdated.
 *   <li>Copies and departures, less arrivals, is the number of rows, since a move's half never changes that sum.
 * </ul>
 *
 * @param <R> a row
 */
final class KeyState<R> {
    /** By region: the copies that exist, as far as each stream has told. */
    final Map<String, R> copies = new TreeMap<>();

    /** By region: what the mirror has. */
    final Map<String, R> shown = new TreeMap<>();

    private final Set<String> left = new HashSet<>();
    private final Set<String> outdated = new HashSet<>();
    private int inFlight;

    void departed(String source) {
        left.add(source);
        inFlight++;
    }

    void arrived(String source) {
        outdated.add(source);
        inFlight--;
    }

    /** A departure that a snapshot's ledger had. Its arrival may be long past, so it proves no further row. */
    void onceDeparted(String source) {
        left.add(source);
    }

    /** An arrival that a snapshot's ledger had. Its departure may be long past, so it proves no copy outdated. */
    void onceArrived() {
        inFlight--;
    }

    /**
     * What the mirror should have now, by region.
     *
     * @param unique whether at most one row can have the key. If the primary key has the region, each region may have one
     */
    Map<String, R> choose(boolean unique) {
        int rows = unique ? 1 : Math.max(1, copies.size() + inFlight);
        Map<String, R> chosen = new TreeMap<>();
        shown.forEach((region, row) -> {
            if (!outdated.contains(region) && (copies.containsKey(region) || left.contains(region))) {
                chosen.put(region, copies.getOrDefault(region, row));
            }
        });
        copies.forEach((region, row) -> {
            if (chosen.size() < rows && !outdated.contains(region)) {
                chosen.putIfAbsent(region, row);
            }
        });
        // In a chain of moves the latest copy can be gone before it was ever shown. An older one then stands in.
        shown.forEach((region, row) -> {
            if (chosen.size() < rows && !left.isEmpty()) {
                chosen.putIfAbsent(region, copies.getOrDefault(region, row));
            }
        });
        return chosen;
    }
}

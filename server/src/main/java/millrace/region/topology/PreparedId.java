package millrace.region.topology;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import millrace.postgres.Session;
import millrace.sql.Names;

/**
 * The name of a prepared transaction, which says where to ask how it should end.
 *
 * @param coordinator the region that stores the decision
 * @param region where it is prepared
 */
public record PreparedId(String coordinator, String decision, String region) {
    private static final Pattern FORM = Pattern.compile("millrace:([^:]+):([^:]+):([^:]+)");

    /** Empty if it is not Millrace's. */
    public static Optional<PreparedId> parse(String gid) {
        Matcher parts = FORM.matcher(gid);
        return parts.matches()
                ? Optional.of(new PreparedId(parts.group(1), parts.group(2), parts.group(3)))
                : Optional.empty();
    }

    /** Whether the transaction committed. It waits for one that is still running. */
    public static boolean outcome(Topology topology, String coordinator, String decision) {
        try (Session session = topology.session(coordinator)) {
            return session.test("SELECT millrace_region.outcome(?)", decision);
        }
    }

    public static String ending(String gid, boolean committed) {
        return (committed ? "COMMIT PREPARED " : "ROLLBACK PREPARED ") + Names.literal(gid);
    }

    @Override
    public String toString() {
        return String.join(":", "millrace", coordinator, decision, region);
    }
}

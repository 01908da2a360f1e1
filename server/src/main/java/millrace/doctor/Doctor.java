package millrace.doctor;

import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.function.Consumer;
import millrace.error.MillraceException;
import millrace.postgres.Database;
import millrace.postgres.DatabaseException;
import millrace.postgres.DatabaseSettings;
import millrace.postgres.Mirrors;
import millrace.postgres.Preflight;
import millrace.postgres.Session;
import millrace.postgres.SharedTables;
import millrace.region.topology.RegionSettings;
import org.jspecify.annotations.Nullable;

/** Runs every check that applies, and goes on past a failure wherever the later checks can still be made. */
public final class Doctor {
    /** A shape that must work, as a request would spell it. */
    public record Wanted(String table, @Nullable String where) {}

    private Doctor() {}

    /**
     * Gives the findings in the order in which their fixes should be run.
     *
     * @param shapes empty to look at every table, none of which then has to work
     * @param region null for a node that stands alone
     */
    public static List<Finding> examine(
            DatabaseSettings settings, List<Wanted> shapes, @Nullable RegionSettings region) {
        List<Finding> found = new ArrayList<>();
        if (examineServer(settings, region, found::add) && Connections.checkPooled(settings, found::add)) {
            try (Database database = Database.openUnchecked(settings)) {
                new Tables(database, region == null ? Mirrors.NONE : SharedTables.of(database), found::add)
                        .check(shapes);
            } catch (DatabaseException e) {
                found.add(Finding.failure("The tables could not be examined: " + e.getMessage()));
            }
        }
        if (region != null) {
            new TreeMap<>(region.peers()).forEach((name, url) -> {
                var peer = new DatabaseSettings(
                        url, url, 1, settings.streamId(), false, true, settings.slotMode(), settings.walWarningBytes());
                examineServer(peer, region, finding -> found.add(finding.in(name)));
            });
        }
        return found.stream().distinct().toList();
    }

    /** Says whether its tables can be examined. */
    private static boolean examineServer(
            DatabaseSettings settings, @Nullable RegionSettings region, Consumer<Finding> report) {
        try (Session session = Preflight.connect(settings.url())) {
            session.begin("READ ONLY", "");
            var server = new Cluster(session, report);
            if (!server.checkVersion(region != null)) {
                return false;
            }
            server.checkSettings();
            boolean senderFree = new Slots(session, settings, report)
                    .check(region == null ? 0 : region.peers().size());
            Connections.checkDirect(session, settings.url(), senderFree, report);
            if (region != null) {
                server.checkForRegions();
            }
            return true;
        } catch (MillraceException | DatabaseException e) {
            report.accept(Finding.failure(String.valueOf(e.getMessage())));
            return false;
        }
    }
}

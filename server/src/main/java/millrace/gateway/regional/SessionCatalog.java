package millrace.gateway.regional;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Stream;
import millrace.gateway.relay.Line;
import millrace.pgwire.Backend;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;
import millrace.region.topology.RegionCatalog;
import millrace.types.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the catalog that a session's statements are planned with.
 *
 * <p>The node's own lags behind other regions' ports, and lacks what this transaction has changed. That only slows a
 * read, but an upsert or a move would fail. Before those the session itself is asked, which needs no other thread.
 */
final class SessionCatalog {
    private static final int MAX_UNSHARED = 1_000;

    private final RegionalPort port;
    private final Line line;

    /** Names that turned out to be no shared table's, such as those of temporary tables. */
    private final Set<String> unshared = new HashSet<>();

    private @Nullable Planner own;
    private boolean changedSchema;
    private boolean outdated;
    private boolean asked;

    SessionCatalog(RegionalPort port, Line line) {
        this.port = port;
        this.line = line;
    }

    Planner planner() {
        Planner shared = port.planner();
        if (own != null && !changedSchema && own.version() <= shared.version()) {
            own = null;
        }
        return own == null ? shared : own;
    }

    void runs(Plan plan) {
        for (Step step : plan.steps) {
            changedSchema |= step.kind() == Step.Kind.SCHEMA_CHANGE;
            outdated |= step.kind() == Step.Kind.SCHEMA_CHANGE
                    || (changedSchema && (step.endsTransaction() || step.kind() == Step.Kind.RESUME));
        }
    }

    /** Whether the plan might be another, and fail for want of it, if the session were asked. */
    boolean doubts(Plan plan) {
        if ((asked && !outdated) || line.status() == 'E' || line.isSkipping()) {
            return false;
        }
        boolean doubted = plan.refusal() != null;
        for (Step step : plan.steps) {
            // Asking takes a snapshot, after which the level cannot be set.
            if (step.snapshot() != null && line.status() != 'I') {
                return false;
            }
            doubted |= step.needsRewrite() && (outdated || doubts(step));
        }
        return doubted;
    }

    private boolean doubts(Step step) {
        Planner planner = planner();
        return step.upserts().stream().anyMatch(planner::isRegional)
                || targets(step).anyMatch(table -> !planner.isShared(table) && !unshared.contains(table));
    }

    private static Stream<String> targets(Step step) {
        return Stream.concat(step.upserts().stream(), step.updates().stream());
    }

    /**
     * @param sync whether to end the asking with a Sync, as before a Query
     * @param then hears false if it failed, in which case the client has been sent the error
     */
    void ask(Plan doubted, boolean sync, Consumer<Boolean> then) {
        // Two changes that have not committed can have the same version.
        long known = outdated ? -1 : planner().version();
        List<Message> requests =
                new ArrayList<>(RegionalSession.running("SELECT millrace_region.catalog_parts(%d)".formatted(known)));
        if (sync) {
            requests.add(Frontend.SYNC);
        }
        var text = new Bytes(0);
        var failed = new AtomicBoolean();
        line.sendOwn(requests, reply -> {
            if (reply.type() == 'D') {
                text.add(HexFormat.of()
                        .parseHex(Objects.requireNonNull(Backend.dataRow(reply).getFirst())));
            } else if (reply.type() == 'E') {
                failed.set(true);
            }
        });
        line.await(() -> {
            boolean answered = !failed.get() && !line.isSkipping();
            if (answered) {
                learn(text, doubted);
            }
            then.accept(answered);
        });
    }

    private void learn(Bytes text, Plan doubted) {
        if (text.size() > 0) {
            own = new Planner(RegionCatalog.parse(text.toString()), port.topology.settings());
        }
        asked = true;
        outdated = false;
        if (unshared.size() > MAX_UNSHARED) {
            unshared.clear();
        }
        Planner planner = planner();
        doubted.steps.stream()
                .flatMap(SessionCatalog::targets)
                .filter(table -> !planner.isShared(table))
                .forEach(unshared::add);
    }

    /** For when a ReadyForQuery has come. After a schema change the node's catalog is read before the client goes on. */
    void settle(Runnable then) {
        asked = false;
        if (!changedSchema || line.status() != 'I') {
            then.run();
            return;
        }
        changedSchema = false;
        outdated = false;
        own = null;
        line.await(port.refresh(), then);
    }
}

package millrace.view;

import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Collectors;
import millrace.catalog.Column;
import millrace.catalog.Table;
import millrace.catalog.TableName;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.expression.Oracle;
import millrace.plan.PlanPrinter;
import millrace.plan.physical.Node;
import millrace.plan.physical.NodePrinter;
import millrace.plan.physical.Operation;
import millrace.plan.physical.Statistics;
import millrace.postgres.Catalog;
import millrace.postgres.Database;
import millrace.postgres.PostgresOracle;
import millrace.postgres.SharedTables;
import millrace.postgres.TableStatus;

/** Describes how a view would be maintained. It changes nothing in the database. */
public final class Explanation {
    private final Catalog catalog;
    private final ViewCatalog views;
    private final Statistics statistics;
    private final Oracle oracle;

    public Explanation(Database database) {
        catalog = new Catalog(database, SharedTables.of(database));
        views = new ViewCatalog(database, catalog);
        statistics = new PostgresStatistics(database);
        oracle = new PostgresOracle(database);
    }

    /** Its plan as bound, as optimised and as run, with the other views that would share each arrangement. */
    public String of(TableName name) {
        ViewCatalog.Draft draft = draft(name);
        ViewBuild.Plans plans = plan(draft);
        Node root = plans.planned().root();
        Map<UUID, Set<String>> sharers =
                sharers(name, draft.definition().inputs().keySet());
        Table view = draft.definition().view();

        return DeepStack.call(() -> "View %s%nKey: %s%n%nAs written%n%s%nOptimised%n%s%nDataflow%n%s"
                .formatted(
                        name,
                        keyOf(view),
                        PlanPrinter.print(plans.bound().plan()).indent(2),
                        PlanPrinter.print(plans.planned().optimized()).indent(2),
                        NodePrinter.print(root, node -> remark(node, root, sharers))
                                .indent(2)));
    }

    /** The dataflow of a view that is maintained, beside those of the others, by their names. */
    public static String ofRunning(Table view, Node root, Map<String, Node> others) {
        return DeepStack.call(() -> {
            Map<UUID, Set<String>> sharers = new HashMap<>();
            others.forEach((name, other) -> note(name, other, sharers));
            return "Key: %s%n%s".formatted(keyOf(view), NodePrinter.print(root, node -> remark(node, root, sharers)));
        });
    }

    private static String keyOf(Table view) {
        return view.isNumbered()
                ? "none, so copies of a row are numbered"
                : view.primaryKey().stream().map(Column::name).collect(Collectors.joining(", ", "(", ")"));
    }

    private static void note(String name, Node root, Map<UUID, Set<String>> sharers) {
        root.inOrder()
                .forEach(node ->
                        sharers.computeIfAbsent(node.id(), _ -> new TreeSet<>()).add(name));
    }

    private ViewCatalog.Draft draft(TableName name) {
        TableStatus status = catalog.find(name);
        if (status == null || status.table().view() == null) {
            throw new MillraceException(
                    ErrorCode.UNDEFINED_TABLE,
                    "There is no view " + name + ". A name with capitals or symbols needs double quotes.");
        }
        MillraceException refusal = status.refusal();
        if (refusal != null) {
            throw refusal;
        }
        ViewCatalog.Draft draft = views.resolve(status.table());
        for (TableStatus input : draft.tables()) {
            if (input.table().awaitsMirror()) {
                throw new MillraceException(
                        ErrorCode.TABLE_NOT_READY,
                        "The plan depends on the mirror of %s, which this region has yet to make. Subscribe to the view here first."
                                .formatted(input.table().name()));
            }
        }
        return draft;
    }

    private ViewBuild.Plans plan(ViewCatalog.Draft draft) {
        return ViewBuild.plan(
                draft.definition(),
                draft.tables().stream().map(TableStatus::table).toList(),
                statistics,
                oracle);
    }

    private Map<UUID, Set<String>> sharers(TableName explained, Set<Integer> tables) {
        Map<UUID, Set<String>> sharers = new HashMap<>();
        for (TableName name : catalog.views()) {
            try {
                ViewCatalog.Draft other = name.equals(explained) ? null : draft(name);
                if (other != null
                        && !Collections.disjoint(
                                tables, other.definition().inputs().keySet())) {
                    note(name.toString(), plan(other).planned().root(), sharers);
                }
            } catch (MillraceException e) {
                // A view that cannot be synced shares nothing.
            }
        }
        return sharers;
    }

    private static String remark(Node node, Node root, Map<UUID, Set<String>> sharers) {
        if (!(node.operation() instanceof Operation.Arrange)) {
            return "";
        }
        long readers = root.inOrder().stream()
                .filter(reader ->
                        reader.inputs().stream().anyMatch(input -> input.id().equals(node.id())))
                .map(Node::id)
                .distinct()
                .count();
        Set<String> others = sharers.getOrDefault(node.id(), Set.of());
        return "  [%d reader%s here%s]"
                .formatted(
                        readers,
                        readers == 1 ? "" : "s",
                        others.isEmpty() ? "" : "; shared with " + String.join(", ", others));
    }
}

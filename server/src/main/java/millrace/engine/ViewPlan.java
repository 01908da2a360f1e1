package millrace.engine;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import millrace.catalog.TableName;
import millrace.plan.physical.Node;
import millrace.plan.physical.NodePrinter;
import org.jspecify.annotations.Nullable;

/**
 * A view's dataflow as it runs.
 *
 * @param steps each after its inputs, so the last gives the view's rows. There are none until it is loaded.
 * @param resultBytes the memory of those rows
 */
public record ViewPlan(ViewStatus status, List<Step> steps, long resultBytes) {
    /**
     * One operator.
     *
     * @param inputs places among the steps
     * @param sharedWith the other views that read it
     */
    public record Step(String description, List<Integer> inputs, long bytes, List<TableName> sharedWith) {}

    /** The part that only the engine thread can read. */
    record Reading(ViewStatus status, @Nullable Node root, Map<UUID, Long> bytes, long resultBytes) {
        static Reading of(ViewEntry view) {
            if (!ViewStatus.isBuilt(view)) {
                return new Reading(ViewStatus.of(view), null, Map.of(), 0);
            }
            return new Reading(
                    ViewStatus.of(view),
                    view.root,
                    Objects.requireNonNull(view.flow).dataflow().bytesByNode(Objects.requireNonNull(view.output)),
                    view.result().bytes());
        }
    }

    static ViewPlan of(ViewEntry view, Reading reading, Collection<ViewEntry> all) {
        List<Node> nodes = reading.root() == null ? List.of() : NodePrinter.distinct(reading.root());
        Map<UUID, Integer> places = new HashMap<>();
        List<Step> steps = new ArrayList<>();
        for (Node node : nodes) {
            places.put(node.id(), steps.size());
            steps.add(new Step(
                    node.operation().describe(),
                    node.inputs().stream()
                            .map(input -> Objects.requireNonNull(places.get(input.id())))
                            .toList(),
                    reading.bytes().getOrDefault(node.id(), 0L),
                    new ArrayList<>()));
        }
        for (ViewEntry other : all) {
            Node root = other.root;
            if (root != null && !other.equals(view)) {
                NodePrinter.distinct(root).stream()
                        .map(node -> places.get(node.id()))
                        .filter(Objects::nonNull)
                        .forEach(place -> steps.get(place).sharedWith().add(other.table.version.name()));
            }
        }
        return new ViewPlan(reading.status(), steps, reading.resultBytes());
    }
}

package millrace.plan.physical;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import it.unimi.dsi.fastutil.ints.IntList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Lists a graph's nodes with their inputs first, and each id once. */
public final class NodePrinter {
    private NodePrinter() {}

    /** {@code remark} gives what to say after a node, or nothing. */
    public static String print(Node root, Function<Node, String> remark) {
        Map<UUID, String> labels = new HashMap<>();
        var out = new StringBuilder();
        for (Node node : distinct(root)) {
            labels.put(node.id(), "%" + (labels.size() + 1));
            String inputs =
                    node.inputs().stream().map(input -> labels.get(input.id())).collect(Collectors.joining(", "));
            out.append("%s = %s%s%s%n"
                    .formatted(
                            labels.get(node.id()),
                            inputs.isEmpty() ? "" : inputs + " -> ",
                            node.operation().describe(),
                            remark.apply(node)));
        }
        return out.toString();
    }

    /** The nodes that it lists. An arrangement holds the columns of all that share its id. */
    public static List<Node> distinct(Node root) {
        Map<UUID, Node> nodes = new LinkedHashMap<>();
        root.inOrder().forEach(node -> nodes.merge(node.id(), node, NodePrinter::widen));
        return List.copyOf(nodes.values());
    }

    private static Node widen(Node node, Node same) {
        if (node.operation() instanceof Operation.Arrange a && same.operation() instanceof Operation.Arrange b) {
            IntList columns = IntArrayList.toList(
                    IntStream.concat(a.columns().intStream(), b.columns().intStream())
                            .distinct()
                            .sorted());
            return new Node(new Operation.Arrange(a.key(), columns), node.inputs());
        }
        return node;
    }
}

package millrace.cli;

import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code millrace tail}. */
@Command(name = "tail", description = "Print a shape's rows, and then its changes as they happen.")
@SuppressWarnings("NullAway.Init") // Picocli sets the spec and the parameter.
final class TailCommand implements Callable<Integer> {
    @Spec
    CommandSpec spec;

    @Parameters(paramLabel = "TABLE", description = "A table or a view: name or schema.name.")
    String table;

    @Option(names = "--where", paramLabel = "SQL", description = "Only the rows that match.")
    @Nullable
    String where;

    @Option(names = "--columns", paramLabel = "LIST", description = "Only these columns, with the key among them.")
    @Nullable
    String columns;

    @Mixin
    Remote.Address address = new Remote.Address();

    @Option(names = "--secret", paramLabel = "TEXT", description = "The server's secret.")
    @Nullable
    String secret;

    @Option(names = "--json", description = "Print each change as a line of JSON, as the protocol has it.")
    boolean json;

    @Option(names = "--changes-only", description = "Leave out the rows that are there already.")
    boolean changesOnly;

    @Option(names = "--once", description = "Stop when the shape is up to date.")
    boolean once;

    @Override
    public Integer call() throws InterruptedException {
        // Whole rows and plain moves, so that each line can be read alone.
        Map<String, String> shape = new TreeMap<>(Map.of("table", table, "replica", "full", "moves", "rows"));
        shape.compute("where", (_, _) -> where);
        shape.compute("columns", (_, _) -> columns);
        shape.compute("secret", (_, _) -> secret);
        shape.compute("log", (_, _) -> changesOnly ? "changes_only" : null);
        try (var bar = new ProgressBar(spec.commandLine().getErr(), TelemetryOptions.atTerminal());
                var server = new Remote(address)) {
            var client = new ShapeClient(server, shape, changesOnly ? "now" : "-1");
            new Tail(client, spec.commandLine().getOut(), bar, json).run(once);
        }
        return ExitCode.OK;
    }
}

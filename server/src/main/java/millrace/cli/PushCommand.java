package millrace.cli;

import static millrace.error.MillraceException.misconfigured;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import millrace.push.Receipt;
import millrace.push.SourceNames;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code millrace push}. */
@Command(name = "push", description = "Send a file of change events to a server, resuming where it last stopped.")
@SuppressWarnings("NullAway.Init") // Picocli sets the spec and the parameters.
final class PushCommand implements Callable<Integer> {
    @Spec
    CommandSpec spec;

    @Parameters(index = "0", paramLabel = "SOURCE", description = "The source, whose schema gets the rows.")
    String source;

    @Parameters(
            index = "1",
            paramLabel = "FILE",
            description = "Debezium's events as JSON, gzipped or not, or - for standard input.")
    Path file;

    @Mixin
    Remote.Address address = new Remote.Address();

    @Option(names = "--push-secret", paramLabel = "TEXT", description = "The server's push secret.")
    @Nullable
    String secret;

    @Option(names = "--key", paramLabel = "FIELDS", description = "The primary key of any new table, as a,b.")
    @Nullable
    String key;

    @Option(names = "--table-key", paramLabel = "TABLE=FIELDS", description = "The primary key of one new table.")
    Map<String, String> tableKeys = new LinkedHashMap<>();

    @Option(
            names = "--decimals",
            paramLabel = "MODE",
            description = "How decimals with no schema are written: precise or string.")
    @Nullable
    String decimals;

    @Option(
            names = "--placeholder",
            paramLabel = "TEXT",
            description = "What stands for an unchanged value (Debezium's default).")
    @Nullable
    String placeholder;

    @Option(
            names = "--producer",
            paramLabel = "NAME",
            description = "The name under which progress is kept (one made from the file's path).")
    @Nullable
    String producer;

    @Option(names = "--restart", description = "Forget that progress, and send the file from its start.")
    boolean restart;

    @Option(
            names = "--retry-for",
            paramLabel = "TIME",
            description = "How long a request is tried again after passing failures (5min).")
    Duration retryFor = Duration.ofMinutes(5);

    @Override
    public Integer call() throws InterruptedException {
        if (secret == null) {
            throw misconfigured("No push secret is set: give --push-secret or MILLRACE_PUSH_SECRET.");
        }
        SourceNames.requireValid(source);
        PrintWriter err = spec.commandLine().getErr();
        try (var bar = new ProgressBar(err, TelemetryOptions.atTerminal());
                var server = new Remote(address)) {
            var client = new PushClient(server, source, secret, parameters(), retryFor, bar::say);
            Receipt receipt = new FilePush(file, client, bar).send(producer, restart);
            bar.close();
            spec.commandLine()
                    .getOut()
                    .printf(
                            "%d applied, %d skipped as pushed before, %d ignored%n",
                            receipt.applied(), receipt.skipped(), receipt.ignored())
                    .flush();
            return ExitCode.OK;
        } catch (IOException e) {
            String why = switch (e) {
                case NoSuchFileException _ -> "there is no such file";
                case AccessDeniedException _ -> "permission is denied";
                default -> e.getMessage();
            };
            throw misconfigured("Cannot read " + file + ": " + why + ".");
        }
    }

    private Map<String, String> parameters() {
        Map<String, String> parameters = new LinkedHashMap<>();
        tableKeys.forEach((table, fields) -> parameters.put("key." + table, fields));
        parameters.compute("key", (_, _) -> key);
        parameters.compute("decimals", (_, _) -> decimals);
        parameters.compute("placeholder", (_, _) -> placeholder);
        return parameters;
    }
}

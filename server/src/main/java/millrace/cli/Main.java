package millrace.cli;

import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import millrace.error.MillraceException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.MissingParameterException;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** Reads the command line and runs a command. Exits with 2 for a bad argument and 1 for any other failure. */
@Command(
        name = "millrace",
        description = "Keeps query results live on top of PostgreSQL.",
        subcommands = {
            DevCommand.class,
            ServeCommand.class,
            FeedCommand.class,
            DoctorCommand.class,
            TailCommand.class,
            ExplainCommand.class,
            PushCommand.class,
            UninstallCommand.class
        },
        mixinStandardHelpOptions = true,
        sortOptions = false,
        abbreviateSynopsis = true,
        scope = ScopeType.INHERIT,
        usageHelpAutoWidth = true,
        footer = {
            "%nEach flag also reads a variable: --data-dir is MILLRACE_DATA_DIR.",
            "A checkout adds commands such as test, package and bench. See docs/settings.md."
        })
public final class Main {
    static final String VERSION =
            Objects.requireNonNullElse(Main.class.getPackage().getImplementationVersion(), "dev");

    private Main() {}

    public static void main(String[] args) {
        CommandLine cli = commandLine();
        int status = run(cli, List.of(args), System.getenv());
        // A pipe that closes has had all that its reader wants, but a file has been left incomplete.
        if (System.out.checkError() && Files.isRegularFile(Path.of("/dev/stdout"))) {
            complain(cli.getErr(), "Cannot write the output. Is its disk full?");
            status = ExitCode.SOFTWARE;
        }
        System.exit(status);
    }

    static CommandLine commandLine() {
        // A secret may hold any character, so nothing in a value is expanded.
        var cli = new CommandLine(new Main())
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setOverwrittenOptionsAllowed(true)
                .registerConverter(Duration.class, Values::duration);
        cli.getCommandSpec().version("millrace " + VERSION);
        cli.getSubcommands().values().forEach(each -> each.getCommandSpec().version("millrace " + VERSION));
        return cli;
    }

    static int run(CommandLine cli, List<String> args, Map<String, String> variables) {
        var environment = new Environment(variables);
        try {
            ParseResult parsed = parse(cli, args.isEmpty() ? List.of("--help") : args, environment);
            chooseAddressFamily(parsed);
            return new CommandLine.RunLast().execute(parsed);
        } catch (ParameterException e) {
            complain(cli.getErr(), describe(e, environment));
            return ExitCode.USAGE;
        } catch (CommandLine.ExecutionException e) {
            if (!(e.getCause() instanceof MillraceException known)) {
                throw e;
            }
            complain(cli.getErr(), known.getMessage());
            return ExitCode.SOFTWARE;
        }
    }

    /** The JVM reads this once, when it first handles an address, so it comes before any command. */
    private static void chooseAddressFamily(ParseResult parsed) {
        ParseResult command = parsed.subcommand();
        if (command != null && command.matchedOptionValue(DatabaseOptions.IPV6, false)) {
            System.setProperty("java.net.preferIPv6Addresses", "true");
        }
    }

    /** Parses twice: first to learn which flags were left out, then with those that variables supply. */
    static ParseResult parse(CommandLine cli, List<String> args, Environment environment) {
        ParseResult given = cli.parseArgs(args.toArray(String[]::new));
        ParseResult command = given.subcommand();
        if (command == null
                || given.asCommandLineList().stream()
                        .anyMatch(each -> each.isUsageHelpRequested() || each.isVersionHelpRequested())) {
            return given;
        }
        List<String> all = new ArrayList<>(args);
        // Straight after the command's name, since "--" would make values of any that came last.
        all.addAll(1, environment.argumentsMissingFrom(command));
        return cli.parseArgs(all.toArray(String[]::new));
    }

    /** Picocli's own messages quote stray arguments, and one of those may be a secret. */
    private static String describe(ParameterException e, Environment environment) {
        String help = " See " + e.getCommandLine().getCommandSpec().qualifiedName() + " --help.";
        if (e instanceof UnmatchedArgumentException unmatched) {
            String word = unmatched.getUnmatched().getFirst().split("=", 2)[0];
            if (word.matches("--[a-z0-9-]+")) {
                return "Unknown flag " + word + "." + help;
            }
            return (e.getCommandLine().getParent() == null ? "Unknown command." : "A value has no flag before it.")
                    + help;
        }
        if (e instanceof MissingParameterException missing
                && missing.getMissing().getFirst() instanceof OptionSpec option) {
            return option.longestName() + " needs a value." + help;
        }
        String variable = e.getArgSpec() instanceof OptionSpec option ? environment.sourceOf(option) : null;
        return e.getMessage() + (variable == null ? "" : " (set by " + variable + ")");
    }

    private static void complain(PrintWriter err, String message) {
        err.println("millrace: " + Harmless.text(message.strip().replaceAll("\\s*\\R\\s*", " ")));
        err.flush();
    }
}

package millrace.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Runs benchmarks, with progress on standard error and the table on standard output. */
@Command(
        name = "millrace bench",
        description = "Measures the server beside a baseline for each kind of work. See docs/benchmark-methods.md.",
        sortOptions = false)
public final class Main implements Callable<Integer> {
    @Parameters(paramLabel = "NAME", description = "The benchmarks to run, by name or the start of one. Default: all.")
    List<String> names = new ArrayList<>();

    @Option(names = "--list", description = "Lists the benchmarks.")
    boolean list;

    @Option(names = "--quick", description = "Uses small sizes, which test the benchmarks and not the targets.")
    boolean quick;

    @Option(names = "--jfr", paramLabel = "DIR", description = "Saves a flight recording of each server here.")
    @Nullable
    Path recordings;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Shows this help.")
    boolean help;

    private Main() {}

    public static void main(String[] args) {
        System.exit(new CommandLine(new Main()).execute(args));
    }

    @Override
    public Integer call() throws IOException {
        if (list) {
            Suite.ALL.forEach(each -> System.out.printf("%-18s %s%n", each.name(), each.summary()));
            return 0;
        }
        for (String name : names) {
            if (Suite.ALL.stream().noneMatch(each -> each.name().startsWith(name))) {
                System.err.println("millrace: no benchmark is named " + name + "; see --list");
                return 2;
            }
        }
        if (recordings != null) {
            Files.createDirectories(recordings);
        }
        List<Result> results = new ArrayList<>();
        for (Suite.Entry entry : Suite.ALL) {
            if (names.isEmpty() || names.stream().anyMatch(entry.name()::startsWith)) {
                results.addAll(run(entry));
            }
            if (Rig.isExiting()) {
                return 1;
            }
        }
        System.out.println(Result.tables(results));
        System.out.println(Machine.describe() + (quick ? " Quick sizes: the targets are for the full ones." : ""));
        return results.stream().anyMatch(result -> result.verdict() == Result.Verdict.FAILED) ? 1 : 0;
    }

    private List<Result> run(Suite.Entry entry) {
        System.err.println(entry.name() + ": " + entry.summary());
        try (var rig = new Rig(entry.name(), quick, recordings)) {
            List<Result> results = entry.benchmark().run(rig);
            results.forEach(result -> System.err.println("  " + result.line()));
            return results;
        } catch (Tools.Missing e) {
            System.err.println("  skipped: " + e.getMessage());
            return List.of(Result.absent(entry.summary(), String.valueOf(e.getMessage()), Result.Verdict.SKIPPED));
        } catch (Exception e) {
            if (!Rig.isExiting()) {
                e.printStackTrace();
            }
            return List.of(Result.absent(entry.summary(), e.toString(), Result.Verdict.FAILED));
        }
    }
}

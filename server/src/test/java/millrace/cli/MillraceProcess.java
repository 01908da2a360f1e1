package millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The command line in a JVM of its own, as the launcher runs it, with both of its outputs in one file. */
final class MillraceProcess implements AutoCloseable {
    private static final int PATIENCE_SECONDS = 90;

    private final Process process;
    private final Path output;

    MillraceProcess(Path dir, String... args) throws IOException {
        this(dir, List.of(), args);
    }

    MillraceProcess(Path dir, List<String> javaOptions, String... args) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                ProcessHandle.current().info().command().orElseThrow(),
                "--enable-native-access=ALL-UNNAMED",
                "--sun-misc-unsafe-memory-access=allow",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                Main.class.getName()));
        command.addAll(command.indexOf("-cp"), javaOptions);
        command.addAll(List.of(args));
        output = Files.createTempFile(dir, "output", "");
        var builder = new ProcessBuilder(command)
                .directory(dir.toFile())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile());
        builder.environment().keySet().retainAll(List.of("PATH", "HOME", "XDG_CACHE_HOME"));
        process = builder.start();
    }

    long pid() {
        return process.pid();
    }

    String output() throws IOException {
        return Files.readString(output);
    }

    /** Waits for output that matches, and gives the pattern's first group. */
    String await(String regex) throws IOException, InterruptedException {
        for (int tenths = 0; tenths < PATIENCE_SECONDS * 10; tenths++) {
            boolean exited = process.waitFor(100, MILLISECONDS);
            Matcher match = Pattern.compile(regex).matcher(output());
            if (match.find()) {
                return match.group(1);
            }
            if (exited) {
                break;
            }
        }
        throw new AssertionError("Expected " + regex + " in:\n" + output());
    }

    /** After a full collection. */
    long liveHeapBytes() throws IOException {
        String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
        try (InputStream histogram = new ProcessBuilder(jcmd, Long.toString(process.pid()), "GC.class_histogram")
                .start()
                .getInputStream()) {
            return Pattern.compile("(?m)^ *\\d+: +\\d+ +(\\d+) +(?!\\S*vm\\.Filler)\\S")
                    .matcher(new String(histogram.readAllBytes(), UTF_8))
                    .results()
                    .mapToLong(line -> Long.parseLong(line.group(1)))
                    .reduce(Long::sum)
                    .orElseThrow();
        }
    }

    int awaitExit() throws IOException, InterruptedException {
        assertThat(process.waitFor(PATIENCE_SECONDS, SECONDS)).as(output()).isTrue();
        return process.exitValue();
    }

    /** Sends SIGTERM, and gives the descendants that were running until then. */
    List<ProcessHandle> terminate() {
        List<ProcessHandle> descendants = process.descendants().toList();
        process.destroy();
        return descendants;
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}

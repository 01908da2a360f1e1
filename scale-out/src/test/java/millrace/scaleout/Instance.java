package millrace.scaleout;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import millrace.testing.ChildProcess;

/** A feed or a node, run by the launcher. It keeps its port and its data when it is started again. */
final class Instance implements AutoCloseable {
    final int port = ChildProcess.freePort();
    final Path dataDir;

    private final String name;
    private final List<String> command = new ArrayList<>();
    private final Path logs;
    private ChildProcess process;
    private String heap = "1g";

    Instance(String name, List<String> arguments, Path dir, Path logs) throws IOException {
        this.name = name;
        this.logs = logs;
        dataDir = dir.resolve(name);
        command.add(Cluster.CHECKOUT.resolve("millrace").toString());
        command.addAll(arguments);
        command.addAll(List.of("--port=" + port, "--data-dir=" + dataDir));
        start();
    }

    /** From its next start on. */
    Instance withHeap(String size) {
        heap = size;
        return this;
    }

    Instance start() throws IOException {
        // Several JVMs that restart often share the machine, and would spend it on compiling.
        List<String> whole = new ArrayList<>(
                List.of("env", "MILLRACE_JAVA_OPTS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx" + heap));
        whole.addAll(command);
        process = new ChildProcess(logs, name, whole);
        return this;
    }

    ChildProcess process() {
        return process;
    }

    String url() {
        return "http://127.0.0.1:" + port;
    }

    void awaitStatus(String status) {
        for (int round = 1; ; round++) {
            try {
                process.await(() -> {
                    Thread.sleep(100);
                    assertThat(get("/v1/health")).contains(status);
                });
                return;
            } catch (AssertionError e) {
                // On a busy machine, a start can outlast the usual patience.
                if (round == 3) {
                    throw e;
                }
            }
        }
    }

    /** The sum of the series whose lines start so. */
    long metric(String start) {
        return Math.round(get("/metrics")
                .lines()
                .filter(line -> line.startsWith(start))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
                .sum());
    }

    private String get(String path) {
        try (InputStream in = URI.create(url() + path).toURL().openStream()) {
            return new String(in.readAllBytes(), StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new AssertionError(name + " does not answer", e);
        }
    }

    /** Such as STOP or CONT. */
    void signal(String signal) throws IOException {
        new ChildProcess(logs, "signal", List.of("sh", "-c", "kill -" + signal + " " + process.pid())).awaitSuccess();
    }

    void kill() {
        process.close();
    }

    @Override
    public void close() {
        kill();
    }
}

package millrace.bench;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.ConnectException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.management.JMException;
import javax.management.ObjectName;

/** The server as a child process, from the jar and with the JVM flags that the launcher would use. */
final class Server implements AutoCloseable {
    static final byte[] HEALTH = Clients.get("/v1/health");

    private static final Pattern HISTOGRAM_LINE = Pattern.compile("(?m)^ *\\d+: +\\d+ +(\\d+) +(\\S+)");

    private final int port = Tools.freePort();
    private final Process process;

    Server(Postgres postgres, List<String> jvmFlags, List<String> options) throws IOException {
        List<String> command = new ArrayList<>(List.of(Tools.jdk("java")));
        command.addAll(launcherFlags());
        command.addAll(jvmFlags);
        command.addAll(List.of("-jar", System.getProperty("millrace.jar"), "serve", "--insecure"));
        command.addAll(List.of(
                "--port=" + port, "--data-dir=" + postgres.dir().resolveSibling("shapes"), "--log-level=warning"));
        command.addAll(List.of("--long-poll-timeout=5min", "--read-timeout=1h", "--max-existing-requests=20000"));
        command.addAll(options);
        var builder = new ProcessBuilder(command)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.INHERIT);
        builder.environment().keySet().removeIf(name -> name.matches("(MILLRACE|ELECTRIC|SENTRY|CLEANUP)_.*"));
        builder.environment().put("DATABASE_URL", postgres.url().toLibpqUrl());
        process = builder.start();
    }

    static List<String> launcherFlags() {
        return List.of(System.getProperty("millrace.flags").strip().split("\\s+"));
    }

    int port() {
        return port;
    }

    long pid() {
        return process.pid();
    }

    void awaitActive() throws Exception {
        Tools.await("the server to start", () -> {
            if (!process.isAlive()) {
                throw new IOException("the server exited with status " + process.exitValue());
            }
            try (var client = new Clients(port, 1)) {
                return client.exchange(HEALTH).status() == 200;
            } catch (ConnectException _) {
                return false;
            }
        });
    }

    /** Returns once the server holds this many live requests. */
    void awaitWaiting(int requests) throws Exception {
        Tools.await(
                requests + " waiting clients",
                () -> metric("http_admitted_requests\\{[^}]*limit=\"existing\"[^}]*}") >= requests);
    }

    /** @param name a pattern for what follows {@code millrace_} */
    double metric(String name) throws IOException {
        try (var client = new Clients(port, 1)) {
            Matcher line = Pattern.compile("(?m)^millrace_" + name + "(?:\\{[^}]*})? (\\S+)")
                    .matcher(client.exchange(Clients.get("/metrics")).text());
            if (!line.find()) {
                throw new IllegalStateException("/metrics lacks " + name);
            }
            return Double.parseDouble(line.group(1));
        }
    }

    /** The processor time that the engine thread has had. */
    long engineNanos() throws IOException {
        try (Stream<Path> threads = Files.list(Path.of("/proc/" + pid() + "/task"))) {
            for (Path thread : threads.toList()) {
                try {
                    if (Files.readString(thread.resolve("comm")).equals("engine\n")) {
                        return Long.parseLong(
                                Files.readString(thread.resolve("schedstat")).split(" ", -1)[0]);
                    }
                } catch (IOException _) {
                    // Some other thread has just ended.
                }
            }
        }
        throw new IllegalStateException("the server has no engine thread");
    }

    /** A class histogram starts with a full collection. */
    long liveHeapBytes() throws IOException {
        return liveBytes(Tools.run(Tools.jdk("jcmd"), Long.toString(pid()), "GC.class_histogram"));
    }

    /** Of the benchmark's own JVM. It could not read jcmd's output while it is stopped to write that. */
    static long ownLiveBytes() {
        try {
            return liveBytes((String) ManagementFactory.getPlatformMBeanServer()
                    .invoke(
                            new ObjectName("com.sun.management:type=DiagnosticCommand"),
                            "gcClassHistogram",
                            new Object[] {new String[0]},
                            new String[] {String[].class.getName()}));
        } catch (JMException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Leaves out the filler objects with which the collector pads the gaps that it did not compact. */
    static long liveBytes(String histogram) {
        return HISTOGRAM_LINE
                .matcher(histogram)
                .results()
                .filter(line -> !line.group(2).contains("jdk.internal.vm.Filler"))
                .mapToLong(line -> Long.parseLong(line.group(1)))
                .reduce(Long::sum)
                .orElseThrow(() -> new IllegalStateException("jcmd gave no histogram: " + histogram));
    }

    long residentBytes() throws IOException {
        return Machine.bytes("/proc/" + pid() + "/status", "VmRSS");
    }

    long peakResidentBytes() throws IOException {
        return Machine.bytes("/proc/" + pid() + "/status", "VmHWM");
    }

    @Override
    public void close() {
        Tools.stop(process);
    }
}

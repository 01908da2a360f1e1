package millrace.testing;

import static millrace.testing.Eventually.eventually;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import millrace.testing.Eventually.Check;

/** A program that dies with this JVM at the latest. Both of its outputs go to a log, which is kept. */
public final class ChildProcess implements AutoCloseable {
    /** Other variables could point the program at something that the test did not start. */
    private static final Set<String> INHERITED = Set.of("PATH", "HOME", "JAVA_HOME", "TMPDIR");

    private final Process process;
    private final Path log;

    /** Each start of a program has a log of its own: {@code name-1.log}, {@code name-2.log} and so on. */
    public ChildProcess(Path logs, String name, List<String> command) throws IOException {
        int start = 1;
        while (Files.exists(logs.resolve(name + "-" + start + ".log"))) {
            start++;
        }
        log = logs.resolve(name + "-" + start + ".log");
        var builder = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
        builder.environment().keySet().retainAll(INHERITED);
        process = builder.start();
        Runtime.getRuntime().addShutdownHook(new Thread(this::close));
    }

    /** A port that a program can be given again when it is restarted. */
    public static int freePort() throws IOException {
        try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    public String output() throws IOException {
        return Files.readString(log);
    }

    /** Waits for a check to pass, but gives up at once if the program ends. */
    public void await(Check check) {
        eventually(() -> {
            if (!process.isAlive()) {
                throw failure();
            }
            check.run();
        });
    }

    public int awaitExit() {
        eventually(() -> {
            if (process.isAlive()) {
                throw new AssertionError("It is still running; see " + log);
            }
        });
        return process.exitValue();
    }

    public void awaitSuccess() throws IOException {
        if (awaitExit() != 0) {
            throw failure();
        }
    }

    private IllegalStateException failure() throws IOException {
        String output = output();
        return new IllegalStateException("Exit status %d; %s ends with:%n%s"
                .formatted(process.exitValue(), log, output.substring(Math.max(0, output.length() - 4000))));
    }

    public long pid() {
        return process.pid();
    }

    /** Sends SIGKILL. */
    @Override
    public void close() {
        // The parent goes first, or it could replace a child, as nginx does.
        List<ProcessHandle> children = process.descendants().toList();
        process.destroyForcibly().onExit().join();
        children.forEach(ProcessHandle::destroyForcibly);
    }
}

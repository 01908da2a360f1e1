package millrace.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.apache.commons.io.file.PathUtils;
import org.jspecify.annotations.Nullable;

/** One benchmark's scratch folder and processes. They end with it, also on Ctrl-C or SIGTERM. */
final class Rig implements AutoCloseable {
    private static volatile boolean exiting;

    private final String name;
    private final boolean quick;
    private final @Nullable Path recordings;
    private final Path dir;
    private final Deque<AutoCloseable> owned = new ArrayDeque<>();
    private int servers;
    private boolean closed;

    Rig(String name, boolean quick, @Nullable Path recordings) throws IOException {
        this.name = name;
        this.quick = quick;
        this.recordings = recordings;
        dir = Files.createTempDirectory("millrace-bench");
        // Under root, nginx's workers run as another user.
        Files.setPosixFilePermissions(dir, PosixFilePermissions.fromString("rwx--x--x"));
        owned.push(() -> PathUtils.deleteDirectory(dir));
        owned.push(Rig::killStrays);
        Runtime.getRuntime().addShutdownHook(new Thread(this::closeAtExit));
    }

    /** Whether a signal is ending the JVM, in which case a benchmark fails through no fault of the server. */
    static boolean isExiting() {
        return exiting;
    }

    private void closeAtExit() {
        exiting = true;
        close();
    }

    int size(int full, int small) {
        return quick ? small : full;
    }

    Path dir() {
        return dir;
    }

    Postgres postgres() throws Exception {
        return postgres("", List.of());
    }

    /** @param folder one of the rig's own, which keeps it and its servers' data apart from any other Postgres */
    synchronized Postgres postgres(String folder, List<String> settings) throws Exception {
        requireOpen();
        return own(new Postgres(dir.resolve(folder, "postgres"), Tools.postgresBin(), settings));
    }

    /** Starts a server and waits until it serves. All the servers of a Postgres use one data folder. */
    Server server(Postgres postgres, String... jvmFlags) throws Exception {
        return server(postgres, List.of(), jvmFlags);
    }

    Server server(Postgres postgres, List<String> options, String... jvmFlags) throws Exception {
        List<String> flags = new ArrayList<>(List.of(jvmFlags));
        servers++;
        if (recordings != null) {
            Path file = recordings.toAbsolutePath().resolve(name + (servers == 1 ? "" : "-" + servers) + ".jfr");
            flags.add("-XX:StartFlightRecording=settings=profile,filename=" + file);
        }
        Server server = own(new Server(postgres, flags, options));
        server.awaitActive();
        return server;
    }

    Clients clients(int port, int count) throws IOException {
        return own(new Clients(port, count));
    }

    synchronized <T extends AutoCloseable> T own(T resource) {
        owned.push(resource);
        if (closed) {
            close();
        }
        requireOpen();
        return resource;
    }

    private void requireOpen() {
        if (closed) {
            throw new IllegalStateException("the benchmark was stopped");
        }
    }

    /** Ends a baseline program or a JMH fork that was running when the benchmark was stopped. */
    private static void killStrays() {
        for (ProcessHandle child : ProcessHandle.current().descendants().toList()) {
            child.destroyForcibly();
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        while (!owned.isEmpty()) {
            try {
                owned.pop().close();
            } catch (Exception e) {
                System.err.println("  could not clean up: " + e);
            }
        }
    }
}

package millrace.debezium;

import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import millrace.testing.ChildProcess;
import millrace.testing.Eventually.Check;

/** Debezium in a JVM of its own, so that it can be killed. {@link Pipeline} is what runs there. */
final class Debezium implements AutoCloseable {
    private final Path settingsFile;
    private final Path offsetsFile;
    private final Path logs;
    private ChildProcess process;

    /** Takes the documented source settings, with this test's addresses and then the sink's settings over them. */
    Debezium(MariaDb upstream, Properties sink, Path dir, Path logs) throws IOException {
        this.logs = logs;
        settingsFile = dir.resolve("debezium.properties");
        offsetsFile = dir.resolve("offsets");
        Properties settings = Checkout.documentedSettings("The source");
        settings.setProperty("debezium.source.database.hostname", "127.0.0.1");
        settings.setProperty("debezium.source.database.port", Integer.toString(upstream.port));
        settings.setProperty("debezium.source.database.password", upstream.password);
        settings.setProperty("debezium.source.offset.storage.file.filename", offsetsFile.toString());
        settings.setProperty(
                "debezium.source.schema.history.internal.file.filename",
                dir.resolve("history").toString());
        // Small batches put several on each side of a kill, and show progress.
        settings.setProperty("debezium.source.max.batch.size", "50");
        settings.putAll(sink);
        try (Writer writer = Files.newBufferedWriter(settingsFile)) {
            settings.store(writer, null);
        }
        start();
    }

    void start() throws IOException {
        process = new ChildProcess(
                logs,
                "debezium",
                List.of(
                        ProcessHandle.current().info().command().orElseThrow(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-Duser.timezone=UTC",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Pipeline.class.getName(),
                        settingsFile.toString()));
    }

    /** Waits for a check to pass. It gives up if Debezium fails, but not while batches are still being delivered. */
    void await(Check check) throws IOException {
        while (true) {
            int batches = deliveredPositions().size();
            try {
                process.await(check);
                return;
            } catch (AssertionError e) {
                if (deliveredPositions().size() == batches) {
                    throw e;
                }
            }
        }
    }

    void awaitExit() {
        process.awaitExit();
    }

    /** Where in the binary log each batch began that the sink has accepted since the last start. */
    List<Long> deliveredPositions() throws IOException {
        return process.output()
                .lines()
                .filter(line -> line.startsWith(Pipeline.DELIVERED))
                .map(line -> Long.parseLong(line.substring(Pipeline.DELIVERED.length())))
                .toList();
    }

    /** Debezium writes these after each batch, so ask only while it is stuck in one. */
    byte[] offsets() throws IOException {
        return Files.readAllBytes(offsetsFile);
    }

    /** Kills it, and leaves it the offsets that it would have if no later ones had reached the disk. */
    void killAndRewind(byte[] offsets) throws IOException {
        process.close();
        Files.write(offsetsFile, offsets);
    }

    @Override
    public void close() {
        process.close();
    }
}

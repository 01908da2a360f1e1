package millrace.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import millrace.postgres.DatabaseUrl;
import millrace.postgres.EmbeddedPostgres;
import millrace.postgres.EmbeddedPostgres.Shutdown;
import org.apache.commons.io.file.PathUtils;

/**
 * A throwaway cluster, in the C locale and without fsync. {@code MILLRACE_TEST_PG_BIN} names the bin folder of another
 * Postgres than the bundled one.
 */
public final class TestPostgres implements AutoCloseable {
    private static final List<String> DEFAULTS = List.of(
            "fsync=off",
            "max_connections=300",
            "max_replication_slots=64",
            "max_wal_senders=64",
            "max_prepared_transactions=16");

    private static TestPostgres shared;

    private final Path dir;
    private final EmbeddedPostgres server;
    private final AtomicInteger databases = new AtomicInteger();

    private TestPostgres(Path dir, EmbeddedPostgres server) {
        this.dir = dir;
        this.server = server;
    }

    /** The cluster that the tests of this JVM share. Roles and slot names are common to all its databases. */
    public static synchronized TestPostgres shared() {
        if (shared == null) {
            shared = start();
            Runtime.getRuntime().addShutdownHook(new Thread(shared::destroy));
        }
        return shared;
    }

    /** A private cluster, for a test that stops it or needs other settings, each given as {@code name=value}. */
    public static TestPostgres start(String... settings) {
        List<String> all = new ArrayList<>(DEFAULTS);
        all.addAll(List.of(settings));
        try {
            Path dir = Files.createTempDirectory("millrace-postgres");
            return new TestPostgres(dir, EmbeddedPostgres.start(dir, binDir(), 0, all));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A standby that streams from this cluster and copies its failover slots. This one is restarted to make it. */
    public TestPostgres startStandby() throws IOException, InterruptedException {
        TestDatabase admin = TestDatabase.at(url());
        admin.execute("SELECT pg_create_physical_replication_slot('standby', true)");
        admin.disconnect();
        Path copy = Files.createTempDirectory("millrace-standby");
        server.stop(Shutdown.FAST);
        if (new ProcessBuilder("cp", "-pR", dir + "/.", copy.toString()).start().waitFor() != 0) {
            throw new IOException("Could not copy " + dir);
        }
        server.start();
        PathUtils.deleteDirectory(copy.resolve("data/pg_replslot/standby"));
        Files.createFile(copy.resolve("data/standby.signal"));
        List<String> settings = new ArrayList<>(DEFAULTS);
        settings.addAll(List.of(
                "primary_conninfo=" + url().toLibpqUrl(), "primary_slot_name=standby", "hot_standby_feedback=on"));
        return new TestPostgres(copy, EmbeddedPostgres.start(copy, binDir(), 0, settings));
    }

    /** Restarts the cluster on another port, as when an address moves to it. */
    public TestPostgres moveTo(int port) throws IOException {
        server.close();
        return new TestPostgres(dir, EmbeddedPostgres.start(dir, binDir(), port, DEFAULTS));
    }

    /** The binaries under test, or null for the bundled ones. */
    public static Path binDir() {
        String bin = System.getenv("MILLRACE_TEST_PG_BIN");
        return bin == null || bin.isEmpty() ? null : Path.of(bin);
    }

    /** The server itself, to stop and start. */
    public EmbeddedPostgres server() {
        return server;
    }

    /** The cluster's data folder, which relative paths in its settings start from. */
    public Path dataDir() {
        return dir.resolve("data");
    }

    /** Restarts it with TLS on. */
    public void serveTls(TestCertificate certificate) throws IOException {
        install(certificate.certificate(), "server.crt");
        install(certificate.key(), "server.key");
        Files.writeString(dataDir().resolve("postgresql.auto.conf"), "ssl = on\n", StandardOpenOption.APPEND);
        server.stop(Shutdown.FAST);
        server.start();
    }

    private void install(Path file, String name) throws IOException {
        Path target = Files.copy(file, dataDir().resolve(name));
        Files.setOwner(target, Files.getOwner(dataDir()));
        Files.setPosixFilePermissions(target, PosixFilePermissions.fromString("rw-------"));
    }

    public DatabaseUrl url() {
        return server.url();
    }

    public int majorVersion() {
        try {
            return Integer.parseInt(
                    Files.readString(dataDir().resolve("PG_VERSION")).strip());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public TestDatabase createDatabase() {
        return createDatabase("");
    }

    /** Takes options of {@code CREATE DATABASE}, such as {@code LOCALE 'en_US.UTF-8'}. The template is template0. */
    public TestDatabase createDatabase(String options) {
        return TestDatabase.create(url(), "test_" + databases.incrementAndGet(), options);
    }

    @Override
    public void close() {
        synchronized (TestPostgres.class) {
            if (equals(shared)) {
                throw new IllegalStateException("Other tests need the shared cluster");
            }
        }
        destroy();
    }

    private void destroy() {
        try {
            server.stop(Shutdown.IMMEDIATE);
            server.close();
            PathUtils.deleteDirectory(dir);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}

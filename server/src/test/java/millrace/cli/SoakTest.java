package millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import millrace.postgres.EmbeddedPostgres;
import millrace.region.topology.SlowLink;
import millrace.testing.Eventually;
import millrace.testing.StrictClient;
import millrace.testing.TestDatabase;
import millrace.testing.TestPostgres;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/**
 * A real server under load and faults. Each round has one fault, and ends with every client compared with Postgres.
 * Kills spare the middle half, so that a leak has time to show. {@code -Dminutes} and {@code -Dseed} vary it.
 */
@Tag("soak")
class SoakTest {
    private static final Duration LOAD = Duration.ofSeconds(12);
    private static final double MIB = 1 << 20;

    private enum Fault {
        NONE,
        CUT,
        FULL_DISK,
        KILL,
        POSTGRES_CRASH
    }

    private record Sample(double progress, double heap, double disk, double wal) {}

    private final long seed = Long.getLong("seed", 1);
    private final Random random = new Random(seed);
    private final List<StrictClient> clients = new ArrayList<>();
    private final List<Sample> samples = new ArrayList<>();
    private final Map<Fault, Integer> faults = new EnumMap<>(Fault.class);

    @TempDir(cleanup = CleanupMode.ON_SUCCESS)
    Path dir;

    private TestPostgres postgres;
    private TestDatabase database;
    private SlowLink link;
    private SmallDisk disk;
    private SoakWorkload workload;
    private MillraceProcess server;
    private volatile String base;
    private volatile boolean loading;
    private int visitors;

    @BeforeEach
    void start() throws Exception {
        postgres = TestPostgres.start();
        database = postgres.createDatabase();
        link = new SlowLink(database.url(), Duration.ZERO);
        disk = new SmallDisk(dir.resolve("disk"));
        workload = new SoakWorkload(database, seed);
        launch();
        SoakWorkload.shapes()
                .forEach(shape -> clients.add(
                        new StrictClient(() -> base, database, shape).converge().staysLive()));
    }

    private void launch() throws Exception {
        server = new MillraceProcess(
                dir,
                List.of("-Xmx512m", "-XX:TieredStopAtLevel=4", "-XX:+ExitOnOutOfMemoryError"),
                "serve",
                "--insecure",
                "--port=0",
                "--database-url=" + link.url().toLibpqUrl(),
                "--data-dir=" + disk.dir.resolve("data"),
                "--push-secret=" + SoakWorkload.PUSH_SECRET,
                "--shape-idle-timeout=90s",
                "--long-poll-timeout=300ms");
        base = server.await(" at (http://[^,]+),");
    }

    @AfterEach
    void stop() throws IOException {
        server.close();
        link.close();
        disk.close();
        postgres.close();
    }

    @Test
    void clientsEqualPostgresAndNothingGrows() throws Exception {
        long start = System.nanoTime();
        double nanos = Duration.ofMinutes(Integer.getInteger("minutes", 20)).toNanos();
        for (double progress = 0; progress < 1; progress = (System.nanoTime() - start) / nanos) {
            List<Fault> possible = Stream.of(Fault.values()).collect(Collectors.toCollection(ArrayList::new));
            if (progress > 0.25 && progress < 0.75) {
                possible.remove(Fault.KILL);
            }
            Fault fault = possible.get(random.nextInt(possible.size()));
            faults.merge(fault, 1, Integer::sum);
            round(fault);
            verify();
            var sample =
                    new Sample(progress, server.liveHeapBytes() / MIB, disk.usedBytes() / MIB, retainedWal() / MIB);
            samples.add(sample);
            System.out.printf(
                    "%3.0f%% %-14s heap %4.0f MiB, disk %4.0f MiB, retained WAL %4.1f MiB%n",
                    100 * progress, fault, sample.heap(), sample.disk(), sample.wal());
        }
        System.out.printf(
                "%d rounds %s, %d transactions, %d pushed events%n",
                samples.size(), faults, workload.transactions.get(), workload.pushedEvents());

        assertThat(clients)
                .allSatisfy(
                        client -> assertThat(client.refetches()).as("refetches").isZero());
        assertThat(peak(Sample::heap, 0.58, 0.75)).as("heap").isLessThan(1.25 * peak(Sample::heap, 0.25, 0.42) + 8);
        assertThat(peak(Sample::disk, 0.6, 1)).as("disk").isLessThan(1.25 * peak(Sample::disk, 0, 0.4) + 16);
        assertThat(peak(Sample::wal, 0.6, 1)).as("retained WAL").isLessThan(1.25 * peak(Sample::wal, 0, 0.4) + 32);
    }

    private double peak(ToDoubleFunction<Sample> figure, double from, double to) {
        return samples.stream()
                .filter(sample -> sample.progress() >= from && sample.progress() < to)
                .mapToDouble(figure)
                .max()
                .orElseThrow(() -> new AssertionError(
                        "%d rounds are too few to judge growth. Raise -Dminutes.".formatted(samples.size())));
    }

    private double retainedWal() {
        return Double.parseDouble(
                database.value("SELECT max(pg_current_wal_lsn() - restart_lsn) FROM pg_replication_slots"));
    }

    private void round(Fault fault) throws Exception {
        loading = true;
        List<Future<?>> running = new ArrayList<>();
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            try {
                running.add(threads.submit(() -> repeat(5, this::write)));
                running.add(threads.submit(() -> repeat(100, () -> workload.push(base))));
                clients.forEach(client -> running.add(threads.submit(() -> repeat(50, client::poll))));
                long before = random.nextLong(LOAD.toMillis() / 2);
                Thread.sleep(before);
                inflict(fault);
                Thread.sleep(LOAD.toMillis() - before);
            } finally {
                loading = false;
            }
        }
        for (Future<?> work : running) {
            work.get();
        }
    }

    private void write() {
        try {
            workload.write();
        } catch (TestDatabase.Failure e) {
            assertThat(e.sqlState()).as(e.getMessage()).matches("08...|57P0.");
        }
    }

    private Void repeat(long pauseMillis, Eventually.Check work) throws Exception {
        while (loading) {
            try {
                work.run();
            } catch (UncheckedIOException down) {
                Thread.sleep(200);
            }
            Thread.sleep(pauseMillis);
        }
        return null;
    }

    private void inflict(Fault fault) throws Exception {
        switch (fault) {
            case NONE -> {}
            case CUT -> link.cut();
            case FULL_DISK -> {
                // Again and again, since the server frees space as it goes.
                for (int i = 0; i < 8; i++) {
                    disk.fill();
                    Thread.sleep(500);
                }
                disk.free();
            }
            case KILL -> {
                server.close();
                launch();
            }
            case POSTGRES_CRASH -> {
                postgres.server().stop(EmbeddedPostgres.Shutdown.IMMEDIATE);
                postgres.server().start();
            }
        }
    }

    /** Visitors make shapes that nobody asks for again, and start afresh on one that has a long history. */
    private void verify() {
        workload.verifyPushes(base);
        clients.forEach(client -> client.converge().log().clear());
        for (int i = 0; i < 3; i++) {
            String where = "team = %d AND id <> %d".formatted(random.nextInt(SoakWorkload.TEAMS), visitors++);
            new StrictClient(() -> base, database, Map.of("table", "orders", "where", where)).converge();
        }
        new StrictClient(() -> base, database, SoakWorkload.shapes().get(random.nextInt(clients.size()))).converge();
    }
}

package millrace.region;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import millrace.postgres.EmbeddedPostgres.Shutdown;
import millrace.testing.StrictClient;
import millrace.testing.TestDatabase;
import millrace.testing.TestRegions;
import millrace.testing.TestRegions.Region;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Inserts and moves while nodes, servers and links are killed at random. {@code -Dkills} and {@code -Dseed} vary it. */
@Tag("long")
class KillTest extends CoreFixture {
    private final Set<Integer> acknowledged = ConcurrentHashMap.newKeySet();
    private final AtomicInteger frontier = new AtomicInteger(10);
    private final AtomicInteger moves = new AtomicInteger();
    private final Queue<String> faults = new ConcurrentLinkedQueue<>();
    private volatile boolean stopping;

    @Override
    Duration timeout() {
        return Duration.ofSeconds(3);
    }

    @Test
    void noKeyIsLostOrDoubled() throws InterruptedException {
        long seed = Long.getLong("seed", 1);
        createFilled("keys");
        acknowledged.addAll(List.of(1, 2, 3));
        regions.setRoundTrip(Duration.ofMillis(10));
        StrictClient shape = asia.server.subscribe("keys");
        List<Thread> writers = IntStream.range(0, 6)
                .mapToObj(n ->
                        Thread.ofPlatform().start(() -> write(regions.all().get(n % 3), new Random(seed * 10 + n))))
                .toList();
        var random = new Random(seed);
        for (int kill = Integer.getInteger("kills", 24); kill > 0; kill--) {
            int goal = acknowledged.size() + moves.get() + 10;
            eventually(() -> assertThat(acknowledged.size() + moves.get())
                    .as("progress, with %s", faults)
                    .isGreaterThan(goal));
            Thread.sleep(random.nextInt(300));
            Region victim = regions.all().get(random.nextInt(3));
            switch (random.nextInt(3)) {
                case 0 -> victim.restart();
                case 1 -> {
                    victim.postgres.server().stop(Shutdown.IMMEDIATE);
                    victim.postgres.server().start();
                }
                default ->
                    regions.all().stream()
                            .filter(peer -> !peer.equals(victim))
                            .forEach(peer -> victim.link(peer.name).cut());
            }
        }
        stopping = true;
        for (Thread writer : writers) {
            writer.join();
        }
        leavesNothingBehind();

        assertThat(faults).isEmpty();
        assertThat(stored("keys", "id"))
                .doesNotHaveDuplicates()
                .containsAll(acknowledged.stream().map(String::valueOf).toList());
        assertThat(acknowledged).hasSizeGreaterThan(20);
        assertThat(moves).hasValueGreaterThan(20);
        eventually(() -> assertThat(outcome(asia.database, "TABLE keys")).isEqualTo("ok"));
        assertThat(shape.converge().refetches()).isZero();
        System.out.printf("%d keys and %d moves were acknowledged%n", acknowledged.size(), moves.get());
    }

    private void write(Region region, Random random) {
        TestDatabase session = region.session();
        while (!stopping) {
            // All writers try the same few new keys, and move the same few old ones.
            int key = random.nextInt(3) == 0 ? frontier.get() - random.nextInt(8) : 1 + random.nextInt(12);
            String home = TestRegions.NAMES.get(random.nextInt(3));
            try {
                if (!acknowledged.contains(key)) {
                    frontier.incrementAndGet();
                    session.execute("INSERT INTO keys VALUES (%d, 0, '%s')".formatted(key, home));
                    require(acknowledged.add(key), "two inserts of " + key + " succeeded");
                } else if (random.nextBoolean()) {
                    require(
                            session.rows("UPDATE keys SET _region = '%s' WHERE id = %d RETURNING id"
                                                    .formatted(home, key))
                                            .size()
                                    == 1,
                            "a move missed " + key);
                    moves.incrementAndGet();
                } else {
                    require(session.rows("SELECT * FROM keys WHERE id = " + key).size() == 1, "a lookup missed " + key);
                }
            } catch (TestDatabase.Failure e) {
                require(e.sqlState().matches("08...|57P0.|40001|23505"), e.getMessage());
                session.disconnect();
                LockSupport.parkNanos(20_000_000);
                session = region.session();
            }
        }
        session.disconnect();
    }

    private void require(boolean holds, String otherwise) {
        if (!holds) {
            faults.add(otherwise);
        }
    }
}

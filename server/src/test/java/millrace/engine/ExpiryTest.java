package millrace.engine;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import millrace.testing.StrictClient;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Shapes go when they are idle, or when the disk budget is spent. */
class ExpiryTest extends EngineFixture {
    private static final String NOTES = """
            CREATE TABLE notes (id int PRIMARY KEY, body text);
            INSERT INTO notes SELECT i, repeat(md5(i::text), 30) FROM generate_series(1, 1000) i""";

    /** Keeps a live request waiting, as a real client does. */
    private final class Waiting implements AutoCloseable {
        final StrictClient client;
        private final Future<?> polling;
        private volatile boolean closed;

        Waiting(String where) {
            client = server.subscribe("notes", "where", where).staysLive();
            polling = CompletableFuture.runAsync(this::poll, Thread::startVirtualThread);
        }

        private void poll() {
            while (!closed) {
                client.poll();
            }
        }

        @Override
        public void close() throws ExecutionException, InterruptedException {
            closed = true;
            polling.get();
            assertThat(client.refetches()).isZero();
        }
    }

    private void limit(Duration idle, int budgetMib) {
        server.storage = new StorageSettings(idle, (long) budgetMib << 20, Duration.ofSeconds(4), 256 << 10);
    }

    private void awaitMetric(String name, int count) {
        eventually(() -> assertThat(server.metric(name)).isEqualTo(count));
    }

    @Test
    void anIdleShapeExpiresAndOneWithAWaitingClientDoesNot() throws Exception {
        limit(Duration.ofSeconds(1), 0);
        start(NOTES);
        try (var _ = new Waiting("id < 5")) {
            StrictClient idle = server.subscribe("notes", "where", "id IN (SELECT id FROM notes WHERE id < 9)");
            awaitMetric("shapes.expired", 1);
            awaitMetric("subqueries", 0);
            assertThat(idle.converge().refetches()).isEqualTo(1);
        }
    }

    @Test
    @Tag("long")
    void aShapeThatAnAddedColumnSupersededExpires() {
        limit(Duration.ofSeconds(2), 0);
        start(NOTES);
        StrictClient old = server.subscribe("notes").staysLive();
        db.execute("ALTER TABLE notes ADD more int");
        eventually(() -> assertThat(server.subscribe("notes").handle()).isNotEqualTo(old.handle()));
        eventually(() -> {
            server.get("notes");
            assertThat(server.metric("shapes.expired")).isEqualTo(1);
        });
        assertThat(old.poll().status()).isEqualTo(409);
    }

    @Test
    @Tag("long")
    void restartsDoNotKeepAnIdleShapeAlive() {
        limit(Duration.ofSeconds(4), 0);
        start(NOTES);
        server.subscribe("notes");
        for (int run = 0; server.metric("shapes") > 0; run++) {
            assertThat(run).as("runs, each shorter than the timeout").isLessThan(10);
            server.crashAndRestart();
            LockSupport.parkNanos(Duration.ofMillis(2500).toNanos());
        }
    }

    @Test
    @Tag("long")
    void theBudgetDropsTheLeastRecentlyUsedAndThenRefusesNewShapes() throws Exception {
        limit(Duration.ZERO, 3);
        start(NOTES);
        StrictClient older = server.subscribe("notes", "where", "id > -1");
        StrictClient oldest = server.subscribe("notes", "where", "id > -2");
        awaitMetric("shapes", 2);
        LockSupport.parkNanos(Duration.ofSeconds(1).toNanos());
        older.poll();
        try (var _ = new Waiting("id > -3")) {
            awaitMetric("shapes.evicted", 1);
            awaitMetric("disk.budget.spent", 0);
            assertThat(older.poll().status()).isEqualTo(200);
            try (var _ = new Waiting("id > -1");
                    var _ = new Waiting("id > -4")) {
                awaitMetric("disk.budget.spent", 1);
                assertRefused(server.get("notes", "where", "id = 1"), 503, "--disk-budget");
                assertThat(server.get("notes", "where", "id > -4").status()).isEqualTo(200);
                assertThat(oldest.poll().status()).isIn(409, 503);
            }
            awaitMetric("disk.budget.spent", 0);
            server.subscribe("notes", "where", "id = 1");
        }
    }

    @Test
    @Tag("long")
    void theBudgetDropsHistoryBeforeAnyShape() {
        limit(Duration.ZERO, 2);
        start(NOTES);
        StrictClient idle = server.subscribe("notes", "where", "id < 5");
        server.subscribe("notes");
        // Too little to be worth a compaction while there is room.
        db.execute("""
                UPDATE notes SET body = (SELECT string_agg(md5(random()::text || id || i), '') FROM generate_series(1, 30) i)
                WHERE id > 150""");
        eventually(() -> assertThat(server.metric("history.dropped.bytes")).isGreaterThan(1e6));
        awaitMetric("disk.budget.spent", 0);
        assertThat(server.metric("shapes.evicted")).isZero();
        assertThat(idle.converge().refetches()).isZero();
    }
}

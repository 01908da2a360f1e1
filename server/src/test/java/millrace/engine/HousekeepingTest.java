package millrace.engine;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntFunction;
import millrace.log.Log;
import millrace.log.LogOffset;
import millrace.log.LogSize;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The housekeeper's rounds, taken one at a time over a folder that a real server has filled. */
class HousekeepingTest extends EngineFixture {
    private static final Duration IDLE_TIMEOUT = Duration.ofDays(3);
    private static final Duration GRACE = Duration.ofMillis(400);
    private static final long HOUR = Duration.ofHours(1).toNanos();
    private static final String NOTES = """
            CREATE TABLE notes (id int PRIMARY KEY, body text);
            INSERT INTO notes SELECT id, (SELECT string_agg(md5(id || '/' || i), '') FROM generate_series(1, 30) i)
            FROM generate_series(0, 1599) id""";

    private void fill(String setup, int shapes, IntFunction<String> where) {
        start(setup);
        for (int shape = 0; shape < shapes; shape++) {
            server.client("notes", "where", where.apply(shape)).catchUp();
        }
        server.crash();
    }

    private StoppedEngine open(long budgetBytes) {
        return new StoppedEngine(
                server.dataDir, server.chunkBytes, new StorageSettings(IDLE_TIMEOUT, budgetBytes, GRACE, 256 << 10));
    }

    private long leastBytes() throws IOException, InterruptedException {
        try (var engine = open(0)) {
            engine.core.store.upkeep().rewrite();
            engine.round();
            return engine.core.housekeeper.budget.usedBytes();
        }
    }

    /** Gives the shapes, least recently used first. */
    private static List<ShapeEntry> makeIdle(StoppedEngine engine) {
        List<ShapeEntry> entries = engine.core.shapes.all().stream()
                .sorted(Comparator.comparingLong(entry -> entry.shape.id()))
                .toList();
        long nanos = System.nanoTime() - HOUR;
        for (ShapeEntry entry : entries) {
            entry.lastUsedNanos = nanos++;
        }
        return entries;
    }

    @Test
    @Tag("long")
    void oneEvictionMakesRoomAmongSmallShapes() throws Exception {
        fill(NOTES, 32, shape -> "id / 50 = " + shape);
        try (var engine = open(leastBytes() * 49 / 50)) {
            List<ShapeEntry> entries = makeIdle(engine);
            engine.round();
            assertThat(engine.core.housekeeper.budget.isSpent()).isTrue();
            engine.round();
            List<ShapeEntry> evicted =
                    entries.stream().filter(entry -> entry.dropped).toList();
            assertThat(evicted).hasSizeBetween(1, 8).isEqualTo(entries.subList(0, evicted.size()));
            engine.round();
            assertThat(engine.core.housekeeper.budget.isSpent()).isFalse();
        }
    }

    @Test
    @Tag("long")
    void evictionFreesWhatSubqueriesStoredAndSparesTheRest() throws Exception {
        String keys = """
                CREATE TABLE notes (id text PRIMARY KEY);
                CREATE TABLE keys AS SELECT md5(i::text) AS key, i % 16 AS team FROM generate_series(1, 48000) i;
                ALTER TABLE keys ADD PRIMARY KEY (key)""";
        fill(keys, 16, shape -> "id IN (SELECT key FROM keys WHERE team = %d)".formatted(shape));
        try (var engine = open(leastBytes() * 3 / 4)) {
            makeIdle(engine);
            engine.round();
            assertThat(engine.core.housekeeper.budget.isSpent()).isTrue();
            eventually(() -> {
                engine.round();
                assertThat(engine.core.housekeeper.budget.isSpent()).isFalse();
            });
            assertThat(engine.core.shapes.all()).hasSizeBetween(8, 12);
        }
    }

    @Test
    void aSlowRoundEvictsNoShapeWhoseClientIsWaiting() throws Exception {
        fill(NOTES, 2, shape -> "id = " + shape);
        try (var engine = open(1)) {
            engine.round();
            List<ShapeEntry> entries = makeIdle(engine);
            ShapeEntry polled = entries.getFirst();
            Log log = polled.shape.log();
            polled.lastUsedNanos = System.nanoTime();
            log.watch(LogOffset.SNAPSHOT_END, log.standing(LogOffset.SNAPSHOT_END), () -> {});
            Thread.sleep(GRACE.dividedBy(2));
            engine.round();
            assertThat(entries).extracting(entry -> entry.dropped).containsExactly(false, true);
        }
    }

    @Test
    void lookingAtOldHistoryPutsNoCompactionOff() {
        fill(NOTES, 1, _ -> "id = 1");
        try (var engine = new StoppedEngine(server.dataDir, server.chunkBytes, StorageSettings.DEFAULT)) {
            ShapeEntry entry = makeIdle(engine).getFirst();
            Compactor compactor = engine.core.housekeeper.compactor;
            compactor.review(entry);
            assertThat(compactor.gain(entry, new LogSize(1 << 20, 1 << 19, 1 << 19, 1, 0), true, false))
                    .isEqualTo(1 << 19);
        }
    }

    @Test
    @Tag("long")
    void aShapeExpiresUnderAServerThatRestartsEveryEightHours() throws Exception {
        fill(NOTES, 1, _ -> "id = 1");
        int hours = 0;
        for (boolean expired = false; !expired; ) {
            assertThat(hours).isLessThan(2 * 72);
            try (var engine = open(0)) {
                var expiry = new Expiry(engine.core, engine.settings);
                ShapeEntry entry = engine.core.shapes.all().iterator().next();
                long nanos = System.nanoTime();
                for (int hour = 0; hour < 8 && !entry.dropped; hour++, hours++, nanos += HOUR) {
                    expiry.look(entry, nanos, nanos + HOUR);
                    engine.store();
                }
                expired = entry.dropped;
            }
        }
        assertThat(hours).isGreaterThanOrEqualTo(72);
    }
}

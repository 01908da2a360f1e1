package millrace.region.stream;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntConsumer;
import millrace.testing.StrictClient;
import millrace.testing.TestRegions;
import millrace.testing.TestRegions.Region;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** Three regions for one test class. Clients read in asia, so that the other two can reach it in either order. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class StreamFixture {
    TestRegions regions;
    Region east;
    Region west;
    Region asia;

    @BeforeAll
    void start() {
        regions = TestRegions.start(TestRegions.NAMES, timeout());
        east = regions.region("east");
        west = regions.region("west");
        asia = regions.region("asia");
    }

    Duration timeout() {
        return Duration.ofSeconds(10);
    }

    @AfterEach
    void mendLinks() {
        asia.link("east").setSilent(false);
        asia.link("west").setSilent(false);
    }

    @AfterAll
    void stop() {
        regions.close();
    }

    /** A table with the row 1 in east, 2 in west and 3 in asia. */
    void create(String table, String columns) {
        east.sql.execute("CREATE TABLE %s (%s) LOCALITY REGIONAL BY ROW".formatted(table, columns));
        east.sql.execute("INSERT INTO %s (id, _region) VALUES (1, 'east'), (2, 'west'), (3, 'asia')".formatted(table));
    }

    /** Each client must come to equal Postgres under the handle that it has. */
    static void converge(StrictClient... clients) {
        for (StrictClient client : clients) {
            int refetches = client.refetches();
            assertThat(client.converge().refetches()).as("refetches").isEqualTo(refetches);
        }
    }

    static List<String> operations(StrictClient client) {
        return client.changes().stream()
                .map(change -> change.get("headers").get("operation").asText())
                .toList();
    }

    /** Fails if any transaction in the client's log changed how many rows it has. */
    static void assertSizeNeverChanged(StrictClient client) {
        Map<String, Integer> growth = new HashMap<>();
        for (JsonNode change : client.changes()) {
            JsonNode headers = change.get("headers");
            int rows = switch (headers.get("operation").asText()) {
                case "insert" -> 1;
                case "delete" -> -1;
                default -> 0;
            };
            growth.merge(headers.get("lsn").asText(), rows, Integer::sum);
        }
        assertThat(growth).isNotEmpty();
        assertThat(client.changes())
                .filteredOn(
                        change -> growth.get(change.get("headers").get("lsn").asText()) != 0)
                .isEmpty();
    }

    /** Waits until asia's node has applied all that a region has committed. */
    void awaitStream(Region from) {
        String end = from.database.value("SELECT pg_logical_emit_message(true, 'test', '')");
        eventually(() -> assertThat(from.database.rows(
                        "SELECT FROM pg_replication_slots WHERE slot_name = millrace_mirror.slot_of('asia') AND confirmed_flush_lsn >= '%s'"
                                .formatted(end)))
                .hasSize(1));
    }

    /** The name of a table of a mirror. */
    static String part(Region region, String table, String suffix) {
        return "millrace_mirror.\"%s%s\""
                .formatted(region.database.value("SELECT '%s'::regclass::oid".formatted(table)), suffix);
    }

    static void awaitNothingPending(Region region, String table) {
        eventually(() -> assertThat(region.database.rows("SELECT FROM %s UNION ALL SELECT FROM %s"
                        .formatted(part(region, table, " moves"), part(region, table, " copies"))))
                .isEmpty());
    }

    /**
     * Writes in all regions while asia hears of them in any order. Rows below 10 only move and change.
     *
     * @param disturbance runs between two steps
     */
    void runWorkload(String table, long seed, int steps, IntConsumer disturbance) {
        var random = new Random(seed);
        east.sql.execute("CREATE TABLE %s (id int PRIMARY KEY, n int NOT NULL DEFAULT 0) LOCALITY REGIONAL BY ROW"
                .formatted(table));
        east.sql.execute("CREATE TABLE %s_keyed (id int UNIQUE, PRIMARY KEY (_region, id)) LOCALITY REGIONAL BY ROW"
                .formatted(table));
        for (String each : List.of(table, table + "_keyed")) {
            east.sql.execute(
                    "INSERT INTO %s (id, _region) SELECT i, (ARRAY['east', 'west', 'asia'])[1 + i %% 3] FROM generate_series(0, 5) i"
                            .formatted(each));
        }
        east.sql.execute("CREATE VIEW %1$s_count AS SELECT count(*) AS total FROM %1$s JOIN %1$s_keyed USING (id)"
                .formatted(table));
        StrictClient all = asia.server.subscribe(table);
        StrictClient steady = asia.server.subscribe(table, "where", "id < 10");
        StrictClient keyed = asia.server.subscribe(table + "_keyed");
        StrictClient count = asia.server.subscribe(table + "_count");
        StrictClient elsewhere = west.server.subscribe(table, "where", "n % 2 = 0");
        for (int step = 0; step < steps; step++) {
            asia.link(random.nextBoolean() ? "east" : "west").setSilent(random.nextInt(3) == 0);
            String home = TestRegions.NAMES.get(random.nextInt(3));
            int lasting = random.nextInt(6);
            int passing = 10 + random.nextInt(4);
            String sql = switch (random.nextInt(7)) {
                case 0 -> "UPDATE %s SET n = n + 1 WHERE id IN (%d, %d)".formatted(table, lasting, passing);
                case 1 ->
                    "DELETE FROM %1$s WHERE id = %2$d; INSERT INTO %1$s (id, _region) VALUES (%2$d, '%3$s')"
                            .formatted(table, passing, home);
                case 2 -> "DELETE FROM %s WHERE id = %d".formatted(table, passing);
                case 3, 4 -> "UPDATE %s_keyed SET _region = '%s' WHERE id = %d".formatted(table, home, lasting % 2);
                default ->
                    "UPDATE %s SET _region = '%s', n = n + 1 WHERE id IN (%d, %d)"
                            .formatted(table, home, lasting % 2, passing);
            };
            (random.nextBoolean() ? east : west).sql.execute(sql);
            disturbance.accept(step);
        }
        mendLinks();
        converge(all, steady, keyed, count, elsewhere);
        assertThat(operations(steady)).containsOnly("update");
        assertSizeNeverChanged(keyed);
        assertThat(count.changes()).isEmpty();
        awaitNothingPending(asia, table);
        awaitNothingPending(asia, table + "_keyed");
    }
}

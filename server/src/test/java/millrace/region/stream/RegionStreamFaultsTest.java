package millrace.region.stream;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import millrace.postgres.Database;
import millrace.postgres.DatabaseSettings;
import millrace.postgres.DatabaseUrl;
import millrace.postgres.EmbeddedPostgres.Shutdown;
import millrace.postgres.Uninstall;
import millrace.testing.Reply;
import millrace.testing.StrictClient;
import millrace.testing.TestRegions;
import millrace.testing.TestRegions.Region;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** Regions that crash, fall silent, leave and come back, and transactions too large for one batch. */
@Tag("long")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class RegionStreamFaultsTest extends StreamFixture {
    private static final long SEED = Long.getLong("seed", 1);
    private static final int STEPS = Integer.getInteger("steps", 300);

    @Override
    Duration timeout() {
        return Duration.ofSeconds(4);
    }

    private void restartPostgres(Region region, Shutdown mode) {
        region.postgres.server().stop(mode);
        region.postgres.server().start();
        awaitEveryRegion();
    }

    private void awaitEveryRegion() {
        mendLinks();
        for (Region region : regions.all()) {
            eventually(() -> assertThatCode(() -> region.sql.rows("SELECT count(*) FROM probe"))
                    .doesNotThrowAnyException());
        }
    }

    @BeforeAll
    void createProbe() {
        create("probe", "id int PRIMARY KEY");
    }

    @Test
    void handlesOutliveCrashesAndLostSlots() {
        var random = new Random(SEED);
        runWorkload("drawn", SEED, STEPS, step -> {
            if (step % 25 != 24) {
                return;
            }
            Region region = regions.all().get(random.nextInt(3));
            switch (step / 25 % 4) {
                case 0 -> restartPostgres(region, Shutdown.IMMEDIATE);
                case 1 -> region.restart();
                case 2 -> {
                    mendLinks();
                    restartPostgres(region, Shutdown.FAST);
                }
                default -> loseSlot(region);
            }
        });
    }

    private void loseSlot(Region region) {
        eventually(() -> assertThatCode(() -> region.database.execute("""
                SELECT pg_terminate_backend(active_pid, 1000), pg_drop_replication_slot(slot_name)
                FROM pg_replication_slots WHERE slot_name = millrace_mirror.slot_of('asia')""")).doesNotThrowAnyException());
    }

    @Test
    void aRegionThatIsDownOrSilentFailsOnlyFirstLoads() {
        create("served", "id int PRIMARY KEY, n int");
        create("unread", "id int PRIMARY KEY");
        StrictClient client = asia.server.subscribe("served");
        west.postgres.server().stop(Shutdown.FAST);
        try {
            assertOnlyFirstLoadsFail(client, "1");
            asia.restart();
            assertOnlyFirstLoadsFail(client, "2");
        } finally {
            west.postgres.server().start();
        }
        awaitEveryRegion();
        asia.link("west").setSilent(true);
        assertOnlyFirstLoadsFail(client, "3");
        awaitEveryRegion();
        converge(client, asia.server.subscribe("unread"));
        assertThat(client.refetches()).isZero();
    }

    private void assertOnlyFirstLoadsFail(StrictClient client, String value) {
        east.sql.execute("UPDATE served SET n = %s WHERE id = 1".formatted(value));
        eventually(() -> assertThat(client.catchUp().rows()).hasSize(3).anyMatch(row -> value.equals(row.get("n"))));
        assertNeedsWest("unread");
        assertNeedsWest("served");
    }

    @Test
    void aRegionWithNoRowsOfATableIsNotNeededForItsShapes() {
        List.of("vacated", "unsought", "behind").forEach(table -> create(table, "id int PRIMARY KEY"));
        west.sql.execute("DELETE FROM vacated WHERE id = 2; DELETE FROM unsought WHERE id = 2");
        StrictClient early = asia.server.subscribe("vacated");
        StrictClient behind = asia.server.subscribe("behind");
        asia.link("west").setSilent(true);
        west.sql.execute("DELETE FROM behind WHERE id = 2");
        west.server.regions().closeEmptyTablesNow();

        StrictClient late = asia.server.client("vacated", "where", "id > 0").catchUp();
        StrictClient first = asia.server.client("unsought").catchUp();
        assertThat(late.rows()).hasSize(2);
        assertThat(first.rows()).hasSize(2);
        // Its mirror never heard of the delete.
        assertNeedsWest("behind");

        asia.restart();
        assertThat(asia.server.client("unsought", "where", "id > 0").catchUp().rows())
                .hasSize(2);

        east.sql.execute("UPDATE vacated SET _region = 'west' WHERE id = 1; INSERT INTO unsought VALUES (4, 'west')");
        assertNeedsWest("vacated");
        assertNeedsWest("unsought");
        awaitEveryRegion();
        converge(early, late, first, behind);
        assertThat(operations(early)).containsExactly("update");
        assertThat(operations(late)).containsExactly("update");
    }

    @Test
    void aRegionThatIsNotNeededOwesNoHalfOfAnOldMove() {
        create("drained", "id int, PRIMARY KEY (_region, id)");
        east.sql.execute("UPDATE drained SET _region = 'east' WHERE id = 2");
        // As pruning does, which leaves the 'in' for longer.
        west.database.execute("DELETE FROM millrace_region.moves");
        west.server.regions().closeEmptyTablesNow();
        asia.link("west").setSilent(true);

        StrictClient client = asia.server.client("drained").catchUp();
        east.sql.execute("INSERT INTO drained VALUES (2, 'asia')");
        assertThat(asia.server.client("drained", "where", "id = 2").catchUp().rows())
                .hasSize(2);

        awaitEveryRegion();
        converge(client, asia.server.subscribe("drained", "where", "id > 1"));
        assertThat(operations(client)).containsExactly("insert");
    }

    private void assertNeedsWest(String table) {
        Reply reply = asia.server.get(table, "where", "id > 1");
        assertThat(reply.status()).isEqualTo(503);
        assertThat(reply.body()).contains("region west");
    }

    @Test
    void manyRowsMoveInOneTransaction() {
        create("bulk", "id int PRIMARY KEY, body text");
        east.sql.execute("INSERT INTO bulk SELECT i, repeat('x', 1900) FROM generate_series(10, 2509) i");
        StrictClient client = asia.server.subscribe("bulk", "columns", "id,_region");
        for (String home : List.of("west", "east")) {
            asia.link("west").setSilent(true);
            east.sql.execute("UPDATE bulk SET _region = '%s' WHERE id >= 10".formatted(home));
            awaitStream(east);
            mendLinks();
            converge(client);
            awaitNothingPending(asia, "bulk");
        }
        assertThat(operations(client)).hasSize(5_000).containsOnly("update");
    }

    @Test
    void firstLoadsRaceWritesAndMoves() {
        for (int round = 0; round < 4; round++) {
            String table = "busy" + round;
            create(
                    table,
                    round % 2 == 0 ? "id int PRIMARY KEY, n int" : "id int UNIQUE, n int, PRIMARY KEY (_region, id)");
            var stop = new AtomicBoolean();
            var random = new Random(SEED + round);
            var writes = CompletableFuture.runAsync(
                    () -> {
                        for (int n = 0; !stop.get(); n++) {
                            east.sql.execute("UPDATE %s SET _region = '%s', n = %d WHERE id = %d"
                                    .formatted(
                                            table, TestRegions.NAMES.get(random.nextInt(3)), n, 1 + random.nextInt(3)));
                        }
                    },
                    Thread.ofPlatform()::start);
            asia.link("west").setRoundTrip(Duration.ofMillis(80));
            StrictClient client = asia.server.client(table).catchUp();
            assertThat(client.rows()).hasSize(3);
            eventually(() -> assertThat(client.catchUp().changes()).hasSizeGreaterThan(12));
            stop.set(true);
            writes.join();
            asia.link("west").setRoundTrip(Duration.ZERO);
            converge(client);
            assertSizeNeverChanged(client);
        }
    }

    @Test
    @Order(Order.DEFAULT + 1)
    void aRegionLeavesAndComesBack() {
        create("settled", "id int PRIMARY KEY");
        StrictClient client = asia.server.subscribe("settled");
        east.database
                .rows("SELECT parent FROM millrace_region.tables WHERE regional AND parent <> 'settled'::regclass")
                .forEach(
                        table -> east.sql.execute("DELETE FROM %s WHERE _region = 'west'".formatted(table.getFirst())));
        east.sql.execute("UPDATE settled SET _region = 'east' WHERE _region = 'west'");
        east.sql.execute("ALTER DATABASE DROP REGION west");
        east.sql.execute("UPDATE settled SET _region = 'asia' WHERE id = 1");
        converge(client);
        String slots =
                "SELECT slot_name FROM pg_replication_slots WHERE starts_with(slot_name, millrace_mirror.slot_prefix())";
        eventually(() -> assertThat(east.database.rows(slots)).hasSize(2));
        eventually(() -> assertThat(west.database.rows(slots)).hasSize(1));

        east.sql.execute("ALTER DATABASE ADD REGION west");
        east.sql.execute("UPDATE settled SET _region = 'west' WHERE id = 3");
        converge(client, west.server.subscribe("settled"));
        assertThat(operations(client)).containsOnly("update");
    }

    @Test
    @Order(Order.DEFAULT + 2)
    void anUninstallLeavesNoSlot() {
        DatabaseUrl url = asia.database.url();
        asia.server.subscribe("probe");
        asia.server.crash();
        try (Database database = Database.open(new DatabaseSettings(
                url, url, 2, asia.server.streamId(), false, true, DatabaseSettings.SlotMode.PERMANENT))) {
            eventually(() ->
                    assertThatThrownBy(() -> Uninstall.run(database, true)).hasMessageContaining("Stop its node"));
            east.server.crash();
            west.server.crash();
            eventually(
                    () -> assertThatCode(() -> Uninstall.run(database, false)).doesNotThrowAnyException());
        }
        assertThat(asia.database.rows("""
                SELECT FROM pg_replication_slots WHERE database = current_database() UNION ALL SELECT FROM pg_publication
                UNION ALL SELECT FROM pg_namespace WHERE nspname = 'millrace_mirror'""")).isEmpty();
    }
}

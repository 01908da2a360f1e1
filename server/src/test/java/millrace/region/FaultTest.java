package millrace.region;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import millrace.postgres.EmbeddedPostgres.Shutdown;
import millrace.testing.TestDatabase;
import millrace.testing.TestRegions;
import millrace.testing.TestRegions.Region;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Regions that stop, fall silent or crash in the middle of a commit. */
class FaultTest extends CoreFixture {
    private int nextKey = 100;

    @Override
    Duration timeout() {
        return Duration.ofSeconds(2);
    }

    @BeforeAll
    void createTable() {
        createFilled("items");
        east.sql.execute("CREATE TABLE parts (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), item int REFERENCES items)"
                + REGIONAL);
        east.sql.execute("INSERT INTO parts (item, _region) VALUES (1, 'east'), (1, 'asia')");
        learnTables();
    }

    private void assertOnlyWhatNeedsAsiaFails() {
        assertThat(east.sql.value("SELECT _region FROM items WHERE id = 1")).isEqualTo("east");
        assertThat(east.sql.value("SELECT _region FROM items WHERE id = 2")).isEqualTo("west");
        east.sql.execute("UPDATE items SET n = n + 1 WHERE id IN (1, 2); INSERT INTO parts (item) VALUES (1), (2)");
        for (String sql : List.of(
                "SELECT * FROM items WHERE id = 3",
                "SELECT * FROM items WHERE id IN (1, 2, 99)",
                "SELECT count(*) FROM items",
                "INSERT INTO items VALUES (99)",
                "DELETE FROM items WHERE id = 2",
                "UPDATE items SET _region = 'asia' WHERE id = 1")) {
            assertThatThrownBy(() -> east.sql.execute(sql))
                    .as(sql)
                    .isInstanceOfSatisfying(
                            TestDatabase.Failure.class,
                            e -> assertThat(e.sqlState()).isEqualTo("08006"))
                    .hasMessageContaining("region asia is unavailable");
        }
    }

    private void awaitRecovery() {
        for (Region region : regions.all()) {
            eventually(() -> assertThat(outcome(region.sql, "SELECT count(*) FROM items"))
                    .isEqualTo("ok"));
        }
    }

    @Test
    void aStoppedRegionFailsOnlyWhatNeedsIt() {
        asia.postgres.server().stop(Shutdown.IMMEDIATE);
        try {
            assertOnlyWhatNeedsAsiaFails();
        } finally {
            asia.postgres.server().start();
            awaitRecovery();
        }
    }

    @Test
    void aSilentRegionFailsOnlyWhatNeedsIt() {
        east.link("asia").setSilent(true);
        try {
            assertOnlyWhatNeedsAsiaFails();
        } finally {
            east.link("asia").setSilent(false);
            awaitRecovery();
        }
    }

    @Tag("long")
    @Test
    void aSlowStatementIsNotTakenForSilence() {
        east.sql.execute("""
                CREATE TABLE slow (id int PRIMARY KEY) LOCALITY REGIONAL BY ROW;
                CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(2.6); RETURN NEW; END';
                CREATE TRIGGER dawdle BEFORE INSERT ON slow FOR EACH ROW EXECUTE FUNCTION dawdle()""");
        assertThat(outcome(east.sql, "INSERT INTO slow VALUES (1, 'west')")).isEqualTo("ok");
    }

    @Test
    void aDeferredTriggerThatFailsInAnyRegionAbortsAll() {
        createFilled("vetoed");
        east.sql.execute("""
                CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''vetoed in %'', NEW._region; END';
                CREATE CONSTRAINT TRIGGER veto AFTER UPDATE ON vetoed INITIALLY DEFERRED
                FOR EACH ROW WHEN (NEW.n = NEW.id) EXECUTE FUNCTION veto()""");
        for (int id = 1; id <= 3; id++) {
            east.sql.execute("BEGIN; UPDATE vetoed SET n = " + id);
            assertThatThrownBy(() -> east.sql.execute("COMMIT"))
                    .hasMessageContaining("vetoed in " + TestRegions.NAMES.get(id - 1));
            assertThat(stored("vetoed", "n")).containsOnly("0");
        }
    }

    @Test
    void aDeadlockThatNoRegionCanSeeEndsWithAnErrorToRetry() {
        createFilled("locked");
        TestDatabase first = east.session();
        TestDatabase second = west.session();
        first.execute("BEGIN; UPDATE locked SET n = 1 WHERE id = 2");
        second.execute("BEGIN; UPDATE locked SET n = 2 WHERE id = 1");
        List<String> outcomes = TestRegions.inParallel(
                List.of(first, second),
                session -> outcome(session, "UPDATE locked SET n = 3 WHERE id = " + (session.equals(first) ? 1 : 2)));
        first.disconnect();
        second.disconnect();
        assertThat(outcomes).contains("40001").isSubsetOf("40001", "ok");
    }

    @Test
    void aTransactionThatLosesItsLocksInAnotherRegionCannotCommit() {
        createFilled("held");
        east.sql.execute("BEGIN; SELECT * FROM held WHERE id = 2 FOR UPDATE; UPDATE held SET n = 1 WHERE id = 1");
        east.link("west").cut();
        assertThatThrownBy(() -> east.sql.execute("COMMIT")).hasMessageContaining("region west");
        assertThat(stored("held", "n")).containsOnly("0");
    }

    static Stream<Arguments> crashes() {
        return Stream.of("before PREPARE", "after PREPARE", "after the decision")
                .flatMap(moment ->
                        Stream.of("node", "east", "west", "asia").map(victim -> Arguments.of(victim, moment)));
    }

    @Test
    void aCommitOutlivesItsNode() {
        aCrashLeavesOneRow("node", "after the decision");
    }

    /** East moves a row from west to asia and updates one of its own, and the crash comes while it speaks to west. */
    @Tag("long")
    @ParameterizedTest
    @MethodSource("crashes")
    void aCrashLeavesOneRow(String victim, String moment) {
        int moved = nextKey++;
        int local = nextKey++;
        east.sql.execute("INSERT INTO items VALUES (%d, 0, 'west'), (%d, 0, 'east')".formatted(moved, local));
        var crashed = new CompletableFuture<Boolean>();
        Runnable crash = () -> {
            if (victim.equals("node")) {
                east.server.crash();
            } else {
                regions.region(victim).postgres.server().stop(Shutdown.IMMEDIATE);
            }
            if (!victim.equals("asia")) {
                east.link("west").cut();
            }
            crashed.complete(true);
        };
        switch (moment) {
            case "before PREPARE" -> east.link("west").before("PREPARE TRANSACTION", crash);
            case "after PREPARE" -> east.link("west").after("PREPARE TRANSACTION", crash);
            default -> east.link("west").before("COMMIT PREPARED", crash);
        }

        String outcome = outcome(
                east.sql,
                "UPDATE items SET n = 1 WHERE id = %d; UPDATE items SET _region = 'asia' WHERE id = %d"
                        .formatted(local, moved));
        assertThat(crashed).succeedsWithin(Duration.ofMinutes(1));
        if (victim.equals("node")) {
            // The other regions' nodes must do without it.
            leavesNothingBehind();
            east.restart();
        } else {
            regions.region(victim).postgres.server().start();
        }
        awaitRecovery();
        leavesNothingBehind();

        List<String> rows = stored("items", "concat(id, _region, n)").stream()
                .filter(row -> row.startsWith(Integer.toString(moved)) || row.startsWith(Integer.toString(local)))
                .toList();
        List<String> committed = List.of(moved + "asia0", local + "east1");
        List<String> aborted = List.of(moved + "west0", local + "east0");
        if (outcome.equals("ok") || moment.equals("after the decision")) {
            assertThat(rows).isEqualTo(committed);
        } else {
            assertThat(rows).isEqualTo(aborted);
        }
    }

    @Test
    void decisionsAndLedgerRowsGoWhenNothingNeedsThem() {
        createFilled("tidied");
        east.sql.execute("UPDATE tidied SET _region = 'asia' WHERE id IN (1, 2)");
        String left = "SELECT id FROM millrace_region.decisions UNION ALL SELECT id::text FROM millrace_region.moves";
        assertThat(regions.all())
                .allSatisfy(region -> assertThat(region.database.rows(left)).isNotEmpty());
        eventually(() -> {
            regions.all().forEach(region -> region.server.regions().tidyNow());
            assertThat(regions.all())
                    .allSatisfy(region -> assertThat(region.database.rows(left)).isEmpty());
        });
        assertThat(regions.roundTrips(
                        asia, () -> assertThat(asia.sql.rows("TABLE tidied")).hasSize(3)))
                .isZero();
    }
}

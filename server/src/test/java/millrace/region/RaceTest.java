package millrace.region;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import millrace.testing.TestDatabase;
import millrace.testing.TestRegions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The protocols under races. Each has a control, which runs the same race with the protocol taken out and must go wrong.
 * {@code -Drounds=N} makes them N times as long.
 */
class RaceTest extends CoreFixture {
    private static final int ROUNDS = Integer.getInteger("rounds", 1);
    private static final String NO_CLAIMS = "BEGIN END";

    @BeforeEach
    void slowLinks() {
        regions.setRoundTrip(Duration.ofMillis(10));
    }

    /** Runs the statements at the same moment, in regions taken in turn, once for each key. Gives the outcomes by key. */
    private List<List<String>> race(int firstKey, int keys, List<String> statements) {
        var start = new Phaser(statements.size());
        List<List<String>> byRacer = TestRegions.inParallel(
                IntStream.range(0, statements.size()).boxed().toList(), racer -> {
                    TestDatabase session = regions.all().get(racer % 3).session();
                    List<String> outcomes = IntStream.range(firstKey, firstKey + keys)
                            .mapToObj(key -> {
                                start.arriveAndAwaitAdvance();
                                return outcome(session, statements.get(racer).replace("#", Integer.toString(key)));
                            })
                            .toList();
                    session.disconnect();
                    return outcomes;
                });
        return IntStream.range(0, keys)
                .mapToObj(key ->
                        byRacer.stream().map(outcomes -> outcomes.get(key)).toList())
                .toList();
    }

    /** A control gets many chances, so that a quiet moment cannot let it pass. */
    private static boolean goesWrong(IntPredicate attempt) {
        return IntStream.range(1, 60).anyMatch(attempt);
    }

    @Test
    void oneOfSixWritersGetsEachKey() {
        createFilled("raced");
        List<String> inserts = Collections.nCopies(6, "INSERT INTO raced VALUES (#)");

        assertThat(race(10, 12 * ROUNDS, inserts))
                .allSatisfy(outcomes -> assertThat(outcomes)
                        .containsExactlyInAnyOrder("ok", "23505", "23505", "23505", "23505", "23505"));
        assertThat(stored("raced", "id")).doesNotHaveDuplicates().hasSize(3 + 12 * ROUNDS);

        assertThat(with(
                        "claim",
                        NO_CLAIMS,
                        () -> goesWrong(attempt -> {
                            race(-10 * attempt, 3, inserts);
                            List<String> keys = stored("raced", "id");
                            return Set.copyOf(keys).size() < keys.size();
                        })))
                .isTrue();
    }

    @Tag("long")
    @ParameterizedTest
    @ValueSource(strings = {"RESTRICT", "CASCADE"})
    void aDeletedParentLeavesNoOrphan(String action) {
        String parents = "parents_" + action;
        String children = "children_" + action;
        createFilled(parents);
        east.sql.execute(
                "CREATE TABLE %s (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), p int REFERENCES %s ON DELETE %s)%s"
                        .formatted(children, parents, action, REGIONAL));
        east.sql.execute(
                "INSERT INTO %s (p, _region) VALUES (1, 'east'), (1, 'west'), (1, 'asia')".formatted(children));
        east.sql.execute(
                "INSERT INTO %s SELECT i, 0, (ARRAY['east', 'west', 'asia'])[1 + i %% 3] FROM generate_series(10, %d) i"
                        .formatted(parents, 700 + 9 * ROUNDS));
        learnTables();
        String insert = "INSERT INTO %s (p) VALUES (#)".formatted(children);
        List<String> statements = List.of(insert, "DELETE FROM %s WHERE id = #".formatted(parents), insert, insert);
        BooleanSupplier hasOrphans = () -> !stored(parents, "id").containsAll(stored(children, "p"));

        assertThat(race(700, 9 * ROUNDS, statements))
                .allSatisfy(outcomes ->
                        assertThat(outcomes).isSubsetOf("ok", "23503").contains("ok"));
        assertThat(hasOrphans.getAsBoolean()).isFalse();

        assertThat(with(
                        "claim",
                        NO_CLAIMS,
                        () -> goesWrong(attempt -> {
                            race(10 * attempt, 6, statements);
                            return hasOrphans.getAsBoolean();
                        })))
                .isTrue();
    }

    /** Moves row 1 round the regions while each of them repeats the statement. Gives the counts of rows that it touched. */
    private List<Integer> whileMoving(String table, int moves, String statement) {
        var mover = CompletableFuture.runAsync(() -> {
            TestDatabase session = west.session();
            for (int move = 0; move < moves; move++) {
                session.execute("UPDATE %s SET _region = '%s' WHERE id = 1"
                        .formatted(table, TestRegions.NAMES.get((move + 1) % 3)));
            }
            session.disconnect();
        });
        List<List<Integer>> counts = TestRegions.inParallel(regions.all(), region -> {
            List<Integer> seen = new ArrayList<>();
            while (!mover.isDone()) {
                seen.add(region.sql.rows(statement).size());
            }
            return seen;
        });
        mover.join();
        return counts.stream().flatMap(List::stream).toList();
    }

    @Test
    void aLookupSeesAMovingRowOnce() {
        createFilled("moving");
        String lookup = "SELECT * FROM moving WHERE id = 1";
        // The two halves of a move then commit well apart.
        west.link("asia").setRoundTrip(Duration.ofMillis(40));

        assertThat(whileMoving("moving", 6 * ROUNDS, lookup)).containsOnly(1);

        assertThat(with(
                        "chase",
                        "BEGIN RETURN first_replies; END",
                        () -> goesWrong(_ -> whileMoving("moving", 3, lookup).contains(0))))
                .isTrue();
    }

    @Tag("long")
    @Test
    void noUpdateOfAMovingRowIsLost() {
        createFilled("counted");
        List<Integer> updates =
                whileMoving("counted", 6 * ROUNDS, "UPDATE counted SET n = n + 1 WHERE id = 1 RETURNING n");
        assertThat(updates).containsOnly(1);
        assertThat(stored("counted", "concat(id, ' ', n)")).containsExactly("1 " + updates.size(), "2 0", "3 0");

        // This is not seen as a lookup, so nothing pins the row.
        String unpinned = "UPDATE counted SET n = n + 1 WHERE id + 0 = 1 RETURNING n";
        assertThat(goesWrong(_ -> whileMoving("counted", 3, unpinned).contains(0)))
                .isTrue();
    }

    @Tag("long")
    @Test
    void aChildFindsAMovingParent() {
        createFilled("roaming");
        east.sql.execute(
                "CREATE TABLE followers (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), p int REFERENCES roaming)"
                        + REGIONAL);
        learnTables();
        assertThat(whileMoving("roaming", 6 * ROUNDS, "INSERT INTO followers (p) VALUES (1) RETURNING p"))
                .containsOnly(1);
    }

    @Tag("long")
    @Test
    void aMovingRowKeepsItsKeyFromRivals() {
        createFilled("coveted");
        east.sql.execute("""
                CREATE FUNCTION take_key() RETURNS SETOF int LANGUAGE plpgsql AS $$ BEGIN
                    INSERT INTO coveted VALUES (1); RETURN NEXT 1;
                EXCEPTION WHEN unique_violation THEN PERFORM pg_sleep(0.1); END $$""");
        assertThat(whileMoving("coveted", 6 * ROUNDS, "SELECT take_key()")).containsOnly(0);
    }

    /** Gives the number of rounds in which another region missed a new row of a region that keeps closing, or took its key. */
    private int missesWhileReopening(String table, int rounds) {
        var done = new AtomicBoolean();
        var closer = CompletableFuture.runAsync(() -> {
            while (!done.get()) {
                west.server.regions().closeEmptyTablesNow();
            }
        });
        int wrong = 0;
        for (int round = 0; round < rounds; round++) {
            west.sql.execute("INSERT INTO %s VALUES (1)".formatted(table));
            boolean seen = asia.sql
                                    .rows("SELECT * FROM %s WHERE id = 1".formatted(table))
                                    .size()
                            == 1
                    && asia.sql.rows("TABLE " + table).size() == 1;
            wrong += seen
                            && outcome(east.sql, "INSERT INTO %s VALUES (1)".formatted(table))
                                    .equals("23505")
                    ? 0
                    : 1;
            west.sql.execute("DELETE FROM %s WHERE _region = 'west'".formatted(table));
            LockSupport.parkNanos(round % 4 * 4_000_000L);
        }
        done.set(true);
        closer.join();
        return wrong;
    }

    @Tag("long")
    @Test
    void aRegionThatKeepsClosingHidesNoRow() {
        regions.setRoundTrip(Duration.ofMillis(2));
        east.sql.execute("CREATE TABLE flapping (id int PRIMARY KEY)" + REGIONAL);
        learnTables();

        assertThat(missesWhileReopening("flapping", 20 * ROUNDS)).isZero();
        assertThat(
                        Long.parseLong(
                                west.database.value(
                                        "SELECT epoch FROM millrace_region.gates JOIN millrace_region.tables ON id = table_id WHERE parent = 'flapping'::regclass")))
                .as("how often it opened and closed")
                .isGreaterThan(4);

        assertThat(with(
                        "hold_gate",
                        "BEGIN RETURN true; END",
                        () -> goesWrong(_ -> missesWhileReopening("flapping", 4) > 0)))
                .isTrue();
    }
}

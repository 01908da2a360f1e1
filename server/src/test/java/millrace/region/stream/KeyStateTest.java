package millrace.region.stream;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Plays one key's history to the merge rule through three streams, which run ahead of each other at random. */
class KeyStateTest {
    private static final List<String> REGIONS = List.of("a", "b", "c");
    private static final int HISTORIES = 3_000;

    /** One region's part of a transaction. A null version is a delete, and a move has a number above zero. */
    private record Step(Integer version, int move, String source) {}

    /** The mirror of one key, as its store keeps it between batches. */
    private static final class Model {
        final Map<String, Integer> copies = new HashMap<>();
        final Map<Integer, Step> halves = new HashMap<>();
        Map<String, Integer> shown = new HashMap<>();

        /** What a reload found in a ledger, of moves that ended long ago. */
        Consumer<KeyState<Integer>> oldHalves = _ -> {};

        void apply(String region, List<Step> batch, boolean unique, boolean withLedger) {
            for (Step step : batch) {
                copies.compute(region, (_, _) -> step.version());
                if (withLedger && step.move() > 0 && halves.remove(step.move()) == null) {
                    halves.put(step.move(), step);
                }
            }
            var state = new KeyState<Integer>();
            state.copies.putAll(copies);
            state.shown.putAll(shown);
            for (Step half : halves.values()) {
                if (half.version() == null) {
                    state.departed(half.source());
                } else {
                    state.arrived(half.source());
                }
            }
            oldHalves.accept(state);
            shown = state.choose(unique);
        }
    }

    private static final class History {
        final Map<String, Deque<Step>> streams = new TreeMap<>();
        String home = "a";
        int version;

        History(Random random, boolean withDeletes) {
            REGIONS.forEach(region -> streams.put(region, new ArrayDeque<>()));
            for (int step = 1, steps = 1 + random.nextInt(12); step <= steps; step++) {
                String other = REGIONS.get(random.nextInt(REGIONS.size()));
                if (home != null && withDeletes && random.nextInt(4) == 0) {
                    streams.get(home).add(new Step(null, 0, home));
                    home = null;
                    continue;
                }
                boolean moves = home != null && !home.equals(other);
                if (moves) {
                    streams.get(home).add(new Step(null, step, home));
                }
                version = step;
                streams.get(other).add(new Step(version, moves ? step : 0, home));
                home = other;
            }
        }
    }

    /** Gives how many rows were shown after each batch, having checked that the last state is the true one. */
    private static Set<Integer> play(long seed, boolean unique, boolean withDeletes, boolean withLedger) {
        var random = new Random(seed);
        var history = new History(random, withDeletes);
        var model = new Model();
        model.apply("a", List.of(new Step(0, 0, "a")), unique, withLedger);
        String reloaded = REGIONS.get(random.nextInt(REGIONS.size()));
        int departures = withLedger ? random.nextInt(3) : 0;
        int arrivals = withLedger ? random.nextInt(2) : 0;
        model.oldHalves = state -> {
            IntStream.range(0, departures).forEach(_ -> state.onceDeparted(reloaded));
            IntStream.range(0, arrivals).forEach(_ -> state.onceArrived());
        };
        Set<Integer> sizes = new TreeSet<>();
        while (history.streams.values().stream().anyMatch(stream -> !stream.isEmpty())) {
            String region = REGIONS.get(random.nextInt(REGIONS.size()));
            Deque<Step> stream = history.streams.get(region);
            List<Step> batch = Stream.generate(stream::poll)
                    .limit(Math.min(stream.size(), 1 + random.nextInt(3)))
                    .toList();
            model.apply(region, batch, unique, withLedger);
            sizes.add(model.shown.size());
        }
        model.oldHalves = _ -> {};
        model.apply("a", List.of(), unique, withLedger);
        assertThat(model.shown)
                .as("seed %d", seed)
                .isEqualTo(history.home == null ? Map.of() : Map.of(history.home, history.version));
        return sizes;
    }

    private static Set<Integer> sizes(boolean unique, boolean withDeletes, boolean withLedger) {
        Set<Integer> sizes = new TreeSet<>();
        for (long seed = 0; seed < HISTORIES; seed++) {
            sizes.addAll(play(seed, unique, withDeletes, withLedger));
        }
        return sizes;
    }

    @Test
    void aMovingRowIsAlwaysShownOnce() {
        assertThat(sizes(true, false, true)).containsExactly(1);
        assertThat(sizes(false, false, true)).containsExactly(1);
    }

    @Test
    void withoutTheLedgerItVanishesOrIsShownTwice() {
        assertThat(sizes(true, false, false)).contains(0);
        assertThat(sizes(false, false, false)).contains(0, 2);
    }

    @Test
    void deletesAndLaterInsertsEndRightInAnyOrder() {
        assertThat(sizes(true, true, true)).containsExactly(0, 1);
        assertThat(sizes(false, true, true)).contains(0, 1);
    }

    @Test
    void aRowThatSharesTheKeyStaysWhileAnotherMoves() {
        Step out = new Step(null, 1, "a");
        Step in = new Step(3, 1, "a");
        for (boolean outFirst : List.of(true, false)) {
            var model = new Model();
            model.apply("a", List.of(new Step(1, 0, "a")), false, true);
            model.apply("b", List.of(new Step(2, 0, "b")), false, true);
            model.apply(outFirst ? "a" : "c", List.of(outFirst ? out : in), false, true);
            assertThat(model.shown).isEqualTo(outFirst ? Map.of("a", 1, "b", 2) : Map.of("b", 2, "c", 3));
            model.apply(outFirst ? "c" : "a", List.of(outFirst ? in : out), false, true);
            assertThat(model.shown).isEqualTo(Map.of("b", 2, "c", 3));
        }
    }
}

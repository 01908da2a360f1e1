package millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.LongStream;
import millrace.testing.InMemory;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Runs the engine with no threads against a model of Postgres, reordering commits, query results, registrations,
 * compaction, checkpoints and crashes. {@link SimulatedClient} says what must hold after every step.
 *
 * <p>Run more with {@code -Dsimulation.seeds=5000}, or one again with {@code -Dsimulation.first=SEED
 * -Dsimulation.seeds=1}. A failure leaves its trace in {@code target}.
 */
class SimulationTest {
    static LongStream seeds() {
        long first = Long.getLong("simulation.first", 1);
        return LongStream.range(first, first + Long.getLong("simulation.seeds", 50));
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("seeds")
    void everyClientHoldsWhatTheModelHeldAtTheCommitThatItIsTold(long seed, @TempDir(factory = InMemory.class) Path dir)
            throws IOException {
        run(seed, dir);
    }

    /** In these, rows that were fetched for several moves, one by one, do not cover the same moves when netted. */
    @ParameterizedTest(name = "seed {0}")
    @ValueSource(longs = {1125, 1502})
    void aNettedWindowFetchesTheRowsThatItsMovesDidNotNeed(long seed, @TempDir(factory = InMemory.class) Path dir)
            throws IOException {
        run(seed, dir);
    }

    @ParameterizedTest(name = "seed {0}")
    @ValueSource(longs = {1, 2})
    void aSeedReplaysExactly(
            long seed, @TempDir(factory = InMemory.class) Path first, @TempDir(factory = InMemory.class) Path second)
            throws IOException {
        List<String> trace = run(seed, first);

        assertThat(trace).anyMatch(line -> line.contains("is up to date"));
        assertThat(trace)
                .anyMatch(line -> line.startsWith("compacted"))
                .anyMatch(line -> line.matches(".* drops [1-9].*"));
        assertThat(run(seed, second)).isEqualTo(trace);
    }

    private static List<String> run(long seed, Path dir) throws IOException {
        var simulation = new Simulation(seed, dir);
        try {
            simulation.run();
            return simulation.trace();
        } catch (AssertionError | InterruptedException | RuntimeException e) {
            Path trace = Files.write(Path.of("target", "simulation-" + seed + ".txt"), simulation.trace());
            throw new AssertionError("Seed %d, traced in %s: %s".formatted(seed, trace, e), e);
        }
    }
}

package millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.stream.Stream;
import millrace.log.LogOffset;

/**
 * Compacts and trims a simulation's logs at any moment, and starts clients from the snapshots that result. It has its
 * own source of chance, so it changes nothing else that a seed does.
 */
final class SimulatedUpkeep {
    private static final int MAX_LATECOMERS = 4;

    private final SplittableRandom random;
    private final List<SimulatedClient> clients;
    private final Consumer<String> trace;
    private final List<SimulatedClient> latecomers = new ArrayList<>();

    SimulatedUpkeep(long seed, List<SimulatedClient> clients, Consumer<String> trace) {
        random = new SplittableRandom(~seed);
        this.clients = clients;
        this.trace = trace;
    }

    void maybeAct(Core core) {
        latecomers.removeIf(client -> core.shapes.byHandle(client.handle) == null || client.isTooFarBehind());
        if (!latecomers.isEmpty() && random.nextInt(4) == 0) {
            latecomers.get(random.nextInt(latecomers.size())).poll();
        }
        if (clients.isEmpty() || random.nextInt(25) > 0) {
            return;
        }
        SimulatedClient first = clients.get(random.nextInt(clients.size()));
        ShapeEntry entry = core.shapes.byHandle(first.handle);
        if (entry != null && random.nextBoolean()) {
            compact(core, entry, first);
        } else if (entry != null) {
            trim(core, entry);
        }
    }

    private void compact(Core core, ShapeEntry entry, SimulatedClient first) {
        long before = entry.shape.log().base();
        core.housekeeper.compactor.compact(entry);
        assertThat(core.metrics.compactionFailures.count())
                .as("failed compactions")
                .isZero();
        if (entry.shape.log().base() > before) {
            trace.accept("compacted to " + entry.shape.newestFeed().handle());
            if (latecomers.size() == MAX_LATECOMERS) {
                latecomers.remove(random.nextInt(MAX_LATECOMERS));
            }
            SimulatedClient late = first.latecomer(entry.shape);
            // Nothing is kept for these, and they must be refused or be right.
            late.mayGo = random.nextInt(4) == 0;
            latecomers.add(late);
        }
    }

    private void trim(Core core, ShapeEntry entry) {
        LogOffset needed = Stream.concat(clients.stream(), latecomers.stream().filter(client -> !client.mayGo))
                .filter(client -> core.shapes.byHandle(client.handle) == entry)
                .map(SimulatedClient::place)
                .min(Comparator.naturalOrder())
                .orElseThrow();
        try {
            long freed = core.store.upkeep().trim(entry.shape.log(), needed, random.nextBoolean() ? 0 : 1000);
            trace.accept(entry.shape.handle() + " drops " + freed + " bytes before " + needed);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void reconnect(Core core) {
        latecomers.removeIf(client -> core.shapes.byHandle(client.handle) == null);
        latecomers.forEach(client -> client.reconnect(core.shapes.byHandle(client.handle).shape));
    }
}

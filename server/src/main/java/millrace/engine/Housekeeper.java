package millrace.engine;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import millrace.log.LogSize;
import millrace.log.Upkeep;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The thread that bounds storage. It goes round the shapes about once a second, and asks the engine thread for nothing
 * but drops and small records, so none of its work is on a change's path.
 */
final class Housekeeper implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Housekeeper.class);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(1);
    private static final Duration SHORTEST_PAUSE = Duration.ofMillis(20);
    /** A round starts no compaction after this long, so that its other duties are not put off. */
    private static final Duration COMPACTING = Duration.ofSeconds(3);

    /** From this rate on the stream is taken to need the processors. */
    private static final double BUSY_CHANGES_PER_SECOND = 10_000;

    private record Due(ShapeEntry entry, long gain) {}

    final Compactor compactor;
    final DiskBudget budget;
    private final Core core;
    private final Expiry expiry;
    private final Duration pause;
    private final Thread thread =
            Thread.ofPlatform().name("housekeeper").daemon().unstarted(this::run);
    private long surveyedNanos = System.nanoTime();
    private double surveyedChanges;
    private boolean reviewed;
    private String lastFailure = "";

    Housekeeper(Core core, EngineSettings settings, Tuning tuning) {
        this.core = core;
        StorageSettings storage = settings.storage();
        compactor = new Compactor(core, storage, tuning);
        expiry = new Expiry(core, settings);
        budget = new DiskBudget(core, expiry, storage);
        Duration shortest = Stream.of(storage.historyGrace(), storage.shapeIdleTimeout())
                .filter(Duration::isPositive)
                .map(time -> time.dividedBy(8))
                .reduce(LONGEST_PAUSE, BinaryOperator.minBy(Comparator.naturalOrder()));
        pause = shortest.compareTo(SHORTEST_PAUSE) < 0 ? SHORTEST_PAUSE : shortest;
    }

    void start() {
        thread.start();
    }

    private void run() {
        try {
            while (true) {
                tryRound();
                Thread.sleep(pause);
            }
        } catch (InterruptedException e) {
            LOG.debug("Housekeeping stopped");
        }
    }

    private void tryRound() {
        try {
            round();
            lastFailure = "";
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            if (!thread.isInterrupted() && !e.toString().equals(lastFailure)) {
                lastFailure = e.toString();
                LOG.warn("Could not free disk space: {}", lastFailure);
            }
        }
    }

    /** Only a housekeeper that was never started may have others call it. */
    void round() throws IOException {
        boolean pressed = budget.isSpent();
        Upkeep upkeep = core.store.upkeep();
        compactor.trim(pressed);
        try {
            upkeep.reclaim(pressed);
        } finally {
            // Even on a disk too full for that, dropping shapes can make room.
            compactLargest(survey(pressed));
        }
    }

    /** Looks at each shape once, and gives those that are worth compacting. */
    private List<Due> survey(boolean pressed) throws IOException {
        long nanos = System.nanoTime();
        double changes = core.metrics.changes.count();
        boolean busy = (changes - surveyedChanges) * 1e9 > BUSY_CHANGES_PER_SECOND * (nanos - surveyedNanos);
        // After a slow round, a request since the last look may be an old one whose client is still waiting.
        long recentNanos = nanos - Math.min(nanos - surveyedNanos, 2 * pause.toNanos());
        List<Due> due = new ArrayList<>();
        long fileBytes = 0;
        long historyBytes = 0;
        for (ShapeEntry entry : core.shapes.all()) {
            expiry.look(entry, recentNanos, nanos);
            LogSize size = entry.shape.log().size();
            if (size.retiredBytes() > 0 && (pressed || !reviewed)) {
                compactor.review(entry);
            }
            long gain = compactor.gain(entry, size, pressed, busy);
            if (gain > 0) {
                due.add(new Due(entry, gain));
            }
            fileBytes += size.fileBytes();
            historyBytes += size.retiredBytes() + gain;
        }
        reviewed = true;
        surveyedNanos = nanos;
        surveyedChanges = changes;
        budget.noteUse(fileBytes + core.store.upkeep().storeBytes(), nanos);
        if (pressed) {
            budget.makeRoom(historyBytes, nanos);
        }
        return due;
    }

    private void compactLargest(List<Due> due) {
        due.sort(Comparator.comparingLong(Due::gain).reversed());
        long start = System.nanoTime();
        for (int next = 0; next < due.size() && System.nanoTime() - start < COMPACTING.toNanos(); next++) {
            compactor.compact(due.get(next).entry());
        }
    }

    @Override
    public void close() {
        thread.interrupt();
        core.store.upkeep().cancel();
        Waits.join(thread);
    }
}

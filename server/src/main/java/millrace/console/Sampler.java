package millrace.console;

import io.micrometer.core.instrument.MeterRegistry;
import it.unimi.dsi.fastutil.doubles.DoubleList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Adds a sample to the history each second, from meters that are kept anyway, so that charts start full. */
final class Sampler implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Sampler.class);

    private final MeterRegistry registry;
    private final History history;
    private final List<Probe> probes =
            Arrays.stream(Series.values()).map(Series::newProbe).toList();
    private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().name("console-sampler").daemon().factory());

    Sampler(MeterRegistry registry, History history) {
        this.registry = registry;
        this.history = history;
        var _ = thread.scheduleWithFixedDelay(this::sample, 0, History.STEP.toMillis(), TimeUnit.MILLISECONDS);
    }

    private void sample() {
        try {
            var meters = new Meters(registry);
            double[] values =
                    probes.stream().mapToDouble(probe -> probe.read(meters)).toArray();
            history.add(new Sample(System.currentTimeMillis(), DoubleList.of(values)));
        } catch (RuntimeException e) {
            // One that escaped would end the sampling for good.
            LOG.debug("Skipped a sample", e);
        }
    }

    @Override
    public void close() {
        thread.shutdownNow();
    }
}

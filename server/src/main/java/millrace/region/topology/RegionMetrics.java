package millrace.region.topology;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;

/** How searches and commits have gone. */
public final class RegionMetrics {
    public final Counter localHits;
    public final Counter rightHints;
    public final Counter wrongHints;
    public final Counter fanOuts;
    public final Counter skippedRegions;
    public final Counter commits;
    public final Counter resolved;

    private final MeterRegistry registry;

    RegionMetrics(MeterRegistry registry) {
        this.registry = registry;
        localHits = counter("local.hits", "Statements whose searches all ended in this region");
        rightHints = counter("hints.right", "Keys found in the region that a hint named");
        wrongHints = counter("hints.wrong", "Keys not found in the region that a hint named");
        fanOuts = counter("fan.outs", "Searches that went to every occupied region");
        skippedRegions = counter("skipped", "Visits to a region that were spared because it is empty");
        commits = counter("commits", "Transactions committed in two phases");
        resolved = counter("resolved", "In-doubt transactions that a sweep has ended");
    }

    private Counter counter(String name, String description) {
        return Counter.builder("millrace.region." + name)
                .description(description)
                .register(registry);
    }

    public MeterRegistry registry() {
        return registry;
    }
}

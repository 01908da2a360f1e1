package millrace.console;

import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.distribution.CountAtBucket;
import io.micrometer.core.instrument.distribution.HistogramSnapshot;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/** Reads one figure again and again. Most describe the time since their last reading, and give NaN at their first. */
@FunctionalInterface
interface Probe {
    double read(Meters meters);

    /** Events a second. A meter that is made at its first event counts as zero until then. */
    static Probe rate(String name, Predicate<Meter.Id> wanted) {
        Probe events = growth(meters -> {
            double count = meters.sum(name, wanted);
            return Double.isNaN(count) ? 0 : count;
        });
        Probe seconds = growth(meters -> meters.nanos() / 1e9);
        return meters -> events.read(meters) / seconds.read(meters);
    }

    /** In seconds, or NaN if nothing was timed. */
    static Probe mean(String name, Predicate<Meter.Id> wanted) {
        Probe seconds = growth(meters -> meters.timers(name, wanted)
                .mapToDouble(timer -> timer.totalTime(TimeUnit.SECONDS))
                .sum());
        Probe events = growth(
                meters -> meters.timers(name, wanted).mapToDouble(Timer::count).sum());
        return meters -> seconds.read(meters) / events.read(meters);
    }

    /** The upper bound, in seconds, of the timer's bucket that holds a quantile, or NaN if nothing was timed. */
    static Probe quantile(String name, double quantile) {
        Map<Double, Double> before = new HashMap<>();
        return meters -> meters.timers(name, _ -> true)
                .findFirst()
                .map(timer -> quantileSince(before, timer.takeSnapshot(), quantile))
                .orElse(Double.NaN);
    }

    /** {@code before} holds the count up to each bound at the last reading, and is brought up to date. */
    private static double quantileSince(Map<Double, Double> before, HistogramSnapshot timer, double quantile) {
        var counts = new TreeMap<Double, Double>();
        for (CountAtBucket bucket : timer.histogramCounts()) {
            counts.put(bucket.bucket(TimeUnit.SECONDS), bucket.count());
        }
        var added = new TreeMap<>(counts);
        added.replaceAll((bound, count) -> count - before.getOrDefault(bound, 0.0));
        before.putAll(counts);
        double events = added.isEmpty() ? 0 : added.lastEntry().getValue();
        return added.entrySet().stream()
                .filter(bucket -> events > 0 && bucket.getValue() >= quantile * events)
                .mapToDouble(Map.Entry::getKey)
                .findFirst()
                .orElse(Double.NaN);
    }

    private static Probe growth(Probe total) {
        double[] last = {Double.NaN};
        return meters -> {
            double before = last[0];
            last[0] = total.read(meters);
            return last[0] - before;
        };
    }
}

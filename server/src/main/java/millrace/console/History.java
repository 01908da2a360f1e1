package millrace.console;

import it.unimi.dsi.fastutil.doubles.DoubleList;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Samples of the last five minutes, hour and day, the longer ones in coarser steps. Its size is fixed. Thread-safe. */
final class History {
    /** How often a sample must be added. */
    static final Duration STEP = Duration.ofSeconds(1);

    static final int POINTS = 300;

    private final Map<String, Window> windows = Map.of(
            "5m", new Window(Duration.ofMinutes(5)),
            "1h", new Window(Duration.ofHours(1)),
            "24h", new Window(Duration.ofDays(1)));

    private volatile @Nullable Sample latest;

    static final class Window {
        private final Duration step;
        private final Deque<Sample> points = new ArrayDeque<>();
        private final List<Sample> pending = new ArrayList<>();

        private Window(Duration length) {
            step = length.dividedBy(POINTS);
        }

        Duration step() {
            return step;
        }

        synchronized List<Sample> after(long time) {
            return points.stream().filter(point -> point.time() > time).toList();
        }

        private synchronized void add(Sample sample) {
            pending.add(sample);
            if (pending.size() < step.dividedBy(STEP)) {
                return;
            }
            Series[] series = Series.values();
            double[] merged = new double[series.length];
            Arrays.setAll(
                    merged,
                    i -> series[i].merge(
                            pending.stream().mapToDouble(each -> each.values().get(i))));
            pending.clear();
            points.addLast(new Sample(sample.time(), DoubleList.of(merged)));
            if (points.size() > POINTS) {
                points.removeFirst();
            }
        }
    }

    void add(Sample sample) {
        windows.values().forEach(window -> window.add(sample));
        latest = sample;
    }

    Map<String, Window> windows() {
        return windows;
    }

    @Nullable
    Sample latest() {
        return latest;
    }
}

package millrace.console;

import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MockClock;
import io.micrometer.core.instrument.Timer;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;

class HistoryTest {
    private final MockClock clock = new MockClock();
    private final MeterRegistry registry =
            new PrometheusMeterRegistry(PrometheusConfig.DEFAULT, new PrometheusRegistry(), clock);

    @Test
    void aLongStepKeepsALevelsPeakAndARatesMeanAndOldPointsGo() {
        var history = new History();
        for (int second = 1; second <= 4_000; second++) {
            history.add(
                    new Sample(second, Collections.nCopies(Series.values().length, second % 12 == 5 ? 120.0 : 0.0)));
        }
        assertThat(history.windows().get("5m").after(0)).hasSize(History.POINTS);
        assertThat(history.windows().get("5m").after(3_998))
                .extracting(Sample::time)
                .containsExactly(3_999L, 4_000L);
        assertThat(history.windows().get("1h").after(0)).hasSize(History.POINTS).allSatisfy(point -> {
            assertThat(valueOf(Series.LAG_BYTES, point)).isEqualTo(120);
            assertThat(valueOf(Series.CHANGES, point)).isEqualTo(10);
        });
    }

    @Test
    void aRateCountsAMeterThatAppearsLateAndNotTheConsolesOwnRequests() {
        Probe requests = Series.REQUESTS.newProbe();
        assertThat(requests.read(new Meters(registry))).isNaN();
        for (String kind : List.of("initial", "long_poll", "long_poll", "console")) {
            registry.timer("millrace.http.requests", "kind", kind).record(Duration.ZERO);
        }
        clock.addSeconds(2);
        assertThat(requests.read(new Meters(registry))).isEqualTo(1.5);
    }

    @Test
    void latenciesAreThoseSinceTheLastReading() {
        Timer timer = Timer.builder("millrace.replication.latency")
                .serviceLevelObjectives(Duration.ofMillis(1), Duration.ofMillis(10), Duration.ofSeconds(10))
                .register(registry);
        Probe mean = Series.LATENCY_MEAN.newProbe();
        Probe p99 = Series.LATENCY_P99.newProbe();
        timer.record(Duration.ofSeconds(5));
        mean.read(new Meters(registry));
        assertThat(p99.read(new Meters(registry))).isEqualTo(10);

        clock.add(Duration.ofHours(1));
        timer.record(Duration.ofMillis(2));
        timer.record(Duration.ofMillis(4));
        assertThat(mean.read(new Meters(registry))).isBetween(0.00299, 0.00301);
        assertThat(p99.read(new Meters(registry))).isEqualTo(0.01);

        assertThat(mean.read(new Meters(registry))).isNaN();
        assertThat(p99.read(new Meters(registry))).isNaN();
    }

    private static double valueOf(Series series, Sample sample) {
        return sample.values().get(List.of(Series.values()).indexOf(series));
    }
}

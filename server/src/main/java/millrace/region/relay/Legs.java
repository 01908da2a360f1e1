package millrace.region.relay;

import io.micrometer.core.instrument.Gauge;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import millrace.postgres.DatabaseUrl;
import millrace.region.topology.Topology;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The connections to one region, which transactions borrow. It also listens for the region: a statement may rightly run
 * for hours, so silence is judged by a heartbeat, and then fails all that waits. Thread-safe.
 */
final class Legs implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Legs.class);
    private static final int MAX_IDLE = 16;
    private static final int BEATS_PER_TIMEOUT = 5;

    private final String region;
    private final DatabaseUrl url;
    private final Duration timeout;
    private final Set<Leg> all = new HashSet<>();
    private final Deque<Leg> idle = new ArrayDeque<>();
    private final Thread heartbeat;
    private @Nullable Failure refusal;
    private volatile boolean answering = true;

    Legs(String region, Topology topology) {
        this.region = region;
        url = topology.url(region);
        timeout = topology.settings().timeout();
        heartbeat = Thread.ofVirtual().name("heartbeat-" + region).unstarted(this::listen);
        Gauge.builder("millrace.region.up", () -> answering ? 1 : 0)
                .description("Whether a region's Postgres answers")
                .tag("region", region)
                .register(topology.metrics().registry());
        heartbeat.start();
    }

    /** Its batches fail at once if the region is silent. */
    synchronized Leg take() {
        all.removeIf(Leg::isBroken);
        idle.removeIf(Leg::isBroken);
        Leg leg = idle.isEmpty() ? open() : idle.removeLast();
        if (refusal != null) {
            leg.close(refusal);
        }
        return leg;
    }

    private Leg open() {
        var leg = new Leg(region, url, timeout);
        all.add(leg);
        return leg;
    }

    /** Takes back one that is in no transaction, or will be in none once its batches have run. */
    synchronized void give(Leg leg) {
        idle.addLast(leg);
        if (idle.size() > MAX_IDLE) {
            Leg oldest = idle.removeFirst();
            var _ = oldest.send("SELECT").whenComplete((_, _) -> oldest.close(stopping()));
        }
    }

    private void listen() {
        Leg leg = new Leg(region, url, timeout);
        try {
            while (true) {
                if (!beat(leg)) {
                    leg.close(stopping());
                    leg = new Leg(region, url, timeout);
                }
                Thread.sleep(timeout.dividedBy(BEATS_PER_TIMEOUT));
            }
        } catch (InterruptedException e) {
            leg.close(stopping());
        }
    }

    private boolean beat(Leg leg) throws InterruptedException {
        long start = System.nanoTime();
        String trouble = null;
        try {
            leg.send("SELECT").get(timeout.toMillis(), TimeUnit.MILLISECONDS);
        } catch (ExecutionException e) {
            trouble = Objects.requireNonNull(e.getCause()).getMessage();
        } catch (TimeoutException e) {
            trouble = silence().getMessage();
        }
        // A region that refuses connections fails its statements by itself, and serves them the moment that it is back.
        boolean silent = trouble != null && System.nanoTime() - start > timeout.toNanos() / 2;
        refuse(silent ? silence() : null);
        if (answering && trouble != null) {
            LOG.warn("{}", trouble);
        } else if (!answering && trouble == null) {
            LOG.info("Region {} answers again", region);
        }
        answering = trouble == null;
        if (answering) {
            keepOneReady();
        }
        return answering;
    }

    /** A login takes several round trips, which a statement should not have to wait for. */
    private synchronized void keepOneReady() {
        idle.removeIf(Leg::isBroken);
        if (idle.isEmpty() && refusal == null) {
            idle.add(open());
        }
    }

    private void refuse(@Nullable Failure why) {
        List<Leg> open;
        synchronized (this) {
            refusal = heartbeat.isInterrupted() ? stopping() : why;
            open = List.copyOf(all);
        }
        if (why != null) {
            open.forEach(leg -> leg.close(why));
        }
    }

    private Failure silence() {
        return Failure.unreachable(region, "it has not answered for %d ms".formatted(timeout.toMillis()));
    }

    private Failure stopping() {
        return Failure.unreachable(region, "Millrace is stopping");
    }

    @Override
    public void close() {
        heartbeat.interrupt();
        refuse(stopping());
    }
}

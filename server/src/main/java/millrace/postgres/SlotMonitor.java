package millrace.postgres;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Measures what the slot costs Postgres's disk, and warns before that is too much. It has a thread of its own, since the
 * figures matter most while the stream is not running.
 */
public final class SlotMonitor implements AutoCloseable {
    /** A reader that lets the database sleep. Others may write meanwhile, and the slot retains all of that. */
    public interface Sleeper {
        boolean isAsleep();

        /** Wakes it, or keeps it awake. */
        void catchUp();
    }

    /**
     * The slot at one moment.
     *
     * @param headroom how much more may be written before Postgres invalidates the slot, or null with no ceiling
     * @param awaited the process whose transaction keeps a new slot from being made, or 0 for a prepared one
     */
    record Reading(
            long retained,
            long lag,
            @Nullable Long headroom,
            @Nullable Integer awaited) {}

    private static final Logger LOG = LoggerFactory.getLogger(SlotMonitor.class);
    private static final Duration INTERVAL = Duration.ofSeconds(2);
    private static final Duration INTERVAL_ASLEEP = Duration.ofHours(1);
    private static final Duration REMINDER = Duration.ofMinutes(5);
    private static final long CATCH_UP_BYTES = 16 << 20;
    private static final Reading NO_SLOT = new Reading(0, 0, null, null);

    private final Database database;
    private final String slot;
    private final @Nullable Sleeper sleeper;
    private final Thread thread =
            Thread.ofPlatform().name("slot-monitor").daemon().unstarted(this::run);
    private volatile Reading latest = NO_SLOT;
    private boolean warned;
    private long warnedNanos;

    /** @param sleeper null for a reader that never sleeps */
    public SlotMonitor(Database database, MeterRegistry registry, @Nullable Sleeper sleeper) {
        this.database = database;
        this.sleeper = sleeper;
        slot = ReplicationConnection.slotName(database.settings());
        Gauge.builder("millrace.replication.retained.wal.bytes", () -> latest.retained())
                .description("WAL that Postgres keeps for the slot")
                .register(registry);
        Gauge.builder("millrace.replication.lag.bytes", () -> latest.lag())
                .description("WAL that Postgres has written and the slot has not confirmed")
                .register(registry);
    }

    public void start() {
        thread.start();
    }

    private void run() {
        try {
            long polledNanos = System.nanoTime();
            while (true) {
                Thread.sleep(INTERVAL);
                if (!isAsleep() || System.nanoTime() - polledNanos > INTERVAL_ASLEEP.toNanos()) {
                    polledNanos = System.nanoTime();
                    poll();
                }
            }
        } catch (InterruptedException e) {
            LOG.debug("Stopped measuring the slot");
        }
    }

    private boolean isAsleep() {
        return sleeper != null && sleeper.isAsleep();
    }

    private void poll() {
        try {
            Reading before = latest;
            latest = read();
            judge(latest, before);
            if (sleeper != null && latest.lag() > CATCH_UP_BYTES) {
                sleeper.catchUp();
            }
        } catch (DatabaseException e) {
            LOG.debug("Could not measure the slot: {}", e.getMessage());
        }
        if (isAsleep()) {
            database.closeConnections();
        }
    }

    private Reading read() {
        boolean random = database.settings().slotMode() == DatabaseSettings.SlotMode.TEMPORARY_WITH_RANDOM_NAME;
        try (Session session = database.upkeepSession()) {
            List<Reading> found = session.query(
                    """
                    SELECT greatest(pg_catalog.pg_current_wal_lsn() - restart_lsn, 0)::int8,
                        greatest(pg_catalog.pg_current_wal_lsn() - confirmed_flush_lsn, 0)::int8, safe_wal_size,
                        CASE WHEN confirmed_flush_lsn IS NULL THEN (pg_catalog.pg_blocking_pids(active_pid))[1] END
                    FROM pg_catalog.pg_replication_slots
                    WHERE restart_lsn IS NOT NULL AND slot_name ~ ? ORDER BY restart_lsn LIMIT 1""",
                    row -> new Reading(
                            row.getLong(1),
                            row.getLong(2),
                            row.getObject(3, Long.class),
                            row.getObject(4, Integer.class)),
                    "^" + slot + (random ? "_[0-9a-f]+$" : "$"));
            return found.isEmpty() ? NO_SLOT : found.getFirst();
        }
    }

    private void judge(Reading reading, Reading before) {
        boolean isNews = !warned || !Objects.equals(reading.awaited(), before.awaited());
        String warning = warning(reading, database.settings().walWarningBytes());
        if (warning == null && warned) {
            LOG.info("Slot {} now retains {} MiB of WAL", slot, reading.retained() >> 20);
        } else if (warning != null && (isNews || System.nanoTime() - warnedNanos > REMINDER.toNanos())) {
            LOG.warn("Slot {} {}", slot, warning);
            warnedNanos = System.nanoTime();
        }
        warned = warning != null;
    }

    /** Three quarters of Postgres's ceiling earn a warning too, whatever the threshold. */
    static @Nullable String warning(Reading reading, long thresholdBytes) {
        Integer awaited = reading.awaited();
        if (awaited != null) {
            return "cannot be made, so nothing is streamed, until %s has ended."
                    .formatted(
                            awaited == 0
                                    ? "a transaction in pg_prepared_xacts"
                                    : "the transaction of Postgres's process " + awaited);
        }
        Long headroom = reading.headroom();
        boolean nearCeiling = headroom != null && 3 * headroom < reading.retained();
        if (!nearCeiling && (thresholdBytes == 0 || reading.retained() < thresholdBytes)) {
            return null;
        }
        String cause = 2 * reading.lag() > reading.retained()
                ? "Millrace is behind, or is not following"
                : "a transaction is open in Postgres, or has only just ended";
        String outlook = headroom == null
                ? "Nothing stops it from filling Postgres's disk: set max_slot_wal_keep_size."
                : "After %d MiB more, Postgres invalidates it and every client refetches."
                        .formatted(Math.max(headroom, 0) >> 20);
        return "retains %d MiB of WAL, because %s. %s".formatted(reading.retained() >> 20, cause, outlook);
    }

    @Override
    public void close() {
        thread.interrupt();
    }
}

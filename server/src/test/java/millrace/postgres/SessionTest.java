package millrace.postgres;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.metrics.IMetricsTracker;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import millrace.postgres.DatabaseSettings.SlotMode;
import millrace.testing.TestDatabase;
import millrace.testing.TestPostgres;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.slf4j.LoggerFactory;

class SessionTest {
    @Test
    void anAbortedSessionLeavesThePoolWithoutAWarning() {
        Thread test = Thread.currentThread();
        List<String> warnings = new ArrayList<>();
        var appender = new AppenderBase<ILoggingEvent>() {
            @Override
            protected void append(ILoggingEvent event) {
                if (Thread.currentThread().equals(test)) {
                    warnings.add(event.getFormattedMessage());
                }
            }
        };
        appender.start();
        var poolLog = (Logger) LoggerFactory.getLogger("com.zaxxer.hikari");
        try (TestDatabase db = TestPostgres.shared().createDatabase();
                Database database = Database.open(new DatabaseSettings(
                        db.url(), db.url(), 1, db.url().database(), false, false, SlotMode.PERMANENT))) {
            poolLog.addAppender(appender);
            try (Session session = database.querySession()) {
                session.begin("READ ONLY", "");
                session.abort();
            }
            try (Session next = database.querySession()) {
                assertThat(next.test("SELECT true")).isTrue();
            }
            assertThat(warnings).isEmpty();
        } finally {
            poolLog.detachAppender(appender);
        }
    }

    @Test
    void aConnectionThatIsLentAsItsPoolClosesIsAFailureOfTheDatabase() {
        DatabaseUrl url = TestPostgres.shared().url();
        HikariConfig config = Database.poolConfig(
                new DatabaseSettings(url, url, 1, "closing", false, false, SlotMode.PERMANENT), "closing", 1, 0);
        var pool = new AtomicReference<HikariDataSource>();
        // The pool tells this between choosing a connection and wrapping it.
        config.setMetricsTrackerFactory((_, _) -> new IMetricsTracker() {
            @Override
            public void recordConnectionAcquiredNanos(long nanos) {
                pool.get().close();
            }
        });
        pool.set(new HikariDataSource(config));
        assertThatThrownBy(() -> Database.session(pool.get()).execute("SELECT")).isInstanceOf(DatabaseException.class);
    }

    @Test
    void theTimeoutForConnectingLeavesStatementsAlone() {
        try (Session session = Session.open(TestPostgres.shared().url().withOption("connectTimeout", "1"))) {
            assertThat(session.test("SELECT true FROM pg_sleep(1.1)")).isTrue();
        }
    }

    /** A line has the local address second, and then sixth the kind of timer and its hundredths of a second. */
    @Test
    @EnabledOnOs(OS.LINUX)
    void aSilentServerIsProbedWithinAMinute() {
        try (var pool = new SessionPool(TestPostgres.shared().url(), "probed", 1, Duration.ofSeconds(30));
                Session session = pool.session()) {
            String port = session.query("SELECT inet_client_port()", row -> ":%04X".formatted(row.getInt(1)))
                    .getFirst();
            eventually(() -> {
                List<String> lines = new ArrayList<>();
                for (Path table : List.of(Path.of("/proc/net/tcp"), Path.of("/proc/net/tcp6"))) {
                    lines.addAll(Files.exists(table) ? Files.readAllLines(table) : List.of());
                }
                assertThat(lines.stream()
                                .map(line -> line.strip().split(" +", -1))
                                .filter(fields -> fields[1].endsWith(port) && fields[5].startsWith("02:"))
                                .map(fields -> Long.parseLong(fields[5].substring(3), 16)))
                        .anyMatch(hundredths -> hundredths < 6000);
            });
        }
    }
}

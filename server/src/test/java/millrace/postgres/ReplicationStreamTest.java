package millrace.postgres;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import millrace.change.Bookmark;
import millrace.change.ChangeSink;
import millrace.postgres.DatabaseSettings.SlotMode;
import millrace.testing.TestDatabase;
import millrace.testing.TestPostgres;
import org.junit.jupiter.api.Test;

class ReplicationStreamTest {
    @Test
    void nothingIsConfirmedUntilTheLastCommitThatWasReadHasComeAgain() throws Exception {
        try (TestDatabase db = TestPostgres.shared().createDatabase();
                Database database = Database.open(new DatabaseSettings(
                        db.url(), db.url(), 1, db.url().database(), false, false, SlotMode.PERMANENT));
                ReplicationConnection connection = ReplicationConnection.open(database)) {
            ReplicationConnection.Slot slot = connection.prepare(new Publication(database), false);
            // As with a restored backup, whose slot has far to go before it gets there.
            long far = slot.confirmed() + (1L << 40);
            var read = new Bookmark(slot.origin(), far, far - 1, 1);
            CompletableFuture<Void> stream = CompletableFuture.runAsync(
                    () -> {
                        try {
                            connection.stream(slot, read, far, (_, _, _) -> {}, () -> far, null);
                        } catch (IOException | InterruptedException e) {
                            throw new IllegalStateException(e);
                        }
                    },
                    Thread::startVirtualThread);

            eventually(() -> assertThat(db.rows("""
                    SELECT FROM pg_stat_replication JOIN pg_replication_slots ON active_pid = pid
                    WHERE database = current_database() AND write_lsn = '%s'""".formatted(Lsn.print(far)))).hasSize(1));
            assertThat(db.rows("""
                    SELECT flush_lsn IS NULL, confirmed_flush_lsn - '0/0'
                    FROM pg_stat_replication JOIN pg_replication_slots ON active_pid = pid
                    WHERE database = current_database()""")).containsExactly(List.of("t", Long.toString(slot.confirmed())));
            assertThat(stream).isNotDone();
        }
    }

    @Test
    void statusGoesOutWhileTheSinkStallsAndConfirmsOnlyWhatIsDurable() throws Exception {
        try (TestDatabase db = TestPostgres.shared().createDatabase()) {
            DatabaseUrl url = db.url().withOption("options", "-c wal_sender_timeout=2s");
            var settings = new DatabaseSettings(url, url, 1, url.database(), false, false, SlotMode.PERMANENT);
            db.execute("CREATE TABLE t (n int); CREATE PUBLICATION " + Publication.name(settings) + " FOR TABLE t");
            var stalled = new CountDownLatch(1);
            var delivered = new AtomicInteger();
            ChangeSink sink = (transactions, _, _) -> {
                if (delivered.addAndGet(transactions.size()) > 0) {
                    stalled.await();
                }
            };
            try (Database database = Database.open(settings);
                    ReplicationConnection connection = ReplicationConnection.open(database)) {
                ReplicationConnection.Slot slot = connection.prepare(new Publication(database), false);
                CompletableFuture<Void> stream = CompletableFuture.runAsync(
                        () -> {
                            try {
                                connection.stream(slot, slot.start(), slot.confirmed(), sink, () -> 0, null);
                            } catch (IOException | InterruptedException e) {
                                throw new IllegalStateException(e);
                            }
                        },
                        Thread::startVirtualThread);
                db.execute("INSERT INTO t VALUES (1)");
                eventually(() -> assertThat(delivered).hasPositiveValue());
                String stallStart = db.value("SELECT now()");

                eventually(() -> assertThat(db.rows("""
                        SELECT confirmed_flush_lsn - '0/0' FROM pg_stat_replication JOIN pg_replication_slots ON active_pid = pid
                        WHERE database = current_database() AND reply_time > '%s'::timestamptz + '3s'""".formatted(stallStart)))
                        .containsExactly(List.of(Long.toString(slot.confirmed()))));
                int before = delivered.get();
                stalled.countDown();
                db.execute("INSERT INTO t VALUES (2)");
                eventually(() -> assertThat(delivered).hasValueGreaterThan(before));
                assertThat(stream).isNotDone();
            }
        }
    }
}

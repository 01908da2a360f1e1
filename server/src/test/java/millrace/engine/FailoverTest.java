package millrace.engine;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import millrace.engine.ShapeService.Health;
import millrace.log.Disk;
import millrace.postgres.EmbeddedPostgres.Shutdown;
import millrace.testing.StrictClient;
import millrace.testing.TestDatabase;
import millrace.testing.TestPostgres;
import millrace.testing.TestServer;
import org.apache.commons.io.file.PathUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A real standby, with a synchronized copy of the slot, is promoted and takes over the primary's address. */
@Tag("long")
class FailoverTest {
    private TestPostgres primary;
    private TestPostgres standby;
    private TestDatabase db;
    private TestDatabase replica;
    private TestServer server;
    private StrictClient client;

    @BeforeEach
    void startPair() throws Exception {
        primary = TestPostgres.start("autovacuum=off");
        assumeTrue(primary.majorVersion() >= 17);
        db = primary.createDatabase();
        db.execute("CREATE TABLE orders (id int PRIMARY KEY, qty int)");
        standby = primary.startStandby();
        replica = TestDatabase.at(standby.url().withDatabase(db.url().database()));
        server = new TestServer(db).start();
        client = server.subscribe("orders");
        server.step("INSERT INTO orders VALUES (1, 1)", client);
        eventually(() -> {
            db.execute("SELECT pg_log_standby_snapshot()");
            awaitReplay();
            replica.execute("SELECT pg_sync_replication_slots()");
            assertThat(replica.rows("SELECT FROM pg_replication_slots WHERE synced AND NOT temporary"))
                    .hasSize(1);
        });
    }

    @AfterEach
    void stopPair() throws IOException {
        if (server != null) {
            server.close();
        }
        if (standby != null) {
            standby.close();
        }
        primary.close();
    }

    private void awaitReplay() {
        String end = db.value("SELECT pg_current_wal_flush_lsn()");
        eventually(() -> assertThat(replica.value("SELECT pg_last_wal_replay_lsn() >= '" + end + "'"))
                .isEqualTo("t"));
    }

    private void promote() throws IOException {
        assertThat(replica.value("SELECT pg_promote()")).isEqualTo("t");
        // Its own commits take the places in the WAL of any that were lost.
        replica.execute("INSERT INTO orders SELECT generate_series(100, 2000), 0");
        replica.disconnect();
        standby = standby.moveTo(primary.url().port());
        assertThat(db.value("SELECT timeline_id FROM pg_control_checkpoint()")).isEqualTo("2");
    }

    @ParameterizedTest(name = "Millrace is down meanwhile: {0}")
    @ValueSource(booleans = {false, true})
    void aStandbyThatHasEverythingKeepsTheHandle(boolean down) throws IOException {
        String handle = client.handle();
        server.step("INSERT INTO orders VALUES (2, 1); UPDATE orders SET qty = 2", client);
        if (down) {
            server.crash();
        }
        db.execute("INSERT INTO orders VALUES (3, 1)");
        primary.server().stop(Shutdown.FAST);
        promote();
        if (down) {
            server.start();
        }

        server.step("DELETE FROM orders WHERE id = 1", client);
        server.crashAndRestart();
        server.step("UPDATE orders SET qty = 3 WHERE id < 200", client);
        assertThat(client.handle()).isEqualTo(handle);
    }

    @ParameterizedTest(name = "Millrace is down meanwhile: {0}")
    @ValueSource(booleans = {false, true})
    void aStandbyThatWasBehindRetiresTheHandle(boolean down, @TempDir Path saved) throws Exception {
        server.crash();
        awaitReplay();
        standby.server().stop(Shutdown.FAST);
        Path store = server.dataDir.resolve("millrace/store");
        PathUtils.copyDirectory(store, saved);
        server.start();
        server.step("INSERT INTO orders VALUES (2, 1)", client);
        if (down) {
            // As if it died before its next checkpoint: the store ends before the fork, and what was served does not.
            server.crash();
            Disk.deleteTree(store);
            PathUtils.copyDirectory(saved, Files.createDirectory(store));
        }
        primary.server().stop(Shutdown.IMMEDIATE);
        standby.server().start();
        promote();
        if (down) {
            server.start();
        }

        EngineFixture.awaitRefetch(client);
        server.awaitHealth(Health.ACTIVE).step("DELETE FROM orders WHERE id = 1", client.converge());
        assertThat(client.rows()).noneMatch(row -> row.get("id").equals("2"));
    }
}

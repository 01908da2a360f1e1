package millrace.engine;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import millrace.engine.ShapeService.Health;
import millrace.postgres.SlotMonitor;
import millrace.testing.StrictClient;
import millrace.testing.TestDatabase;
import millrace.testing.TestPostgres;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.slf4j.LoggerFactory;

/** The slot neither holds WAL that nobody needs, nor needs an operator once Postgres has given up on it. */
@Tag("long")
class RetainedWalTest extends EngineFixture {
    private static final String TABLES = "CREATE TABLE orders (id int PRIMARY KEY); CREATE TABLE other (pad text)";
    private static final String BULK = "INSERT INTO other SELECT repeat('x', 1000) FROM generate_series(1, 20000)";
    private static final int MIB = 1 << 20;

    private static TestPostgres postgres;

    @BeforeAll
    static void startPostgres() {
        postgres = TestPostgres.start("max_slot_wal_keep_size=64MB");
    }

    @AfterAll
    static void stopPostgres() {
        postgres.close();
    }

    @Override
    TestDatabase createDatabase() {
        return postgres.createDatabase();
    }

    private String slot(String column) {
        return db.value("SELECT " + column + " FROM pg_replication_slots WHERE slot_name = '" + server.slot() + "'");
    }

    @Test
    void walThatNoShapeNeedsIsRetainedOnlyWhileATransactionIsOpen() throws SQLException {
        start(TABLES);
        server.subscribe("orders");
        try (TestDatabase neighbour = postgres.createDatabase();
                Connection open = begin("INSERT INTO other VALUES ('open')")) {
            db.execute(BULK);
            neighbour.execute(TABLES + ";" + BULK);
            eventually(() -> {
                assertThat(server.metric("replication.retained.wal.bytes")).isGreaterThan(38 * MIB);
                assertThat(server.metric("replication.lag.bytes")).isLessThan(MIB);
            });
            open.commit();
            eventually(() ->
                    assertThat(server.metric("replication.retained.wal.bytes")).isLessThan(MIB));
        }
    }

    @ParameterizedTest(name = "Millrace is down meanwhile: {0}")
    @ValueSource(booleans = {false, true})
    void anInvalidatedSlotIsReplaced(boolean down) throws SQLException {
        start(TABLES);
        StrictClient client = server.subscribe("orders");
        server.step("INSERT INTO orders VALUES (1)", client);
        // The open transaction pins the slot's start, however well Millrace keeps up.
        try (Connection open = begin("INSERT INTO orders VALUES (2)")) {
            if (down) {
                server.crash();
            }
            for (int segment = 0; segment < 7; segment++) {
                db.execute("INSERT INTO other VALUES ('x'); SELECT pg_switch_wal()");
            }
            db.execute("CHECKPOINT");
            open.commit();
        }
        if (down) {
            assertThat(slot("wal_status")).isEqualTo("lost");
            server.start();
        }

        awaitRefetch(client);
        server.awaitHealth(Health.ACTIVE).step("INSERT INTO orders VALUES (3)", client.converge());
        assertThat(client.rows()).hasSize(3);
        assertThat(slot("wal_status")).isEqualTo("reserved");
    }

    @Test
    void aSlotThatWaitsForATransactionNamesIt() throws SQLException {
        List<String> warnings = new CopyOnWriteArrayList<>();
        var appender = new AppenderBase<ILoggingEvent>() {
            @Override
            protected void append(ILoggingEvent event) {
                warnings.add(event.getFormattedMessage());
            }
        };
        appender.start();
        var log = (Logger) LoggerFactory.getLogger(SlotMonitor.class);
        log.addAppender(appender);
        db.execute(TABLES);
        try (Connection open = begin("INSERT INTO other VALUES ('open')")) {
            server.launch();
            String process = "process " + open.unwrap(PGConnection.class).getBackendPID() + " ";
            eventually(() -> assertThat(warnings).anyMatch(line -> line.contains(process)));
            open.commit();
            server.awaitHealth(Health.ACTIVE);
        } finally {
            log.detachAppender(appender);
        }
    }

    @Test
    void aSlotWithoutFailoverGainsItAndKeepsItsHandles() {
        assumeTrue(postgres.majorVersion() >= 17);
        start(TABLES);
        StrictClient client = server.subscribe("orders");
        server.crash();
        eventually(() -> assertThat(slot("active")).isEqualTo("f"));
        // A copy lacks the option.
        db.execute("SELECT pg_copy_logical_replication_slot('" + server.slot() + "', 'plain')");
        db.execute("SELECT pg_drop_replication_slot('" + server.slot() + "')");
        db.execute("SELECT pg_copy_logical_replication_slot('plain', '" + server.slot() + "')");
        assertThat(slot("failover")).isEqualTo("f");

        server.start().step("INSERT INTO orders VALUES (1)", client);
        assertThat(slot("failover")).isEqualTo("t");
    }
}

package millrace.cli;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.FutureTask;
import millrace.postgres.DatabaseUrl;
import millrace.testing.TestDatabase;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** SIGTERM, sent to a real process while it has work of every kind under way. */
@Tag("long")
class DrainTest extends ProcessFixture {
    private static final String EVENT = """
            {"op":"c","after":{"id":1},"source":{"connector":"postgresql","table":"things","lsn":10}}""";

    private Connection session() throws Exception {
        int sqlPort = Integer.parseInt(server.await("can connect at 127.0.0.1:(\\d+)"));
        return TestDatabase.at(new DatabaseUrl(
                        "127.0.0.1", sqlPort, db.url().database(), db.url().options()))
                .connect();
    }

    private static void run(Connection session, String sql) throws SQLException {
        try (Statement statement = session.createStatement()) {
            statement.execute(sql);
        }
    }

    @Test
    void whatIsUnderWayFinishesAndNothingElseStarts() throws Exception {
        db.execute("CREATE TABLE notes (id int PRIMARY KEY); CREATE TABLE big (id int PRIMARY KEY, pad text);"
                + "INSERT INTO big SELECT i, repeat('x', 1000) FROM generate_series(1, 8000) i");
        serve(List.of(), "--sql-port", "0", "--push-secret", "s", "--drain-timeout", "10min");
        RawClient waiting = connect().get(live("notes"));
        RawClient slow = connect().get("/v1/shape?table=big&offset=-1");
        assertThat(slow.head()).startsWith("HTTP/1.1 200");
        RawClient push = connect()
                .send("POST /v1/push/shop?secret=s&key=id HTTP/1.1\r\nhost: test\r\n"
                        + "expect: 100-continue\r\ncontent-length: " + EVENT.length() + "\r\n\r\n");
        assertThat(push.head()).startsWith("HTTP/1.1 100");
        try (Connection idle = session();
                Connection writing = session();
                Connection subscribed = session()) {
            run(idle, "CREATE LIVE VIEW total AS SELECT count(*) FROM notes");
            run(writing, "BEGIN; INSERT INTO notes VALUES (1)");
            var subscription = new FutureTask<>(() -> catchThrowable(() -> run(subscribed, "SUBSCRIBE total")));
            Thread.startVirtualThread(subscription);
            eventually(() -> assertThat(metric("millrace_sql_subscriptions")).isEqualTo(1));

            server.terminate();
            assertThat(waiting.rest()).startsWith("HTTP/1.1 200").contains("up-to-date");
            assertThat(fetch("/v1/health")).contains(" 503 ", "{\"status\":\"stopping\"}");
            assertThat(fetch("/v1/shape?table=notes&offset=-1")).contains(" 503 ", "retry-after");
            assertThat(subscription.get()).hasMessageContaining("Millrace is stopping");
            assertThatThrownBy(this::session).hasMessageContaining("Millrace is stopping");
            eventually(() -> assertThat(idle.isValid(10)).isFalse());

            assertThat(push.send(EVENT).rest()).startsWith("HTTP/1.1 200").contains("\"applied\":1");
            assertThat(slow.rest()).contains("\"id\":\"8000\"").endsWith("]");
            run(writing, "INSERT INTO notes VALUES (2)");
            run(writing, "COMMIT");
            assertThat(server.awaitExit()).isEqualTo(143);
        }
        assertThat(db.value("SELECT count(*) FROM notes")).isEqualTo("2");
        assertThat(server.output()).doesNotContain("Cutting off", "ERROR");
    }

    @Test
    void aTransactionThatOutlastsTheTimeoutIsRolledBack() throws Exception {
        db.execute("CREATE TABLE notes (id int PRIMARY KEY)");
        serve(List.of(), "--sql-port", "0", "--drain-timeout", "200ms");
        try (Connection writing = session()) {
            run(writing, "BEGIN; INSERT INTO notes VALUES (1)");
            server.terminate();
            assertThat(server.awaitExit()).isEqualTo(143);
            assertThatThrownBy(() -> run(writing, "COMMIT")).isInstanceOf(SQLException.class);
        }
        assertThat(server.output()).contains("Cutting off");
        assertThat(db.value("SELECT count(*) FROM notes")).isEqualTo("0");
    }

    @Test
    void duringTheDelayOnlyHealthChanges() throws Exception {
        db.execute("CREATE TABLE notes (id int PRIMARY KEY)");
        serve(List.of(), "--drain-delay", "10min");
        server.terminate();
        eventually(() -> assertThat(fetch("/v1/health")).contains(" 503 ", "stopping"));
        assertThat(shape("notes", "true").status()).isEqualTo(200);
    }

    @Test
    void aCheckOfLiveViewsThatWaitsForPostgresDoesNotHoldUpTheExit() throws Exception {
        serve(List.of(), "--sql-port", "0");
        try (Connection locking = db.connect()) {
            run(locking, "BEGIN; LOCK TABLE pg_catalog.pg_description");
            eventually(() -> assertThat(
                            db.rows(
                                    "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%millrace_live_view%'"))
                    .isNotEmpty());
            server.terminate();
            assertThat(server.awaitExit()).isEqualTo(143);
        }
        assertThat(server.output()).doesNotContain("ERROR", "Exception");
    }
}

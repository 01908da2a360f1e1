package millrace.cli;

import static java.util.stream.Collectors.joining;
import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import millrace.testing.Reply;
import millrace.testing.StrictClient;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A real process with a small heap meets rows on either side of its limit, which is 16 MiB. */
class LargeRowTest extends ProcessFixture {
    private static final String LARGER_THAN_THE_HEAP = "repeat('x', 130 << 20)";

    private RawClient bystander;

    @BeforeEach
    void start() throws Exception {
        db.execute("""
                CREATE TABLE files (id int PRIMARY KEY, body text); INSERT INTO files VALUES (1, 'small');
                CREATE TABLE shown (id int PRIMARY KEY, name text); CREATE TABLE notes (id int PRIMARY KEY);
                CREATE VIEW sizes AS SELECT id, length(body) FROM files""");
        serve(List.of("-Xmx128m", "-XX:+UseG1GC", "-XX:+ExitOnOutOfMemoryError", "-XX:+UseCompactObjectHeaders"));
        bystander = connect().get(live("notes"));
    }

    @AfterEach
    void otherTablesGoOn() throws IOException {
        db.execute("INSERT INTO notes VALUES (1)");
        assertThat(bystander.head()).as(server.output()).startsWith("HTTP/1.1 200");
        assertThat(server.output()).doesNotContain("OutOf", "ERROR");
    }

    private StrictClient client(Map<String, String> shape) {
        return new StrictClient(() -> "http://127.0.0.1:" + port, db, shape).catchUp();
    }

    private void assertRefused(String table, String where) {
        eventually(() -> {
            Reply reply = shape(table, where);
            assertThat(reply.status()).as(server.output()).isEqualTo(503);
            assertThat(reply.body()).contains("A row is too large", "16 MiB", "-Xmx");
        });
    }

    @Test
    void aRowLargerThanTheHeapStopsOnlyTheShapesThatHaveIt() throws IOException {
        StrictClient whole = client(Map.of("table", "files"));
        StrictClient keys = client(Map.of("table", "files", "columns", "id"));
        StrictClient others = client(Map.of("table", "files", "where", "id <> 2"));

        db.execute("INSERT INTO files VALUES (2, %s), (3, 'after')".formatted(LARGER_THAN_THE_HEAP));
        assertRefused("files", "id > 0");
        assertThat(keys.converge().rows()).hasSize(3);
        assertThat(others.converge().rows()).hasSize(2);
        assertThat(server.output()).contains("a change of one row was too large");

        db.execute("TRUNCATE files; INSERT INTO files VALUES (4, 'small again')");
        assertThat(whole.converge().rows()).hasSize(1);

        // The guard names every column.
        db.execute(IntStream.range(0, 1600)
                .mapToObj(n -> "c" + n + " text")
                .collect(joining(", ", "CREATE TABLE wide (", ")")));
        assertThat(shape("wide", "true").status()).isEqualTo(200);
    }

    @Tag("long")
    @Test
    void changesAtTheLimitArriveAndLeaveTheHeapFree() {
        StrictClient client = client(Map.of("table", "files"));
        db.execute("INSERT INTO files VALUES (2, repeat('x', (16 << 20) - 1000))");
        client.converge();
        db.execute("DELETE FROM files WHERE id = 2; INSERT INTO files VALUES (3, repeat('x', (8 << 20) - 1000))");
        db.execute("UPDATE files SET body = body || 'y' WHERE id = 3");
        assertThat(client.converge().refetches()).isZero();
        eventually(() ->
                assertThat(memory() - metric("jvm_buffer_memory_used_bytes")).isLessThan(24 << 20));
    }

    @Tag("long")
    @ParameterizedTest
    @ValueSource(strings = {"repeat('x', 17 << 20)", "repeat(chr(1), 8 << 20)", LARGER_THAN_THE_HEAP})
    void movesViewsAndSubqueriesThatMeetOneFailByName(String value) {
        db.execute("INSERT INTO files VALUES (2, %s)".formatted(value));
        assertRefused("sizes", "true");
        assertRefused("shown", "name IN (SELECT body FROM files)");

        String permitted = "id IN (SELECT id FROM shown)";
        StrictClient client = client(Map.of("table", "files", "where", permitted));
        db.execute("INSERT INTO shown VALUES (2)");
        assertRefused("files", permitted);

        db.execute("UPDATE files SET body = 'small' WHERE id = 2");
        assertThat(client.converge().rows()).hasSize(1);
        eventually(() -> assertThat(shape("sizes", "true").status()).isEqualTo(200));
    }
}

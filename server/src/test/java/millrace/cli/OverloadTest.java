package millrace.cli;

import static java.util.stream.Collectors.joining;
import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import millrace.log.Disk;
import millrace.testing.Reply;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A real process with a small heap is given more of each thing than it can hold. It must refuse, and then recover. */
@Tag("long")
class OverloadTest extends ProcessFixture {
    private static final Path SOCKETS = Path.of("/proc/net/tcp");

    @BeforeEach
    void start() throws Exception {
        db.execute(
                "CREATE TABLE notes (id int PRIMARY KEY, body text); CREATE TABLE big (id int PRIMARY KEY, pad text);"
                        + "INSERT INTO big SELECT i, repeat('x', 1000) FROM generate_series(1, 8000) i");
        launch(2);
    }

    /** Each core has buffers and workers of its own. */
    private void launch(int cores) throws Exception {
        serve(
                List.of(
                        "-Xmx96m",
                        "-XX:+ExitOnOutOfMemoryError",
                        "-XX:+UseCompactObjectHeaders",
                        "-XX:ActiveProcessorCount=" + cores,
                        "-Djava.io.tmpdir=" + Files.createDirectories(dir.resolve("tmp"))),
                "--send-timeout",
                "10min");
    }

    private void assertRecovers() throws IOException {
        hangUp();
        eventually(() -> assertThat(shape("notes", "true").status()).isEqualTo(200));
        eventually(() -> assertThat(metric("millrace_http_client_memory_bytes")).isLessThan(1 << 20));
        assertThat(server.output()).doesNotContain("OutOf", "ERROR");
    }

    /** Opens so many connections that send the same, and checks that some are refused as they should be. */
    private void crowd(int count, String request) throws IOException {
        for (int i = 0; i < count; i++) {
            try {
                connect().send(request);
            } catch (SocketException turnedAway) {
                // It was refused before it had sent everything.
            }
        }
        Set<String> refusals = new HashSet<>();
        eventually(() -> {
            for (RawClient client : List.copyOf(clients)) {
                String head = answerOf(client);
                if (head.startsWith("HTTP/1.1 5")) {
                    refusals.add(head);
                }
            }
            assertThat(refusals).as(server.output()).isNotEmpty();
        });
        assertThat(refusals).allMatch(head -> head.startsWith("HTTP/1.1 503") && head.contains("retry-after: "));
        assertRecovers();
    }

    private static String answerOf(RawClient client) throws IOException {
        try {
            return client.hasAnswer() ? client.head() : "";
        } catch (SocketException reset) {
            return "";
        }
    }

    @Test
    void tooManyClientsOfEachKindAreRefused() throws IOException {
        String live = live("notes");
        String end = " HTTP/1.1\r\nhost: test\r\n";
        crowd(7000, "GET " + live + end + "\r\n");
        crowd(7000, "GET " + live + "&live_sse=true" + end + "\r\n");
        crowd(1000, "GET " + live + "&pad=" + "x".repeat(200_000) + end + "\r\n");
        crowd(1000, "GET /v1/shape?" + "x".repeat(200_000));
        crowd(500, "GET /v1/shape" + end + "a:b\r\n".repeat(12_000));
        crowd(
                200,
                "POST /v1/shape?table=notes&offset=-1" + end + "content-length: 1000000\r\n\r\n" + " ".repeat(900_000));
        crowd(200, "GET /v1/shape?table=notes&offset=-1&where=id+IN+(" + "1,".repeat(30_000) + "2)" + end + "\r\n");
    }

    @Test
    void aCrowdedServerIsStillHealthy() throws IOException {
        String live = live("notes");
        for (int i = 0; i < 5300; i++) {
            connect().get(live);
        }
        assertThat(fetch("/v1/shape?table=notes&offset=-1")).contains(" 503 ", "as many clients");
        assertThat(fetch("/v1/health")).contains(" 200 ");
        assertThat(metric("millrace_http_connections")).isGreaterThan(4000);
    }

    @Test
    void shapesAreRefusedOnceTheHeapIsFullAndTheOthersGoOn() throws IOException {
        RawClient waiting = connect().get(live("notes"));
        Reply reply;
        int made = 0;
        do {
            int first = 3000 * made++;
            reply = shape(
                    "notes",
                    IntStream.range(first, first + 3000)
                            .mapToObj(Integer::toString)
                            .collect(joining(",", "id IN (", ")")));
        } while (reply.status() == 200);
        assertThat(reply.status()).isEqualTo(503);
        assertThat(reply.body()).contains("no room for another shape");
        assertThat(made).isGreaterThan(20);

        db.execute("INSERT INTO notes VALUES (1, 'still here')");
        assertThat(waiting.head()).startsWith("HTTP/1.1 200");
        assertRecovers();
    }

    @Test
    void aSubqueryThatDoesNotFitIsRefusedWhetherItLoadsOrGrows() throws IOException {
        db.execute("CREATE TABLE many (name text)");
        String where = "body IN (SELECT name FROM many)";
        assertThat(shape("notes", where).status()).isEqualTo(200);

        db.execute("INSERT INTO many SELECT md5(i::text) FROM generate_series(1, 1200000) i");
        eventually(() -> assertThat(server.output()).contains("no room for more of a subquery's values"));
        eventually(() -> {
            Reply reply = shape("notes", where);
            assertThat(reply.body()).contains("no room for the subquery's values");
            assertThat(reply.status()).isEqualTo(503);
        });
        assertRecovers();
    }

    /** Gives requests for a page of 9 MB, which differs for each and is in no file. */
    private List<String> backlogs(int count) {
        List<String> targets = IntStream.range(9000, 9000 + count)
                .mapToObj(i -> "/v1/shape?table=notes&offset=0_inf&where=id!=%d&handle=%s"
                        .formatted(i, shape("notes", "id!=" + i).electric("handle")))
                .toList();
        db.execute("INSERT INTO notes SELECT i, repeat('x', 1000) FROM generate_series(1, 8000) i");
        eventually(() -> assertThat(fetch(targets.getLast())).contains("\"id\":\"8000\""));
        return targets;
    }

    @Test
    void manyClientsCanCatchUpAtOnce() throws Exception {
        server.close();
        launch(32);
        for (String target : backlogs(32)) {
            connect().get(target);
        }
        for (RawClient client : clients) {
            assertThat(client.head()).as(server.output()).startsWith("HTTP/1.1 200");
        }
        assertRecovers();
    }

    @Test
    void aResponseThatFitsNeitherMemoryNorATemporaryFileIsRefused() throws IOException {
        List<String> targets = backlogs(4);
        Disk.deleteTree(dir.resolve("tmp"));
        List<String> heads = new ArrayList<>();
        for (String target : targets) {
            heads.add(connect().get(target).head());
        }
        assertThat(heads).anyMatch(head -> head.startsWith("HTTP/1.1 503") && head.contains("retry-after: "));
        assertRecovers();
    }

    @Test
    void aStalledReaderCostsAFixedLittle() throws Exception {
        int readers = 1000;
        assertThat(shape("big", "true").body()).hasSizeGreaterThan(8_000_000);
        double before = memory();
        for (int i = 0; i < readers; i++) {
            assertThat(connect().get("/v1/shape?table=big&where=true&offset=-1").head())
                    .startsWith("HTTP/1.1 200");
        }
        double each = (memory() - before) / readers;
        System.out.printf("Heap and direct memory for each stalled reader: %.0f bytes%n", each);
        assertThat(each).isLessThan(8 << 10);
        if (Files.exists(SOCKETS)) {
            long unsent = unsentBytes() / readers;
            System.out.printf("The kernel's buffer for each: %d bytes%n", unsent);
            assertThat(unsent).isPositive().isLessThan(512 << 10);
        }
        assertRecovers();
    }

    /** Each line has the local address second, and the send queue's length at the start of the fifth field. */
    private long unsentBytes() throws IOException {
        long total = 0;
        for (Path table : List.of(SOCKETS, SOCKETS.resolveSibling("tcp6"))) {
            for (String line : Files.exists(table) ? Files.readAllLines(table) : List.<String>of()) {
                String[] fields = line.strip().split(" +", -1);
                total += fields[1].endsWith(":%04X".formatted(port)) ? Long.parseLong(fields[4], 0, 8, 16) : 0;
            }
        }
        return total;
    }
}

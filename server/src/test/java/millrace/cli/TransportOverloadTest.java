package millrace.cli;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.handler.codec.http2.Http2Headers;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import millrace.testing.RawHttp2;
import millrace.testing.TestCertificate;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** As {@link OverloadTest}, over TLS and HTTP/2, whose clients cost more. */
@Tag("long")
class TransportOverloadTest extends ProcessFixture {
    private static final String PAID = "millrace_http_client_memory_bytes";

    private void start(boolean encrypted) throws Exception {
        db.execute("CREATE TABLE notes (id int PRIMARY KEY); CREATE TABLE big (id int PRIMARY KEY, pad text);"
                + "INSERT INTO big SELECT i, repeat('x', 1000) FROM generate_series(1, 8000) i");
        var flags = new ArrayList<>(List.of("--send-timeout", "10min", "--read-timeout", "10min"));
        if (encrypted) {
            var pem = TestCertificate.forLoopback(dir.resolve("tls"));
            tls = pem.trust();
            flags.addAll(List.of("--tls-cert=" + pem.certificate(), "--tls-key=" + pem.key()));
        }
        serve(
                List.of("-Xmx64m", "-XX:+ExitOnOutOfMemoryError", "-XX:+UseCompactObjectHeaders"),
                flags.toArray(String[]::new));
    }

    private RawHttp2 connectHttp2() throws IOException {
        clients.add(new RawClient(port, tls, "h2"));
        return new RawHttp2(clients.getLast().socket());
    }

    private void assertRecovers() throws IOException {
        hangUp();
        eventually(() -> {
            try {
                assertThat(fetch("/v1/shape?table=notes&offset=-1")).contains(" 200 ");
                assertThat(metric(PAID)).isLessThan(1 << 20);
            } catch (IOException turnedAway) {
                throw new AssertionError(server.output(), turnedAway);
            }
        });
        assertThat(server.output()).doesNotContain("OutOf", "ERROR", "unexpected");
    }

    private void assertPaidFor(long heapBefore) throws IOException {
        assertThat(server.liveHeapBytes() - heapBefore).isPositive().isLessThan((long) metric(PAID));
    }

    @Test
    void encryptedClientsThatWaitOrStallAreRefused() throws Exception {
        start(true);
        String live = live("notes");
        long before = server.liveHeapBytes();
        for (int i = 0; i < 400; i++) {
            connect().get(live);
        }
        assertThat(clients.getLast().head()).startsWith("HTTP/1.1 503").contains("retry-after: ");
        assertPaidFor(before);
        db.execute("INSERT INTO notes VALUES (1)");
        assertThat(clients.getFirst().head()).startsWith("HTTP/1.1 200");
        assertRecovers();

        String head;
        do {
            head = connect().get("/v1/shape?table=big&offset=-1").head();
        } while (head.startsWith("HTTP/1.1 200") && clients.size() < 400);
        assertThat(head).startsWith("HTTP/1.1 503").contains("retry-after: ");
        assertThat(clients).hasSizeGreaterThan(50);
        assertRecovers();
    }

    @ParameterizedTest(name = "encrypted: {0}")
    @ValueSource(booleans = {false, true})
    void tooManyStreamsOfEachKindAreRefused(boolean encrypted) throws Exception {
        start(encrypted);
        String live = live("notes");
        long before = server.liveHeapBytes();
        for (int socket = 0; socket < 2; socket++) {
            RawHttp2 client = connectHttp2();
            for (int i = 0; i < 999; i++) {
                client.get(live);
            }
            assertThat(client.get("/").head().status()).hasToString("200");
        }
        assertPaidFor(before);
        assertRecovers();

        for (String target : List.of(live, live + "&live_sse=true", "/v1/shape?table=big&offset=-1")) {
            assertRefusal(crowd(target));
            assertRecovers();
        }

        // Each would keep a copy of its own.
        for (int socket = 0; socket < 5; socket++) {
            try {
                RawHttp2 client = connectHttp2();
                for (int i = 0; i < 1000; i++) {
                    client.get("/metrics");
                }
                client.head();
            } catch (IOException turnedAway) {
                // Not even the reserve has room.
            }
        }
        assertRecovers();
    }

    /** Gives the first answer that is not a success. */
    private Http2Headers crowd(String target) throws IOException {
        for (int socket = 0; socket < 50; socket++) {
            RawHttp2 client = connectHttp2();
            for (int i = 0; i < 200; i++) {
                client.get(target);
            }
            client.get("/v1/shape");
            for (Http2Headers head = client.head(); !head.status().toString().equals("400"); head = client.head()) {
                if (!head.status().toString().equals("200")) {
                    return head;
                }
            }
        }
        throw new AssertionError("None was refused");
    }

    private static void assertRefusal(Http2Headers head) {
        assertThat(head.status()).hasToString("503");
        assertThat(head.get("retry-after")).isNotNull();
    }

    @ParameterizedTest(name = "encrypted: {0}")
    @ValueSource(booleans = {false, true})
    void headersThatNeverEndDoNotFillTheMemory(boolean encrypted) throws Exception {
        start(encrypted);
        RawClient waiting = connect().get(live("notes"));
        for (int i = 0; i < 300; i++) {
            try {
                connectHttp2().begin("/?" + "X".repeat(300_000));
            } catch (IOException turnedAway) {
                // It was closed before it had sent everything.
            }
        }
        db.execute("INSERT INTO notes VALUES (1)");
        assertThat(waiting.head()).startsWith("HTTP/1.1 200");
        assertRecovers();
        assertThat(metric("millrace_http_turned_away_total")).isGreaterThan(200);
    }
}

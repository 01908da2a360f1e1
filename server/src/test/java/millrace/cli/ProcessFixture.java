package millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import millrace.testing.Reply;
import millrace.testing.TestDatabase;
import millrace.testing.TestPostgres;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

/** A database, a real server process that the test starts on it, and clients that are closed afterwards. */
abstract class ProcessFixture {
    @TempDir
    Path dir;

    final TestDatabase db = TestPostgres.shared().createDatabase();
    final List<RawClient> clients = new ArrayList<>();
    MillraceProcess server;
    int port;

    /** Null for cleartext. */
    SSLContext tls;

    void serve(List<String> javaOptions, String... flags) throws Exception {
        var args = new ArrayList<>(List.of(
                "serve",
                "--database-url",
                db.url().toLibpqUrl(),
                "--stream-id",
                db.url().database(),
                "--insecure",
                "--port",
                "0",
                "--long-poll-timeout",
                "10min"));
        args.addAll(List.of(flags));
        server = new MillraceProcess(dir, javaOptions, args.toArray(String[]::new));
        port = Integer.parseInt(server.await("https?://127.0.0.1:(\\d+)"));
        server.await("(Following the database)");
    }

    RawClient connect() throws IOException {
        clients.add(new RawClient(port, tls, "http/1.1"));
        return clients.getLast();
    }

    String fetch(String target) throws IOException {
        try (var client = new RawClient(port, tls, "http/1.1")) {
            return client.send("GET " + target + " HTTP/1.0\r\n\r\n").rest();
        }
    }

    Reply shape(String table, String where) {
        return Reply.to("GET", "http://127.0.0.1:" + port, Map.of("table", table, "where", where, "offset", "-1"));
    }

    /** A request that waits for the first change to a table. */
    String live(String table) throws IOException {
        String shape = "/v1/shape?where=true&table=" + table;
        Matcher handle = Pattern.compile("electric-handle: (\\S+)").matcher(fetch(shape + "&offset=-1"));
        assertThat(handle.find()).isTrue();
        return shape + "&live=true&offset=0_inf&handle=" + handle.group(1);
    }

    double metric(String prefix) throws IOException {
        return fetch("/metrics")
                .lines()
                .filter(line -> line.startsWith(prefix))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
                .sum();
    }

    /** Live objects, and direct buffers. */
    double memory() throws Exception {
        Path jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd");
        Process histogram =
                new ProcessBuilder(jcmd.toString(), Long.toString(server.pid()), "GC.class_histogram").start();
        Matcher total = Pattern.compile("Total +\\d+ +(\\d+)")
                .matcher(new String(histogram.getInputStream().readAllBytes(), UTF_8));
        assertThat(total.find()).isTrue();
        return Long.parseLong(total.group(1)) + metric("jvm_buffer_memory_used_bytes");
    }

    void hangUp() throws IOException {
        for (RawClient client : clients) {
            client.close();
        }
        clients.clear();
    }

    @AfterEach
    void stop() throws IOException {
        hangUp();
        if (server != null) {
            server.close();
        }
        db.close();
    }
}

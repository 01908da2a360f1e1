package millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.util.ArrayList;
import java.util.List;
import millrace.postgres.DatabaseUrl;
import millrace.testing.TestPostgres;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CommandsTest {
    private static final int SIGTERM_STATUS = 143;

    @TempDir
    Path dir;

    @Test
    void theDemosCommandsWorkAsPrintedAndASecondRunKeepsTheData() throws Exception {
        String handle;
        try (var dev = new MillraceProcess(dir, "dev", "--port", "0")) {
            HttpResponse<String> first = get(dev.await("curl -i '(.*)'"));
            assertThat(first.body()).contains("Add a dark theme").doesNotContain("Export payments");
            handle = first.headers().firstValue("electric-handle").orElseThrow();

            assertThat(get(dev.await("curl '(.*issue_cards.*)'")).body())
                    .contains("\"assignee\":\"designer\",\"comments\":\"1\"");
            assertThat(get(dev.await("curl '(.*project_totals.*)'")).body())
                    .contains("\"issues\":\"4\",\"open\":\"2\"");
            try (var explain =
                    new MillraceProcess(dir, "explain", "issue_cards", "--database-url", dev.await("psql '(.*)' -c"))) {
                assertThat(explain.awaitExit()).as(explain.output()).isZero();
                assertThat(explain.output())
                        .containsSubsequence("Key: (id)", "As written", "Apply", "Optimised", "Dataflow", "HalfJoin")
                        .contains("shared with public.project_totals");
            }

            DatabaseUrl url = DatabaseUrl.parse(dev.await("psql '(.*)' -c"));
            try (var connection = DriverManager.getConnection(url.jdbcUrl(), url.properties());
                    var statement = connection.createStatement()) {
                statement.execute(dev.await("psql .* -c \"(.*)\""));
            }

            DatabaseUrl port = DatabaseUrl.parse(dev.await("(?m)psql '([^']*)'$"));
            try (var connection = DriverManager.getConnection(port.jdbcUrl(), port.properties());
                    var statement = connection.createStatement()) {
                statement.execute(dev.await("(CREATE LIVE VIEW .*)"));
                connection.setAutoCommit(false);
                statement.setFetchSize(1);
                assertThat(statement.executeQuery(dev.await("(SUBSCRIBE .*)")).next())
                        .isTrue();
            }

            List<ProcessHandle> postgres = dev.terminate();
            assertThat(dev.awaitExit()).isEqualTo(SIGTERM_STATUS);
            assertThat(postgres).isNotEmpty().noneMatch(ProcessHandle::isAlive);
            assertThat(dev.output()).doesNotContain("WARN", "ERROR", "Exception");
        }
        try (var dev = new MillraceProcess(dir, "dev", "--port", "0")) {
            String shape = dev.await("curl -i '(.*)&offset=-1'");
            HttpResponse<String> page = get(shape + "&offset=-1");
            assertThat(page.headers().firstValue("electric-handle")).contains(handle);
            for (int pages = 0; pages < 3 && !page.body().contains("Hello from psql"); pages++) {
                String offset = page.headers().firstValue("electric-offset").orElseThrow();
                page = get(shape + "&live=true&handle=" + handle + "&offset=" + offset);
            }
            assertThat(page.body()).contains("Hello from psql");
            dev.terminate();
            dev.awaitExit();
        }
    }

    @Test
    void servingLogsNoSecretOrRawTextAndDeletesTemporaryStorage() throws Exception {
        try (var database = TestPostgres.shared().createDatabase()) {
            database.execute("CREATE TABLE notes (id int PRIMARY KEY); INSERT INTO notes VALUES (4711)");
            database.execute("CREATE TABLE \"two\nlines\" (id int PRIMARY KEY)");
            try (var serve =
                    serve(database.url(), "--port=0", "--log-level=debug", "--temporary-storage", "--no-console")) {
                String base = serve.await("(http://[0-9.:]+)");
                for (int tries = 0;
                        tries < 600 && !get(base + "/v1/health").body().contains("active");
                        tries++) {
                    Thread.sleep(100);
                }
                String shape = base + "/v1/shape?table=notes&offset=-1";
                assertThat(get(shape).statusCode()).isEqualTo(401);
                assertThat(get(shape + "&secret=hunter2").body()).contains("4711");
                get(base + "/v1/shape?table=%22two%0Alines%22&offset=-1&secret=hunter2");
                assertThat(serve.await("Published public.(two.*)")).isEqualTo("two\\nlines");
                assertThat(get(base + "/metrics").body()).contains("jvm_memory_used_bytes");
                assertThat(get(base + "/console").statusCode()).isEqualTo(404);
                Path storage = Path.of(serve.await("its data in (.*)"));
                assertThat(storage).isNotEmptyDirectory();

                serve.terminate();
                assertThat(serve.awaitExit()).isEqualTo(SIGTERM_STATUS);
                assertThat(storage).doesNotExist();
                assertThat(serve.output())
                        .doesNotContain("hunter2", database.url().options().get("password"));
            }
        }
    }

    @Test
    void aWrongPasswordGetsOneLine() throws Exception {
        try (var serve = serve(TestPostgres.shared().url().withOption("password", "hunter2"), "--port=0")) {
            assertThat(serve.awaitExit()).isEqualTo(1);
            assertThat(serve.output()).hasLineCount(1).contains("password").doesNotContain("hunter2");
        }
    }

    @Test
    void aPortInUseGetsOneLine() throws Exception {
        try (var database = TestPostgres.shared().createDatabase();
                var taken = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.1"));
                var serve = serve(database.url(), "--port=" + taken.getLocalPort(), "--log-level=warning")) {
            assertThat(serve.awaitExit()).isEqualTo(1);
            assertThat(serve.output()).hasLineCount(1).contains(String.valueOf(taken.getLocalPort()));
        }
    }

    private MillraceProcess serve(DatabaseUrl url, String... flags) throws IOException {
        List<String> args = new ArrayList<>(
                List.of("serve", "--database-url=" + url.toLibpqUrl(), "--stream-id=commands", "--secret=hunter2"));
        args.addAll(List.of(flags));
        return new MillraceProcess(dir, args.toArray(String[]::new));
    }

    static HttpResponse<String> get(String url) throws IOException, InterruptedException {
        try (var client =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build()) {
            return client.send(HttpRequest.newBuilder(URI.create(url)).build(), HttpResponse.BodyHandlers.ofString());
        }
    }
}

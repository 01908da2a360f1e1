package millrace.console;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import millrace.push.PushSettings;
import millrace.testing.TestDatabase;
import millrace.testing.TestPostgres;
import millrace.testing.TestServer;

/** A server with a secret, over tables whose names and values look like markup. */
final class ConsoleFixture implements AutoCloseable {
    static final String SECRET = "sésame + 100% ☂";
    static final String MARKUP = "<img src=x onerror=alert(1)>";
    static final String ODD_TABLE = "\"" + MARKUP + "\"";
    static final String ODD_VIEW = "\"<script>alert(2)</script>\"";
    static final String ODD_PUSHED = "<b>pushed</b>";
    static final String MEMBERSHIP = "project IN (SELECT project FROM members WHERE who = '" + MARKUP + "')";

    private static final String PUSH_SECRET = "push-secret";

    final TestDatabase database = TestPostgres.shared().createDatabase();
    final TestServer server = new TestServer(database);

    private final HttpClient client =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    ConsoleFixture() {
        database.execute("""
                CREATE TABLE projects (id int PRIMARY KEY, name text);
                CREATE TABLE issues (id int PRIMARY KEY, project int, title text);
                CREATE TABLE members (project int, who text, PRIMARY KEY (project, who));
                CREATE TABLE %1$s (id int PRIMARY KEY, "<b>bold</b>" text, __proto__ text);
                CREATE VIEW cards AS SELECT i.id, i.title, p.name FROM issues i JOIN projects p ON p.id = i.project;
                CREATE VIEW %2$s AS
                    SELECT p.name, count(*) FROM issues i JOIN projects p ON p.id = i.project
                    WHERE i.title <> '%3$s' GROUP BY p.name;
                INSERT INTO projects VALUES (1, 'one'), (2, 'two');
                INSERT INTO issues SELECT n, 1 + n %% 2, 'Issue ' || n FROM generate_series(1, 500) n;
                INSERT INTO members VALUES (1, '%3$s'), (2, '%3$s');
                INSERT INTO %1$s VALUES (1, '%3$s', 'plain')
                """.formatted(ODD_TABLE, ODD_VIEW, MARKUP));
        server.secret = SECRET;
        server.push = new PushSettings(PUSH_SECRET, List.of());
        server.start();
    }

    /** After the path come names and values of headers. */
    HttpResponse<String> get(String path, String... headers) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(server.base() + path));
        return send(headers.length == 0 ? request : request.headers(headers));
    }

    /** With the secret. After the route's name come names and values of parameters. */
    HttpResponse<String> api(String name, String... parameters) {
        var query = new StringJoiner("&");
        for (int i = 0; i < parameters.length; i += 2) {
            query.add(encode(parameters[i]) + "=" + encode(parameters[i + 1]));
        }
        return get("/console/api/" + name + "?" + query, "authorization", "Bearer " + encode(SECRET));
    }

    JsonNode report(String name, String... parameters) {
        HttpResponse<String> response = api(name, parameters);
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
        return parse(response.body());
    }

    /** Makes a shape, and gives its handle once it has loaded. */
    String open(String table, String... parameters) {
        List<String> query = new ArrayList<>(List.of(parameters));
        query.addAll(List.of("table", table, "offset", "-1"));
        HttpResponse<String> response = api("shape", query.toArray(String[]::new));
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
        return response.headers().firstValue("electric-handle").orElseThrow();
    }

    void push() {
        String event = """
                {"op": "c", "source": {"table": "%s", "lsn": 4096}, "after": {"id": 1}}""".formatted(ODD_PUSHED);
        HttpResponse<String> response = send(HttpRequest.newBuilder(URI.create(server.base() + "/v1/push/crm?key=id"))
                .header("authorization", "Bearer " + PUSH_SECRET)
                .POST(HttpRequest.BodyPublishers.ofString(event)));
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
    }

    HttpResponse<String> send(HttpRequest.Builder request) {
        return client.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString())
                .join();
    }

    static JsonNode parse(String json) {
        try {
            return new ObjectMapper().readTree(json);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }

    @Override
    public void close() throws IOException {
        client.shutdownNow();
        server.close();
        database.close();
    }
}

package millrace.cli;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import millrace.testing.TestDatabase;

/** Writes and pushes that never end, to tables that never grow. */
final class SoakWorkload {
    static final String PUSH_SECRET = "a-secret-for-pushes";
    static final int TEAMS = 20;

    private static final int ORDERS = 5000;
    private static final int PEOPLE = 500;
    private static final HttpClient HTTP = HttpClient.newHttpClient();

    final AtomicLong transactions = new AtomicLong();

    private final TestDatabase database;
    private final Random writes;
    private final Random pushes;
    private final Map<Integer, String> people = new TreeMap<>();
    private String unacknowledged;
    private long pushed;

    SoakWorkload(TestDatabase database, long seed) {
        this.database = database;
        writes = new Random(seed);
        pushes = new Random(seed + 1);
        database.execute("""
                CREATE TABLE teams (id int PRIMARY KEY, name text, active bool);
                CREATE TABLE members (person int, team int, PRIMARY KEY (person, team));
                CREATE TABLE orders (id int PRIMARY KEY, team int, person int, amount numeric(6, 1), note text);
                CREATE INDEX ON orders (team);
                CREATE SCHEMA crm;
                CREATE TABLE crm.people (id int PRIMARY KEY, name text);
                INSERT INTO teams SELECT i, 'team ' || i, true FROM generate_series(0, %1$d - 1) i;
                INSERT INTO members SELECT i %% 5, i FROM generate_series(0, %1$d - 1) i;
                INSERT INTO orders SELECT i, i %% %1$d, i %% %3$d, i / 10.0, md5(i::text) FROM generate_series(0, %2$d - 1) i;
                CREATE VIEW totals AS SELECT t.name, count(*), sum(o.amount), max(o.amount)
                    FROM orders o JOIN teams t ON t.id = o.team WHERE t.active GROUP BY t.name;
                CREATE VIEW large_orders AS SELECT o.id, o.amount, p.name
                    FROM orders o LEFT JOIN crm.people p ON p.id = o.person WHERE o.amount > 400""".formatted(TEAMS, ORDERS, PEOPLE));
    }

    /** The table and parameters of each lasting client. */
    static List<Map<String, String>> shapes() {
        String mine = "team IN (SELECT team FROM members WHERE person = %d)";
        return List.of(
                Map.of("table", "orders"),
                Map.of("table", "orders", "where", "team = 3"),
                Map.of("table", "orders", "where", "amount > 450", "columns", "id,amount"),
                Map.of("table", "orders", "where", mine.formatted(1)),
                Map.of("table", "orders", "where", mine.formatted(2), "moves", "tags"),
                Map.of(
                        "table",
                        "orders",
                        "where",
                        "team IN (SELECT id FROM teams WHERE active AND id IN (SELECT team FROM members WHERE person = 3))"),
                Map.of("table", "teams", "where", "id NOT IN (SELECT team FROM members WHERE person = 1)"),
                Map.of("table", "crm.people"),
                Map.of("table", "totals"),
                Map.of("table", "large_orders", "where", "name IS NOT NULL"));
    }

    void write() {
        int order = writes.nextInt(ORDERS);
        int team = writes.nextInt(TEAMS);
        int person = writes.nextInt(5);
        int kind = writes.nextInt(1000);
        database.execute(
                kind < 8
                        ? "INSERT INTO members VALUES (%d, %d) ON CONFLICT DO NOTHING".formatted(person, team)
                        : kind < 30
                                ? "DELETE FROM members WHERE (person, team) = (%d, %d)".formatted(person, team)
                                : kind < 40
                                        ? "UPDATE teams SET active = NOT active WHERE id = " + team
                                        : kind < 42
                                                ? "UPDATE orders SET note = md5(note)"
                                                : kind < 150
                                                        ? "DELETE FROM orders WHERE id = " + order
                                                        : kind < 500
                                                                ? "INSERT INTO orders VALUES (%d, %d, %d, %d.5, 'new') ON CONFLICT (id) DO UPDATE SET team = excluded.team"
                                                                        .formatted(
                                                                                order,
                                                                                team,
                                                                                order % PEOPLE,
                                                                                writes.nextInt(500))
                                                                : "UPDATE orders SET amount = (amount + 37) %% 500 WHERE id BETWEEN %d AND %1$d + 20"
                                                                        .formatted(order));
        transactions.incrementAndGet();
    }

    /** Sends the next batch of events, or the last again if it was not acknowledged. */
    boolean push(String base) throws InterruptedException {
        if (unacknowledged == null) {
            unacknowledged = Stream.generate(this::event).limit(20).collect(Collectors.joining("\n"));
        }
        try {
            HttpResponse<String> reply = HTTP.send(
                    HttpRequest.newBuilder(URI.create(base + "/v1/push/crm"))
                            .header("Authorization", "Bearer " + PUSH_SECRET)
                            .POST(HttpRequest.BodyPublishers.ofString(unacknowledged))
                            .build(),
                    HttpResponse.BodyHandlers.ofString());
            if (reply.statusCode() != 200 && reply.statusCode() != 503) {
                throw new IllegalStateException("A push was refused: " + reply.body());
            }
            unacknowledged = reply.statusCode() == 200 ? null : unacknowledged;
        } catch (IOException down) {
            return false;
        }
        return unacknowledged == null;
    }

    private String event() {
        int id = pushes.nextInt(PEOPLE);
        String source =
                "\"source\": {\"connector\": \"postgresql\", \"table\": \"people\", \"lsn\": %d}".formatted(++pushed);
        if (pushes.nextInt(5) == 0) {
            people.remove(id);
            return "{\"op\": \"d\", %s, \"before\": {\"id\": %d}}".formatted(source, id);
        }
        people.put(id, "name " + pushed);
        return "{\"op\": \"u\", %s, \"after\": {\"id\": %d, \"name\": \"name %d\"}}".formatted(source, id, pushed);
    }

    long pushedEvents() {
        return pushed;
    }

    void verifyPushes(String base) {
        eventually(() -> assertThat(push(base)).isTrue());
        assertThat(database.rows("SELECT id, name FROM crm.people ORDER BY id"))
                .isEqualTo(people.entrySet().stream()
                        .map(person -> List.of(person.getKey().toString(), person.getValue()))
                        .toList());
    }
}

package millrace.testing;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import millrace.sql.Names;

/**
 * A client of one shape that reads only when told to. It holds the protocol's promises against the server: a repeated
 * insert, a change to an absent row, a change at a position already announced, or a reused handle is an error that no
 * waiting forgives.
 */
public final class StrictClient {
    private final Supplier<String> base;
    private final TestDatabase database;
    private final Map<String, String> shape;
    private final Map<String, Map<String, String>> rows = new LinkedHashMap<>();
    private TagIndex tags = new TagIndex();
    private final List<JsonNode> log = new ArrayList<>();
    private final List<String> expiredHandles = new ArrayList<>();
    private Function<URI, Reply> transport = uri -> Reply.to("GET", uri);
    /** The handle that the last 409 named, which gives the retry a URL of its own. */
    private String successor;

    private JsonNode schema;
    private String handle;
    private String offset = "-1";
    private long announced;
    private boolean inTransaction;
    private boolean live;
    private boolean behindCache;
    private String cursor;

    public StrictClient(Supplier<String> base, TestDatabase database, Map<String, String> shape) {
        this.base = base;
        this.database = database;
        this.shape = shape;
    }

    /** Makes its requests live ones from now on, as a real client's are once it is up to date. */
    public StrictClient staysLive() {
        live = true;
        return this;
    }

    /** Keeps a cache from repeating its answers, with the parameters that a real client uses for that. */
    public StrictClient behindCache() {
        behindCache = true;
        return this;
    }

    /** Sends its requests another way, such as through a cache. */
    public StrictClient sendsBy(Function<URI, Reply> other) {
        transport = other;
        return this;
    }

    /** Makes one request, and applies the reply. */
    public Reply poll() {
        var query = new HashMap<>(shape);
        query.put("offset", offset);
        if (handle != null) {
            query.put("handle", handle);
            query.put("live", Boolean.toString(live && announced > 0));
        } else if (successor != null) {
            query.put("handle", successor);
        }
        if (behindCache && cursor != null) {
            query.put("cursor", cursor);
        }
        if (behindCache && !expiredHandles.isEmpty()) {
            query.put("expired_handle", expiredHandles.getLast());
        }
        Reply reply = transport.apply(Reply.uri(base.get(), query));
        cursor = reply.status() == 503 ? cursor : reply.electric("cursor");
        if (reply.status() == 409) {
            expiredHandles.add(handle);
            successor = reply.electric("handle");
            handle = null;
            offset = "-1";
            announced = 0;
            inTransaction = false;
            rows.clear();
            tags = new TagIndex();
        } else if (reply.status() == 200) {
            handle = reply.electric("handle");
            require(!expiredHandles.contains(handle), "an expired handle came back", handle);
            schema = offset.equals("-1") ? Reply.parse(reply.electric("schema")) : schema;
            offset = reply.electric("offset");
            reply.json().forEach(this::apply);
        } else {
            require(reply.status() == 503, "the server refused", reply.body());
        }
        return reply;
    }

    private void apply(JsonNode message) {
        JsonNode headers = message.get("headers");
        if (headers.path("control").asText().equals("up-to-date")) {
            require(!inTransaction, "up-to-date within a transaction", message);
            announced = Math.max(announced, headers.get("global_last_seen_lsn").asLong());
        } else if (headers.has("event")) {
            inTransaction = !headers.has("last");
            log.add(message);
            tags.move(headers).forEach(rows::remove);
        } else if (message.has("key")) {
            require(announced == 0 || headers.path("lsn").asLong() > announced, "a change from the past", message);
            inTransaction = headers.has("lsn") && !headers.has("last");
            if (headers.has("lsn")) {
                log.add(message);
            }
            change(message.get("key").asText(), headers.get("operation").asText(), message);
        }
    }

    private void change(String key, String operation, JsonNode message) {
        require(operation.equals("insert") != rows.containsKey(key), "it does not fit the rows held", message);
        if (operation.equals("delete")) {
            rows.remove(key);
            tags.forget(key);
            return;
        }
        tags.note(key, message.get("headers"));
        Map<String, String> row = rows.computeIfAbsent(key, _ -> new HashMap<>());
        message.get("value")
                .properties()
                .forEach(value -> row.put(value.getKey(), value.getValue().textValue()));
    }

    public List<JsonNode> events() {
        return log.stream()
                .map(message -> message.get("headers"))
                .filter(headers -> headers.has("event"))
                .toList();
    }

    private void require(boolean holds, String fault, Object evidence) {
        if (!holds) {
            throw new IllegalStateException(shape + ": " + fault + ": " + evidence);
        }
    }

    /** Reads until it is told that it is up to date. */
    public StrictClient catchUp() {
        eventually(() -> {
            Reply reply = poll();
            while (reply.status() != 503 && reply.electric("up-to-date") == null) {
                reply = poll();
            }
            assertThat(reply.status()).as(reply.body()).isEqualTo(200);
        });
        return this;
    }

    /** Reads until the server promises everything through a position, and then must equal Postgres at once. */
    public StrictClient verifyAt(long position) {
        eventually(() -> assertThat(catchUp().announced).isGreaterThanOrEqualTo(position));
        assertEqualsPostgres();
        return this;
    }

    /** Reads until it equals Postgres. */
    public StrictClient converge() {
        eventually(() -> catchUp().assertEqualsPostgres());
        return this;
    }

    public void assertEqualsPostgres() {
        List<String> columns = columns();
        List<List<String>> expected;
        try {
            expected = database.rows("SELECT %s FROM %s WHERE %s"
                    .formatted(
                            columns.stream().map(Names::quote).collect(Collectors.joining(", ")),
                            shape.get("table"),
                            shape.getOrDefault("where", "true")));
        } catch (TestDatabase.Failure e) {
            throw new AssertionError("The client's columns are not the table's", e);
        }
        // A table with no key may hold identical rows, which a shape shows once. A view's are numbered.
        boolean view = "v"
                .equals(database.value("SELECT relkind FROM pg_class WHERE oid = %s::regclass"
                        .formatted(Names.literal(shape.get("table")))));
        assertThat(tally(rows.values().stream()
                        .map(row -> columns.stream().map(row::get).toList())))
                .as("%s", shape)
                .isEqualTo(tally(view ? expected.stream() : expected.stream().distinct()));
    }

    private static Map<List<String>, Long> tally(Stream<List<String>> rows) {
        return rows.collect(Collectors.groupingBy(row -> row, Collectors.counting()));
    }

    public List<String> columns() {
        return schema.properties().stream().map(Map.Entry::getKey).toList();
    }

    public JsonNode schema() {
        return schema;
    }

    public List<String> keys() {
        return List.copyOf(rows.keySet());
    }

    /** A copy of the rows that it holds. */
    public List<Map<String, String>> rows() {
        return rows.values().stream().<Map<String, String>>map(HashMap::new).toList();
    }

    /** The changes and events that came from the log, as opposed to a snapshot. */
    public List<JsonNode> log() {
        return log;
    }

    public List<JsonNode> changes() {
        return log.stream().filter(message -> message.has("key")).toList();
    }

    public int refetches() {
        return expiredHandles.size();
    }

    public String handle() {
        return handle;
    }

    public String offset() {
        return offset;
    }

    public long announced() {
        return announced;
    }
}

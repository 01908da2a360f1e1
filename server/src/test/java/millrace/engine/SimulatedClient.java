package millrace.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import millrace.engine.ModelDatabase.Commit;
import millrace.engine.ModelDatabase.Write;
import millrace.engine.ModelTable.Tuple;
import millrace.engine.ModelWorkload.Wish;
import millrace.log.Body;
import millrace.log.LogOffset;
import millrace.log.LogReader;
import millrace.log.Page;
import millrace.log.Standing;
import millrace.shape.Shape;
import millrace.shape.ShapeFeed;
import millrace.testing.Reply;
import millrace.testing.TagIndex;

/** Reads one shape's log, through all restarts, and holds every promise of the protocol against the model. */
final class SimulatedClient {
    private record Served(LogOffset after, String messages, LogOffset end, boolean closed) {}

    final Wish wish;
    final String handle;
    /** Its shape is owed to it no longer. */
    boolean mayGo;
    /** Of its shape's snapshot. A log of changes has all that commits from here on, and perhaps more. */
    long fence;

    private final ModelDatabase database;
    private final Consumer<String> trace;
    private final long base;
    private final boolean tagged;
    private final List<String> columns;
    private final Map<String, Map<String, String>> rows = new HashMap<>();
    private final TagIndex tags = new TagIndex();
    private final Set<String> mentioned = new HashSet<>();
    private final List<Served> served = new ArrayList<>();
    private final Map<Long, Set<Map<String, String>>> expectedByCommit = new HashMap<>();
    private LogReader log;
    private LogOffset offset = LogOffset.BEFORE_ALL;
    /** How many of the pages that were served this process has served too. */
    private int repeated;

    private long announced;
    private long announcedByThisProcess;
    private boolean inTransaction;

    SimulatedClient(Wish wish, Shape shape, ModelDatabase database, Consumer<String> trace) {
        this(wish, shape, shape, 0, database, trace);
    }

    private SimulatedClient(
            Wish wish, Shape shape, ShapeFeed feed, long base, ModelDatabase database, Consumer<String> trace) {
        this.base = base;
        this.wish = wish;
        this.database = database;
        this.trace = trace;
        handle = feed.handle();
        log = feed.log();
        tagged = shape.key().tagged();
        columns = wish.request().columns() == null
                ? ModelTable.COLUMNS
                : List.of(wish.request().columns().split(",", -1));
    }

    /** Another client of its shape, which starts from the newest snapshot. */
    SimulatedClient latecomer(Shape shape) {
        var late =
                new SimulatedClient(wish, shape, shape.newestFeed(), shape.log().base(), database, trace);
        late.fence = Math.max(fence, late.base + 1);
        return late;
    }

    /** The messages after this are those that it has yet to get. */
    LogOffset place() {
        return offset.position() > 0 ? offset : new LogOffset(base, LogOffset.INFINITY);
    }

    boolean isTooFarBehind() {
        require(mayGo || !isGone(), "history that it needs is dropped", offset);
        return isGone();
    }

    void reconnect(Shape restored) {
        log = restored.feed(handle).log();
        repeated = 0;
        announcedByThisProcess = 0;
    }

    boolean isGone() {
        return log.standing(offset) == Standing.Gone.GONE;
    }

    boolean wasUpToDate() {
        return announced > 0;
    }

    /** Whether this process has told it of everything through a position, and repeated all that others told it. */
    boolean hasReached(long position) {
        return announcedByThisProcess >= position && repeated == served.size();
    }

    /** Makes one request, and says whether it brought messages. */
    boolean poll() {
        checkReplay();
        Standing standing = log.standing(offset);
        switch (standing) {
            case Standing.Behind(LogOffset head, long lastSeen) -> {
                Served page = read(offset, head);
                repeated += repeated == served.size() ? 1 : 0;
                served.add(page);
                trace.accept(
                        handle + " after " + offset + ":\n" + page.messages().stripTrailing());
                page.messages().lines().forEach(line -> apply(Reply.parse(line.substring(0, line.length() - 1))));
                offset = page.end();
                if (offset.equals(head)) {
                    upToDate(lastSeen);
                }
                return true;
            }
            case Standing.UpToDate(LogOffset resumeAt, long lastSeen) -> {
                offset = resumeAt;
                upToDate(lastSeen);
            }
            case Standing.Unreached unreached ->
                require(unreached != Standing.Unreached.OUT_OF_BOUNDS, "its offset is refused", offset);
            case Standing.Gone _ -> require(mayGo || !wasUpToDate(), "its handle is lost", offset);
        }
        return false;
    }

    private Served read(LogOffset after, LogOffset head) {
        Page page = log.read(after, head);
        require(page != null, "its log cannot be read", after);
        try {
            String messages = switch (page.messages()) {
                case Body.InMemory body -> new String(body.bytes(), UTF_8);
                case Body.InFile body -> Files.readString(body.path());
            };
            return new Served(after, messages, page.end(), page.closed());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A cache may hold any page, so a new process must serve the same ones once it has got that far. */
    private void checkReplay() {
        for (; repeated < served.size(); repeated++) {
            Served before = served.get(repeated);
            if (log.standing(before.after()) == Standing.Gone.GONE) {
                continue;
            }
            if (!(log.standing(before.after()) instanceof Standing.Behind behind)
                    || before.end().isAfter(behind.head())) {
                return;
            }
            Served again = read(before.after(), before.end());
            require(again.equals(before), "a replay serves other bytes", before + "\nbecame\n" + again);
        }
    }

    private void apply(JsonNode message) {
        JsonNode headers = message.get("headers");
        if (headers.has("event")) {
            inTransaction = !headers.has("last");
            tags.move(headers).forEach(rows::remove);
        } else if (message.has("key")) {
            inTransaction = headers.has("lsn") && !headers.has("last");
            String key = message.get("key").asText();
            boolean unknown = wish.request().changesOnly() && mentioned.add(key);
            String operation = headers.get("operation").asText();
            require(
                    unknown || operation.equals("insert") != rows.containsKey(key),
                    "a change does not fit the rows held",
                    message);
            if (operation.equals("delete")) {
                rows.remove(key);
                tags.forget(key);
            } else {
                Map<String, String> row = rows.computeIfAbsent(key, _ -> new HashMap<>());
                message.get("value")
                        .properties()
                        .forEach(value ->
                                row.put(value.getKey(), value.getValue().textValue()));
                tags.note(key, headers);
            }
            if (headers.has("lsn")) {
                checkChange(headers.get("lsn").asLong(), rows.get(key), message);
            }
        }
    }

    private void checkChange(long position, Map<String, String> row, JsonNode message) {
        require(position > announced, "a change comes from the past", message);
        if (tagged) {
            return;
        }
        Commit commit = database.at(position);
        Stream<Tuple> written = commit.writes().stream()
                .filter(write -> write.table() == wish.table())
                .map(Write::after)
                .filter(Objects::nonNull);
        require(
                row == null
                        || Stream.concat(written, commit.state().get(wish.table()).stream())
                                .anyMatch(tuple -> isPartOf(row, project(tuple))
                                        && wish.condition().holds(tuple, commit.state())),
                "it is sent a row to which it had no access",
                message);
        if (!inTransaction && position >= fence) {
            checkRows(position);
        }
    }

    private void upToDate(long position) {
        require(!inTransaction, "it is up to date within a transaction", position);
        require(position >= announcedByThisProcess, "its position goes back", position);
        if (position > announcedByThisProcess) {
            trace.accept(handle + " is up to date at " + position);
        }
        announcedByThisProcess = position;
        announced = Math.max(announced, position);
        checkRows(position);
    }

    private void checkRows(long position) {
        Set<Map<String, String>> expected = rowsAt(position);
        var held = rows.values();
        boolean right = !wish.request().changesOnly()
                ? held.size() == expected.size() && expected.containsAll(held)
                : held.stream().allMatch(row -> expected.stream().anyMatch(whole -> isPartOf(row, whole)))
                        && knowsOfAllChanges(expected);
        if (!right) {
            require(false, "its rows are wrong at " + position, held + " should be " + expected);
        }
    }

    /** A client with no first rows lacks only those that it has had no cause to hear of. */
    private boolean knowsOfAllChanges(Set<Map<String, String>> expected) {
        Set<Map<String, String>> first = rowsAt(fence - 1);
        return expected.stream()
                        .allMatch(row -> rows.containsKey(keyOf(row))
                                || (first.contains(row) && !mentioned.contains(keyOf(row))))
                && first.stream().allMatch(row -> expected.contains(row) || mentioned.contains(keyOf(row)));
    }

    private String keyOf(Map<String, String> row) {
        return wish.table().version.key().stream()
                .map(column -> row.get(column.name()))
                .map(value -> value == null ? "/_" : "/\"" + value + "\"")
                .collect(Collectors.joining("", "\"public\".\"" + wish.table() + "\"", ""));
    }

    private Set<Map<String, String>> rowsAt(long position) {
        Commit commit = database.at(position);
        return expectedByCommit.computeIfAbsent(
                commit.position(),
                _ -> commit.state().get(wish.table()).stream()
                        .filter(tuple -> wish.condition().holds(tuple, commit.state()))
                        .map(this::project)
                        .collect(Collectors.toSet()));
    }

    private Map<String, String> project(Tuple tuple) {
        Map<String, String> row = new HashMap<>();
        columns.forEach(column -> row.put(column, tuple.text(column)));
        return row;
    }

    private static boolean isPartOf(Map<String, String> part, Map<String, String> whole) {
        return whole.entrySet().containsAll(part.entrySet());
    }

    void require(boolean holds, String fault, Object evidence) {
        if (!holds) {
            throw new AssertionError("For %s, %s: %s%n%s".formatted(handle, fault, evidence, wish.request()));
        }
    }
}

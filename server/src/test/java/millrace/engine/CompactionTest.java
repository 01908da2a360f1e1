package millrace.engine;

import static java.nio.charset.StandardCharsets.UTF_8;
import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.http.HttpHeaders;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import millrace.engine.EngineSettings.OnAddColumn;
import millrace.log.Disk;
import millrace.testing.Reply;
import millrace.testing.StrictClient;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.apache.hc.client5.http.impl.cache.CacheConfig;
import org.apache.hc.client5.http.impl.cache.CachingHttpClients;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.io.entity.EntityUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** New clients start from the present, old ones carry on, and the past leaves the disk. */
class CompactionTest extends EngineFixture {
    private static final String NOTES = """
            CREATE TABLE teams (id int PRIMARY KEY, open bool);
            INSERT INTO teams SELECT i, i < 3 FROM generate_series(0, 4) i;
            CREATE TABLE notes (id int PRIMARY KEY, team int, body text, n int);
            INSERT INTO notes SELECT i, i % 5, E'é "\\\\ ]}},"tags":[\\n' || i, 0 FROM generate_series(1, 60) i;
            CREATE VIEW totals AS SELECT id % 20 AS bucket, sum(n) AS n FROM notes GROUP BY 1;
            CREATE TABLE marks AS SELECT id % 30 AS mark, n FROM notes""";
    private static final String IN_OPEN_TEAM = "team IN (SELECT id FROM teams WHERE open) OR id < 5";
    private static final String CHURN = """
            UPDATE notes SET n = n + 1, body = CASE WHEN (id + n) % 7 > 0 THEN coalesce(body, '') END;
            UPDATE notes SET id = -id, team = (team + 1) % 5 WHERE id % 11 = 0;
            UPDATE teams SET open = NOT open WHERE id = (SELECT max(n) % 5 FROM notes);
            UPDATE marks SET n = n + 1""";

    @BeforeEach
    void compactEarly() {
        server.storage = new StorageSettings(Duration.ZERO, 0, Duration.ofMillis(400), 1000);
        server.chunkBytes = 5000;
    }

    /** The clients must keep up however slow the machine is, so they read all the time, as real ones do. */
    private void churnUntil(BooleanSupplier done, StrictClient... clients) {
        eventually(() -> {
            if (!done.getAsBoolean()) {
                server.step(CHURN, clients);
            }
            assertThat(done.getAsBoolean()).isTrue();
        });
    }

    private void churnUntilRefused(String handle, String offset) {
        eventually(() -> {
            // Asking holds the history, so it is not done again until more has gone.
            double before = server.metric("history.dropped.bytes");
            churnUntil(() -> server.metric("history.dropped.bytes") > before);
            assertThat(server.get("notes", "handle", handle, "offset", offset).status())
                    .isEqualTo(409);
        });
    }

    private void keepHistory() {
        server.storage = new StorageSettings(Duration.ZERO, 0, Duration.ofSeconds(2), 1000);
    }

    @Test
    @Tag("long")
    void everyKindOfShapeStartsNewClientsFromThePresentAndKeepsItsOldOnes() {
        server.storage = new StorageSettings(Duration.ZERO, 0, Duration.ofMinutes(1), 1000);
        start(NOTES);
        List<Supplier<StrictClient>> kinds = List.of(
                () -> server.subscribe("notes"),
                () -> server.subscribe("notes", "replica", "full", "columns", "id,body,n"),
                () -> server.subscribe("notes", "where", IN_OPEN_TEAM),
                () -> server.subscribe("notes", "where", IN_OPEN_TEAM, "moves", "tags"),
                () -> server.subscribe("totals"),
                () -> server.subscribe("marks"));
        List<StrictClient> clients =
                new ArrayList<>(kinds.stream().map(Supplier::get).toList());
        churnUntil(() -> server.metric("compaction") >= kinds.size(), clients.toArray(StrictClient[]::new));
        for (int kind = 0; kind < kinds.size(); kind++) {
            Supplier<StrictClient> next = kinds.get(kind);
            String first = clients.get(kind).handle();
            churnUntil(() -> next.get().handle().startsWith(first + "_"));
            clients.add(next.get());
        }
        server.step(CHURN, clients.toArray(StrictClient[]::new));
        server.crashAndRestart();
        server.step(CHURN, clients.toArray(StrictClient[]::new));
        assertThat(clients).allMatch(client -> client.refetches() == 0);
    }

    @Test
    @Tag("long")
    void compactionFollowsResyncsNewColumnsAndKeysThatAreNotAlwaysUnique() {
        server.storage = new StorageSettings(Duration.ZERO, 0, Duration.ofMinutes(1), 1000);
        server.onAddColumn = OnAddColumn.KEEP;
        start(NOTES + """
                ; CREATE TABLE ranks (id int PRIMARY KEY DEFERRABLE, n int);
                INSERT INTO ranks SELECT id, id FROM notes;
                CREATE TABLE stock AS SELECT id, id AS n FROM notes;
                CREATE VIEW repeats AS SELECT n % 7 AS n FROM stock""");
        String closed = "team NOT IN (SELECT nullif(id, 4) FROM teams WHERE open) OR id < 5";
        List<Supplier<StrictClient>> kinds = List.of(
                () -> server.subscribe("ranks", "replica", "full"),
                () -> server.subscribe("repeats"),
                () -> server.subscribe("notes", "columns", "id,n", "where", closed, "moves", "tags"));
        List<StrictClient> clients =
                new ArrayList<>(kinds.stream().map(Supplier::get).toList());
        for (int round = 0; round < 3; round++) {
            List<String> before =
                    kinds.stream().map(kind -> kind.get().handle()).toList();
            db.execute("ALTER TABLE notes ADD extra%d int DEFAULT 1".formatted(round));
            eventually(() -> {
                db.execute("TRUNCATE stock; INSERT INTO stock SELECT id, n * id FROM notes");
                db.execute("UPDATE ranks SET id = id + 1; UPDATE stock SET n = 0");
                server.step(CHURN, clients.toArray(StrictClient[]::new));
                assertThat(kinds).noneMatch(kind -> before.contains(kind.get().handle()));
            });
            kinds.forEach(kind -> clients.add(kind.get()));
        }
        server.step(CHURN, clients.toArray(StrictClient[]::new));
        assertThat(clients).allMatch(client -> client.refetches() == 0);
        assertThat(server.metric("compaction.failures")).isZero();
    }

    @Test
    void rowsThatShrinkLeaveTheirOldValuesObsolete() {
        start(NOTES + "; UPDATE notes SET body = repeat('x', 2000)");
        server.subscribe("notes");
        db.execute("UPDATE notes SET body = NULL");
        eventually(() -> assertThat(server.get("notes").body()).doesNotContain("xxx"));
        assertThat(server.subscribe("notes").rows()).hasSize(60);
    }

    @Test
    @Tag("long")
    @EnabledOnOs(OS.LINUX)
    void noFileOfADroppedSnapshotStaysOpen() {
        server.chunkBytes = 10 << 20;
        start(NOTES + "; UPDATE notes SET body = repeat('x', 2000)");
        server.subscribe("notes");
        db.execute("DELETE FROM notes");
        eventually(() -> assertThat(server.metric("history.dropped.bytes")).isPositive());
        String snapshots = server.dataDir.resolve("millrace/snapshots").toString();
        eventually(() -> {
            for (File open : new File("/proc/self/fd").listFiles()) {
                assertThat(target(open.toPath())).doesNotStartWith(snapshots);
            }
        });
    }

    private static String target(Path link) throws IOException {
        try {
            return Files.readSymbolicLink(link).toString();
        } catch (NoSuchFileException closedMeanwhile) {
            return "";
        }
    }

    @Test
    void aClientTooFarBehindIsSentToTheNewestSnapshot() {
        start(NOTES);
        StrictClient away = server.subscribe("notes");
        String first = away.handle();
        churnUntilRefused(first, away.offset());

        Reply refusal = away.poll();
        assertThat(refusal.electric("handle")).startsWith(first + "_");
        assertThat(server.get("notes", "handle", first).electric("handle")).isNotEqualTo(first);
        assertThat(away.converge().refetches()).isEqualTo(1);
        for (String unknown : List.of(first + "_", first + "_x", first + "_0", first + "_" + Long.MAX_VALUE)) {
            assertThat(server.get("notes", "handle", unknown, "offset", "0_inf").status())
                    .isEqualTo(409);
        }
    }

    @Test
    void aLogOfChangesOnlyStartsEmptyAgain() {
        start(NOTES);
        String first = server.get("notes", "log", "changes_only").electric("handle");
        db.execute("INSERT INTO notes SELECT i, 0, 'new', 0 FROM generate_series(100, 200) i");
        eventually(() -> assertThat(server.metric("compaction")).isPositive());

        StrictClient late = server.client("notes", "log", "changes_only").catchUp();
        assertThat(late.handle()).isNotEqualTo(first);
        assertThat(late.rows()).isEmpty();
    }

    @Test
    void aCompactedSnapshotNamesItsLatestTransactions() {
        start(NOTES);
        server.subscribe("notes", "where", "id = 1");
        db.execute("UPDATE notes SET body = repeat('x', 3000) WHERE id = 1");
        long xid = Long.parseLong(
                db.value("WITH gone AS (DELETE FROM notes WHERE id = 1) SELECT pg_current_xact_id()::xid"));
        eventually(() -> {
            JsonNode snapshot = server.get("notes", "where", "id = 1").json();
            assertThat(snapshot).hasSize(1);
            assertThat(snapshot.at("/0/headers/control").asText()).isEqualTo("snapshot-end");
            assertThat(snapshot.at("/0/headers/txids").valueStream().map(JsonNode::asLong))
                    .contains(xid);
        });
    }

    @Test
    @Tag("long")
    void aClientThatKeepsUpOutlivesManyCompactionsAndRestarts() throws IOException {
        keepHistory();
        start(NOTES);
        StrictClient plain = server.subscribe("notes").staysLive();
        StrictClient tagged = server.subscribe("notes", "where", IN_OPEN_TEAM, "moves", "tags");
        StrictClient view = server.subscribe("totals");
        Set<String> handles = new LinkedHashSet<>(List.of(plain.handle()));
        for (int round = 0; round < 5; round++) {
            churnUntil(() -> server.metric("history.dropped.bytes") > 100_000, plain, tagged, view);
            assertThat(handles.add(server.subscribe("notes").handle())).isTrue();
            server.crashAndRestart();
        }
        server.step(CHURN, plain, tagged, view);
        assertThat(List.of(plain, tagged, view)).allMatch(client -> client.refetches() == 0);
        assertThat(server.metric("shapes")).as("with the barrier's").isEqualTo(4);
        eventually(() -> assertThat(snapshotFolders()).hasSizeLessThanOrEqualTo(3));
    }

    @Test
    @Tag("long")
    void oneTransactionFarLargerThanTheShapeCostsAReaderNoRefetch() {
        keepHistory();
        start(NOTES);
        StrictClient slow = server.subscribe("notes");
        db.execute("DO $$ BEGIN FOR i IN 1..40 LOOP UPDATE notes SET n = n + 1; END LOOP; END $$");
        long position = server.settle();
        while (slow.announced() < position) {
            assertThat(slow.poll().status()).isEqualTo(200);
            LockSupport.parkNanos(Duration.ofMillis(60).toNanos());
        }
        assertThat(server.metric("compaction")).isPositive();
        server.verify(slow);
    }

    @Test
    @Tag("long")
    void aClientBehindACacheFindsItsWayPastAnOldFirstChunk() throws IOException {
        start(NOTES);
        try (CloseableHttpClient cache = CachingHttpClients.custom()
                .setCacheConfig(CacheConfig.custom().setMaxObjectSize(1 << 20).build())
                .build()) {
            StrictClient first = through(cache).converge();
            StrictClient last = first;
            for (int round = 0; round < 3; round++) {
                churnUntilRefused(last.handle(), last.offset());
                last = through(cache);
                assertThat(last.poll().electric("handle"))
                        .as("the cached handle")
                        .isEqualTo(first.handle());
                // A cached page may say up-to-date, truly but of long ago. Going live is what brings the present.
                assertThat(last.converge().refetches())
                        .as("each 409 names a later handle")
                        .isBetween(1, round + 2);
            }
        }
    }

    private StrictClient through(CloseableHttpClient cache) {
        return server.client("notes").staysLive().sendsBy(uri -> {
            try {
                return cache.execute(
                        new HttpGet(uri),
                        response -> new Reply(
                                response.getCode(),
                                HttpHeaders.of(
                                        Arrays.stream(response.getHeaders())
                                                .collect(Collectors.groupingBy(
                                                        header ->
                                                                header.getName().toLowerCase(Locale.ROOT),
                                                        Collectors.mapping(Header::getValue, Collectors.toList()))),
                                        (_, _) -> true),
                                EntityUtils.toString(response.getEntity(), UTF_8)));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
    }

    @Test
    @Tag("long")
    void aPowerCutKeepsTheSnapshotThatWasServed() throws IOException {
        Set<Path> synced = ConcurrentHashMap.newKeySet();
        server.disk = path -> {
            synced.add(path);
            try (Stream<Path> entries = Files.isDirectory(path) ? Files.list(path) : Stream.empty()) {
                entries.forEach(entry -> synced.add(entry.resolve("its name")));
            }
        };
        keepHistory();
        start(NOTES);
        StrictClient first = server.subscribe("notes");
        churnUntil(() -> server.metric("history.dropped.bytes") > 0, first);
        StrictClient late = server.subscribe("notes");
        server.crash();
        try (Stream<Path> paths = Files.walk(server.dataDir.resolve("millrace/snapshots"))) {
            for (Path path : paths.skip(1).toList()) {
                if (!synced.contains(path) || !synced.contains(path.resolve("its name"))) {
                    Disk.deleteTree(path);
                }
            }
        }
        server.start();
        StrictClient latest = server.subscribe("notes");
        assertThat(latest.handle()).startsWith(first.handle() + "_");
        server.step(CHURN, first, late, latest);
    }

    @Test
    @Tag("long")
    void aDiskThatFailsLeavesTheLogAsItWas() throws IOException {
        server.disk = path -> {
            if (path.getParent().getFileName().toString().matches("\\d+-\\d+")) {
                throw new IOException("No space left on device");
            }
        };
        start(NOTES);
        StrictClient client = server.subscribe("notes");
        churnUntil(() -> server.metric("compaction.failures") > 0, client);
        assertThat(server.subscribe("notes").handle()).isEqualTo(client.handle());
        assertThat(snapshotFolders()).hasSize(1);
    }

    @Test
    @Tag("long")
    void aLogThatOnlyGainsRowsKeepsItsHandle() {
        start(NOTES);
        StrictClient growing = server.subscribe("notes");
        db.execute("INSERT INTO notes SELECT i, 0, 'new', 0 FROM generate_series(100, 2000) i");
        server.verify(growing);
        server.crashAndRestart();
        server.subscribe("marks");
        db.execute("UPDATE marks SET n = n + 1; UPDATE marks SET n = n + 1");
        eventually(() -> assertThat(server.metric("history.dropped.bytes")).isPositive());
        assertThat(server.subscribe("notes").handle()).isEqualTo(growing.handle());
    }

    @Test
    @Tag("long")
    void theSpaceComesBack() {
        server.chunkBytes = 10 << 20;
        start(NOTES);
        server.subscribe("notes");
        for (int round = 0; round < 100; round++) {
            db.execute(
                    "UPDATE notes SET body = (SELECT string_agg(md5(random()::text || id || i), '') FROM generate_series(1, 40) i)");
        }
        server.settle();
        eventually(() -> {
            assertThat(server.metric("history.dropped.bytes")).isGreaterThan(7e6);
            File[] files = server.dataDir.resolve("millrace/store").toFile().listFiles();
            assertThat(Stream.of(files).mapToLong(File::length).sum()).isLessThan(1_200_000);
            assertThat(server.metric("disk.bytes")).isBetween(80_000.0, 1_300_000.0);
        });
        server.subscribe("notes");
    }

    private List<Path> snapshotFolders() throws IOException {
        try (Stream<Path> folders = Files.list(server.dataDir.resolve("millrace/snapshots"))) {
            return folders.toList();
        }
    }
}

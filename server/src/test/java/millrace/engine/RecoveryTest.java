package millrace.engine;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import millrace.log.Disk;
import millrace.testing.Reply;
import millrace.testing.StrictClient;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Crashes, power cuts, damaged files and a full disk. */
class RecoveryTest extends EngineFixture {
    private static final String NOTES = """
            CREATE TABLE notes (id int PRIMARY KEY, body text);
            INSERT INTO notes SELECT i, md5(i::text) FROM generate_series(1, 300) i""";

    private List<Path> files(String regex) throws IOException {
        try (Stream<Path> paths = Files.walk(server.dataDir)) {
            return paths.filter(path -> path.getFileName().toString().matches(regex))
                    .sorted()
                    .toList();
        }
    }

    /** Every response that a new client gets, but for the position that the last one announces. */
    private List<String> pages() {
        StrictClient client = server.client("notes");
        var pages = new ArrayList<String>();
        Reply reply;
        do {
            reply = client.poll();
            pages.add(reply.electric("offset") + reply.body().replaceAll("seen_lsn\":\"\\d+", ""));
        } while (reply.electric("up-to-date") == null);
        return pages;
    }

    @Test
    void whatWasServedBeforeItWasStoredComesBackByteForByte() {
        server.chunkBytes = 10_000;
        start(NOTES);
        StrictClient client = server.subscribe("notes");
        double replayed = 0;
        // On a slow machine, a checkpoint can come before any one crash.
        for (int round = 0; round < 4 || (replayed <= 100 && round < 40); round++) {
            server.step("UPDATE notes SET body = body || '+' WHERE id % 3 = 0", client);
            List<String> served = pages();
            server.crashAndRestart();

            server.verify(client);
            assertThat(pages()).isEqualTo(served);
            replayed += server.metric("replication.changes");
        }
        assertThat(replayed).as("changes that only the slot still had").isGreaterThan(100);
    }

    @Test
    void aPowerCutLosesNothingThatWasServed() throws IOException {
        Set<Path> synced = ConcurrentHashMap.newKeySet();
        server.disk = path -> {
            synced.add(path);
            try (Stream<Path> entries = Files.isDirectory(path) ? Files.list(path) : Stream.empty()) {
                entries.forEach(entry -> synced.add(entry.resolve("its name")));
            }
        };
        server.chunkBytes = 10_000;
        start(NOTES);
        StrictClient client = server.subscribe("notes");
        server.step("DELETE FROM notes WHERE id > 200", client);
        List<String> served = pages();
        server.crash();

        // The key-value store syncs each checkpoint, so chunk files are all that the page cache could have held.
        assertThat(files("\\d+\\.json")).hasSizeGreaterThan(3);
        for (Path path : files("\\d+(\\.json)?")) {
            if (!synced.contains(path) || !synced.contains(path.resolve("its name"))) {
                Disk.deleteTree(path);
            }
        }
        server.start();
        server.verify(client);
        assertThat(pages()).isEqualTo(served);
    }

    @ParameterizedTest(name = "{0}")
    @ValueSource(strings = {"1\\.json", "\\d+\\.log", "\\d+\\.sst", "\\d+\\.blob", "MANIFEST-.*", "CURRENT"})
    void aDamagedFileNeverGivesWrongRows(String name) throws IOException {
        server.chunkBytes = 10_000;
        start(NOTES);
        StrictClient client = server.subscribe("notes");
        for (boolean cut : List.of(false, true)) {
            // The restart turns the store's log into tables.
            server.step("UPDATE notes SET body = reverse(body)", client);
            awaitStored(client);
            server.crashAndRestart();
            server.step("UPDATE notes SET body = body || '+'", client);
            awaitStored(client);
            server.crash();
            assertThat(files(name)).isNotEmpty();
            for (Path path : files(name)) {
                damage(path, cut);
            }
            server.start();

            StrictClient late = server.subscribe("notes");
            server.step("DELETE FROM notes WHERE id = (SELECT max(id) FROM notes)", client.converge(), late);
        }
    }

    @Test
    void aChunkDeletedUnderTheRunningServerRetiresItsShape() throws IOException {
        server.chunkBytes = 10_000;
        start(NOTES);
        StrictClient client = server.client("notes");
        client.poll();
        eventually(() -> assertThat(server.metric("shapes.load")).isPositive());
        Files.delete(files("2\\.json").getFirst());

        assertThat(client.converge().refetches()).isEqualTo(1);
    }

    private void awaitStored(StrictClient client) {
        server.get("notes", "where", "id = " + client.announced());
    }

    private static void damage(Path path, boolean cut) throws IOException {
        try (var file = new RandomAccessFile(path.toFile(), "rw")) {
            if (cut) {
                file.setLength(file.length() / 2);
            } else {
                file.write(new byte[(int) Math.min(file.length(), 256)]);
            }
        }
    }

    @Test
    void aLoadThatCannotBeStoredFailsClearlyAndAloneAndLeavesNothing() throws IOException {
        var full = new AtomicBoolean();
        server.disk = _ -> {
            if (full.get()) {
                throw new IOException("No space left on device");
            }
        };
        start(NOTES + "; UPDATE notes SET body = repeat(body, 20)");
        StrictClient small = server.subscribe("notes", "where", "id = 1");
        full.set(true);

        assertRefused(server.get("notes"), 503, "No space left on device");
        assertThat(files(".*\\.json")).isEmpty();
        server.step("UPDATE notes SET body = 'x' WHERE id = 1", small);
        full.set(false);
        assertThat(server.subscribe("notes").keys()).hasSize(300);
    }

    @Test
    void aFolderFromANewerVersionIsRefusedUntouched() throws IOException {
        Path mark = Files.createFile(
                Files.createDirectories(server.dataDir.resolve("millrace")).resolve("format-3"));

        assertThatThrownBy(server::launch).hasMessageContaining("newer Millrace");
        assertThat(mark).exists();
    }
}

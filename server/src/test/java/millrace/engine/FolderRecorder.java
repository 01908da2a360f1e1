package millrace.engine;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import millrace.testing.Reply;
import millrace.testing.StrictClient;
import millrace.testing.TestServer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/**
 * Records a data folder for {@code UpgradeTest}, with what this version served from it. Run it before a format is
 * replaced, with {@code -Dtest=FolderRecorder -Drecord=src/test/resources/millrace/engine/format-N.zip}.
 */
@EnabledIfSystemProperty(named = "record", matches = ".+")
class FolderRecorder extends EngineFixture {
    static final String SERVED = "served.json";
    static final int CHUNK_BYTES = 4000;
    static final String TABLES = """
            CREATE TABLE teams (id int PRIMARY KEY, open bool);
            INSERT INTO teams SELECT i, i < 2 FROM generate_series(0, 3) i;
            CREATE TABLE notes (id int PRIMARY KEY, team int, body text);
            INSERT INTO notes SELECT i, i % 4, 'é "' || i FROM generate_series(1, 40) i;
            CREATE VIEW totals AS SELECT team, count(*) FROM notes GROUP BY 1;
            CREATE TABLE marks AS SELECT id % 3 AS mark FROM notes;
            CREATE TABLE busy AS SELECT id, 0 AS n FROM notes; ALTER TABLE busy ADD PRIMARY KEY (id)""";
    private static final String OPEN = "team IN (SELECT id FROM teams WHERE open)";
    static final List<List<String>> SHAPES = List.of(
            List.of("notes"),
            List.of("notes", "where", "id < 4", "replica", "full"),
            List.of("notes", "where", OPEN),
            List.of("notes", "where", OPEN, "moves", "tags"),
            List.of("totals"),
            List.of("marks"),
            List.of("busy"));

    /** A client's whole history: each response's messages, by the offset that it was asked for with. */
    record Served(String handle, Map<String, String> pages, List<Map<String, String>> rows) {}

    @Test
    void record() throws IOException {
        server.chunkBytes = CHUNK_BYTES;
        server.storage = new StorageSettings(Duration.ZERO, 0, Duration.ofMillis(400), 20_000);
        start(TABLES);
        SHAPES.forEach(shape -> client(server, shape).converge());
        db.execute("UPDATE notes SET body = body || '+' WHERE id % 2 = 0; DELETE FROM notes WHERE id > 36");
        db.execute("UPDATE teams SET open = NOT open WHERE id IN (1, 2); UPDATE marks SET mark = 7 WHERE mark = 0");
        db.execute("DO $$ BEGIN FOR i IN 1..15 LOOP UPDATE busy SET n = n + 1; END LOOP; END $$");
        eventually(() -> assertThat(server.metric("history.dropped.bytes")).isPositive());
        db.execute("UPDATE notes SET id = 99 WHERE id = 2; UPDATE busy SET n = 0 WHERE id = 1");
        long position = server.settle();
        eventually(() -> assertThat(server.metric("replication.durable.lsn")).isGreaterThan((double) position));
        // The restart turns the store's log into tables, so that the folder has both.
        server.crashAndRestart();
        List<Served> served =
                SHAPES.stream().map(shape -> serve(shape, position)).toList();
        server.crash();
        archive(served, Path.of(System.getProperty("record")));
    }

    static StrictClient client(TestServer server, List<String> shape) {
        return server.client(shape.getFirst(), shape.stream().skip(1).toArray(String[]::new));
    }

    private Served serve(List<String> shape, long position) {
        client(server, shape).verifyAt(position);
        StrictClient client = client(server, shape);
        Map<String, String> pages = new LinkedHashMap<>();
        for (Reply reply = null; reply == null || reply.electric("up-to-date") == null; ) {
            String after = client.offset();
            reply = client.poll();
            pages.put(after, reply.body().replaceAll("^\\[|(,\n)?(\\{\"headers\":\\{\"control\":\"up-to.*)?]$", ""));
        }
        return new Served(client.handle(), pages, client.verifyAt(position).rows());
    }

    private void archive(List<Served> served, Path target) throws IOException {
        try (var zip = new ZipOutputStream(Files.newOutputStream(target));
                Stream<Path> paths = Files.walk(server.dataDir)) {
            zip.putNextEntry(new ZipEntry(SERVED));
            zip.write(new ObjectMapper().writeValueAsBytes(served));
            for (Path file : paths.filter(Files::isRegularFile).sorted().toList()) {
                String name = server.dataDir.relativize(file).toString();
                if (!name.matches("millrace/(scratch/|store/LOG).*")) {
                    zip.putNextEntry(new ZipEntry(name));
                    Files.copy(file, zip);
                }
            }
        }
    }
}

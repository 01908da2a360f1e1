package millrace.engine;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import millrace.engine.FolderRecorder.Served;
import millrace.log.Body;
import millrace.log.DataFolder;
import millrace.log.LogOffset;
import millrace.log.Page;
import millrace.log.Standing;
import millrace.shape.Shape;
import millrace.shape.ShapeFeed;
import millrace.testing.Reply;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Folders that {@link FolderRecorder} kept must open whole. Their position belongs to a Postgres that is gone, and a
 * server would rightly discard them, so the engine recovers them here with no stream. {@link LiveUpgradeTest} has one.
 */
class UpgradeTest {
    @TempDir
    Path dir;

    @FunctionalInterface
    private interface Check {
        void run(Core core) throws IOException;
    }

    @ParameterizedTest(name = "format {0}")
    @ValueSource(ints = {1, 2})
    void everyHandleServesWhatItDidAndCanBeCompacted(int format) throws IOException {
        unpack("format-" + format + ".zip");
        Served[] all =
                new ObjectMapper().readValue(dir.resolve(FolderRecorder.SERVED).toFile(), Served[].class);
        assertThat(all).hasSize(7);
        recovered(core -> {
            for (Served served : all) {
                ShapeEntry entry = core.shapes.byHandle(served.handle());
                assertThat(entry.shape.newestFeed().handle()).isEqualTo(served.handle());
                Map<String, String> expected = new LinkedHashMap<>(served.pages());
                expected.values().removeIf(String::isEmpty);
                assertThat(pages(entry.shape.newestFeed())).isEqualTo(expected);
                core.housekeeper.compactor.compact(entry);
                core.store.upkeep().trim(entry.shape.log(), entry.shape.log().head(), 0);
            }
        });
        recovered(core -> {
            for (Served served : all) {
                Shape shape = core.shapes.byHandle(served.handle()).shape;
                assertThat(shape.newestFeed().handle()).isNotEqualTo(served.handle());
                assertThat(shape.log().size().changeBytes()).isZero();
                assertThat(rows(shape.newestFeed())).containsExactlyInAnyOrderElementsOf(served.rows());
                assertThat(shape.feed(served.handle())
                                .log()
                                .standing(shape.log().head()))
                        .isInstanceOf(Standing.UpToDate.class);
            }
        });
        assertThat(dir.resolve("millrace/format-2"))
                .as("the mark that makes older versions refuse it")
                .exists();
    }

    @Test
    void aFormatThatCameWhileWaitingForTheLockIsRefused() throws IOException {
        DataFolder.check(dir);
        Files.createFile(dir.resolve("millrace/format-3"));

        assertThatThrownBy(() -> DataFolder.lock(dir)).hasMessageContainingAll("newer Millrace", "format-3");
        assertThat(dir.resolve("millrace/format-2")).doesNotExist();
    }

    private void unpack(String name) throws IOException {
        try (var zip = new ZipInputStream(UpgradeTest.class.getResourceAsStream(name))) {
            for (ZipEntry entry; (entry = zip.getNextEntry()) != null; ) {
                Path file = dir.resolve(entry.getName());
                Files.createDirectories(file.getParent());
                Files.copy(zip, file);
            }
        }
    }

    private void recovered(Check check) throws IOException {
        try (var engine = new StoppedEngine(dir, FolderRecorder.CHUNK_BYTES, StorageSettings.DEFAULT)) {
            assertThat(engine.core.subqueries.all())
                    .isNotEmpty()
                    .allMatch(entry -> entry.view().isReady());
            assertThat(engine.core.views.all()).hasSize(1);
            check.run(engine.core);
        }
    }

    private static Map<String, String> pages(ShapeFeed feed) throws IOException {
        Map<String, String> pages = new LinkedHashMap<>();
        for (LogOffset after = LogOffset.BEFORE_ALL; feed.log().standing(after) instanceof Standing.Behind behind; ) {
            Page page = feed.log().read(after, behind.head());
            String messages = switch (page.messages()) {
                case Body.InMemory body -> new String(body.bytes(), UTF_8);
                case Body.InFile body -> Files.readString(body.path());
            };
            pages.put(after.toString(), messages.substring(0, messages.length() - Page.SEPARATOR_BYTES));
            after = page.end();
        }
        return pages;
    }

    private static List<Map<String, String>> rows(ShapeFeed feed) throws IOException {
        return Reply.parse("[" + String.join(",", pages(feed).values()) + "]")
                .valueStream()
                .filter(message -> message.has("key"))
                .map(message -> message.get("value")
                        .propertyStream()
                        .collect(Collectors.toMap(
                                Map.Entry::getKey, value -> value.getValue().textValue())))
                .toList();
    }
}

package millrace.log;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import millrace.change.Bookmark;
import millrace.postgres.ReplicationConnection.Slot;
import millrace.postgres.Timelines;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ServedMarkTest {
    private static final Slot FIRST = new Slot("one", 100, 100, true, 0);
    private static final Bookmark STORED = new Bookmark("one", 100, 0, 0);

    @TempDir
    Path dir;

    private static Slot promotedAt(long fork) {
        return new Slot("two", 100, 900, false, 0, new Timelines(Map.of("one", fork)));
    }

    @Test
    void aForkMustBeAtOrAfterWhatWasServedAndNotOnlyWhatWasStored() {
        try (var folder = DataFolder.lock(dir);
                var mark = ServedMark.open(folder, FIRST)) {
            mark.raise(200);
            mark.raise(150);
            assertThat(ServedMark.gapAfter(folder, promotedAt(200), STORED, 100))
                    .isNull();
            assertThat(ServedMark.gapAfter(folder, promotedAt(199), STORED, 100))
                    .contains("was behind");
            assertThat(ServedMark.gapAfter(folder, new Slot("two", 100, 900, false, 0), STORED, 100))
                    .contains("another database");
        }
    }

    @Test
    void anotherBootBelievesOnlyAMarkThatWasClosed() throws IOException {
        try (var folder = DataFolder.lock(dir)) {
            Path file = folder.root().resolve("served");
            ServedMark mark = ServedMark.open(folder, FIRST);
            byte[] open = Files.readAllBytes(file);
            mark.close();
            assertThat(mark.raise(300)).isFalse();

            Files.write(file, ofAnotherBoot(Files.readAllBytes(file)));
            assertThat(ServedMark.gapAfter(folder, promotedAt(200), STORED, 100))
                    .isNull();
            Files.write(file, ofAnotherBoot(open));
            assertThat(ServedMark.gapAfter(folder, promotedAt(200), STORED, 100))
                    .contains("no record");

            ServedMark.open(folder, new Slot("one", 100, 500, false, 0)).close();
            assertThat(ServedMark.gapAfter(folder, promotedAt(499), STORED, 100))
                    .contains("was behind");
            assertThat(ServedMark.gapAfter(folder, promotedAt(500), STORED, 100))
                    .isNull();
        }
    }

    private static byte[] ofAnotherBoot(byte[] mark) {
        mark[Long.BYTES + 1] = '?';
        return mark;
    }
}

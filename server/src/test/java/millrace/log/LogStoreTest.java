package millrace.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LogStoreTest {
    private static final int CHUNK_BYTES = 300;
    private static final byte[] SEPARATOR = ",\n".getBytes(UTF_8);

    private record Message(LogOffset offset, String text, boolean endsTransaction, boolean endsChunk) {}

    private DataFolder folder;
    private LogStore store;
    private Log log;

    @BeforeEach
    void open(@TempDir Path dir) throws IOException {
        folder = DataFolder.lock(dir);
        store = new LogStore(folder, CHUNK_BYTES, Disk.REAL);
        log = store.create();
        try (SnapshotWriter writer = store.snapshotWriter(log)) {
            writer.buffer().add("{},\n");
            var sealed = store.seal(log, writer.finish(), new byte[0]);
            writer.keep();
            assertThat(log.standing(LogOffset.BEFORE_ALL)).isEqualTo(Standing.Unreached.PENDING);
            store.checkpoint().join();
            assertThat(sealed).isCompleted();
        }
    }

    @AfterEach
    void close() {
        store.close();
        folder.close();
    }

    private List<LogStore.Recovered> crash() {
        store.close();
        store = new LogStore(folder, CHUNK_BYTES, Disk.REAL);
        return store.recoverLogs();
    }

    private void append(Message message) {
        LogOffset at = message.offset();
        log.append(at.position(), at.op(), message.text().getBytes(UTF_8), SEPARATOR, message.endsTransaction());
    }

    @ParameterizedTest(name = "seed {0}")
    @ValueSource(longs = {1, 2, 3, 4})
    void everyReadMatchesAModelThroughCheckpointsAndReplays(long seed) {
        var random = new SplittableRandom(seed);
        List<Message> stream = stream(random);
        int transactionStart = 0;
        int replayFrom = 0;
        for (int next = 0; next < stream.size(); ) {
            Message message = stream.get(next++);
            append(message);
            transactionStart = message.endsTransaction() ? next : transactionStart;
            if (random.nextInt(15) == 0) {
                // Also in the middle of a transaction, which a replay then starts over.
                var _ = store.checkpoint();
                replayFrom = transactionStart;
            }
            if (random.nextInt(150) == 0) {
                log = crash().getFirst().log();
                next = replayFrom;
                transactionStart = replayFrom;
                continue;
            }
            if (transactionStart > 0) {
                assertThat(log.head())
                        .isEqualTo(stream.get(transactionStart - 1).offset());
                checkRead(stream.subList(0, transactionStart), random);
            }
        }
    }

    private static List<Message> stream(SplittableRandom random) {
        var messages = new ArrayList<Message>();
        int chunkBytes = 0;
        for (int position = 10; position < 2000; position += 10) {
            int count = 1 + random.nextInt(8);
            for (int i = 1; i <= count; i++) {
                String text = position + "/" + i + "x".repeat(random.nextInt(60));
                chunkBytes += text.length() + SEPARATOR.length;
                messages.add(new Message(new LogOffset(position, 2L * i), text, i == count, chunkBytes >= CHUNK_BYTES));
                chunkBytes = chunkBytes >= CHUNK_BYTES ? 0 : chunkBytes;
            }
        }
        return messages;
    }

    private void checkRead(List<Message> committed, SplittableRandom random) {
        int first = Math.max(0, committed.size() - 1 - random.nextInt(random.nextBoolean() ? 10 : committed.size()));
        LogOffset at = committed.get(first).offset();
        var after = new LogOffset(at.position(), at.op() - 1);
        var text = new StringBuilder();
        Message last;
        int next = first;
        do {
            last = committed.get(next++);
            text.append(last.text()).append(",\n");
        } while (!last.endsChunk() && next < committed.size());

        LogOffset head = ((Standing.Behind) log.standing(after)).head();
        Page quick = log.readFromMemory(after, head);
        for (Page page : quick == null ? List.of(log.read(after, head)) : List.of(quick, log.read(after, head))) {
            assertThat(((Body.InMemory) page.messages()).bytes())
                    .asString(UTF_8)
                    .isEqualTo(text.toString());
            assertThat(page.end()).isEqualTo(last.offset());
            assertThat(page.closed()).isEqualTo(last.endsChunk());
        }
    }

    @Test
    void readersSeeAndWakeForWholeTransactionsOnly() {
        store.publish(5);
        var wakes = new AtomicInteger();
        Standing idle = log.standing(LogOffset.SNAPSHOT_END);
        log.watch(LogOffset.SNAPSHOT_END, idle, wakes::incrementAndGet);
        append(new Message(new LogOffset(10, 2), "a", false, false));
        store.publish(5);
        assertThat(log.standing(LogOffset.SNAPSHOT_END)).isEqualTo(new Standing.UpToDate(LogOffset.SNAPSHOT_END, 5));
        assertThat(wakes).hasValue(0);

        append(new Message(new LogOffset(10, 4), "b", true, false));
        store.publish(10);
        assertThat(wakes).hasValue(1);
        assertThat(log.standing(new LogOffset(10, 0))).isEqualTo(new Standing.UpToDate(new LogOffset(10, 0), 10));
    }

    @Test
    void anOffsetThatAReplayWillReachIsPendingAndNotOutOfBounds() {
        store.setHorizon(100);
        var wakes = new AtomicInteger();
        log.watch(new LogOffset(50, 0), Standing.Unreached.PENDING, wakes::incrementAndGet);

        assertThat(wakes).hasValue(0);
        assertThat(log.standing(new LogOffset(100, 2))).isEqualTo(Standing.Unreached.OUT_OF_BOUNDS);
        store.publish(50);
        assertThat(wakes).hasValue(1);
    }

    @Test
    void anOffsetThatAHeldLogHasYetToReachIsPending() {
        log.holdAt(10);
        store.publish(50);

        assertThat(log.standing(new LogOffset(40, 2))).isEqualTo(Standing.Unreached.PENDING);
        assertThat(log.standing(new LogOffset(60, 2))).isEqualTo(Standing.Unreached.OUT_OF_BOUNDS);
    }

    @Test
    void aRecoveredLogDoesNotFollowAReplayThatStartsBeforeIt() {
        log.setRecoveredThrough(40);
        store.publish(10);
        assertThat(log.standing(LogOffset.SNAPSHOT_END)).isEqualTo(new Standing.UpToDate(LogOffset.SNAPSHOT_END, 40));

        store.publish(50);
        assertThat(log.standing(LogOffset.SNAPSHOT_END)).isEqualTo(new Standing.UpToDate(LogOffset.SNAPSHOT_END, 50));
    }

    @Test
    void aDropIsNotToldUntilACrashCouldNotUndoIt() {
        var _ = store.drop(log);
        assertThat(log.standing(LogOffset.SNAPSHOT_END)).isEqualTo(Standing.Unreached.PENDING);
        var woken = new ArrayList<Standing>();
        Log waitedOn = log;
        log.watch(
                LogOffset.SNAPSHOT_END,
                Standing.Unreached.PENDING,
                () -> woken.add(waitedOn.standing(LogOffset.SNAPSHOT_END)));
        log = crash().getFirst().log();
        assertThat(woken).containsExactly(Standing.Unreached.CLOSED);

        append(new Message(new LogOffset(10, 2), "a", true, false));
        var _ = store.drop(log);
        store.checkpoint().join();
        assertThat(log.standing(LogOffset.SNAPSHOT_END)).isEqualTo(Standing.Gone.GONE);
        assertThat(crash()).isEmpty();
    }

    @Test
    void aDropLeavesTheFilesOfALoadToItsWriter() throws IOException {
        log = store.create();
        Path files = store.chunks().folder(log.id(), 0);
        try (SnapshotWriter writer = store.snapshotWriter(log)) {
            writer.buffer().add("x".repeat(CHUNK_BYTES));
            assertThat(writer.endMessage()).isTrue();
            var _ = store.drop(log);
            store.checkpoint().join();
            assertThat(files).isNotEmptyDirectory();
        }
        assertThat(files).doesNotExist();
    }

    @Test
    void whatAnUnsealedLogStoredIsErasedAfterACrash() {
        log = store.create();
        long id = log.id();
        append(new Message(new LogOffset(10, 2), "a", true, false));
        store.checkpoint().join();
        assertThat(store.keyValues().get(Keys.block(id, new LogOffset(10, 2)))).isNotNull();

        assertThat(crash()).hasSize(1);
        store.checkpoint().join();
        assertThat(store.keyValues().get(Keys.block(id, new LogOffset(10, 2)))).isNull();
    }
}

package millrace.engine;

import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import millrace.change.QueueSpace;
import millrace.engine.EngineSettings.OnAddColumn;
import millrace.log.DataFolder;
import millrace.log.LogStore;
import millrace.shape.ShapeRequest.Moves;

/** The real {@link Core}, recovered from a folder with no stream and no threads. A test takes its steps. */
final class StoppedEngine implements AutoCloseable {
    final EngineSettings settings;
    final Core core;

    private final DataFolder folder;

    StoppedEngine(Path dir, int chunkBytes, StorageSettings storage) {
        settings = new EngineSettings(
                dir, chunkBytes, 0, List.of(), OnAddColumn.LAZY, Duration.ZERO, Moves.ROWS, 1 << 20, storage);
        DataFolder.check(dir);
        folder = DataFolder.lock(dir);
        var store = new LogStore(folder, chunkBytes, _ -> {});
        Map<String, ByteBuffer> records = store.recoverRecords();
        core = new Core(
                folder,
                store,
                Progress.read(records.get(Progress.RECORD)),
                settings,
                // So little memory that the compactions spill.
                new Tuning(System::nanoTime, 10_000, 1 << 20, new QueueSpace(folder), 4000),
                _ -> null,
                new EngineMetrics(new SimpleMeterRegistry()));
        core.recover(records);
    }

    /** One round of housekeeping, with all that it asks of the engine. */
    void round() throws IOException, InterruptedException {
        core.housekeeper.round();
        store();
    }

    /** Runs the tasks that are waiting, and makes their effects durable. */
    void store() throws InterruptedException {
        core.loop.turn(0, Integer.MAX_VALUE, () -> core.store.checkpoint().join());
    }

    @Override
    public void close() {
        core.close();
        folder.close();
    }
}

package millrace.engine;

import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.LongSupplier;
import millrace.change.Bookmark;
import millrace.change.QueueSpace;
import millrace.change.Spill;
import millrace.change.Transaction;
import millrace.engine.EngineSettings.OnAddColumn;
import millrace.engine.ModelDatabase.Commit;
import millrace.engine.ModelDatabase.Write;
import millrace.log.DataFolder;
import millrace.log.LogStore;
import millrace.shape.Reader;
import millrace.shape.ShapeRequest.Moves;

/** One process's life, from its recovery to its crash. It is the real {@link Core}, with none of its threads. */
final class SimulatedEngine implements AutoCloseable {
    /**
     * What outlives a process.
     *
     * @param meanwhile lets other threads act, in the middle of the engine's work
     */
    record World(
            Path dataDir,
            int chunkBytes,
            ModelDatabase database,
            LongSupplier clockNanos,
            BiConsumer<ShapeEntry, Long> onSnapshot,
            Runnable meanwhile) {}

    final EngineMetrics metrics = new EngineMetrics(new SimpleMeterRegistry());
    final Core core;
    final Progress recovered;

    private final World world;
    private final SplittableRandom random;
    private final DataFolder folder;
    private final Writer writer = new Writer();
    private SimulatedQueries queries;
    private int openSpills;
    private boolean streaming;
    private long reached;

    SimulatedEngine(World world, SplittableRandom random) {
        this.world = world;
        this.random = random;
        folder = DataFolder.lock(world.dataDir());
        var store = new LogStore(
                folder,
                world.chunkBytes(),
                _ -> {},
                writer,
                () -> Instant.EPOCH.plusNanos(world.clockNanos().getAsLong()),
                random.nextInt(24) == 0 ? 4000 : 1 << 20);
        Map<String, ByteBuffer> records = store.recoverRecords();
        ByteBuffer stored = records.get(Progress.RECORD);
        recovered = stored == null ? Progress.at(bookmark(ModelDatabase.START)) : Progress.read(stored);
        reached = recovered.resumeAt();
        var tuning = new Tuning(
                world.clockNanos(),
                pick(1, 3, 20, 10_000),
                pick(0, 2000, 1 << 20, 1 << 20),
                new QueueSpace(MemorySpill::new, pick(1, 1 << 20)),
                reached % 7 == 0 ? 3000 : 1 << 20);
        var settings = new EngineSettings(
                world.dataDir(),
                world.chunkBytes(),
                0,
                List.of(),
                OnAddColumn.LAZY,
                Duration.ZERO,
                Moves.ROWS,
                1 << 20);
        core = new Core(folder, store, recovered, settings, tuning, this::connect, metrics);
        core.recover(records);
        Arrays.stream(ModelTable.values()).forEach(table -> core.tables.adopt(table.version, "published"));
        core.tables.save();
    }

    private int pick(int... choices) {
        return choices[random.nextInt(choices.length)];
    }

    private HeldShapes.Queries connect(Core engine) {
        queries = new SimulatedQueries(engine, world.database(), world.onSnapshot());
        return queries;
    }

    private static Bookmark bookmark(long reached) {
        return new Bookmark("model", reached, 0, 0);
    }

    SimulatedQueries queries() {
        return queries;
    }

    void turn(int maxTasks) throws InterruptedException {
        core.loop.turn(0, maxTasks, core::endOfTurn);
    }

    /** Delivers some commits, or a keepalive, and gives the point that the stream has reached. */
    long stream(int maxCommits) throws InterruptedException {
        long walEnd = world.database().walEnd();
        if (!streaming) {
            streaming = true;
            core.loop.execute(() -> core.streamStarted(walEnd));
        }
        List<Commit> waiting = world.database().from(reached);
        List<Commit> sent = waiting.subList(0, Math.min(maxCommits, waiting.size()));
        long least = sent.isEmpty() ? reached : sent.getLast().position() + 1;
        long most = sent.size() < waiting.size() ? waiting.get(sent.size()).position() : walEnd;
        reached = random.nextBoolean() ? least : most;
        core.accept(sent.stream().<Transaction>map(Streamed::new).toList(), bookmark(reached), 0);
        return reached;
    }

    void breakStream() {
        if (streaming) {
            streaming = false;
            core.loop.execute(core::streamEnded);
        }
    }

    /** Completes the checkpoint that is being written, if one is. */
    boolean finishWrite() {
        return writer.finish();
    }

    int openSpills() {
        return openSpills;
    }

    Path scratch() {
        return folder.scratch();
    }

    /** Loses the checkpoint that is being written too. */
    @Override
    public void close() {
        core.close();
        folder.close();
    }

    private final class Streamed implements Transaction {
        private final Commit commit;

        Streamed(Commit commit) {
            this.commit = commit;
        }

        @Override
        public long position() {
            return commit.position();
        }

        @Override
        public int xid() {
            return (int) commit.xid();
        }

        @Override
        public void read(Reader reader) {
            for (int index = 0; index < commit.writes().size(); index++) {
                Write write = commit.writes().get(index);
                if (reader.wants(write.table().relation)) {
                    reader.row(
                            write.table().relation,
                            index,
                            write.before() == null ? null : write.before().toRow(),
                            write.after() == null ? null : write.after().toRow());
                }
                world.meanwhile().run();
            }
        }

        @Override
        public void close() {}
    }

    private final class MemorySpill implements Spill {
        private final List<byte[]> pages = new ArrayList<>();

        MemorySpill() {
            openSpills++;
        }

        @Override
        public long write(byte[] page, int length) {
            pages.add(Arrays.copyOf(page, length));
            return pages.size() - 1L;
        }

        @Override
        public byte[] read(long address) {
            return pages.get((int) address);
        }

        @Override
        public void close() {
            pages.clear();
            openSpills--;
        }
    }

    /** The store's writer thread, which does nothing until it is told to. */
    private final class Writer extends AbstractExecutorService {
        private Runnable write;
        private boolean shutDown;

        @Override
        public void execute(Runnable checkpoint) {
            write = checkpoint;
            world.meanwhile().run();
        }

        boolean finish() {
            Runnable begun = write;
            write = null;
            if (begun != null) {
                begun.run();
            }
            return begun != null;
        }

        @Override
        public void shutdown() {
            shutDown = true;
        }

        @Override
        public List<Runnable> shutdownNow() {
            shutdown();
            return List.of();
        }

        @Override
        public boolean isShutdown() {
            return shutDown;
        }

        @Override
        public boolean isTerminated() {
            return shutDown;
        }

        @Override
        public boolean awaitTermination(long timeout, TimeUnit unit) {
            return shutDown;
        }
    }
}

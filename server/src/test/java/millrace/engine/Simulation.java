package millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import millrace.change.Snapshot;
import millrace.engine.ModelDatabase.Commit;
import millrace.engine.ModelTable.Tuple;
import millrace.engine.ModelWorkload.Wish;
import millrace.log.DataFolder;
import millrace.log.LogStore;
import millrace.shape.ShapeDefinition;
import millrace.shape.ShapeRequest.Moves;
import millrace.subquery.MultiTimeView;

/** One seed's run. At each step it lets the database, the stream, the engine, a worker, the disk or a user act. */
final class Simulation {
    private static final int STEPS = 1500;
    private static final int STEPS_PER_MOOD = 75;
    private static final int MAX_SHAPES = 12;
    private static final int MAX_CRASHES = 6;
    private static final int ROUNDS_TO_SETTLE = 2000;
    private static final ShapeDefinition.Environment ENVIRONMENT = new ShapeDefinition.Environment(
            name -> ModelTable.named(name).version, ModelQuery::answer, false, Moves.ROWS);

    private enum Action {
        COMMIT(20),
        REVEAL(5),
        STREAM(30),
        TURN(70),
        WORK(70),
        WRITE(20),
        TICK(3),
        SURVEY(1),
        REGISTER(6),
        REMOVE(1),
        BREAK(1),
        CRASH(1);

        final int weight;

        Action(int weight) {
            this.weight = weight;
        }
    }

    private final SplittableRandom random;
    private final ModelDatabase database;
    private final ModelWorkload workload;
    private final SimulatedEngine.World world;
    private final List<SimulatedClient> clients = new ArrayList<>();
    private final List<String> trace = new ArrayList<>();
    private final List<Action> odds = new ArrayList<>();
    private final SimulatedUpkeep upkeep;
    private SimulatedEngine engine;
    private long nanos = 1_000_000_000_000L;
    private long confirmed;
    private int crashes;

    Simulation(long seed, Path dataDir) {
        random = new SplittableRandom(seed);
        upkeep = new SimulatedUpkeep(seed, clients, trace::add);
        database = new ModelDatabase(random);
        workload = new ModelWorkload(random, database);
        world = new SimulatedEngine.World(
                dataDir,
                random.nextInt(4) == 0 ? 1500 : 1 << 20,
                database,
                () -> nanos,
                this::noteSnapshot,
                this::meanwhile);
    }

    /** All that has happened, with every byte that was served. */
    List<String> trace() {
        return trace;
    }

    void run() throws IOException, InterruptedException {
        engine = new SimulatedEngine(world, random);
        try {
            IntStream.range(0, 10).forEach(_ -> commit(true));
            engine.stream(0);
            IntStream.range(0, MAX_SHAPES / 2).forEach(_ -> register());
            for (int step = 0; step < STEPS; step++) {
                if (step % STEPS_PER_MOOD == 0) {
                    changeMood();
                }
                act(odds.get(random.nextInt(odds.size())));
                upkeep.maybeAct(engine.core);
                // What was served a moment ago is what a replay is likeliest to get wrong.
                if (pollClients() && random.nextInt(40) == 0) {
                    crash();
                }
                if (random.nextInt(400) == 0) {
                    settle();
                    checkAtRest();
                }
            }
            settle();
            checkAtRest();
            checkNothingOutlivesTheShapes();
        } finally {
            engine.close();
        }
        try (DataFolder folder = DataFolder.lock(world.dataDir());
                var store = new LogStore(folder, world.chunkBytes(), _ -> {})) {
            assertThat(store.recoverLogs()).as("stored logs").isEmpty();
            assertThat(store.recoverJournals()).as("stored journals").isEmpty();
        }
    }

    /** Starves some actors for a while, since the faults lie where one is far behind the others. */
    private void changeMood() {
        odds.clear();
        for (Action action : Action.values()) {
            odds.addAll(Collections.nCopies(random.nextInt(5) == 0 ? action.weight / 10 : action.weight, action));
        }
    }

    private void act(Action action) throws IOException, InterruptedException {
        nanos += 1_000_000;
        switch (action) {
            case COMMIT -> commit(random.nextInt(8) > 0);
            case REVEAL -> database.revealOne();
            case STREAM -> trace.add("streamed to " + engine.stream(random.nextInt(5)));
            case TURN -> engine.turn(1 + random.nextInt(6));
            case WORK -> engine.queries().takeStep(random);
            case WRITE -> finishWrite();
            case TICK -> nanos += 1_100_000_000;
            case SURVEY -> survey();
            case REGISTER -> register();
            case REMOVE -> remove();
            case BREAK -> breakStream();
            case CRASH -> crash();
        }
    }

    private void commit(boolean visibleAtOnce) {
        Commit commit = database.commit(workload.nextTransaction(), visibleAtOnce);
        trace.add("commit at %d, id %d, visible %b: %s"
                .formatted(commit.position(), commit.xid(), visibleAtOnce, commit.writes()));
    }

    private void finishWrite() {
        if (engine.finishWrite()) {
            trace.add("checkpoint written");
        }
    }

    private void survey() {
        Snapshot snapshot = database.snapshot();
        engine.core.loop.execute(() -> engine.core.delivered.forgetSeenBy(snapshot));
    }

    private void breakStream() {
        trace.add("stream broken");
        engine.breakStream();
    }

    private void register() {
        if (clients.size() >= MAX_SHAPES) {
            return;
        }
        Wish wish = workload.nextShape();
        ShapeDefinition definition = ShapeDefinition.bind(wish.request(), wish.table().version, ENVIRONMENT);
        var _ = engine.core.loop.call(() -> {
            ShapeEntry entry = ShapeLoader.create(engine.core, definition);
            if (clients.stream().noneMatch(client -> client.handle.equals(entry.shape.handle()))) {
                trace.add(entry.shape.handle() + " starts after " + engine.core.passed() + ": " + wish.request());
                clients.add(new SimulatedClient(wish, entry.shape, database, trace::add));
            }
            return entry;
        });
    }

    private void noteSnapshot(ShapeEntry entry, long fence) {
        trace.add(entry.shape.handle() + " has its fence at " + fence);
        clients.stream()
                .filter(client -> client.handle.equals(entry.shape.handle()))
                .forEach(client -> client.fence = fence);
    }

    private void remove() {
        if (!clients.isEmpty()) {
            remove(clients.get(random.nextInt(clients.size())));
        }
    }

    private void remove(SimulatedClient client) {
        client.mayGo = true;
        engine.core.loop.execute(() -> {
            ShapeEntry entry = engine.core.shapes.byHandle(client.handle);
            if (entry != null) {
                trace.add(client.handle + " is removed");
                engine.core.shapes.drop(entry, "it was deleted");
            }
        });
    }

    private void crash() {
        if (crashes == MAX_CRASHES) {
            return;
        }
        crashes++;
        checkEngine();
        engine.close();
        // Ids come from the clock, which a real restart moves on too.
        nanos += 1_000_000_000;
        engine = new SimulatedEngine(world, random);
        trace.add("crashed, and recovered " + engine.recovered);
        assertThat(engine.recovered.resumeAt())
                .as("the slot has discarded what is below")
                .isGreaterThanOrEqualTo(confirmed);
        for (SimulatedClient client : List.copyOf(clients)) {
            ShapeEntry entry = engine.core.shapes.byHandle(client.handle);
            if (entry == null) {
                client.require(client.mayGo || !client.wasUpToDate(), "its handle is lost", "in a crash");
                clients.remove(client);
            } else {
                client.reconnect(entry.shape);
            }
        }
        upkeep.reconnect(engine.core);
        assertThat(engine.core.subqueries.all())
                .as("subqueries that need no query")
                .allMatch(entry -> entry.view().isReady());
    }

    private void meanwhile() {
        if (random.nextInt(12) == 0) {
            finishWrite();
        }
        if (random.nextInt(12) == 0) {
            pollClients();
        }
    }

    /** Says whether any got messages. */
    private boolean pollClients() {
        boolean any = false;
        for (SimulatedClient client : clients) {
            // A client sometimes stops at the end of a chunk, which may be within a transaction.
            for (boolean more = true; more && client.poll(); more = random.nextInt(4) > 0) {
                any = true;
            }
        }
        clients.removeIf(SimulatedClient::isGone);
        return any;
    }

    private void checkEngine() {
        confirmed = Math.max(confirmed, engine.core.checkpointer.durable());
        assertThat(engine.metrics.shapeFailures.count())
                .as("shapes that failed")
                .isZero();
    }

    /** With no more commits, everything must catch up, and the slot must follow. */
    private void settle() throws IOException, InterruptedException {
        trace.add("settling");
        for (int round = 0, quiet = 0; quiet < 10; round++) {
            if (round == ROUNDS_TO_SETTLE) {
                throw new AssertionError("It never comes to rest. The slot is at %d of %d, and these are held: %s"
                        .formatted(
                                engine.core.checkpointer.durable(), database.walEnd(), engine.core.held.positions()));
            }
            database.revealOne();
            engine.stream(5);
            nanos += 1_100_000_000;
            engine.turn(Integer.MAX_VALUE);
            engine.queries().takeStep(random);
            finishWrite();
            pollClients();
            checkEngine();
            boolean atRest = engine.queries().isIdle()
                    && engine.core.held.count() == 0
                    && engine.core.checkpointer.durable() == database.walEnd()
                    && clients.stream()
                            .allMatch(client ->
                                    client.hasReached(database.latest().position()));
            quiet = atRest ? quiet + 1 : 0;
        }
    }

    private void checkAtRest() {
        for (SubqueryEntry entry : engine.core.subqueries.all()) {
            String sql = entry.subquery().sql();
            assertThat(entry.monitor.minRequiredTime()).as("the pin on " + sql).isEqualTo(MultiTimeView.NOW);
            assertThat(entry.view().retainedHistories())
                    .as("the histories of " + sql)
                    .isZero();
            assertThat(entry.view().moves().after(Long.MIN_VALUE))
                    .as("the moves of " + sql)
                    .isEmpty();
        }
        assertThat(engine.openSpills()).as("spill files").isZero();
        assertThat(engine.scratch().resolve("sorted")).doesNotExist();
        clients.forEach(this::checkRoutes);
    }

    /** With no history left, a lone IN is routed exactly. */
    private void checkRoutes(SimulatedClient client) {
        ShapeEntry entry = engine.core.shapes.byHandle(client.handle);
        if (client.wish.condition() instanceof ModelCondition.In in) {
            for (int n = 0; n < ModelWorkload.IDS * ModelWorkload.IDS; n++) {
                var row = new Tuple(n % ModelWorkload.IDS, n % ModelWorkload.IDS, n / ModelWorkload.IDS, "a");
                List<ReaderEntry> found = new ArrayList<>();
                entry.table.filter(entry.level).candidates(null, row.toRow(), found::add);
                client.require(
                        found.contains(entry) == in.holds(row, database.latest().state()), "a route is wrong", row);
            }
        }
    }

    private void checkNothingOutlivesTheShapes() throws IOException, InterruptedException {
        clients.forEach(this::remove);
        settle();
        assertThat(clients).isEmpty();
        assertThat(engine.core.shapes.all()).isEmpty();
        assertThat(engine.core.subqueries.all()).isEmpty();
        assertThat(engine.core.sweep.census().groups).as("routing groups").isZero();
        assertThat(engine.core.tables.all()).allMatch(table -> table.readers().isEmpty());
    }
}

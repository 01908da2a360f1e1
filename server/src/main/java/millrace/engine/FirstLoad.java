package millrace.engine;

import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import millrace.catalog.Column;
import millrace.catalog.Table;
import millrace.change.DeliveredTransactions.Requirement;
import millrace.change.Snapshot;
import millrace.change.Visibility;
import millrace.expression.Oracle;
import millrace.log.SnapshotWriter;
import millrace.postgres.TableReader;
import millrace.shape.BoundCondition;
import millrace.shape.LocalCondition;
import millrace.shape.QueriedRows;
import millrace.shape.Shape;
import millrace.shape.SnapshotMessages;
import millrace.types.Row;
import millrace.view.BatchedOracle;
import millrace.view.ViewRows;
import org.jspecify.annotations.Nullable;

/**
 * The steps that give a shape its first rows, in the order in which they are taken. None waits for the engine.
 *
 * <p>A new shape joins the stream first and queues its changes. As soon as its snapshot is known it can judge them, so
 * its log grows beside the load; one with subqueries waits for the fence, to learn whether they moved meanwhile. It
 * becomes durable, and readers are told that they are up to date, only past the snapshot's fence.
 *
 * <p>It is made and sealed on the engine thread. One worker takes the other steps.
 */
final class FirstLoad implements AutoCloseable {
    /** Reads the table under one snapshot, as {@link TableReader#copy} does. */
    @FunctionalInterface
    interface Source {
        void copy(List<Column> columns, List<String> tests, String clauses, TableReader.RowSink sink)
                throws IOException;
    }

    private record Query(QueriedRows rows, String clauses) {}

    private record Loaded(Visibility seen, long fence, SnapshotWriter.Finished snapshot) {}

    final Table table;
    final Requirement requirement;

    private final Core core;
    private final ShapeEntry entry;
    private final BoundCondition condition;
    private final SnapshotWriter writer;
    private @Nullable LoadProgress progress;
    private @Nullable Query query;
    private @Nullable Loaded loaded;

    FirstLoad(Core core, ShapeEntry entry) {
        this.core = core;
        this.entry = entry;
        table = entry.table.version;
        requirement = core.delivered.requirement();
        condition = entry.shape.conditionAtStart();
        writer = core.store.snapshotWriter(entry.shape.log());
    }

    /** Starts reporting to the log, for the caller to stop. */
    LoadProgress report() {
        progress = new LoadProgress("shape", table.name());
        return progress;
    }

    /** Prints the query, which frees its subqueries' values, and gives the length of its clauses. */
    int print() {
        try (condition) {
            requireWanted();
            query = new Query(entry.shape.firstRows(table, condition), condition.clauses());
            return query.clauses().length();
        }
    }

    /** The view must meet the {@link #requirement}. */
    void copy(TableReader.View view, Source source) throws IOException {
        Query printed = Objects.requireNonNull(query);
        Shape shape = entry.shape;
        var messages = new SnapshotMessages(shape, printed.rows(), core.store.tallies());
        if (entry.level == 0 && !shape.countsCopies()) {
            join(view.snapshot());
        }
        if (messages.needsRows()) {
            source.copy(
                    printed.rows().columns(), printed.rows().tests(), printed.clauses(), row -> addRow(row, messages));
        }
        messages.addEnd(view.snapshot(), writer.buffer());
        if (entry.level == 0 && shape.countsCopies()) {
            join(view.snapshot());
        }
        loaded = new Loaded(view.snapshot(), view.fence(), writer.finish());
    }

    /** For a shape of a view, in place of {@link #print}. */
    LocalCondition copyCondition() {
        try (condition) {
            requireWanted();
            return condition.copy();
        }
    }

    /**
     * For a shape of a view, in place of the copy above and {@link #passFence}.
     *
     * @param within what clients are told that the rows have. They may have more.
     */
    void copy(ViewRows rows, LocalCondition local, BatchedOracle answers, Snapshot within) throws IOException {
        Oracle oracle = local.oracle(answers);
        QueriedRows spelling = entry.shape.localRows(oracle);
        var messages = new SnapshotMessages(entry.shape, spelling, core.store.tallies());
        if (messages.needsRows()) {
            rows.forEach(row -> local.selects(row, spelling, oracle), answers, row -> addRow(row, messages));
        }
        messages.addEnd(within, writer.buffer());
        loaded = new Loaded(Visibility.through(rows.position()), rows.position() + 1, writer.finish());
        join(loaded.seen());
    }

    private void addRow(Row row, SnapshotMessages messages) throws IOException {
        if (progress != null) {
            progress.countRow();
        }
        if (messages.addRow(row, writer.buffer()) && writer.endMessage()) {
            requireWanted();
            entry.markReadable();
        }
    }

    /** Call it once the stream has reached the view's fence. */
    void passFence() {
        if (entry.level > 0) {
            join(Objects.requireNonNull(loaded).seen());
        }
    }

    private void join(Visibility seen) {
        core.loop.execute(() -> {
            // A shape that is still wanted has seen no break in the stream, so its snapshot is of this history.
            if (!entry.dropped) {
                if (seen instanceof Snapshot snapshot) {
                    core.delivered.forgetSeenBy(snapshot);
                }
                entry.shape.joinSnapshot(seen);
                core.held.wake(entry);
                core.held.advance();
            }
        });
    }

    /** Tells when the log is durable, or gives null while the shape is still behind the fence. */
    @Nullable
    CompletableFuture<Void> trySeal() {
        requireWanted();
        Loaded done = Objects.requireNonNull(loaded);
        if (!entry.shape.leaveSnapshot(done.fence())) {
            return null;
        }
        entry.loading = false;
        core.tables.save();
        writer.keep();
        return core.store.seal(
                entry.shape.log(), done.snapshot(), entry.shape.key().toBytes());
    }

    private void requireWanted() {
        if (entry.dropped) {
            throw new Stale("the shape was dropped while it loaded");
        }
    }

    /** Discards the rows, unless they were sealed. */
    @Override
    public void close() throws IOException {
        condition.close();
        writer.close();
    }
}

package millrace.engine;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import millrace.catalog.Table;
import millrace.catalog.TableName;
import millrace.change.DeliveredTransactions.Requirement;
import millrace.change.Snapshot;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.expression.Evaluator;
import millrace.expression.Expression;
import millrace.expression.Logic;
import millrace.expression.Oracle;
import millrace.log.ServedMark;
import millrace.postgres.Database;
import millrace.postgres.PostgresOracle;
import millrace.postgres.TableReader;
import millrace.shape.BoundCondition;
import millrace.shape.LocalCondition;
import millrace.shape.QueriedRows;
import millrace.shape.Shape;
import millrace.shape.ShapeDefinition;
import millrace.shape.Subset;
import millrace.shape.SubsetQuery;
import millrace.shape.SubsetWriter;
import millrace.types.Row;
import millrace.view.BatchedOracle;
import millrace.view.Lookup;
import millrace.view.RowPage;
import millrace.view.ViewRows;
import org.jspecify.annotations.Nullable;

/** Answers one-off queries within shapes, on a worker thread: a table's from Postgres, and a view's from memory. */
final class Subsets {
    private static final Duration POLL = Duration.ofMillis(2);

    private final Seam seam;
    private final PostgresOracle oracle;

    private record Moment(ViewRows rows, BoundCondition condition) {}

    Subsets(Seam seam, PostgresOracle oracle) {
        this.seam = seam;
        this.oracle = oracle;
    }

    Subset run(Core core, ShapeEntry entry, Table table, SubsetQuery query) throws IOException, InterruptedException {
        Expression within = Seam.onEngine(core, entry.shape::condition);
        ViewEntry view = entry.table.view;
        return view == null ? query(core, entry.shape, table, within, query) : search(core, entry, view, within, query);
    }

    private Subset query(Core core, Shape shape, Table table, @Nullable Expression within, SubsetQuery query)
            throws IOException, InterruptedException {
        Requirement requirement = Seam.onEngine(core, core.delivered::requirement);
        List<TableName> alsoRead = Seam.onEngine(
                core,
                () -> ShapeDefinition.subqueries(within).stream()
                        .flatMap(subquery -> relationsOf(core, subquery.table()))
                        .distinct()
                        .toList());
        return seam.read(Database.Pool.LOADS, table, alsoRead, requirement, (reader, view) -> {
            // The rows can be ahead of the stream, and a failover must not lose them unnoticed.
            ServedMark served = core.served;
            if (served != null && !served.raise(view.fence())) {
                throw new Stale("the replication stream was interrupted");
            }
            QueriedRows rows = shape.subsetRows(table);
            return fill(
                    new SubsetWriter(rows, view.snapshot(), view.fence(), core.folder.scratch()),
                    sink -> reader.copy(rows.columns(), rows.tests(), query.clauses(within), sink));
        });
    }

    /** What to lock for one. Locking a view locks its tables. */
    private static Stream<TableName> relationsOf(Core core, Table read) {
        ViewEntry view = core.tables.isAt(read) ? core.tables.tracking(read).view : null;
        // Postgres would compute the view from the tables themselves, whose state no log need ever show.
        if (view != null && core.views.inputsOf(view).stream().anyMatch(input -> input.version.mirrored())) {
            throw new MillraceException(
                            ErrorCode.NOT_SUPPORTED,
                            "A subset cannot be taken of a shape whose subquery joins, groups or reads a view over other regions' rows.")
                    .in("subset");
        }
        return view == null || !read.isAnonymous()
                ? Stream.of(read.stored())
                : core.views.inputsOf(view).stream().map(input -> input.version.name());
    }

    /** The client is told to skip no change, and those that the rows have already bring it back to them. */
    private Subset search(Core core, ShapeEntry entry, ViewEntry view, @Nullable Expression within, SubsetQuery query)
            throws IOException, InterruptedException {
        List<Lookup> lookups =
                Lookup.covering(Logic.and(List.of(within == null ? Logic.TRUE : within, query.condition())), _ -> null);
        Moment moment = await(core, entry, view, lookups);
        LocalCondition local;
        try (BoundCondition bound = moment.condition()) {
            local = bound.copy();
        }
        var answers = new BatchedOracle(oracle::answerAll);
        Oracle batched = local.oracle(answers);
        var found = new RowPage(query.ordering(), query.offset(), query.limit(), oracle, _ -> {});
        // The shape's condition goes first, so that no error tells of a row outside it.
        try {
            moment.rows()
                    .forEach(
                            row -> Evaluator.matches(local.condition(), row, batched)
                                    && Evaluator.matches(query.condition(), row, batched),
                            answers,
                            found::add);
        } catch (MillraceException e) {
            throw e.code().retryable() ? e : e.in("subset");
        }
        List<Row> page = found.rows();
        return fill(
                new SubsetWriter(
                        entry.shape.localRows(local.oracle(oracle)),
                        Snapshot.NOTHING,
                        moment.rows().position() + 1,
                        core.folder.scratch()),
                sink -> {
                    for (Row row : page) {
                        sink.accept(row);
                    }
                });
    }

    /** The view's rows and the subqueries' values must be of one commit, as they are while the shape is current. */
    private static Moment await(Core core, ShapeEntry entry, ViewEntry view, @Nullable List<Lookup> lookups)
            throws InterruptedException {
        for (long deadline = System.nanoTime() + Seam.PATIENCE.toNanos();
                System.nanoTime() - deadline < 0;
                Thread.sleep(POLL)) {
            Moment moment = Seam.onEngine(core, () -> {
                if (entry.dropped) {
                    throw new Stale("the shape was dropped");
                }
                ViewRows rows = entry.level > 0 && entry.shape.isHeld()
                        ? null
                        : ViewQueries.tryRead(core, view, view.promisedThrough, lookups);
                return rows == null ? null : new Moment(rows, entry.shape.conditionNow());
            });
            if (moment != null) {
                return moment;
            }
        }
        throw new MillraceException(ErrorCode.UNAVAILABLE, "Still waiting for the view to catch up.");
    }

    @FunctionalInterface
    private interface Rows {
        void writeTo(TableReader.RowSink sink) throws IOException;
    }

    private static Subset fill(SubsetWriter writer, Rows rows) throws IOException {
        try {
            rows.writeTo(writer::add);
            writer.finish();
            return writer;
        } catch (IOException | RuntimeException e) {
            writer.close();
            throw e;
        }
    }
}

package millrace.shape;

import java.util.BitSet;
import java.util.List;
import java.util.function.Function;
import millrace.catalog.Table;
import millrace.change.Change;
import millrace.change.Visibility;
import millrace.expression.Expression;
import millrace.expression.Expression.Member;
import millrace.expression.Oracle;
import millrace.expression.SqlPrinter;
import millrace.log.Log;
import millrace.subquery.MultiTimeView;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * The rows of one table that meet one condition, kept as a log. Owned by the engine thread, but for the methods of
 * {@link ShapeFeed}, {@link #key}, {@link #newestFeed}, {@link #feed}, {@link #firstRows} and {@link #subsetRows}.
 */
public final class Shape extends Reader implements ShapeFeed {
    private final ShapeKey key;
    private final String handle;
    private final MessageWriter writer;

    /** Transactions up to {@code finishedThrough} are not the shape's concern. */
    public Shape(ShapeDefinition definition, ChangeEncoder encoder, Log log, long finishedThrough) {
        super(definition.condition(), finishedThrough);
        key = definition.key();
        handle = key.stableHash() + "-" + log.name();
        Expression condition = definition.condition();
        writer = key.tagged() && condition != null
                ? new TaggedWriter(log, encoder, key.fullReplica(), new Tagging(condition, handle))
                : MessageWriter.of(definition.table(), log, encoder, key.fullReplica());
    }

    @Override
    public String handle() {
        return handle;
    }

    /** The {@link #handle} of the shape that a client's handle belongs to, which compactions do not change. */
    public static String firstHandle(String handle) {
        int end = handle.indexOf(CompactedFeed.SEPARATOR);
        return end < 0 ? handle : handle.substring(0, end);
    }

    /** The feed for new clients. */
    public ShapeFeed newestFeed() {
        long base = log().base();
        return base == 0 ? this : CompactedFeed.at(this, base);
    }

    /** The feed with one of its handles, or null if it cannot have had that handle. */
    public @Nullable ShapeFeed feed(String wanted) {
        if (wanted.length() <= handle.length()) {
            return wanted.equals(handle) ? this : null;
        }
        try {
            long base = Long.parseLong(wanted, handle.length() + 1, wanted.length(), 10);
            ShapeFeed feed = CompactedFeed.at(this, base);
            return base > 0 && base <= log().base() && feed.handle().equals(wanted) ? feed : null;
        } catch (NumberFormatException e) {
            return null;
        }
    }

    @Override
    public String schemaHeader() {
        return writer.projection().schemaHeader();
    }

    @Override
    public Log log() {
        return writer.log;
    }

    @Override
    public long id() {
        return log().id();
    }

    /** Joins its first rows' snapshot to the stream. If it has subqueries, the stream must have reached the fence. */
    public void joinSnapshot(Visibility snapshot) {
        if (inputs().knownThrough() == MultiTimeView.NOW && inputs().moveAfter(finishedThrough()) == null) {
            skipSnapshot(snapshot);
        } else {
            // A log with no first rows has none to take back.
            startFrom(key.changesOnly() && !countsCopies() ? null : snapshot);
        }
    }

    public ShapeKey key() {
        return key;
    }

    /** Whether the first load counts rows, and so must end before any change is judged. */
    public boolean countsCopies() {
        return writer instanceof CountingWriter;
    }

    /** How to read and spell its first rows. */
    public QueriedRows firstRows(Table table, BoundCondition atStart) {
        return rows(table, atStart::sql);
    }

    /** How to read and spell a subset, for which Postgres evaluates the subqueries too. */
    public QueriedRows subsetRows(Table table) {
        return rows(table, SqlPrinter::forPostgres);
    }

    /** How to spell rows that are judged here and not by Postgres. The oracle must have its subqueries' values. */
    public QueriedRows localRows(Oracle oracle) {
        Tagging tagging = writer instanceof TaggedWriter tagged ? tagged.tagging() : null;
        return new QueriedRows(
                writer.projection(),
                writer.projection().columns(),
                List.of(),
                tagging == null ? null : row -> tagging.headers(row, tagging.active(row, oracle)));
    }

    private QueriedRows rows(Table table, Function<Member, String> members) {
        if (!(writer instanceof TaggedWriter tagged)) {
            return new QueriedRows(writer.projection(), writer.projection().columns(), null);
        }
        Tagging tagging = tagged.tagging();
        BitSet used = tagging.condition().slots();
        used.or(key.columns());
        return new QueriedRows(writer.projection(), table.columnsIn(used), new QueriedTests(tagging, members));
    }

    @Override
    public void rebind(Expression rebound) {
        super.rebind(rebound);
        if (writer instanceof TaggedWriter tagged) {
            tagged.retag(new Tagging(rebound, handle));
        }
    }

    @Override
    Window chooseWindow(long first, long knownThrough, ShapeContext context) {
        return key.tagged() ? Window.netting(first, knownThrough, inputs(), log(), context) : Window.of(first);
    }

    @Override
    ActiveMove begin(Window window) {
        return writer instanceof TaggedWriter tagged ? new TagsMove(this, window, tagged) : super.begin(window);
    }

    @Override
    void prepareToWrite(Row row, Oracle oracle) {
        if (writer instanceof TaggedWriter tagged) {
            var _ = tagged.tagging().active(row, oracle);
        }
    }

    @Override
    BitSet outputSlots() {
        return writer.projection().slotsRead();
    }

    @Override
    void write(Change change, @Nullable Row before, @Nullable Row after, ShapeContext context) {
        writer.write(change, before, after, context);
    }

    @Override
    void commit(ShapeContext context) {
        writer.endTransaction(context);
    }

    @Override
    void discardTransaction() {
        writer.discardTransaction();
    }

    @Override
    void showCompleteThrough(long position) {
        log().holdAt(position);
    }
}

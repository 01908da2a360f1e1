package millrace.region.stream;

import java.util.List;
import millrace.postgres.Session;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * Applies regions' changes to a mirror, within one of its session's transactions. It gathers them into batches, so
 * nothing is sure to be written before {@link #finish}. Rows are in the mirror's column order.
 */
sealed interface MirrorWriter permits KeyedWriter, BagWriter {
    /** Takes the quoted name of the table that has the mirror's rows. */
    static MirrorWriter of(Session session, SharedTable table, String rows, Layout layout, String primaryRegion) {
        return layout.key().isEmpty() || layout.deferrable()
                ? new BagWriter(session, rows, layout)
                : new KeyedWriter(session, table, rows, layout, primaryRegion);
    }

    /** Makes what else it needs, beside a new table of rows. */
    void prepare();

    /** A ledger row, as {@link TableChanges} gives it. It must come before the changes of its transaction. */
    void half(String region, Row ledgerRow);

    /** The changes that follow are another transaction's. */
    void begin(boolean hasMoves);

    void change(String region, @Nullable Row before, @Nullable Row after);

    /** Fills a new mirror from a snapshot of each region. */
    void fill(List<Extract> extracts);

    /** Makes the rows of some regions those of their snapshots, and removes those of others. */
    void reconcile(List<Extract> extracts, List<String> departedRegions);

    /**
     * Stops waiting for some regions' halves of the moves that were known by some time, or only from snapshots.
     *
     * @param mark from {@link PendingMoves#latest}, before those regions were caught up with
     */
    void expire(List<String> regions, long mark, boolean snapshotsToo);

    void finish();
}

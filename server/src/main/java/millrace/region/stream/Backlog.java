package millrace.region.stream;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import millrace.catalog.Table;
import millrace.change.Change;
import millrace.change.ChangeQueue;
import millrace.change.QueueSpace;
import millrace.change.Snapshot;

/**
 * One table's changes on one region's stream, kept on disk while a {@link Load} takes that region's snapshot. The
 * stream's thread adds to it and the load's takes from it, each under the lock of the {@link MirrorSet}.
 */
final class Backlog implements AutoCloseable {
    /** What had gathered at one moment. It is the taker's alone. */
    static final class Slice implements AutoCloseable {
        private final QueueSpace space = new QueueSpace(Scratch.FILES);
        private final ChangeQueue halves = new ChangeQueue(space);
        private final ChangeQueue rows = new ChangeQueue(space);

        /** Applies all that a snapshot did not see. */
        void replay(String region, Snapshot snapshot, MirrorWriter writer) {
            halves.forEach(half -> {
                if (!snapshot.sees(half)) {
                    writer.half(region, Objects.requireNonNull(half.after()));
                }
            });
            rows.forEach(change -> {
                if (!snapshot.sees(change)) {
                    writer.change(region, change.before(), change.after());
                }
            });
        }

        @Override
        public void close() {
            halves.close();
            rows.close();
        }
    }

    private final Table source;
    private final TableChanges changes;

    /** The transactions that did more to the table than change rows. */
    private final List<Integer> upsetting = new ArrayList<>();

    private Slice slice = new Slice();
    private boolean broken;

    Backlog(SharedTable table, Table source, Layout layout) {
        this.source = source;
        changes = new TableChanges(table, source, layout);
    }

    void add(Digest digest) {
        if (broken || !digest.concerns(source)) {
            return;
        }
        long position = digest.transaction().position();
        int xid = digest.transaction().xid();
        if (!digest.upsetsOf(source).isEmpty()) {
            upsetting.add(xid);
            return;
        }
        changes.readHalves(digest, half -> slice.halves.add(new Change(position, xid, 0, null, half)));
        changes.readRows(digest, (before, after) -> slice.rows.add(new Change(position, xid, 0, before, after)));
    }

    /** The stream has stopped. If Postgres crashed, a snapshot may have seen commits that are now lost. */
    void breakOff() {
        broken = true;
    }

    /** @throws Load.Overtaken unless the snapshot and this give all of the table's rows */
    Slice take(Snapshot snapshot) {
        if (broken || changes.isIncomplete() || !upsetting.stream().allMatch(snapshot::sees)) {
            throw new Load.Overtaken(broken ? "a stream was interrupted" : "it was altered while it was being copied");
        }
        Slice taken = slice;
        slice = new Slice();
        return taken;
    }

    @Override
    public void close() {
        broken = true;
        slice.close();
    }
}

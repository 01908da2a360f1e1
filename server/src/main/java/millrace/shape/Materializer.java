package millrace.shape;

import it.unimi.dsi.fastutil.objects.Object2LongLinkedOpenHashMap;
import it.unimi.dsi.fastutil.objects.ObjectLinkedOpenHashSet;
import java.util.BitSet;
import java.util.Set;
import millrace.change.Change;
import millrace.change.Visibility;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.expression.Subquery;
import millrace.expression.Tuples;
import millrace.log.Journals;
import millrace.metrics.Heap;
import millrace.subquery.KeyMap;
import millrace.subquery.MultiTimeView;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one subquery's view. It counts the rows that support each value, and publishes only a transaction's net effect,
 * so a value that flickers within one, or loses one of two supporters, moves nothing.
 */
public final class Materializer extends Reader {
    private static final int ROWS_PER_LOOK = 8192;

    /** What publishing a value takes: its move, its history and its route. */
    private static final int BYTES_PER_MOVED_VALUE = 128;

    private final MultiTimeView view;
    private final SubqueryJournal journal;

    /** Its first values, until the view is ready. */
    private @Nullable Supporters seed;

    /** Only counts above 1. The view itself says whether a count is 0. */
    private KeyMap<Long> several = new KeyMap<>();

    /** The transaction under way, in the order in which it touched the values. */
    private @Nullable Object2LongLinkedOpenHashMap<Object> deltas;

    private long time;
    private int xid;
    private int rowsAdded;

    public Materializer(Subquery subquery, Journals.Journal journal, long start) {
        super(subquery.condition(), start);
        view = new MultiTimeView(subquery);
        this.journal = new SubqueryJournal(journal, start);
    }

    public MultiTimeView view() {
        return view;
    }

    @Override
    public long id() {
        return journal.id();
    }

    /** Takes its first values, which it rewinds to its start. The stream must have reached the snapshot's fence. */
    public void joinSnapshot(Supporters counted, Visibility snapshot) {
        seed = counted;
        startFrom(snapshot);
    }

    /**
     * Rebuilds the view from its journal, and gives the last transaction that this holds.
     *
     * @param earliest no reader stands before this, so only later moves are kept as moves
     */
    public long restore(long earliest) {
        var folded = new Supporters(view.subquery());
        var replay = new SubqueryJournal.Replay() {
            long since = Long.MIN_VALUE;

            boolean folds(long at) {
                return since == Long.MIN_VALUE || at <= earliest;
            }

            @Override
            public void count(long at, Object key, long delta) {
                if (folds(at)) {
                    folded.add(key, delta);
                } else {
                    addDelta(key, delta);
                }
            }

            @Override
            public void end(long at, int cause) {
                if (folds(at)) {
                    since = at;
                } else {
                    makeReady(folded, since);
                    publish(at, cause);
                }
            }
        };
        journal.read(replay);
        makeReady(folded, replay.since);
        return journal.lastTime();
    }

    private void makeReady(Supporters counted, long since) {
        if (!view.isReady()) {
            several = counted.several;
            view.markReady(counted.members, since);
        }
    }

    /** Deletes its stored state. */
    public void forget() {
        journal.drop();
    }

    @Override
    BitSet outputSlots() {
        var slots = new BitSet();
        view.subquery().columns().forEach(column -> slots.set(column.slot()));
        return slots;
    }

    @Override
    void write(Change change, @Nullable Row before, @Nullable Row after, ShapeContext context) {
        time = change.position();
        xid = change.xid();
        if (before != null) {
            addDelta(Tuples.key(view.subquery().columns(), before), -1);
        }
        if (after != null) {
            addDelta(Tuples.key(view.subquery().columns(), after), 1);
            if (++rowsAdded % ROWS_PER_LOOK == 0) {
                requireRoom();
            }
        }
    }

    private void requireRoom() {
        long pending = deltas == null ? 0 : deltas.size();
        if (!Heap.hasRoomToGrow(BYTES_PER_MOVED_VALUE * pending)) {
            throw new MillraceException(ErrorCode.UNAVAILABLE, "The heap has no room for more of a subquery's values.");
        }
    }

    private void addDelta(Object key, long delta) {
        deltas = deltas == null ? new Object2LongLinkedOpenHashMap<>(2) : deltas;
        if (deltas.addTo(key, delta) == -delta) {
            deltas.removeLong(key);
        }
    }

    @Override
    void commit(ShapeContext context) {
        if (seed != null) {
            start(seed);
        } else if (deltas != null && !deltas.isEmpty()) {
            // Before the move is published, since its readers have yet to pin the time before it.
            if (journal.isOutgrown()) {
                journal.rewrite(view, several);
            }
            journal.append(time, xid, deltas);
            publish(time, xid);
        }
        discardTransaction();
    }

    /** Its first transaction is the one that rewinds the snapshot to its start. */
    private void start(Supporters counted) {
        if (deltas != null) {
            deltas.forEach(counted::add);
        }
        seed = null;
        makeReady(counted, finishedThrough());
        journal.rewrite(view, several);
    }

    private void publish(long at, int cause) {
        Set<Object> entered = new ObjectLinkedOpenHashSet<>(0);
        Set<Object> left = new ObjectLinkedOpenHashSet<>(0);
        if (deltas != null) {
            deltas.forEach((key, delta) -> {
                boolean was = view.isMember(key, MultiTimeView.NOW);
                if (Supporters.recount(key, was, delta, several) != was) {
                    (was ? left : entered).add(key);
                }
            });
        }
        discardTransaction();
        if (!entered.isEmpty() || !left.isEmpty()) {
            view.publish(at, cause, entered, left);
        }
    }

    @Override
    void discardTransaction() {
        deltas = null;
    }

    @Override
    void showCompleteThrough(long position) {
        view.setKnownThrough(position);
    }
}

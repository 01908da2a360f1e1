package millrace.dataflow;

import it.unimi.dsi.fastutil.ints.IntSet;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Collectors;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.expression.Oracle;
import millrace.expression.Unanswered;
import millrace.plan.physical.Node;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the plans of any number of views as one graph of operators. Feed it a transaction's changes, {@link #step} it
 * whenever it {@link #isFull}, and {@link #finish}.
 *
 * <p>An operator's state is a function of its inputs' rows alone. So a view can be built in a flow of its own, on another
 * thread, and then be {@linkplain #absorb absorbed} by the one that is shared. One thread may use a flow at a time.
 */
public final class Dataflow implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Dataflow.class);

    /** Takes one view's changes. They are not netted: a row may come and go, or go first, within a transaction. */
    public interface Sink {
        /** The row is valid only during the call. */
        void accept(Row row, long count);

        /** The view cannot be kept, and its output has been removed. */
        void fail(MillraceException error);
    }

    /** One view's place in a flow. */
    public sealed interface Output permits Delivery {}

    /** Which nodes a flow ran at some time, and which columns its arrangements held. Immutable. */
    public static final class Layout {
        public static final Layout NONE = new Layout(Map.of());

        private final Map<UUID, BitSet> columns;

        Layout(Map<UUID, BitSet> columns) {
            this.columns = columns;
        }

        public boolean has(UUID node) {
            return columns.containsKey(node);
        }

        BitSet columnsOf(UUID node) {
            return (BitSet) columns.getOrDefault(node, new BitSet()).clone();
        }
    }

    private final Account account;
    private final Graph graph;
    /** The places of the operators that have yet to run in this step. */
    private BitSet ready = new BitSet();
    /** The places of those that must be released before the transaction can end. */
    private BitSet withholding = new BitSet();

    private final List<Operator> ran = new ArrayList<>();
    private final Deque<Arrangement> untidy = new ArrayDeque<>();
    private boolean started;
    private boolean inStep;
    /** Whether the step ends a transaction, and every operator that has run in it has given all that it has. */
    private boolean releasing;

    private boolean full;
    private int largestBatchRows;
    private long rowsTouched;

    /**
     * @param existing the layout of the flow that will absorb this one. Arrangements here also hold the columns that
     *     they have there, so that they can take their place. State that is only a copy is not charged to the budget.
     */
    public Dataflow(MemoryBudget budget, Layout existing) {
        account = new Account(budget);
        graph = new Graph(account, existing);
    }

    public Layout layout() {
        return graph.layout();
    }

    /** Adds a view, before anything has been fed. */
    public Output add(Node root, Sink sink) {
        if (started) {
            throw new IllegalStateException("A view cannot be added to a dataflow that has started");
        }
        account.setProvisional(true);
        Delivery output = graph.add(root, sink);
        ready.clear();
        graph.order().stream().filter(Fixed.class::isInstance).forEach(fixed -> ready.set(fixed.place));
        return output;
    }

    /** Frees all that only this output reads. It may be called at any time, and more than once. */
    public void remove(Output output) {
        if (graph.outputs().contains((Delivery) output)) {
            removeAll(List.of((Delivery) output));
        }
    }

    public IntSet tables() {
        return graph.tables();
    }

    /** The slots of a table that anything here depends on. */
    public BitSet slotsRead(int table) {
        Source source = graph.source(table);
        return source == null ? new BitSet() : (BitSet) source.demand.clone();
    }

    /** Buffers a copy of an insert, an update or a delete. */
    public void feed(int table, @Nullable Row before, @Nullable Row after) {
        if (inStep) {
            throw new IllegalStateException("A dataflow cannot be fed until its step is done");
        }
        started = true;
        Source source = graph.source(table);
        try {
            if (source != null && source.feed(before, after)) {
                ready.set(source.place);
                full |= source.isFull();
            }
        } catch (Operator.Explosion e) {
            fail(
                    graph.downstreamOf(Objects.requireNonNull(source)),
                    account.budget().refusal());
        }
    }

    /** Whether it is time to {@link #step}. */
    public boolean isFull() {
        return full;
    }

    /**
     * Runs what is buffered. Sinks may be given some of their changes.
     *
     * @throws Unanswered in which case it must be called again, and carries on where it stopped
     */
    public void step(Oracle oracle) {
        step(oracle, false);
    }

    /**
     * Ends a transaction or a first load, after which every sink has had all its changes or has failed.
     *
     * @throws Unanswered in which case it must be called again, and carries on where it stopped
     */
    public void finish(Oracle oracle) {
        do {
            step(oracle, true);
        } while (!withholding.isEmpty());
    }

    private void step(Oracle oracle, boolean finishing) {
        if (!inStep) {
            started = true;
            inStep = true;
            releasing = finishing;
            if (finishing) {
                ready.or(withholding);
            }
        }
        for (int place = ready.nextSetBit(0); place >= 0; place = ready.nextSetBit(0)) {
            run(graph.order().get(place), oracle);
        }
        for (int i = 0; i < ran.size(); i++) {
            Operator operator = ran.get(i);
            if (operator instanceof Source source) {
                source.learn(largestBatchRows);
            }
            // A reader may have had it do more since it ran.
            rowsTouched += operator.meter.rowsTouched;
            operator.meter.rowsTouched = 0;
            operator.endStep();
            operator.settle();
        }
        ran.clear();
        largestBatchRows = 0;
        full = false;
        inStep = false;
    }

    private void run(Operator operator, Oracle oracle) {
        try {
            operator.run(oracle);
            largestBatchRows = Math.max(largestBatchRows, operator.out.size());
            if (releasing && operator.isWithholding()) {
                operator.release();
                releasing = !operator.isWithholding();
            }
        } catch (Unanswered e) {
            throw e;
        } catch (RuntimeException | StackOverflowError e) {
            fail(graph.downstreamOf(operator), explain(e));
        }
        rowsTouched += operator.meter.rowsTouched;
        operator.meter.rowsTouched = 0;
        if (operator.place < 0) {
            return;
        }
        ready.clear(operator.place);
        if (operator.isWithholding() != withholding.get(operator.place)) {
            withholding.flip(operator.place);
        }
        ran.add(operator);
        if (operator.out.size() > 0) {
            for (int i = 0; i < operator.readers.size(); i++) {
                ready.set(operator.readers.get(i).place);
            }
        }
        if (operator.settle()) {
            while (!account.hasRoomFor(0) && !graph.outputs().isEmpty()) {
                fail(List.of(graph.largestOutput()), account.budget().refusal());
            }
        }
    }

    private MillraceException explain(Throwable failure) {
        if (failure instanceof MillraceException known) {
            return known;
        }
        if (failure instanceof Operator.Explosion) {
            return account.budget().refusal();
        }
        if (failure instanceof ArithmeticException && "long overflow".equals(failure.getMessage())) {
            return new MillraceException(ErrorCode.LIMIT_EXCEEDED, "this view has more rows than can be counted");
        }
        LOG.error("An operator of a view failed", failure);
        return new MillraceException(
                ErrorCode.UNAVAILABLE, "this view could not be kept up to date. See the server's log");
    }

    private void fail(List<Delivery> outputs, MillraceException error) {
        removeAll(outputs);
        outputs.forEach(output -> output.sink.fail(error));
    }

    private void removeAll(Collection<Delivery> outputs) {
        List<Operator> before = graph.order();
        graph.remove(outputs);
        ready = moved(ready, before);
        withholding = moved(withholding, before);
        ran.removeIf(operator -> operator.place < 0);
        findUntidy();
    }

    private static BitSet moved(BitSet places, List<Operator> before) {
        var moved = new BitSet();
        places.stream()
                .map(place -> before.get(place).place)
                .filter(place -> place >= 0)
                .forEach(moved::set);
        return moved;
    }

    private void findUntidy() {
        untidy.clear();
        graph.arrangements().filter(Arrangement::isUntidy).forEach(untidy::add);
    }

    /** Makes it one that lasts, and that no other will absorb. It is charged in full from now on. */
    public void establish() {
        account.setProvisional(false);
        graph.forgetExisting();
        findUntidy();
    }

    /** Takes over the outputs of another flow, which is left empty. Both must have finished the same commit. */
    public void absorb(Dataflow other) {
        if (!isFinished() || !other.isFinished()) {
            throw new IllegalStateException("A dataflow is in the middle of a transaction");
        }
        started = true;
        account.setProvisional(false);
        graph.absorb(other.graph);
        other.untidy.clear();
        findUntidy();
    }

    private boolean isFinished() {
        return !inStep && ready.isEmpty() && withholding.isEmpty();
    }

    /** Frees the columns that removed views left in arrangements, for about this many rows. Returns whether more remain. */
    public boolean tidy(int steps) {
        int left = steps;
        while (left > 0 && !untidy.isEmpty()) {
            Arrangement arrangement = untidy.getFirst();
            if (inStep && arrangement.readers.stream().anyMatch(Fewer.class::isInstance)) {
                // Rows would merge, and one of a pair could see other sizes than its twin did.
                break;
            }
            left -= arrangement.tidy(left);
            arrangement.settle();
            if (!arrangement.isUntidy()) {
                untidy.removeFirst();
            }
        }
        return !untidy.isEmpty();
    }

    /** The heap that it takes, whether or not that is charged. */
    public long bytes() {
        return graph.order().stream().mapToLong(Operator::bytes).sum();
    }

    /** The heap taken by all that an output reads, shared or not. */
    public long bytesOf(Output output) {
        var delivery = (Delivery) output;
        return delivery.place < 0
                ? 0
                : Graph.upstreamOf(delivery).stream().mapToLong(Operator::bytes).sum();
    }

    /** As {@link #bytesOf}, by the id of each node. */
    public Map<UUID, Long> bytesByNode(Output output) {
        var delivery = (Delivery) output;
        return delivery.place < 0
                ? Map.of()
                : Graph.upstreamOf(delivery).stream()
                        .collect(Collectors.toMap(operator -> operator.id, Operator::bytes, Long::sum));
    }

    public int arrangements() {
        return (int) graph.arrangements().count();
    }

    /** A measure of all the work done so far: each row that an operator took in, found or reconsidered counts one. */
    public long rowsTouched() {
        return rowsTouched;
    }

    /** Removes every output, and so gives all its memory back to the budget. */
    @Override
    public void close() {
        removeAll(List.copyOf(graph.outputs()));
    }
}

package millrace.dataflow;

import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.UUID;
import millrace.expression.Oracle;
import millrace.plan.Aggregation;
import millrace.plan.physical.Operation;
import millrace.types.Bytes;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * Gives each group's key and aggregates. A group's accumulators are a function of its rows, and it remembers the result
 * that it last gave. For a group that changed, it releases that result's retraction and the new one.
 */
final class Reduce extends Operator {
    private static final byte[] NO_RESULTS = {};
    private static final Accumulator[] NO_ACCUMULATORS = {};

    private static final class Group extends KeyTable.Keyed {
        final Accumulator[] accumulators;
        long rows;
        /** The packed aggregates that it last gave, or null if it has given none. */
        byte @Nullable [] given;

        boolean changed;
        int chargedBytes;

        Group(byte[] key, Accumulator[] accumulators) {
            super(key);
            this.accumulators = accumulators;
        }

        @Override
        int prefetch() {
            return key.length
                    + (given == null ? 0 : given.length)
                    + (accumulators.length == 0 ? 0 : (int) accumulators[0].bytes());
        }

        int bytes() {
            long bytes = 40 + Meter.of(key);
            if (accumulators.length > 0) {
                bytes += Meter.array(4L * accumulators.length) + (given == null ? 0 : Meter.of(given));
            }
            for (Accumulator accumulator : accumulators) {
                bytes += accumulator.bytes();
            }
            return Math.toIntExact(bytes);
        }
    }

    private final int[] key;
    private final Aggregation[] aggregates;
    private final Intake[] intakes;
    /** For each aggregate, which of the accumulators it reads. */
    private final int[] accumulatorOf;

    private final KeyTable groups = new KeyTable(meter);
    private final Backlog<Group> changed = new Backlog<>(meter);
    private final Bytes packedKey = new Bytes(64);
    private Bytes results = new Bytes(64);

    Reduce(UUID id, Operator input, Operation.Reduce operation) {
        super(id, input);
        key = operation.key().toIntArray();
        aggregates = operation.aggregates().toArray(Aggregation[]::new);
        List<Intake.Need> needs = Arrays.stream(aggregates)
                .map(each -> Intake.Need.of(each, operation.aggregates()))
                .toList();
        List<Intake.Need> distinct = needs.stream().distinct().toList();
        accumulatorOf = needs.stream().mapToInt(distinct::indexOf).toArray();
        intakes = distinct.stream()
                .map(need -> new Intake(need, meter, this::reserve))
                .toArray(Intake[]::new);
    }

    @Override
    BitSet reads() {
        BitSet columns = setOf(key);
        for (Aggregation aggregate : aggregates) {
            aggregate.reads().forEach(column -> columns.set(column.slot()));
        }
        return columns;
    }

    @Override
    void run(Oracle oracle) {
        Batch in = input();
        for (Intake intake : intakes) {
            intake.prepare(in, read, oracle);
        }
        Group group = null;
        int previous = -1;
        int prefetched = 0;
        for (int row = in.skipUnchanged(0, read); row < in.size(); row = in.skipUnchanged(row + 1, read)) {
            touch();
            if (group == null || previous != row - 1 || !in.agreesWithNext(previous, key)) {
                if (row >= prefetched) {
                    prefetched = groups.prefetch(in, row, key, packedKey);
                }
                group = changing(in.pack(row, key, packedKey));
            }
            previous = row;
            long count = in.count(row);
            group.rows = Math.addExact(group.rows, count);
            if (intakes.length > 0) {
                Row values = in.row(row);
                for (int i = 0; i < intakes.length; i++) {
                    intakes[i].add(packedKey, group.accumulators[i], values, count);
                }
            }
        }
        for (Intake intake : intakes) {
            intake.sweep();
        }
    }

    private Group changing(Bytes groupKey) {
        var group = (Group) groups.find(groupKey);
        if (group == null) {
            Accumulator[] accumulators = intakes.length == 0 ? NO_ACCUMULATORS : new Accumulator[intakes.length];
            for (int i = 0; i < intakes.length; i++) {
                accumulators[i] = intakes[i].newAccumulator();
            }
            group = new Group(Bucket.empty(groupKey), accumulators);
            groups.set(group);
            charge(group, group.bytes());
        }
        if (!group.changed) {
            group.changed = true;
            changed.add(group);
        }
        return group;
    }

    @Override
    boolean isWithholding() {
        return !changed.isEmpty();
    }

    @Override
    void release() {
        out.reset(key.length + aggregates.length);
        while (!changed.isEmpty() && out.size() < CHUNK_ROWS && out.bytes() < CHUNK_BYTES) {
            touch();
            Group group = changed.remove();
            group.changed = false;
            if (group.rows < 0) {
                throw new IllegalStateException("A row was retracted more often than it was added");
            }
            byte[] now = group.rows == 0 ? null : resultsOf(group);
            if (!Arrays.equals(now, group.given)) {
                give(group, group.given, -1);
                give(group, now, 1);
                group.given = now;
            }
            if (now == null) {
                groups.remove(group);
            }
            charge(group, now == null ? 0 : group.bytes());
        }
        if (results.array().length > CHUNK_ROWS) {
            results = new Bytes(64);
        }
    }

    private byte[] resultsOf(Group group) {
        results.truncate(0);
        for (int i = 0; i < aggregates.length; i++) {
            Packing.pack(group.accumulators[accumulatorOf[i]].result(aggregates[i]), results);
        }
        return aggregates.length == 0 ? NO_RESULTS : results.toArray();
    }

    private void give(Group group, byte @Nullable [] packed, long count) {
        if (packed != null) {
            out.begin(count);
            out.addPacked(group.key, Bucket.keyStart(group.key), key.length);
            out.addPacked(packed, 0, aggregates.length);
        }
    }

    private void charge(Group group, int bytes) {
        meter.bytes += bytes - group.chargedBytes;
        group.chargedBytes = bytes;
    }
}

package millrace.region.stream;

import io.micrometer.core.instrument.Counter;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import millrace.catalog.Column;
import millrace.catalog.SchemaChange;
import millrace.catalog.Table;
import millrace.postgres.Session;

/** What a batch of one region's transactions means for one mirror that is following that region. */
final class Intake {
    enum Fate {
        APPLY,
        /** Rows of this region changed without being streamed, or could not be written. */
        RELOAD_REGION,
        /** The table changed in a way that only a new look at every region can judge. */
        RELOAD_ALL
    }

    final Mirror mirror;
    private final String region;
    private final Mirror.Source before;
    private final List<Digest> digests = new ArrayList<>();
    private Table definition;
    private Fate fate = Fate.APPLY;

    Intake(Mirror mirror, String region, Mirror.Source source, List<Digest> batch) {
        this.mirror = mirror;
        this.region = region;
        before = source;
        definition = source.definition();
        for (Digest digest : batch) {
            if (digest.transaction().position() >= source.position() && digest.concerns(definition)) {
                digests.add(digest);
                digest.upsetsOf(definition).forEach(this::consider);
            }
        }
    }

    private void consider(Digest.Upset upset) {
        Fate next = switch (upset) {
            case Digest.Lost _ -> Fate.RELOAD_REGION;
            // A region that leaves drops its part of a table that lives on.
            case Digest.Dropped _ -> Fate.RELOAD_ALL;
            case Digest.Redefined(var _, Table table, SchemaChange.Facts facts) -> {
                boolean harmless = keepsRows(definition, table, facts);
                definition = table;
                yield harmless ? Fate.APPLY : Fate.RELOAD_ALL;
            }
        };
        fate = Collections.max(List.of(fate, next));
    }

    /** Whether every row is as it was, and is NULL in any new column. */
    private static boolean keepsRows(Table before, Table after, SchemaChange.Facts facts) {
        var change = new SchemaChange(before, after, facts);
        var slots = new BitSet();
        slots.set(0, before.width());
        // The value that old rows have for a new column is noted in each partition, and not in their parent.
        boolean partitioned = !after.leaves().containsKey(after.oid());
        return change.whyBroken(slots) == null
                && !(partitioned && change.addsColumns())
                && !change.widens(slots)
                && before.leaves().equals(after.leaves())
                && after.columns().stream()
                        .filter(column -> !before.traces().containsKey(column.slot()))
                        .noneMatch(column -> column.notNull()
                                || column.generated()
                                || Objects.requireNonNull(after.traces().get(column.slot()))
                                        .missing());
    }

    boolean isEmpty() {
        return digests.isEmpty();
    }

    Fate fate() {
        return fate;
    }

    /** Gives the mirror the columns that this region's table has gained, in a transaction of its own. */
    void addColumns(Session session) {
        Layout layout = Objects.requireNonNull(mirror.layout);
        List<Column> added = definition.columns().stream()
                .filter(column -> !layout.names().contains(column.name()))
                .toList();
        if (added.isEmpty()) {
            return;
        }
        Layout parent = Layout.of(session, mirror.table.oid());
        if (!layout.isStartOf(parent) || !parent.fits(definition)) {
            fate = Fate.RELOAD_ALL;
            return;
        }
        session.execute(MirrorSchema.widen(mirror.table.mirror(), layout, parent, definition));
        mirror.layout = Layout.of(session, mirror.table.mirror());
    }

    /** Writes the changes and the position, in the caller's transaction. Its fate then says if that may commit. */
    void apply(Session session, String primaryRegion, long reached, Counter changes) {
        Layout layout = Objects.requireNonNull(mirror.layout);
        MirrorWriter writer = MirrorWriter.of(session, mirror.table, mirror.table.mirror(), layout, primaryRegion);
        var reader = new TableChanges(mirror.table, definition, layout);
        for (Digest digest : digests) {
            reader.readHalves(digest, half -> writer.half(region, half));
            mirror.mayHaveMoves |= digest.hasMoves();
        }
        for (Digest digest : digests) {
            writer.begin(digest.hasMoves());
            reader.readRows(digest, (old, now) -> {
                writer.change(region, old, now);
                changes.increment();
            });
        }
        writer.finish();
        if (reader.isIncomplete()) {
            fate = Fate.RELOAD_REGION;
        } else if (definition.sameVersionAs(before.definition())) {
            mirror.savePosition(session, region, reached);
        } else {
            mirror.save(session, region, after(reached));
        }
    }

    /** For when the mirror would not take the batch. */
    void fail() {
        fate = Fate.RELOAD_REGION;
    }

    Mirror.Source after(long reached) {
        return new Mirror.Source(before.origin(), definition, reached);
    }
}

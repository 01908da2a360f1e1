package millrace.engine;

import it.unimi.dsi.fastutil.objects.ObjectLinkedOpenHashSet;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import millrace.catalog.Table;
import millrace.filter.Filter;
import millrace.filter.RoutingStats;
import millrace.shape.ChangeEncoder;
import millrace.shape.Projection;
import org.jspecify.annotations.Nullable;

/** A published table or a maintained view, at the engine's place in the stream, with its readers. Any thread may read its version. */
final class TrackedTable {
    /** What all shapes with one column list share. */
    static final class Selection {
        final BitSet slots;
        final ChangeEncoder encoder;
        private int users;

        private Selection(Table table, BitSet slots) {
            this.slots = slots;
            encoder = new ChangeEncoder(new Projection(table, slots));
        }
    }

    /** Its publication membership when tracking began. Any other means that changes may have been missed. */
    final String membership;

    volatile Table version;
    final TableVersions versions;

    /** Set once, if this is a view. */
    volatile @Nullable ViewEntry view;

    /** The views that read it. */
    final Set<ViewEntry> users = new LinkedHashSet<>();

    /** Those that take its changes. The list is replaced and never changed, since a change can end a flow. */
    List<Flow> flows = List.of();

    /** By level. */
    private final List<Filter<ReaderEntry>> filters = new ArrayList<>();

    private final Set<ReaderEntry> readers = new ObjectLinkedOpenHashSet<>();
    private final Map<BitSet, Selection> selections = new HashMap<>();
    private final RoutingStats routing;
    private long emptySinceNanos = System.nanoTime();

    TrackedTable(Table version, String membership, RoutingStats routing) {
        this.routing = routing;
        filters.add(new Filter<>(routing));
        this.version = version;
        this.membership = membership;
        versions = new TableVersions(version);
    }

    /** Lasts as long as some shape that was added with it. */
    Selection select(BitSet slots) {
        return selections.computeIfAbsent(slots, _ -> new Selection(version, slots));
    }

    void add(ReaderEntry entry) {
        readers.add(entry);
        if (view != null) {
            view.addReader(entry);
        }
        if (entry instanceof ShapeEntry shape) {
            select(shape.shape.key().columns()).users++;
            versions.countShape(shape.shape.id(), 1);
        }
        index(entry);
    }

    void remove(ReaderEntry entry) {
        readers.remove(entry);
        filter(entry.level).remove(Objects.requireNonNull(entry.registration));
        while (filters.size() > 1 && filters.getLast().isEmpty()) {
            filters.removeLast();
        }
        if (entry instanceof ShapeEntry shape) {
            versions.countShape(shape.shape.id(), -1);
            if (--select(shape.shape.key().columns()).users == 0) {
                selections.remove(shape.shape.key().columns());
            }
        }
        if (view != null) {
            view.forget(entry);
        }
        noteUse();
    }

    /** Files a reader under its present condition. */
    void index(ReaderEntry entry) {
        while (filters.size() <= entry.level) {
            filters.add(new Filter<>(routing));
        }
        if (entry.registration != null) {
            filter(entry.level).remove(entry.registration);
        }
        entry.registration = filter(entry.level)
                .add(entry, entry.reader().condition(), entry.reader().inputs());
    }

    /** One more than the highest level of its readers. */
    int levels() {
        return filters.size();
    }

    boolean hasReadersAt(int level) {
        return level < filters.size() && !filter(level).isEmpty();
    }

    Filter<ReaderEntry> filter(int level) {
        return filters.get(level);
    }

    int readerCount() {
        return readers.size();
    }

    List<ReaderEntry> readers() {
        return List.copyOf(readers);
    }

    void noteUse() {
        emptySinceNanos = System.nanoTime();
    }

    long idleNanos() {
        return readers.isEmpty() && users.isEmpty() ? System.nanoTime() - emptySinceNanos : 0;
    }
}

package millrace.region.rewrite;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import millrace.catalog.TableName;
import millrace.region.topology.RegionCatalog;
import millrace.region.topology.RegionalTable;
import millrace.region.topology.SharedTable;
import org.jspecify.annotations.Nullable;

/** Finds the shared tables that a text names. Immutable. */
final class Tables {
    private final Map<List<String>, Table> byName = new HashMap<>();

    Tables(RegionCatalog catalog) {
        Map<TableName, RegionalTable> regional = new HashMap<>();
        catalog.tables().forEach(table -> regional.put(table.name(), table));
        for (SharedTable shared : catalog.shared()) {
            TableName name = shared.name();
            RegionalTable table = regional.get(name);
            byName.put(List.of(name.schema(), name.name()), new Table(shared, table, false, false));
            byName.merge(List.of(name.name()), new Table(shared, table, shared.namesake(), false), Tables::either);
        }
    }

    /** Regional tables that differ only in their schemas can be searched by the same text. */
    private static Table either(Table one, Table other) {
        RegionalTable first = one.regional();
        RegionalTable second = other.regional();
        if (first == null || second == null) {
            Table kept = first == null ? other : one;
            return new Table(kept.shared(), kept.regional(), true, kept.twinned());
        }
        boolean alike = first.columns().equals(second.columns())
                && first.keys().equals(second.keys())
                && first.searchable() == second.searchable()
                && one.shared().columnGrants() == other.shared().columnGrants();
        return new Table(one.shared(), first, one.doubtful() || other.doubtful() || !alike, true);
    }

    @Nullable
    Table named(List<String> parts) {
        return byName.get(parts);
    }
}

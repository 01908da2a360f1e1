package millrace.console;

import io.micrometer.core.instrument.MeterRegistry;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.Collectors;
import millrace.region.Regions;
import millrace.region.topology.RegionCatalog;
import millrace.region.topology.RegionSettings;
import millrace.region.topology.RegionalTable;
import org.jspecify.annotations.Nullable;

/** The regions as this node sees them. A node that stands alone has no such report. */
final class RegionsReport implements Report {
    /** The meters under {@code millrace.region}. */
    private static final List<String> TOTALS = List.of(
            "local.hits",
            "hints.right",
            "hints.wrong",
            "fan.outs",
            "skipped",
            "commits",
            "resolved",
            "in.doubt.age",
            "hints.keys",
            "hints.bytes",
            "mirrors",
            "mirrors.loading");

    record Document(List<Region> regions, long tableCount, List<RegionTable> tables, Map<String, Double> totals) {}

    /**
     * One region.
     *
     * @param member false for a peer that has yet to be added
     * @param up null if this node does not watch it
     * @param streaming the same
     */
    record Region(
            String name,
            boolean here,
            boolean primary,
            boolean member,
            @Nullable Boolean up,
            @Nullable Boolean streaming) {}

    record RegionTable(String name, String regionColumn, List<String> globalKeys, boolean searchable) {}

    private final @Nullable Regions regions;
    private final MeterRegistry registry;

    RegionsReport(@Nullable Regions regions, MeterRegistry registry) {
        this.regions = regions;
        this.registry = registry;
    }

    @Override
    public @Nullable Object make(Parameters parameters) {
        if (regions == null) {
            return null;
        }
        RegionSettings settings = regions.topology().settings();
        RegionCatalog catalog = regions.topology().catalog();
        var meters = new Meters(registry);
        var names = new TreeSet<>(catalog.members());
        names.addAll(settings.peers().keySet());
        return new Document(
                names.stream()
                        .map(name -> new Region(
                                name,
                                name.equals(settings.name()),
                                name.equals(settings.primary()),
                                catalog.members().contains(name),
                                flag(meters, "millrace.region.up", name),
                                flag(meters, "millrace.region.stream.up", name)))
                        .toList(),
                catalog.tables().size(),
                catalog.tables().stream()
                        .sorted(Comparator.comparing(RegionalTable::name, Texts.BY_NAME))
                        .limit(Listing.MAX_ROWS)
                        .map(RegionsReport::table)
                        .toList(),
                TOTALS.stream().collect(Collectors.toMap(name -> name, name -> meters.sum("millrace.region." + name))));
    }

    private static @Nullable Boolean flag(Meters meters, String name, String region) {
        double value = meters.sum(name, id -> region.equals(id.getTag("region")));
        return Double.isNaN(value) ? null : value > 0;
    }

    private static RegionTable table(RegionalTable table) {
        return new RegionTable(
                Texts.of(table.name()),
                table.regionColumn(),
                table.keys().stream()
                        .filter(RegionalTable.Key::global)
                        .map(key -> "(" + String.join(", ", key.columns()) + ")")
                        .toList(),
                table.searchable());
    }
}

package millrace.region.topology;

import java.util.List;
import millrace.catalog.Json;

/**
 * The regions and their tables, as this region's Postgres had them a moment ago. No answer may depend on its being
 * current.
 *
 * @param version rises with every change of the schema or the members, and is the same in every region
 * @param members sorted, and with this region among them
 * @param shared every table that the regions share, regional or not
 */
public record RegionCatalog(long version, List<String> members, List<RegionalTable> tables, List<SharedTable> shared) {
    /** Reads what {@code millrace_region.catalog()} gives. */
    public static RegionCatalog parse(String json) {
        Json catalog = Json.parse(json);
        return new RegionCatalog(
                Long.parseLong(catalog.text("version")),
                catalog.get("members").texts(),
                catalog.get("tables").items().stream().map(RegionalTable::of).toList(),
                catalog.get("shared").items().stream().map(SharedTable::of).toList());
    }
}

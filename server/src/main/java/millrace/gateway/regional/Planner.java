package millrace.gateway.regional;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import millrace.region.rewrite.Rewriter;
import millrace.region.topology.RegionCatalog;
import millrace.region.topology.RegionSettings;

/** Makes and keeps the plans for one version of the catalog. Thread-safe. */
final class Planner {
    private static final long CACHE_BYTES = 16 << 20;
    private static final int BYTES_PER_PLAN = 512;
    private static final int MAX_CACHED_LENGTH = 16 << 10;

    private record Key(String sql, List<Integer> types) {}

    private final long version;
    private final Rewriter rewriter;
    private final Set<String> regional;
    private final Set<String> shared;
    private final Cache<Key, Plan> plans = Caffeine.newBuilder()
            // Texts with constants rarely repeat, and each would wake another thread.
            .executor(Runnable::run)
            .maximumWeight(CACHE_BYTES)
            .<Key, Plan>weigher((key, plan) ->
                    BYTES_PER_PLAN + 2 * (key.sql().length() + plan.sql().length()))
            .build();

    Planner(RegionCatalog catalog, RegionSettings settings) {
        version = catalog.version();
        rewriter = new Rewriter(catalog, settings.name(), settings.search());
        regional = catalog.tables().stream().map(table -> table.name().name()).collect(Collectors.toSet());
        shared = catalog.shared().stream().map(table -> table.name().name()).collect(Collectors.toSet());
    }

    long version() {
        return version;
    }

    /** Whether a regional table of any schema has this name. */
    boolean isRegional(String table) {
        return regional.contains(table);
    }

    /** Whether the regions share a table of this name, regional or not. */
    boolean isShared(String table) {
        return shared.contains(table);
    }

    /** @param types the OIDs that a Parse gave for parameters */
    Plan plan(String sql, List<Integer> types) {
        return sql.length() > MAX_CACHED_LENGTH
                ? new Plan(sql, types, rewriter)
                : plans.get(new Key(sql, types), _ -> new Plan(sql, types, rewriter));
    }
}

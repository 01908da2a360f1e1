package millrace.region.rewrite;

import java.util.List;
import millrace.region.topology.RegionalTable;
import millrace.region.topology.SharedTable;
import millrace.sql.Names;
import org.jspecify.annotations.Nullable;

/**
 * The shared table that a name in a statement is taken to mean.
 *
 * @param regional null for an ordinary table
 * @param doubtful whether the search path may make the name mean a table or type of another shape
 * @param twinned whether it may mean one of several regional tables
 */
record Table(SharedTable shared, @Nullable RegionalTable regional, boolean doubtful, boolean twinned) {
    String qualifiedName() {
        return Names.quoteQualified(
                List.of(shared.name().schema(), shared.name().name()));
    }
}

package millrace.region.stream;

import java.util.List;
import millrace.catalog.Table;
import millrace.catalog.TableName;
import millrace.postgres.Database;
import millrace.postgres.Session;
import millrace.region.topology.Topology;
import org.jspecify.annotations.Nullable;

/**
 * A table that this region follows through a mirror.
 *
 * @param oid that of the table that users name here
 * @param id the same in every region
 * @param regionColumn null for an ordinary table, whose rows are all in the primary region
 */
record SharedTable(int oid, int id, @Nullable String regionColumn) {
    /** Null if this region has no such table, or stores all of it. */
    static @Nullable SharedTable find(Session session, int oid) {
        List<SharedTable> found = session.query(
                "SELECT id, region_column FROM millrace_region.tables WHERE parent = ?::int8::oid AND (regional OR stored IS NULL)",
                row -> new SharedTable(oid, row.getInt(1), row.getString(2)),
                Integer.toUnsignedLong(oid));
        return found.isEmpty() ? null : found.getFirst();
    }

    /** The regions that store its rows. */
    List<String> regions(Topology topology) {
        return regionColumn == null
                ? List.of(topology.settings().primary())
                : topology.catalog().members();
    }

    /** The quoted name of its mirror. */
    String mirror() {
        return Database.quote(Table.mirrorOf(oid));
    }

    /** The quoted name of another table that belongs to its mirror. */
    String part(String role) {
        return Database.quote(
                new TableName(Table.MIRROR_SCHEMA, Table.mirrorOf(oid).name() + " " + role));
    }
}

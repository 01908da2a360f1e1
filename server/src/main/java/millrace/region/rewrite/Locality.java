package millrace.region.rewrite;

import java.util.List;
import millrace.region.topology.RegionalTable;
import millrace.sql.Names;

/**
 * Where statements run, and the SQL that looks there first.
 *
 * @param regions how many there are
 */
record Locality(String here, int regions) {
    /** The subquery is never planned. It locks the table, by which a schema change knows whom to wait for. */
    static Text find(RegionalTable.Key key, String rowType, List<Text> arrays) {
        String table = "CASE WHEN false THEN (SELECT NULL::%1$s FROM %1$s) END".formatted(rowType);
        return Text.of(function("find", key), "(", table, ", ", Text.join(", ", arrays), ")");
    }

    /** The regions would otherwise take the keys' collation, under which Postgres prunes no partition. */
    static Text pin(RegionalTable.Key key, String rowType, int slots, List<?> arrays) {
        Text arguments = Text.of("NULL::", rowType, ", ", slots, ", ", Text.join(", ", arrays));
        return Text.of(function("pin", key), "(", arguments, ") COLLATE \"default\"");
    }

    private static String function(String verb, RegionalTable.Key key) {
        return "millrace_region." + Names.quote(verb + " " + key.label());
    }

    /** Postgres prunes partitions at run time by a list of subqueries, and not by an array that one gives. */
    static Text among(String column, String cte, int slots) {
        Text list = Text.join(", ", slots, i -> "(SELECT regions[" + (i + 1) + "] FROM " + cte + ")");
        return Text.of(column, slots == 1 ? " = (" : " IN (", list, ")");
    }

    String stage(String what, RegionalTable table, RegionalTable.Key key) {
        return "Locality-optimized " + what + " of " + table.name().name() + " by (" + String.join(", ", key.columns())
                + "): " + here + " first, then hinted regions, then the other occupied regions";
    }
}

package millrace.region.stream;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import millrace.postgres.Session;
import millrace.postgres.SqlResources;
import millrace.sql.Names;
import org.jspecify.annotations.Nullable;

/** A mirror's table of moves that have shown one half and not yet the other. */
final class PendingMoves {
    private static final String RECORD = SqlResources.read(PendingMoves.class, "record-moves.sql");

    /** The region whose half is missing. */
    private static final String OWED_BY = "CASE WHEN departed THEN destination ELSE source END";

    private final Session session;
    private final String moves;
    private final MergeKey key;

    PendingMoves(Session session, SharedTable table, MergeKey key) {
        this.session = session;
        this.key = key;
        moves = name(table);
    }

    static String name(SharedTable table) {
        return table.part("moves");
    }

    /** A mark that every half now recorded is at or below, or zero if there is none. */
    static long latest(Session session, SharedTable table) {
        return session.query("SELECT coalesce(max(serial), 0) FROM " + name(table), row -> row.getLong(1))
                .getFirst();
    }

    /** The regions whose halves are missing from the moves up to a mark. */
    static List<String> debtors(Session session, SharedTable table, long mark) {
        return session.query(
                "SELECT DISTINCT %s FROM %s WHERE serial <= ?".formatted(OWED_BY, name(table)),
                row -> row.getString(1),
                mark);
    }

    void record(String region, List<List<@Nullable String>> ledgerRows) {
        Object[] parameters = Stream.concat(Stream.of(region, true), Stream.of(Cells.columns(ledgerRows)))
                .toArray();
        session.update(recording("unnest(?::text[], ?::text[], ?::text[], ?::text[])"), parameters);
    }

    void record(Extract extract) {
        session.update(recording(extract.ledger()), extract.region(), false);
    }

    private String recording(String ledger) {
        return SqlResources.fillIn(
                RECORD,
                Map.of(
                        "moves",
                        moves,
                        "ledger",
                        ledger,
                        "keys",
                        key.names(),
                        "key_names",
                        "ARRAY[" + key.each((_, field) -> Names.literal(field.name()), ", ") + "]",
                        "ledger_keys",
                        key.each(
                                (_, field) -> field.parse("row_key::jsonb ->> " + Names.literal(field.name())), ", ")));
    }

    /** As {@link MirrorWriter#expire}. The moves then count as complete. */
    void expire(List<String> regions, long mark, boolean snapshotsToo) {
        session.update(
                "UPDATE %s SET departed = true, arrived = true WHERE %s = ANY (?) AND (serial <= ? OR (? AND NOT streamed))"
                        .formatted(moves, OWED_BY),
                regions.toArray(String[]::new),
                mark,
                snapshotsToo);
    }

    /** Forgets a batch of complete moves, and gives their keys. */
    List<List<@Nullable String>> takeComplete() {
        Cells.planByIndex(session);
        return session.query(
                "DELETE FROM %1$s WHERE id = ANY (ARRAY(SELECT id FROM %1$s WHERE departed AND arrived ORDER BY serial LIMIT ?)) RETURNING %2$s"
                        .formatted(moves, key.print()),
                row -> Cells.of(row, 1, key.indexes().size()),
                Cells.BATCH_ROWS);
    }
}

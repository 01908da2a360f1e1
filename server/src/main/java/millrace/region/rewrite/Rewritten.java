package millrace.region.rewrite;

import java.util.List;
import java.util.Map;

/**
 * SQL to run in place of a client's. It has the same statements, parameters, result columns and command tags, so only
 * the positions and names in its errors need translating.
 */
public final class Rewritten {
    /** A run of the new text that starts at {@code at}. It is a copy from {@code origin} on, or else new. */
    record Run(int at, int origin, boolean copied) {}

    private final String original;
    private final String sql;
    private final List<Run> runs;
    private final List<String> stages;
    private final Map<String, String> wordings;
    private final boolean searches;
    private final boolean upsert;

    Rewritten(
            String original,
            String sql,
            List<Run> runs,
            List<String> stages,
            Map<String, String> wordings,
            boolean searches,
            boolean upsert) {
        this.original = original;
        this.sql = sql;
        this.runs = runs;
        this.stages = List.copyOf(stages);
        this.wordings = Map.copyOf(wordings);
        this.searches = searches;
        this.upsert = upsert;
    }

    public String sql() {
        return sql;
    }

    /** Lines for {@code EXPLAIN}, one for each thing that was rewritten. */
    public List<String> stages() {
        return stages;
    }

    /** Whether it looks for any row by key, in this region first. */
    public boolean searches() {
        return searches;
    }

    /** Whether it has an upsert, which fails with 23505 or 40001 when it loses a race and succeeds if run again. */
    public boolean isUpsert() {
        return upsert;
    }

    /** Makes an error's message name the client's table, and not what stood in for it. */
    public String originalMessage(String message) {
        String restored = message;
        for (Map.Entry<String, String> wording : wordings.entrySet()) {
            restored = restored.replace(wording.getKey(), wording.getValue());
        }
        return restored;
    }

    /** Translates the position in an error. Both count characters from 1, as Postgres does. */
    public int originalPosition(int position) {
        int at = sql.offsetByCodePoints(0, Math.clamp(position - 1L, 0, sql.codePointCount(0, sql.length())));
        int origin = 0;
        for (Run run : runs) {
            if (run.at() > at) {
                break;
            }
            origin = run.copied() ? run.origin() + at - run.at() : run.origin();
        }
        return original.codePointCount(0, Math.min(origin, original.length())) + 1;
    }
}

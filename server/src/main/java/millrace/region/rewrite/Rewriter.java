package millrace.region.rewrite;

import java.util.List;
import millrace.region.topology.RegionCatalog;
import org.jspecify.annotations.Nullable;

/** Rewrites SQL for one region and one version of the catalog. Immutable. */
public final class Rewriter {
    /** A longer text is not searched. Its upserts and moves are still rewritten. */
    private static final int MAX_SEARCHED_CHARACTERS = 512 << 10;

    private final Tables tables;
    private final WordFilter words;
    private final Locality locality;
    private final boolean search;

    /** @param search false to rewrite only what would otherwise fail: upserts, and changes of a row's region */
    public Rewriter(RegionCatalog catalog, String here, boolean search) {
        tables = new Tables(catalog);
        words = new WordFilter(catalog);
        locality = new Locality(here, catalog.members().size());
        this.search = search;
    }

    /**
     * Gives the text to run in place of a client's.
     *
     * @param sql one or more statements, to be read with {@code standard_conforming_strings} on
     * @param declaredTypes the OIDs that the client gave for its parameters, with zero for those left to Postgres
     * @return null if it is to run as it is
     * @throws MillraceException if it cannot run on regional tables
     */
    public @Nullable Rewritten rewrite(String sql, List<Integer> declaredTypes) {
        if (search && sql.length() <= MAX_SEARCHED_CHARACTERS) {
            try {
                return rewrite(sql, declaredTypes, true);
            } catch (Source.Exhausted _) {
                // It may still have an upsert or a move.
            }
        }
        try {
            return rewrite(sql, declaredTypes, false);
        } catch (Source.Exhausted _) {
            return null;
        }
    }

    private @Nullable Rewritten rewrite(String sql, List<Integer> declaredTypes, boolean searching) {
        Source written = mayRewrite(words.scan(sql), searching) ? Source.of(sql) : null;
        if (written == null) {
            return null;
        }
        Source source = Qualifiers.dropSchemas(written, tables);
        var edits = new Edits(source);
        for (Script.Statement statement : Script.statements(source, declaredTypes)) {
            Outline outline = Outliner.outline(source, tables, statement.span());
            boolean searched = searching && !statement.followsDefinition();
            var moves = new Moves(source, edits);
            var parameters = new Parameters(source, statement.span(), statement.declaredTypes());
            outline.merges().forEach(merge -> Merges.check(source, merge, locality.here()));
            for (Outline.Upsert upsert : outline.upserts()) {
                Upserts.lower(source, edits, moves, parameters, locality, outline, upsert, searched);
            }
            outline.blocks().forEach(moves::rewriteUpdate);
            if (searched) {
                new Searches(source, edits, locality, outline, parameters).plan();
            }
        }
        return edits.finish();
    }

    private static boolean mayRewrite(int found, boolean searching) {
        int verbs = WordFilter.CONFLICT | WordFilter.WRITE | (searching ? WordFilter.READ : 0);
        return ((found & WordFilter.REGIONAL_TABLE) != 0 && (found & verbs) != 0)
                || ((found & WordFilter.REMOTE_TABLE) != 0 && (found & WordFilter.CONFLICT) != 0);
    }
}

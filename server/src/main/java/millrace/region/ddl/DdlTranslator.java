package millrace.region.ddl;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import millrace.error.MillraceException;
import millrace.sql.Commands;
import millrace.sql.Names;
import millrace.sql.Script;
import millrace.sql.Token;
import millrace.sql.Token.Kind;
import org.jspecify.annotations.Nullable;

/** Replaces each statement that must reach every region by a call of {@code run_ddl}. Pure and thread-safe. */
public final class DdlTranslator {
    static final List<String> VERBS = List.of("create", "alter", "drop", "grant", "revoke", "comment", "reassign");
    private static final String SHOW_REGIONS = "SELECT * FROM millrace_region.show_regions()";

    private final String sql;
    private final StringBuilder text = new StringBuilder();
    private final Map<Integer, String> tags = new HashMap<>();
    private final List<Translated.Edit> edits = new ArrayList<>();
    private int copied;
    private int copiedCharacters;

    private DdlTranslator(String sql) {
        this.sql = sql;
    }

    /**
     * Null if the text needs no change. It is read with {@code standard_conforming_strings} on.
     *
     * @throws MillraceException for a schema change that is malformed, or that regions do not support
     */
    public static @Nullable Translated translate(String sql) {
        return mayNeedIt(sql) ? new DdlTranslator(sql).translate() : null;
    }

    /** Tells most texts apart without lexing, by the first word of each thing that might be a statement. */
    private static boolean mayNeedIt(String sql) {
        int at = 0;
        do {
            while (at < sql.length() && sql.charAt(at) <= ' ') {
                at++;
            }
            if (sql.startsWith("--", at) || sql.startsWith("/*", at)) {
                return Commands.hasWord(sql, "show") || VERBS.stream().anyMatch(verb -> Commands.hasWord(sql, verb));
            }
            if (sql.regionMatches(true, at, "show", 0, "show".length())) {
                return true;
            }
            for (String verb : VERBS) {
                if (sql.regionMatches(true, at, verb, 0, verb.length())) {
                    return true;
                }
            }
            at = sql.indexOf(';', at) + 1;
        } while (at > 0);
        return false;
    }

    private @Nullable Translated translate() {
        List<List<Token>> statements = split();
        for (int number = 0; number < statements.size(); number++) {
            List<Token> tokens = statements.get(number);
            int end = tokens.getLast().end();
            var statement = new Phrase(sql, tokens, new Token(Kind.END, "", end, end));
            if (tokens.size() == 2 && statement.at("show", "regions")) {
                replace(number, tokens, SHOW_REGIONS, "SHOW");
            } else if (isChange(tokens)
                    && Statements.plan(statement) instanceof Statements.Planned(var plan, var tag)) {
                replace(number, tokens, "CALL millrace_region.run_ddl(" + Names.literal(plan.json()) + ")", tag);
            }
        }
        return edits.isEmpty() ? null : new Translated(text + sql.substring(copied), tags, edits);
    }

    private static boolean isChange(List<Token> statement) {
        return !statement.isEmpty() && VERBS.stream().anyMatch(statement.getFirst()::is);
    }

    private void replace(int number, List<Token> tokens, String replacement, String tag) {
        int start = tokens.getFirst().start();
        int end = tokens.getLast().end();
        int startCharacters = copiedCharacters + sql.codePointCount(copied, start);
        text.append(sql, copied, start).append(replacement);
        copied = end;
        copiedCharacters = startCharacters + sql.codePointCount(start, end);
        tags.put(number, tag);
        edits.add(new Translated.Edit(
                startCharacters, copiedCharacters, replacement.codePointCount(0, replacement.length())));
    }

    private List<List<Token>> split() {
        Script script = Script.of(sql);
        MillraceException error = script.error();
        // Postgres may take what this lexer does not, and would then change one region alone.
        if (error != null && script.statements().stream().anyMatch(DdlTranslator::isChange)) {
            throw error;
        }
        return error == null ? script.statements() : List.of();
    }
}

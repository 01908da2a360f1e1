package millrace.gateway.regional;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import millrace.error.MillraceException;
import millrace.pgwire.Backend;
import millrace.pgwire.Message;
import millrace.region.ddl.DdlTranslator;
import millrace.region.ddl.Translated;
import millrace.region.rewrite.Rewriter;
import millrace.region.rewrite.Rewritten;
import millrace.sql.Script;
import millrace.sql.Token;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the backend is sent for a client's text, and how its replies are put back. Immutable. */
final class Plan {
    /** It fails as a refusal must: when parsed, and with 25P02 in a transaction that has failed. */
    static final String REFUSED = "SELECT FROM millrace_region.\"Millrace refused this statement\"";

    /** For a text that is passed on as it is, and that may do anything. */
    static final Plan UNREAD = new Plan(true);

    /** For a function call, or a question of the SQL port's own. */
    static final Plan OWN = new Plan(false);

    private static final Logger LOG = LoggerFactory.getLogger(Plan.class);

    final List<Step> steps;

    /** Whether only the backend can tell the isolation level that it leaves. */
    final boolean maySetIsolation;

    private final String sql;
    private final Map<Integer, List<String>> stages = new HashMap<>();
    private @Nullable Translated translated;
    private @Nullable Rewritten rewritten;
    private @Nullable Message refusal;

    private Plan(boolean maySetIsolation) {
        steps = List.of(Step.UNKNOWN);
        this.maySetIsolation = maySetIsolation;
        sql = "";
    }

    Plan(String text, List<Integer> types, Rewriter rewriter) {
        String current = text;
        try {
            translated = DdlTranslator.translate(text);
            current = translated == null ? text : translated.sql();
            rewritten = rewrite(rewriter, current, types);
            current = rewritten == null ? current : rewritten.sql();
        } catch (MillraceException e) {
            refusal = refusalOf(e, current);
            current = REFUSED;
        }
        sql = current;
        steps = stepsOf(Script.of(text));
        String folded = text.toLowerCase(Locale.ROOT);
        maySetIsolation = folded.contains("isolation") || folded.contains("set_config");
        for (int i = 0; rewritten != null && i < steps.size(); i++) {
            Step step = steps.get(i);
            if (step.isExplain()) {
                Rewritten alone = steps.size() == 1
                        ? rewritten
                        : rewrite(rewriter, text.substring(step.start(), step.end()), types);
                stages.put(i, alone == null ? List.of() : alone.stages());
            }
        }
    }

    /** A text that is not rewritten is still correct, so a fault here need not end the session. */
    private static @Nullable Rewritten rewrite(Rewriter rewriter, String text, List<Integer> types) {
        try {
            return rewriter.rewrite(text, types);
        } catch (MillraceException refusal) {
            throw refusal;
        } catch (RuntimeException | StackOverflowError e) {
            LOG.error("Could not rewrite a statement, which runs as it is", e);
            return null;
        }
    }

    private Message refusalOf(MillraceException e, String text) {
        Message error = Backend.error(e.code().sqlState(), e.getMessage());
        if (e.position().isEmpty()) {
            return error;
        }
        int position = text.codePointCount(0, Math.min(e.position().getAsInt(), text.length())) + 1;
        return Backend.withNewErrorField(error, 'P', Integer.toString(originalPosition(position)));
    }

    private List<Step> stepsOf(Script script) {
        List<Step> all = new ArrayList<>();
        for (List<Token> tokens : script.statements()) {
            all.add(Step.of(
                    tokens, tag(all.size()) != null && !tokens.getFirst().is("show")));
        }
        if (script.error() != null) {
            all.add(Step.UNKNOWN);
        }
        return List.copyOf(all);
    }

    String sql() {
        return sql;
    }

    /** Whether the client's own message will not do. */
    boolean changesText() {
        return translated != null || rewritten != null || refusal != null;
    }

    /** The error to give in place of that of {@link #REFUSED}, or null if the text is to run. */
    @Nullable
    Message refusal() {
        return refusal;
    }

    boolean searches() {
        return rewritten != null && rewritten.searches() && stages.isEmpty();
    }

    boolean isUpsert() {
        return rewritten != null && rewritten.isUpsert();
    }

    boolean isRepeatable() {
        for (Step step : steps) {
            if (!step.isRepeatable()) {
                return false;
            }
        }
        return true;
    }

    /** The command tag to restore for a statement, or null. */
    @Nullable
    String tag(int statement) {
        return translated == null ? null : translated.tag(statement);
    }

    /** What an EXPLAIN adds to its plan. */
    List<String> stages(int statement) {
        return stages.getOrDefault(statement, List.of());
    }

    /** Both count characters from 1. */
    int originalPosition(int position) {
        int unrewritten = rewritten == null ? position : rewritten.originalPosition(position);
        return translated == null ? unrewritten : translated.originalPosition(unrewritten);
    }

    String originalMessage(String message) {
        return rewritten == null ? message : rewritten.originalMessage(message);
    }

    /** How many statements come before the first that must wait for a schema change of this text. All, if none must. */
    int plannable() {
        boolean changed = false;
        for (int i = 0; i < steps.size(); i++) {
            if (changed && steps.get(i).needsRewrite()) {
                return i;
            }
            changed |= steps.get(i).kind() == Step.Kind.SCHEMA_CHANGE;
        }
        return steps.size();
    }
}

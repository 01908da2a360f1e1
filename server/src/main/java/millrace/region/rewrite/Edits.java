package millrace.region.rewrite;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import millrace.region.rewrite.Rewritten.Run;
import org.jspecify.annotations.Nullable;

/** The changes to one text. They are made all at once at the end, so a part can be both moved and changed. */
final class Edits {
    private record Replacement(Span span, Text text) {}

    private final Source source;
    private final Map<Integer, List<Replacement>> replacements = new HashMap<>();
    private final Map<Integer, Text> before = new HashMap<>();
    private final Map<Integer, Text> after = new HashMap<>();
    private final BitSet touched = new BitSet();
    private final Set<String> stages = new LinkedHashSet<>();
    private final Map<String, String> wordings = new HashMap<>();
    private final StringBuilder out = new StringBuilder();
    private final List<Run> runs = new ArrayList<>();
    private int names;
    private boolean searches;
    private boolean upsert;

    Edits(Source source) {
        this.source = source;
    }

    /** The text may hold the span itself, displaced. */
    void replace(Span span, Text text) {
        replacements.computeIfAbsent(span.from(), _ -> new ArrayList<>()).add(new Replacement(span, text));
        touched.set(span.from());
    }

    /** It goes outside what has been put before the token so far. */
    void prepend(int token, Text text) {
        before.merge(token, text, (inner, outer) -> Text.of(outer, inner));
        touched.set(token);
    }

    /** It goes outside what has been put after the token so far. */
    void append(int token, Text text) {
        after.merge(token, text, (inner, outer) -> Text.of(inner, outer));
        touched.set(token);
    }

    /** A quoted name for a CTE of an upsert, unlike any other in the text. */
    String newName(String purpose) {
        return "\"millrace " + purpose + " " + ++names + '"';
    }

    void noteStage(String stage) {
        stages.add(stage);
    }

    /** Where an error has the first, the client's own text would have given the second. */
    void noteWording(String ours, String theirs) {
        wordings.put(ours, theirs);
    }

    void noteSearch() {
        searches = true;
    }

    void noteUpsert() {
        upsert = true;
    }

    /** Null if nothing has changed. */
    @Nullable
    Rewritten finish() {
        if (touched.isEmpty()) {
            return null;
        }
        Span all = source.all();
        copy(0, source.token(0).start());
        write(before.get(0), 0);
        writeEdited(all, false);
        write(after.get(all.to() - 1), all.to() - 1);
        copy(source.token(all.to() - 1).end(), source.sql().length());
        return new Rewritten(source.sql(), out.toString(), runs, List.copyOf(stages), wordings, searches, upsert);
    }

    /** What was put before its first token or after its last belongs to its surroundings, and is left out. */
    private void writeEdited(Span span, boolean displaced) {
        int written = source.token(span.from()).start();
        int at = touched.nextSetBit(span.from());
        while (at >= 0 && at < span.to()) {
            copy(written, source.token(at).start());
            if (at > span.from()) {
                write(before.get(at), at);
            }
            Replacement replacement = widestAt(at, displaced && at == span.from() ? span.to() - 1 : span.to());
            int last = replacement == null ? at : replacement.span().to() - 1;
            written = source.token(last).end();
            if (replacement == null) {
                copy(source.token(at).start(), written);
            } else {
                // Spaces keep it from fusing with a neighbour, as in FROM"users".
                write(
                        Text.of(
                                spaceUnlessAt(source.token(at).start() - 1),
                                replacement.text(),
                                spaceUnlessAt(written)),
                        at);
            }
            if (last < span.to() - 1) {
                write(after.get(last), last);
            }
            at = touched.nextSetBit(last + 1);
        }
        copy(written, source.token(span.to() - 1).end());
    }

    private String spaceUnlessAt(int offset) {
        boolean apart = offset < 0
                || offset >= source.sql().length()
                || " \n(),;".indexOf(source.sql().charAt(offset)) >= 0;
        return apart ? "" : " ";
    }

    private @Nullable Replacement widestAt(int at, int limit) {
        Replacement widest = null;
        for (Replacement candidate : replacements.getOrDefault(at, List.of())) {
            int to = candidate.span().to();
            if (to <= limit && (widest == null || to > widest.span().to())) {
                widest = candidate;
            }
        }
        return widest;
    }

    private void write(@Nullable Text text, int token) {
        if (text == null) {
            return;
        }
        for (Text.Piece piece : text.pieces()) {
            switch (piece) {
                case Text.Words(String sql) -> {
                    if (runs.isEmpty() || runs.getLast().copied()) {
                        runs.add(new Run(out.length(), source.token(token).start(), false));
                    }
                    out.append(sql);
                }
                case Text.Copy(Span span, Text.Mode mode) -> {
                    if (mode != Text.Mode.VERBATIM) {
                        writeEdited(span, mode == Text.Mode.DISPLACED);
                    } else {
                        copy(
                                source.token(span.from()).start(),
                                source.token(span.to() - 1).end());
                    }
                }
            }
        }
    }

    private void copy(int from, int to) {
        if (from < to) {
            runs.add(new Run(out.length(), from, true));
            out.append(source.sql(), from, to);
        }
    }
}

package millrace.gateway.regional;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import millrace.sql.Names;
import millrace.sql.Token;
import org.jspecify.annotations.Nullable;

/**
 * What one statement of a text means for its session.
 *
 * @param start its offset in the text
 * @param snapshot whether the isolation level that it sets holds one snapshot, or null if it sets none
 * @param upserts the names of the tables that it may write with ON CONFLICT or MERGE
 * @param updates the names of the tables that it may update
 * @param prepares the name that a PREPARE gives, or null
 * @param executes the name that an EXECUTE runs, or null
 * @param deallocates the name of the prepared statement that it drops. Empty for all, and null for none
 */
record Step(
        Kind kind,
        int start,
        int end,
        @Nullable Boolean snapshot,
        List<String> upserts,
        List<String> updates,
        @Nullable String prepares,
        @Nullable String executes,
        @Nullable String deallocates) {
    enum Kind {
        /** Reads or writes rows, and never commits. */
        ROWS,
        /** An EXPLAIN whose plan is lines of text. */
        EXPLAIN_TEXT,
        EXPLAIN_DOCUMENT,
        /** One that reaches every region. */
        SCHEMA_CHANGE,
        BEGIN,
        COMMIT,
        ROLLBACK,
        /** COMMIT AND CHAIN, or ROLLBACK TO, after which the session is in a transaction like that before. */
        RESUME,
        SET_LEVEL,
        SET_DEFAULT_LEVEL,
        OTHER
    }

    private static final Set<String> NOT_TABLES = Set.of("set", "of", "nowait", "skip");

    /** For a text that cannot be read. */
    static final Step UNKNOWN = new Step(Kind.OTHER, 0, 0, null, List.of(), List.of(), null, null, null);

    static Step of(List<Token> tokens, boolean schemaChange) {
        Kind kind = schemaChange ? Kind.SCHEMA_CHANGE : kindOf(tokens);
        boolean writes = kind == Kind.ROWS
                || kind == Kind.EXPLAIN_TEXT
                || kind == Kind.EXPLAIN_DOCUMENT
                || tokens.getFirst().is("prepare");
        boolean upserts = writes && (has(tokens, "on", "conflict") || has(tokens, "merge", "into"));
        return new Step(
                kind,
                tokens.getFirst().start(),
                tokens.getLast().end(),
                snapshotOf(kind, tokens),
                upserts ? tablesAfter("into", tokens) : List.of(),
                writes ? tablesAfter("update", tokens) : List.of(),
                nameAfter("prepare", tokens),
                nameAfter("execute", tokens),
                deallocatedBy(tokens));
    }

    /** Whether a rollback undoes it, so that it can be run again. A CALL or a DO may have committed. */
    boolean isRepeatable() {
        return kind == Kind.ROWS || kind == Kind.SCHEMA_CHANGE || isExplain();
    }

    boolean endsTransaction() {
        return kind == Kind.COMMIT || kind == Kind.ROLLBACK;
    }

    /** Whether it may need another region. A commit runs deferred checks. */
    boolean mayReachOut() {
        return snapshot == null && kind != Kind.BEGIN && kind != Kind.ROLLBACK;
    }

    boolean isExplain() {
        return kind == Kind.EXPLAIN_TEXT || kind == Kind.EXPLAIN_DOCUMENT;
    }

    /** Whether it may fail unless it is rewritten for the tables as they are now. */
    boolean needsRewrite() {
        return !upserts.isEmpty() || !updates.isEmpty();
    }

    private static Kind kindOf(List<Token> tokens) {
        Token verb = tokens.getFirst();
        return switch (verb.kind() == Token.Kind.WORD || verb.is("(") ? verb.text() : "") {
            case "select",
                    "insert",
                    "update",
                    "delete",
                    "merge",
                    "with",
                    "values",
                    "table",
                    "execute",
                    "truncate",
                    "(" -> Kind.ROWS;
            case "explain" -> isTextFormat(tokens) ? Kind.EXPLAIN_TEXT : Kind.EXPLAIN_DOCUMENT;
            case "begin", "start" -> Kind.BEGIN;
            case "commit", "end" -> has(tokens, "and", "chain") ? Kind.RESUME : Kind.COMMIT;
            case "rollback", "abort" -> has(tokens, "to") || has(tokens, "and", "chain") ? Kind.RESUME : Kind.ROLLBACK;
            case "prepare" -> tokens.size() == 3 && tokens.get(1).is("transaction") ? Kind.COMMIT : Kind.OTHER;
            case "set", "reset", "discard" -> kindOfSetting(tokens);
            default -> Kind.OTHER;
        };
    }

    private static Kind kindOfSetting(List<Token> tokens) {
        boolean level = has(tokens, "isolation", "level");
        if (has(tokens, "default_transaction_isolation")
                || (level && has(tokens, "characteristics"))
                || (tokens.size() == 2 && tokens.getLast().is("all"))) {
            return Kind.SET_DEFAULT_LEVEL;
        }
        return level || has(tokens, "transaction_isolation") ? Kind.SET_LEVEL : Kind.OTHER;
    }

    /** A level that the text does not spell out is taken for the worst, until the backend has been asked. */
    private static @Nullable Boolean snapshotOf(Kind kind, List<Token> tokens) {
        if (kind != Kind.SET_LEVEL && kind != Kind.SET_DEFAULT_LEVEL && !(kind == Kind.BEGIN && has(tokens, "level"))) {
            return null;
        }
        return has(tokens, "repeatable")
                || has(tokens, "serializable")
                || tokens.stream().noneMatch(token -> Names.fold(token.text()).endsWith("committed"));
    }

    private static boolean isTextFormat(List<Token> tokens) {
        boolean text = true;
        if (tokens.size() > 1 && tokens.get(1).is("(")) {
            for (int i = 2; i + 1 < tokens.size() && !tokens.get(i).is(")"); i++) {
                if (tokens.get(i).is("format")) {
                    text = tokens.get(i + 1).text().equals("text");
                }
            }
        }
        return text;
    }

    private static @Nullable String nameAfter(String verb, List<Token> tokens) {
        return tokens.size() > 1 && tokens.getFirst().is(verb) ? tokens.get(1).text() : null;
    }

    private static @Nullable String deallocatedBy(List<Token> tokens) {
        Token last = tokens.getLast();
        if (tokens.getFirst().is("deallocate")) {
            return last.is("all") ? "" : last.text();
        }
        return tokens.getFirst().is("discard") && last.is("all") ? "" : null;
    }

    /** The last part of each name that follows the word. */
    private static List<String> tablesAfter(String word, List<Token> tokens) {
        List<String> tables = new ArrayList<>();
        for (int i = 0; i + 1 < tokens.size(); i++) {
            if (tokens.get(i).is(word)) {
                int name = i + 1;
                while (name + 1 < tokens.size()
                        && (tokens.get(name).is("only") || tokens.get(name).is("("))) {
                    name++;
                }
                while (name + 2 < tokens.size() && tokens.get(name + 1).is(".")) {
                    name += 2;
                }
                Token table = tokens.get(name);
                if (table.kind() == Token.Kind.QUOTED_NAME
                        || (table.kind() == Token.Kind.WORD && !NOT_TABLES.contains(table.text()))) {
                    tables.add(table.text());
                }
            }
        }
        return List.copyOf(tables);
    }

    private static boolean has(List<Token> tokens, String word) {
        return tokens.stream()
                .anyMatch(token -> token.is(word)
                        || (token.kind() == Token.Kind.QUOTED_NAME
                                && token.text().equalsIgnoreCase(word)));
    }

    private static boolean has(List<Token> tokens, String first, String second) {
        for (int i = 1; i < tokens.size(); i++) {
            if (tokens.get(i - 1).is(first) && tokens.get(i).is(second)) {
                return true;
            }
        }
        return false;
    }
}

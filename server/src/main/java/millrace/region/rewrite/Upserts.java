package millrace.region.rewrite;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.region.rewrite.Outline.Upsert;
import millrace.region.topology.RegionalTable;
import millrace.region.topology.SharedTable;
import millrace.sql.Names;
import org.jspecify.annotations.Nullable;

/**
 * Lowers {@code INSERT ... ON CONFLICT}, which needs a unique index that no partitioned table can have, to CTEs.
 *
 * <pre>
 * proposed   the client's rows, with defaults and casts applied once, by a view that hands them back
 * numbered   each with its ordinal and the values of its keys
 * met        the rows that have those keys, and whether each passes DO UPDATE's WHERE, if some may not be updated
 * updated    DO UPDATE of those rows, after a pin has found and locked them
 * fresh      the proposed rows that met no other
 * inserted   those, inserted
 * </pre>
 *
 * <p>The statement itself inserts the written rows into another such view, which gives it its command tag and its
 * RETURNING. If a rival inserts a key meanwhile, {@code inserted} fails with 23505 or 40001, and never duplicates it.
 */
final class Upserts {
    private static final String ORDINAL = "\"millrace ordinal\"";
    private static final String ROW = "\"millrace row\"";

    private final Source source;
    private final Edits edits;
    private final Parameters parameters;
    private final Locality locality;
    private final Upsert upsert;
    private final RegionalTable table;
    private final List<Arbiter> arbiters;
    private final boolean search;
    private final String name;
    private final String alias;
    private final String numbered;
    private final List<Text> ctes = new ArrayList<>();

    private Upserts(
            Source source,
            Edits edits,
            Parameters parameters,
            Locality locality,
            Upsert upsert,
            List<Arbiter> arbiters,
            boolean search) {
        this.source = source;
        this.edits = edits;
        this.parameters = parameters;
        this.locality = locality;
        this.upsert = upsert;
        this.arbiters = arbiters;
        table = requireNonNull(upsert.target().table().regional());
        this.search = search && table.searchable();
        name = upsert.target().table().qualifiedName();
        alias = Names.quote(upsert.target().alias());
        numbered = edits.newName("numbered");
    }

    static void lower(
            Source source,
            Edits edits,
            Moves moves,
            Parameters parameters,
            Locality locality,
            Outline outline,
            Upsert upsert,
            boolean search) {
        Table table = upsert.target().table();
        Span conflict = upsert.conflict();
        int verb = source.findClause(conflict, "do");
        var target = new Span(conflict.from() + 2, verb);
        boolean nothing = source.is(verb + 1, "nothing") && verb + 2 == conflict.to();
        boolean update = source.is(verb + 1, "update", "set") && !target.isEmpty() && verb + 3 < conflict.to();
        if (table.regional() == null) {
            if (!table.shared().local() && !table.doubtful() && !target.isEmpty()) {
                throw source.refusal(
                        conflict.from(),
                        "ON CONFLICT with a target cannot reach %s from region %s: run it in the primary region, or make the table REGIONAL BY ROW"
                                .formatted(table.shared().name().name(), locality.here()));
            }
            return;
        }
        if (table.twinned()) {
            throw source.refusal(
                    upsert.target().name().from(),
                    "several regional tables are called %s: for ON CONFLICT, write the name of its schema too"
                            .formatted(table.shared().name().name()));
        }
        List<Arbiter> arbiters = nothing || update ? Arbiter.infer(source, table.shared(), target) : List.of();
        if (arbiters.isEmpty()) {
            return;
        }
        if (upsert.cte() != null && upsert.hasWith()) {
            throw source.refusal(
                    upsert.head().from(),
                    "an upsert of a regional table within WITH cannot have a WITH of its own: move that to the outer one");
        }
        new Upserts(source, edits, parameters, locality, upsert, nothing ? arbiters : arbiters.subList(0, 1), search)
                .write(moves, nothing ? null : conflict.startingAt(verb + 3), outline.deletesFrom(table));
    }

    /**
     * @param action what follows DO UPDATE SET
     * @param deletes whether the statement also deletes from the table
     */
    private void write(Moves moves, @Nullable Span action, boolean deletes) {
        String proposed = edits.newName("proposed");
        number(proposed);
        String updated = action == null ? null : edits.newName("updated");
        String fresh = define(
                "fresh",
                action == null ? skipConflicts(deletes) : updateConflicts(moves, action, requireNonNull(updated)));
        String inserted = insert(fresh);
        Span cte = upsert.cte();
        Span head = cte == null ? upsert.head() : cte.endingAt(upsert.head().to());
        String opening = cte != null ? "" : upsert.hasWith() ? ", " : "WITH ";
        edits.replace(head, Text.of(opening, proposed, " AS (INSERT INTO ", view(proposal())));
        edits.replace(
                upsert.conflict().endingAt(upsert.returning().to()),
                Text.of(
                        "RETURNING *), ",
                        Text.join(", ", ctes),
                        cte == null ? " " : Text.of(", ", cte),
                        result(updated, fresh, inserted)));
        edits.noteUpsert();
        edits.noteStage("Upsert of %s: rows whose keys exist are %s, and the rest inserted"
                .formatted(table.name().name(), action == null ? "skipped" : "updated"));
    }

    private String proposal() {
        Span rows = upsert.rows();
        int at = source.is(rows.from(), "(") ? source.next(rows.from()) : rows.from();
        if (source.is(at, "overriding", "user")) {
            throw source.refusal(
                    at, "ON CONFLICT on a regional table cannot have OVERRIDING USER VALUE: leave the column out");
        }
        return source.is(at, "overriding") ? "overriding" : "proposed";
    }

    private String view(String kind) {
        String view = '"' + kind + " " + table.id() + '"';
        edits.noteWording(view, '"' + table.name().name() + '"');
        return "millrace_region." + view;
    }

    private String define(String purpose, Text query) {
        String cte = edits.newName(purpose);
        ctes.add(Text.of(cte, " AS MATERIALIZED (", query, ")"));
        return cte;
    }

    /** A row that a partial index leaves out gets a key of NULLs, which conflicts with nothing. */
    private void number(String proposed) {
        var keys = new StringBuilder();
        for (Arbiter arbiter : arbiters) {
            String predicate = arbiter.predicate("p");
            for (int i = 0; i < arbiter.width(); i++) {
                String value = arbiter.value(i, "p");
                keys.append(", ")
                        .append(predicate.isEmpty() ? value : "CASE WHEN " + predicate + " THEN " + value + " END")
                        .append(" AS ")
                        .append(key(arbiter, i));
            }
        }
        String written = Names.quoteQualified(source.parts(upsert.target().name()));
        ctes.add(Text.of(
                "%s AS MATERIALIZED (SELECT pg_catalog.row_number() OVER () AS %s, ROW(p.*)::%s AS %s%s FROM %s p WHERE millrace_region.require_table(%s, %s))"
                        .formatted(
                                numbered,
                                ORDINAL,
                                name,
                                ROW,
                                keys,
                                proposed,
                                Names.literal(written),
                                Names.literal(name))));
    }

    private String key(Arbiter arbiter, int place) {
        return "\"millrace key " + arbiters.indexOf(arbiter) + "." + place + '"';
    }

    private Text keys(Arbiter arbiter) {
        return Text.join(", ", arbiter.width(), i -> key(arbiter, i));
    }

    private Text skipConflicts(boolean deletes) {
        List<Text> absent = new ArrayList<>();
        // The snapshot still has the rows that this statement has deleted. A lock passes them over.
        String lock = deletes ? " FOR KEY SHARE" : "";
        for (Arbiter arbiter : arbiters) {
            RegionalTable.Key key = deletes ? null : searchKey(arbiter);
            Text rows = key == null
                    ? Text.of(name, " AS ", alias, Text.where(candidates(arbiter, null)), lock)
                    : Text.of(Locality.find(key, name, arrays(arbiter, key)), " AS ", alias);
            Text values = Text.join(", ", arbiter.width(), i -> arbiter.value(i, alias));
            absent.add(Text.of("((", keys(arbiter), ") IN (SELECT ", values, " FROM ", rows, ")) IS NOT TRUE"));
        }
        Text unmatched = Text.of("SELECT * FROM ", numbered, Text.where(absent));
        if (isOneRow()) {
            return unmatched;
        }
        String cte = define("unmatched", unmatched);
        Text rivals = Text.join(
                ", ",
                arbiters.size(),
                i -> Text.of(
                        "CASE WHEN pg_catalog.num_nulls(",
                        keys(arbiters.get(i)),
                        ") > 0 THEN ",
                        ORDINAL,
                        " ELSE pg_catalog.min(",
                        ORDINAL,
                        ") OVER (PARTITION BY ",
                        keys(arbiters.get(i)),
                        ") END"));
        return Text.of(
                "SELECT * FROM %1$s WHERE (%2$s IN (SELECT millrace_region.first_comers(".formatted(cte, ORDINAL),
                "pg_catalog.array_agg(n ORDER BY n), pg_catalog.array_agg(rivals ORDER BY n)) FROM (SELECT ",
                ORDINAL,
                " AS n, ARRAY[",
                rivals,
                "] AS rivals FROM ",
                cte,
                ") candidates)) IS TRUE");
    }

    private Text updateConflicts(Moves moves, Span action, String updated) {
        Arbiter arbiter = arbiters.getFirst();
        Span assignments = action.endingAt(source.findClause(action, "where"));
        Span where = action.startingAt(Math.min(assignments.to() + 1, action.to()));
        if (assignments.isEmpty() || (where.isEmpty() && assignments.to() < action.to())) {
            throw new MillraceException(ErrorCode.SYNTAX_ERROR, "syntax error in ON CONFLICT DO UPDATE")
                    .at(source.token(assignments.to()).start());
        }
        Moves.Move move = moves.rewriteAssignments(table, upsert.target().name(), assignments);
        List<Text> matches = candidates(arbiter, searchKey(arbiter));
        for (int i = 0; i < arbiter.width(); i++) {
            matches.add(Text.of(
                    arbiter.value(i, alias), " ", arbiter.index().operators().get(i), " ", key(arbiter, i)));
        }
        Text row = upsert.returning().isEmpty()
                ? Text.of("NULL")
                : move == null
                        ? Text.of("ROW(", alias, ".*)::", name)
                        : moves.movedRow(upsert.target().alias(), move);
        Text target = Text.of(name, " AS ", alias);
        Text proposals = Text.of(numbered, ", LATERAL (SELECT (", ROW, ").*) excluded");
        List<Text> fresh = new ArrayList<>(List.of(notIn(updated)));
        Text affected = Text.of("true");
        if (!where.isEmpty() || table.maySkipUpdates()) {
            // As an output of a locking query, the condition sees only rows that conflict, and their latest versions.
            List<Text> outputs = typings(assignments, where);
            outputs.add(
                    Text.of(where.isEmpty() ? "true" : Text.of("(", Text.edited(where), ") IS TRUE"), " AS passes"));
            Text query = Text.of("SELECT ", ORDINAL, ", ", Text.join(", ", outputs), " FROM ", target, ", ", proposals);
            String met = define("met", Text.of(query, Text.where(matches), " FOR NO KEY UPDATE OF ", alias));
            matches.add(Text.of("(", ORDINAL, " IN (SELECT ", ORDINAL, " FROM ", met, " WHERE passes)) IS TRUE"));
            affected = notIn(met + " WHERE NOT passes");
            fresh.add(notIn(met));
        }
        Text update = Text.of("UPDATE ", target, " SET ", Text.edited(assignments), " FROM ", proposals);
        ctes.add(Text.of(
                updated, " AS (", update, Text.where(matches), " RETURNING ", ORDINAL, ", ", row, " AS ", ROW, ")"));
        if (!isOneRow()) {
            fresh.add(Text.of(
                    "millrace_region.require_distinct(EXISTS (SELECT FROM ",
                    numbered,
                    " WHERE pg_catalog.num_nulls(",
                    keys(arbiter),
                    ") = 0 GROUP BY ",
                    keys(arbiter),
                    " HAVING pg_catalog.count(*) > 1 AND pg_catalog.bool_or(",
                    affected,
                    ")))"));
        }
        return Text.of("SELECT * FROM ", numbered, Text.where(fresh));
    }

    /**
     * Postgres reads an upsert's SET before its WHERE, so a parameter that is in both takes its type from SET. These
     * outputs, which are never evaluated, give it that type although the WHERE now comes first.
     */
    private List<Text> typings(Span assignments, Span where) {
        List<Text> outputs = new ArrayList<>();
        Set<Integer> tested = parameters.untypedIn(where);
        for (Span assignment : tested.isEmpty() ? List.<Span>of() : source.list(assignments)) {
            int equals = source.find(assignment, at -> source.is(at, "="));
            List<Span> columns = source.row(assignment.endingAt(equals));
            List<Span> values = source.row(assignment.startingAt(equals + 1));
            for (int i = 0; columns.size() == values.size() && i < values.size(); i++) {
                Span column = columns.get(i);
                Span value = values.get(i);
                if (Collections.disjoint(tested, parameters.untypedIn(value))) {
                    continue;
                }
                if (value.length() > 1) {
                    outputs.add(Text.of("true OR (", value, ") IS NULL"));
                } else if (column.length() == 1 && parameters.areFirstUses(value)) {
                    outputs.add(Text.of("true OR COALESCE(", alias, ".", column, ", ", value, ") IS NULL"));
                }
            }
        }
        return outputs;
    }

    private static Text notIn(String cte) {
        return Text.of(ORDINAL, " NOT IN (SELECT ", ORDINAL, " FROM ", cte, ")");
    }

    private boolean isOneRow() {
        Span rows = upsert.rows();
        int values = source.find(rows, at -> source.is(at, "values"));
        boolean first = values == rows.from() || values == source.next(rows.from());
        return source.is(rows.from(), "default", "values")
                || (first
                        && source.is(values + 1, "(")
                        && source.next(values + 1) == rows.to()
                        && !Expressions.callsUnknownFunction(source, source.group(values + 1)));
    }

    /** Null unless the index has functions to search by. */
    private RegionalTable.@Nullable Key searchKey(Arbiter arbiter) {
        for (RegionalTable.Key key : search ? table.keys() : List.<RegionalTable.Key>of()) {
            if (key.name().equals(arbiter.index().name()) && key.global()) {
                edits.noteSearch();
                edits.noteStage(locality.stage("search", table, key));
                return key;
            }
        }
        return null;
    }

    private List<Text> arrays(Arbiter arbiter, RegionalTable.Key key) {
        return IntStream.range(0, arbiter.width())
                .mapToObj(
                        i -> Text.of(array(arbiter, i), "::", key.searchTypes().get(i), "[]"))
                .toList();
    }

    private String array(Arbiter arbiter, int place) {
        return "ARRAY(SELECT " + key(arbiter, place) + " FROM " + numbered + " ORDER BY " + ORDINAL + ")";
    }

    /** Conditions that keep a scan of the table to the rows that may conflict, and to the regions that have them. */
    private List<Text> candidates(Arbiter arbiter, RegionalTable.@Nullable Key pinned) {
        List<Text> conditions = new ArrayList<>();
        int slots = isOneRow() ? 1 : locality.regions();
        Text regions = pinned == null ? null : Locality.pin(pinned, name, slots, arrays(arbiter, pinned));
        for (int i = 0; i < arbiter.width(); i++) {
            if (table.regionColumn().equals(arbiter.column(i))) {
                regions = Text.of("ARRAY(SELECT DISTINCT ", key(arbiter, i), " FROM ", numbered, ")");
            } else if (!arbiter.index().types().get(i).endsWith("]")) {
                String operator = arbiter.index().operators().get(i);
                conditions.add(Text.of(arbiter.value(i, alias), " ", operator, " ANY (", array(arbiter, i), ")"));
            }
        }
        if (regions != null) {
            String cte = define("pin", Text.of("SELECT ", regions, " AS regions"));
            conditions.add(Locality.among(alias + "." + Names.quote(table.regionColumn()), cte, slots));
        }
        if (!arbiter.index().predicate().isEmpty()) {
            conditions.add(Text.of(arbiter.predicate(alias)));
        }
        return conditions;
    }

    private String insert(String fresh) {
        SharedTable shared = upsert.target().table().shared();
        // Without a list, a statement that was prepared stays right when the table gains or loses a column.
        String list = "";
        String values = "(" + ROW + ").*";
        if (!shared.generated().isEmpty()) {
            List<String> columns = shared.columns().stream()
                    .filter(column -> !shared.generated().contains(column))
                    .map(Names::quote)
                    .toList();
            list = " (" + String.join(", ", columns) + ")";
            values = columns.stream().map(column -> "(" + ROW + ")." + column).collect(Collectors.joining(", "));
        }
        String inserted = edits.newName("inserted");
        String row = upsert.returning().isEmpty() ? "NULL" : "ROW(" + alias + ".*)::" + name;
        ctes.add(Text.of(
                "%s AS (INSERT INTO %s AS %s%s OVERRIDING SYSTEM VALUE SELECT %s FROM %s ORDER BY %s RETURNING %s AS %s)"
                        .formatted(inserted, name, alias, list, values, fresh, ORDINAL, row, ROW)));
        return inserted;
    }

    /** Clients match the rows that come back to those they sent by position, so the order is kept. */
    private Text result(@Nullable String updated, String fresh, String inserted) {
        Span returning = upsert.returning();
        if (returning.isEmpty()) {
            return Text.of(
                    "INSERT INTO millrace_region.written SELECT 1 FROM ",
                    inserted,
                    updated == null ? "" : " UNION ALL SELECT 1 FROM " + updated);
        }
        correctReturning(updated);
        String ordinals = "(ARRAY(SELECT %1$s FROM %2$s ORDER BY %1$s))[pg_catalog.row_number() OVER ()]"
                .formatted(ORDINAL, fresh);
        return Text.of(
                "INSERT INTO %s AS %s SELECT (%s).* FROM (".formatted(view("written"), alias, ROW),
                "SELECT %s AS %s, %s FROM %s".formatted(ordinals, ORDINAL, ROW, inserted),
                updated == null ? "" : " UNION ALL SELECT * FROM " + updated,
                ") written ORDER BY " + ORDINAL + " RETURNING ",
                Text.edited(returning));
    }

    /** A view has no system columns. Clients read {@code xmax = 0} as "was inserted", so that one is made up. */
    private void correctReturning(@Nullable String updated) {
        Span list = upsert.returning();
        int endOfOthers = list.from();
        for (int at = list.from(); at < list.to(); at++) {
            if (source.opensQuery(at) && source.any(source.group(at), from -> source.is(from, "from"))) {
                endOfOthers = Math.max(endOfOthers, source.next(at));
            }
            String word = source.isLabel(at) && !source.is(at - 1, "as") ? source.text(at) : "";
            if (word.equals("old") && !table.columns().contains(word) && !alias.equals("\"old\"")) {
                throw source.refusal(at, "an upsert of a regional table cannot return OLD");
            }
            boolean own = source.is(at - 1, ".")
                    ? List.of(upsert.target().alias(), "new").contains(source.text(at - 2))
                    : at >= endOfOthers;
            if (word.equals("xmax") && own) {
                // A key cannot tell the rows apart: it may be NULL, or be shared outside a partial index.
                String was = updated == null
                        ? "false"
                        : "ROW(%s.*)::text IN (SELECT %s::text FROM %s)".formatted(alias, ROW, updated);
                edits.replace(
                        new Span(source.is(at - 1, ".") ? at - 2 : at, at + 1),
                        Text.of(
                                "(SELECT CASE WHEN ",
                                was,
                                " THEN pg_catalog.pg_current_xact_id()::xid ELSE '0' END AS xmax)"));
            }
        }
    }
}

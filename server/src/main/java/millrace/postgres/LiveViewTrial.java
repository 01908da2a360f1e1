package millrace.postgres;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import millrace.catalog.TableName;
import millrace.postgres.LiveViewBindings.Match;
import millrace.postgres.LiveViewBindings.Place;
import millrace.sql.Names;
import millrace.sql.Parser;
import org.jspecify.annotations.Nullable;

/**
 * Finds what a live view's query and columns have become, in a transaction that is never committed.
 *
 * <p>Postgres does the rewriting. Renamed columns get their old names back, the query is made an ordinary view, the
 * names are restored, and the view is printed.
 *
 * @param nulls a select list with the view's new types, or null if they are the same
 */
record LiveViewTrial(
        String query, String bindings, @Nullable String nulls) {

    private static final String NAME = "millrace_trial";

    private static final String RESULT = """
            SELECT rtrim(btrim(pg_get_viewdef(live)), ';'), (%s), (
              SELECT string_agg(format('NULL::%%s%%s AS %%I', format_type(n.atttypid, n.atttypmod),
                ' COLLATE ' || nullif(n.attcollation, 0)::regcollation, o.attname), ', ' ORDER BY o.attnum)
              FROM pg_attribute o JOIN pg_attribute n ON n.attrelid = live AND n.attnum = o.attnum
              WHERE o.attrelid = old AND o.attnum > 0
              HAVING bool_or((o.atttypid, o.atttypmod, o.attcollation) <> (n.atttypid, n.atttypmod, n.attcollation)))
            FROM (SELECT ?::text::regclass, ?::int8::oid, jsonb_object(?::text[], ?::text[])) given(live, old, firsts)""".formatted(LiveViewSql.BINDINGS);

    private record Rename(TableName table, String from, String to) {
        String sql() {
            return "ALTER TABLE %s RENAME COLUMN %s TO %s"
                    .formatted(Database.quote(table), Names.quote(from), Names.quote(to));
        }
    }

    /** The session is in a transaction. It must be closed afterwards, and not pooled: the query's constants can run its owner's functions. */
    static LiveViewTrial run(
            Session session,
            AccessCatalog.LiveView view,
            String query,
            List<Match> matches,
            Map<TableName, List<Place>> present) {
        var _ = Parser.parseQuery(query, LiveViewText.MAX_NESTING); // It must be one statement.
        String trial = Database.quote(new TableName(view.name().schema(), NAME));

        List<Rename> renames = renames(matches, present);
        session.execute(Publication.LOCAL_DDL);
        renames.forEach(rename -> session.execute(rename.sql()));
        LiveViewSql.runAs(session, view, "CREATE VIEW " + trial + " AS " + query);
        renames.reversed()
                .forEach(rename -> session.execute(new Rename(rename.table(), rename.to(), rename.from()).sql()));
        LiveViewTrial found = session.query(
                        RESULT,
                        row -> new LiveViewTrial(row.getString(1), row.getString(2), row.getString(3)),
                        trial,
                        view.oid(),
                        matches.stream()
                                .map(match ->
                                        match.now().oid() + "." + match.now().number())
                                .toArray(String[]::new),
                        matches.stream().map(match -> match.old().first()).toArray(String[]::new))
                .getFirst();
        // A new text would make the engine load the view again.
        String text = renames.isEmpty() ? query : LiveViewText.restate(found.query(), query, judge(session, view));
        return new LiveViewTrial(text, found.bindings(), found.nulls());
    }

    private static LiveViewText.Judge judge(Session session, AccessCatalog.LiveView view) {
        List<String> name = List.of(view.name().schema(), NAME);
        return new LiveViewText.Judge() {
            @Override
            public @Nullable String print(String query) {
                String statement = "CREATE OR REPLACE VIEW " + Names.quoteQualified(name) + " AS " + query;
                LiveViewSql.runAs(session, view, LiveViewSql.print(name, statement, true));
                String printed = session.query(LiveViewSql.RESULT, row -> row.getString(1))
                        .getFirst();
                return printed.isEmpty() ? null : printed;
            }

            @Override
            public List<String> columnsOf(TableName table) {
                return session.query(LiveViewSql.columnsOf(table), row -> row.getString(1));
            }
        };
    }

    /** Gives each column the name that the query has for it. All that are in the way step aside first. */
    private static List<Rename> renames(List<Match> matches, Map<TableName, List<Place>> present) {
        Set<Rename> aside = new LinkedHashSet<>();
        List<Rename> back = new ArrayList<>();
        for (Match match : matches) {
            Place now = match.now();
            String wanted = match.old().place().name();
            if (!now.name().equals(wanted)) {
                present.getOrDefault(now.table(), List.of()).stream()
                        .filter(column -> column.equals(now) || column.name().equals(wanted))
                        .forEach(column -> aside.add(new Rename(now.table(), column.name(), spareName(column))));
                back.add(new Rename(now.table(), spareName(now), wanted));
            }
        }
        return Stream.concat(aside.stream(), back.stream()).toList();
    }

    private static String spareName(Place column) {
        return NAME + "_" + column.number();
    }
}

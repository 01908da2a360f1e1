package millrace.gateway;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;
import millrace.change.Snapshot;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;
import millrace.postgres.AccessCatalog;
import millrace.postgres.Lsn;
import millrace.postgres.SqlResources;
import millrace.postgres.TableReader;
import millrace.sql.Mentions;
import millrace.sql.Names;
import millrace.view.Rights;
import org.jspecify.annotations.Nullable;

/**
 * One round trip in the client's own session, which tells whether rows from memory would be Postgres's answer there, and
 * how fresh they must be.
 *
 * <p>The costly parts are prepared once in each session. A client can replace a prepared statement of its session with
 * one that lies, so privileges are not checked by those, but by a statement that is parsed every time.
 *
 * @param now what a query would have seen
 * @param unchanged whether the view's relations are as they were when it was bound
 * @param sameRelations whether the statement's names mean those that were expected
 * @param fresh whether the session wants every commit that came before
 * @param printsAlike whether it prints values in ways that {@link RowEncoder} knows
 * @param readsAlike whether it takes the statement's constants, functions, operators and types as the binder does
 */
record Probe(
        boolean permitted,
        TableReader.View now,
        boolean unchanged,
        boolean sameRelations,
        Display display,
        boolean fresh,
        boolean readCommitted,
        boolean printsAlike,
        boolean readsAlike,
        List<Message> replies) {
    /** A prepared statement. Postgres sets up a whole plan for each run, so what a query seldom needs is apart. */
    enum Part {
        SESSION("probe.sql"),
        OPERATORS("probe-operators.sql"),
        FUNCTIONS("probe-functions.sql");

        private final String statement = "millrace_probe_" + name().toLowerCase(Locale.ROOT);
        private final String sql;

        Part(String file) {
            sql = read(file);
        }

        private void addRun(Client client, List<String> parameters, List<Message> requests) {
            if (client.prepared.add(this)) {
                requests.add(Frontend.close(Frontend.STATEMENT, statement));
                requests.add(Frontend.parse(statement, sql));
            }
            requests.add(Frontend.bind(statement, statement, parameters));
            requests.add(Frontend.execute(statement));
            requests.add(Frontend.close(Frontend.PORTAL, statement));
        }
    }

    private static final Set<String> OFF = Set.of("off", "false", "no", "0");
    private static final Set<String> BUILT_IN_COLLATIONS = Set.of("C", "POSIX", "default");

    private static String read(String file) {
        return SqlResources.read(Probe.class, file)
                .replace("{stamp}", AccessCatalog.stampOf("(SELECT $1::oid[])::oid[]"))
                .replace("{foreign}", "t.oid >= 16384 AND t.typtype = 'b' AND t.typcategory <> 'A'");
    }

    /**
     * Runs it.
     *
     * @param expected the OID for each of the relations that are mentioned
     * @param before requests to send in the same round trip, which must give no rows
     */
    static Probe of(Call call, Rights rights, Mentions mentions, List<Long> expected, List<Message> before) {
        List<Message> requests = new ArrayList<>(before);
        requests.addAll(Call.running("SELECT " + rights.inSession()));
        List<String> relations = new ArrayList<>();
        var oids = new StringJoiner(",", "{", "}");
        for (int i = 0; i < expected.size(); i++) {
            relations.add(Names.quoteQualified(mentions.relations().get(i)));
            oids.add(expected.get(i).toString());
        }
        Part.SESSION.addRun(
                call.client,
                List.of(rights.stamp().oids(), array(relations), call.client.confirmedAt(rights.stamp())),
                requests);
        boolean calls = !mentions.functions().isEmpty() || !mentions.types().isEmpty();
        if (calls) {
            Part.FUNCTIONS.addRun(call.client, List.of(array(mentions.functions()), array(mentions.types())), requests);
        }
        if (calls || !mentions.operators().isEmpty()) {
            Part.OPERATORS.addRun(call.client, List.of(array(mentions.operators())), requests);
        }
        List<Message> replies;
        try {
            replies = call.turn.ask(requests);
        } catch (RuntimeException e) {
            call.client.prepared.clear();
            throw e;
        }
        List<List<@Nullable String>> rows = Call.rowsIn(replies);
        List<String> row = new ArrayList<>();
        for (String value : rows.get(1)) {
            row.add(value == null ? "" : value);
        }
        long fence = Lsn.parse(row.get(1));
        boolean unchanged =
                row.get(3).equals("same") || row.get(3).equals(rights.stamp().value());
        if (unchanged) {
            call.client.confirm(rights.stamp(), row.get(0));
        }
        return new Probe(
                "t".equals(rows.getFirst().getFirst()),
                new TableReader.View(Snapshot.parse(row.get(0)), fence, Lsn.parse(row.get(2)) >= fence, null),
                unchanged,
                row.get(4).equals(oids.toString()),
                new Display(row.get(5), row.get(6), row.get(7)),
                !OFF.contains(row.get(8).toLowerCase(Locale.ROOT)),
                row.get(9).equals("t"),
                row.get(10).equals("t"),
                row.get(11).equals("t")
                        && Collections.frequency(rows.subList(2, rows.size()), List.of("t")) == rows.size() - 2
                        && BUILT_IN_COLLATIONS.containsAll(mentions.collations()),
                replies);
    }

    private static String array(Collection<String> items) {
        var array = new StringJoiner(",", "{", "}");
        for (String item : items) {
            array.add('"' + item.replace("\\", "\\\\").replace("\"", "\\\"") + '"');
        }
        return array.toString();
    }
}

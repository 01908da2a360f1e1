package millrace.gateway;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import millrace.catalog.Column;
import millrace.catalog.TableName;
import millrace.gateway.relay.Turn;
import millrace.pgwire.Backend;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;
import millrace.sql.Names;
import millrace.sql.Template;
import org.jspecify.annotations.Nullable;

/** One execution of a statement that the gateway has taken, with the means to ask the client's own session. It blocks. */
final class Call {
    /** Of the statement and the portal that the gateway makes for a moment. */
    private static final String OWN = "millrace_request";

    /** What a Query does to the unnamed statement. */
    static final List<Message> ENDING_UNNAMED = List.of(Frontend.close(Frontend.STATEMENT, ""));

    final Turn turn;
    final Client client;
    final Statement statement;
    final Portal.Binding binding;

    /** Null for a Query. */
    final @Nullable Portal portal;

    /** What Postgres says a statement takes and gives. */
    record Description(List<Integer> parameters, Message rows) {
        static Description in(List<Message> replies) {
            return new Description(
                    IntStream.of(Backend.parameterTypes(first(replies, 't')))
                            .boxed()
                            .toList(),
                    replies.stream()
                            .filter(reply -> reply.type() == 'T' || reply.type() == 'n')
                            .findFirst()
                            .orElseThrow());
        }
    }

    Call(Turn turn, Client client, Statement statement, @Nullable Portal portal, Portal.Binding binding) {
        this.turn = turn;
        this.client = client;
        this.statement = statement;
        this.portal = portal;
        this.binding = binding;
    }

    static List<Message> running(String sql) {
        return Frontend.running(OWN, sql);
    }

    /** Requests for a {@link Description}. A Query would have ended the unnamed statement, so these do too. */
    List<Message> describing(String sql) {
        return portal != null
                ? List.of(Frontend.describe(Frontend.STATEMENT, portal.statementName))
                : List.of(
                        Frontend.parse("", sql),
                        Frontend.describe(Frontend.STATEMENT, ""),
                        Frontend.close(Frontend.STATEMENT, ""));
    }

    /** The RowDescription of a command, which is that of the statement that stands in for it. */
    Message describeCommand() {
        return first(
                turn.ask(
                        portal == null
                                ? describing(StandIns.of(Objects.requireNonNull(statement.command)))
                                : List.of(Frontend.describe(Frontend.PORTAL, portal.name))),
                'T');
    }

    private static Message first(List<Message> replies, char type) {
        return replies.stream()
                .filter(reply -> reply.type() == type)
                .findFirst()
                .orElseThrow();
    }

    static List<List<@Nullable String>> rowsIn(List<Message> replies) {
        List<List<@Nullable String>> rows = new ArrayList<>();
        for (Message reply : replies) {
            if (reply.type() == 'D') {
                rows.add(Backend.dataRow(reply));
            }
        }
        return rows;
    }

    List<List<@Nullable String>> query(String sql) {
        return rowsIn(turn.ask(running(sql)));
    }

    /** Whether a condition is true for the session's role. */
    boolean holds(String condition) {
        return "t".equals(query("SELECT " + condition).getFirst().getFirst());
    }

    /** As {@link #holds}, for any number in one round trip. */
    List<Boolean> holdEach(Stream<String> conditions) {
        return query(conditions.collect(
                        Collectors.joining(", ", "SELECT pg_catalog.unnest(ARRAY[", "]::pg_catalog.bool[])")))
                .stream()
                .map(row -> "t".equals(row.getFirst()))
                .toList();
    }

    /** Asks what a relation's name means now. Null if there is no such relation. */
    Client.@Nullable Resolved resolve(List<String> written) {
        List<List<@Nullable String>> rows = query("""
                SELECT c.oid, n.nspname, c.relname FROM pg_catalog.pg_class c, pg_catalog.pg_namespace n
                WHERE c.oid = pg_catalog.to_regclass(%s) AND n.oid = c.relnamespace""".formatted(Names.literal(Names.quoteQualified(written))));
        if (rows.isEmpty()) {
            return null;
        }
        List<String> row =
                rows.getFirst().stream().map(Objects::<String>requireNonNull).toList();
        var relation = new Client.Resolved(Long.parseLong(row.get(0)), new TableName(row.get(1), row.get(2)));
        client.learn(written, relation);
        return relation;
    }

    /** As {@link #resolve}, unless the session has been asked before. */
    Client.@Nullable Resolved guess(List<String> written) {
        Client.Resolved known = client.resolved(written);
        return known != null ? known : resolve(written);
    }

    /** Each slot's SQL, or null if one has a value that only Postgres can read. */
    @Nullable
    List<String> values(Template template, Description description, List<Column> known) {
        List<Integer> types = description.parameters();
        return types.size() != binding.count()
                ? null
                : template.values(number -> number < 1 || number > types.size()
                        ? null
                        : Parameters.literal(
                                types.get(number - 1), binding.isBinary(number - 1), binding.value(number - 1), known));
    }
}

package millrace.region.relay;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import millrace.catalog.Json;
import millrace.pgwire.Message;

/** The fixed operations that Millrace's functions ask for through the control table. Replies are JSON. */
final class Operations {
    private Operations() {}

    static List<String> run(Caller caller, String text) {
        Json request = Json.parse(text);
        String operation = request.text("operation");
        return switch (operation) {
            case "look" -> new Search(caller).run(request.get("requests").items());
            case "drain" ->
                caller.transaction()
                        .takeNotes(caller.depth(), request.get("table").isNull() ? null : request.integer("table"));
            case "open" -> open(caller, request.integer("table"), request.text("region"));
            case "arrive", "lock_for_ddl", "apply_ddl" ->
                tell(caller, operation, request.get("payloads").members());
            default -> throw new Failure("0A000", "the relay has no operation " + operation);
        };
    }

    private static List<String> open(Caller caller, int table, String region) {
        caller.waiter().await(caller.transaction().coordinator.peers.markers.open(table, region));
        return List.of();
    }

    private static List<String> tell(Caller caller, String operation, Map<String, Json> payloads) {
        Transaction transaction = caller.transaction();
        String sql = "SELECT pg_catalog.jsonb_build_object('region', $1::text, 'reply', millrace_region.%s($2::jsonb))"
                .formatted(operation);
        List<CompletableFuture<Reply>> asked = new ArrayList<>();
        new TreeMap<>(payloads).forEach((region, payload) -> {
            List<Message> statement = Leg.statement(sql, List.of(region, payload.text()));
            if (operation.equals("arrive")) {
                asked.add(transaction.write(caller, region, null, statement));
            } else {
                Branch branch = transaction.branch(region);
                asked.add(caller.send(branch, statement));
                caller.wrote(branch);
            }
        });
        // All must have ended before a failure rolls them back.
        caller.waiter()
                .await(CompletableFuture.allOf(asked.toArray(CompletableFuture<?>[]::new))
                        .handle((_, _) -> true));
        List<String> replies = new ArrayList<>(List.of(transaction.decisionRow()));
        asked.forEach(reply -> replies.addAll(caller.waiter().await(reply).column(0)));
        return replies;
    }
}

package millrace.region.relay;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import millrace.catalog.Json;
import millrace.region.topology.RegionMetrics;
import org.jspecify.annotations.Nullable;

/**
 * Puts the questions of {@code look_around()} to other regions, all at once, and gathers their replies.
 *
 * <p>Where one region that has a key is enough, the hinted region is asked first, and the search ends as soon as every
 * key is found. A region that is down then matters only if a key is still missing.
 */
final class Search {
    private static final String LOOK =
            "SELECT coalesce(r ->> text 'n', ''), r ? text 'found', r FROM millrace_region.look($1::jsonb, $2::jsonb) r";
    private static final JsonFactory JSON = new JsonFactory();

    private record Asked(Request request, Branch branch, Set<String> hinted, CompletableFuture<Reply> reply) {}

    private static final class Request {
        final String question;
        final String kind;
        final Map<String, Json> keys;
        final List<String> regions;
        final boolean needsAll;
        final Set<String> missing;

        @Nullable
        Failure failure;

        Request(Json request) {
            question = request.text("question");
            kind = request.text("kind");
            keys = request.get("keys").members();
            regions = request.get("regions").texts();
            needsAll = request.get("hinted").isNull();
            missing = new HashSet<>(keys.keySet());
        }

        boolean isOpen() {
            return needsAll || !missing.isEmpty();
        }
    }

    private final Caller caller;
    private final Peers peers;
    private final RegionMetrics metrics;
    private final List<Asked> awaited = new ArrayList<>();
    private final List<String> replies = new ArrayList<>();

    Search(Caller caller) {
        this.caller = caller.asMillrace();
        peers = caller.transaction().coordinator.peers;
        metrics = peers.topology.metrics();
    }

    List<String> run(List<Json> given) {
        List<Request> requests = given.stream().map(this::start).toList();
        while (!awaited.isEmpty()) {
            caller.waiter()
                    .await(CompletableFuture.anyOf(
                                    awaited.stream().map(Asked::reply).toArray(CompletableFuture<?>[]::new))
                            .handle((_, _) -> true));
            for (Asked asked : List.copyOf(awaited)) {
                if (asked.reply().isDone()) {
                    awaited.remove(asked);
                    hear(asked);
                }
            }
            awaited.removeIf(asked -> !asked.request().isOpen());
        }
        for (Request request : requests) {
            if (request.failure != null && request.isOpen()) {
                throw request.failure;
            }
        }
        return replies;
    }

    private Request start(Json given) {
        var request = new Request(given);
        metrics.skippedRegions.increment(given.integer("skipped"));
        if (request.kind.equals("row") || request.kind.equals("lock")) {
            caller.transaction().coordinator.misses.incrementAndGet();
        }
        Map<String, Set<String>> hinted = new HashMap<>();
        Set<String> unhinted = new HashSet<>();
        List<String> columns = given.get("hinted").texts();
        request.keys.forEach((number, key) -> {
            String hint =
                    request.needsAll ? null : peers.hints.regionOf(given.integer("searched"), columns, key.texts());
            (hint != null && request.regions.contains(hint)
                            ? hinted.computeIfAbsent(hint, _ -> new HashSet<>())
                            : unhinted)
                    .add(number);
        });
        if (!request.needsAll && !unhinted.isEmpty() && !request.regions.isEmpty()) {
            metrics.fanOuts.increment();
        }
        for (String region : request.regions) {
            ask(request, region, hinted.getOrDefault(region, Set.of()), unhinted);
        }
        return request;
    }

    private void ask(Request request, String region, Set<String> hinted, Set<String> others) {
        if (hinted.isEmpty() && others.isEmpty()) {
            return;
        }
        Branch branch = caller.transaction().branch(region);
        String keys =
                write(request, Stream.concat(hinted.stream(), others.stream()).toList());
        awaited.add(new Asked(
                request, branch, hinted, caller.send(branch, Leg.statement(LOOK, List.of(request.question, keys)))));
    }

    private void hear(Asked asked) {
        Request request = asked.request();
        boolean answered = false;
        try {
            Reply reply = caller.waiter().await(asked.reply());
            List<String> numbers = reply.column(0);
            List<String> found = reply.column(1);
            for (int row = 0; row < numbers.size(); row++) {
                if (found.get(row).equals("t")) {
                    request.missing.remove(numbers.get(row));
                }
            }
            if (request.kind.equals("lock") && found.contains("t")) {
                caller.locked(asked.branch());
            }
            replies.addAll(reply.column(2));
            answered = true;
        } catch (Failure e) {
            if (request.needsAll || !e.isUnreachable()) {
                throw e;
            }
            request.failure = e;
        }
        Set<String> elsewhere = new HashSet<>(asked.hinted());
        elsewhere.retainAll(request.missing);
        if (answered) {
            metrics.rightHints.increment(asked.hinted().size() - elsewhere.size());
            metrics.wrongHints.increment(elsewhere.size());
        }
        if (!elsewhere.isEmpty()) {
            metrics.fanOuts.increment();
            for (String region : request.regions) {
                if (!region.equals(asked.branch().leg.region)) {
                    ask(request, region, Set.of(), elsewhere);
                }
            }
        }
    }

    private static String write(Request request, List<String> numbers) {
        var text = new StringWriter();
        try (JsonGenerator json = JSON.createGenerator(text)) {
            json.writeStartObject();
            for (String number : numbers) {
                String[] values =
                        Objects.requireNonNull(request.keys.get(number)).texts().toArray(String[]::new);
                json.writeFieldName(number);
                json.writeArray(values, 0, values.length);
            }
            json.writeEndObject();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return text.toString();
    }
}

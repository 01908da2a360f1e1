package millrace.cli;

import static millrace.error.MillraceException.misconfigured;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.push.BadEvent;
import millrace.push.JsonSequence;
import millrace.push.PushOptions.Producer;
import millrace.push.Receipt;

/** Makes requests of one push source, and repeats those that fail for a passing reason. All are safe to repeat. */
final class PushClient {
    private static final Set<Integer> PASSING = Set.of(408, 429, 502, 503, 504);
    private static final Duration FIRST_PAUSE = Duration.ofMillis(100);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(5);
    private static final Duration REQUEST_TIMEOUT = Duration.ofMinutes(2);

    private final Remote server;
    private final String path;
    private final String secret;
    private final Map<String, String> options;
    private final Duration retryFor;
    private final Consumer<String> notices;

    /** @param options parameters for every push */
    PushClient(
            Remote server,
            String source,
            String secret,
            Map<String, String> options,
            Duration retryFor,
            Consumer<String> notices) {
        this.server = server;
        path = "/v1/push/" + source;
        this.secret = secret;
        this.options = options;
        this.retryFor = retryFor;
        this.notices = notices;
    }

    Producer progress(String producer) throws InterruptedException {
        Map<String, String> reply = call("GET", Map.of("producer", producer), new byte[0]);
        return new Producer(producer, number(reply, "sequence"), reply.getOrDefault("digest", ""));
    }

    void forget(String producer) throws InterruptedException {
        call("DELETE", Map.of("producer", producer), new byte[0]);
    }

    /** @throws BadEvent with a place in this body */
    Receipt push(Producer producer, byte[] body) throws InterruptedException {
        Map<String, String> parameters = new LinkedHashMap<>(options);
        parameters.put("producer", producer.id());
        parameters.put("sequence", Long.toString(producer.sequence()));
        parameters.put("digest", producer.digest());
        Map<String, String> reply = call("POST", parameters, body);
        return new Receipt(number(reply, "applied"), number(reply, "skipped"), number(reply, "ignored"));
    }

    private Map<String, String> call(String method, Map<String, String> parameters, byte[] body)
            throws InterruptedException {
        HttpRequest request = request(method, new LinkedHashMap<>(parameters), body);
        long startNanos = System.nanoTime();
        for (long pauseMillis = FIRST_PAUSE.toMillis();
                ;
                pauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE.toMillis())) {
            String failure;
            try {
                HttpResponse<byte[]> response = server.send(request).get();
                Map<String, String> reply = members(response.body());
                if (!PASSING.contains(response.statusCode())) {
                    return accept(response.statusCode(), reply);
                }
                failure = describe(response.statusCode(), reply);
            } catch (ExecutionException e) {
                failure = server.explain(e);
            }
            if (System.nanoTime() - startNanos >= retryFor.toNanos()) {
                throw new MillraceException(ErrorCode.UNAVAILABLE, failure + " Run the command again to resume.");
            }
            if (pauseMillis == FIRST_PAUSE.toMillis()) {
                notices.accept("Retrying: " + failure);
            }
            Thread.sleep(pauseMillis);
        }
    }

    private HttpRequest request(String method, Map<String, String> parameters, byte[] body) {
        // A URL is more likely to be logged on the way, but a header can hold only these.
        boolean fitsHeader = secret.matches("[!-~]+");
        if (!fitsHeader) {
            parameters.put("secret", secret);
        }
        HttpRequest.Builder request = server.request(path, parameters)
                .timeout(REQUEST_TIMEOUT)
                .header("content-type", "application/x-ndjson")
                .method(method, BodyPublishers.ofByteArray(body));
        return (fitsHeader ? request.header("authorization", "Bearer " + secret) : request).build();
    }

    private Map<String, String> accept(int status, Map<String, String> reply) {
        if (status / 100 == 2) {
            return reply;
        }
        if (reply.containsKey("event")) {
            throw new BadEvent(number(reply, "event"), 0, reply.getOrDefault("cause", ""));
        }
        throw misconfigured(
                switch (status) {
                    case 401 -> server + " does not accept that push secret.";
                    case 404 -> server + " takes no pushes: start it with --push-secret.";
                    default -> describe(status, reply);
                });
    }

    private String describe(int status, Map<String, String> reply) {
        return server.describe(status, String.join(": ", reply.values()));
    }

    private long number(Map<String, String> reply, String name) {
        try {
            return Long.parseLong(reply.getOrDefault(name, ""));
        } catch (NumberFormatException _) {
            throw misconfigured(server + " does not answer as Millrace does: check --url.");
        }
    }

    /** The values in a JSON object by name. One in a list, as a parameter's fault is, starts with the list's name. */
    private static Map<String, String> members(byte[] json) {
        Map<String, String> members = new LinkedHashMap<>();
        try (JsonParser parser = JsonSequence.JSON.createParser(json)) {
            String name = "";
            for (JsonToken token; (token = parser.nextToken()) != null; ) {
                if (token == JsonToken.FIELD_NAME) {
                    name = parser.getText();
                } else if (token.isScalarValue()) {
                    members.put(name, (parser.getParsingContext().inArray() ? name + ": " : "") + parser.getText());
                }
            }
        } catch (IOException _) {
            // A proxy's page of HTML: its status says enough.
        }
        return members;
    }
}

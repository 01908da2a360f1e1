package millrace.cli;

import static millrace.error.MillraceException.misconfigured;

import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Reads one shape's log a response at a time, and keeps its place through passing failures. */
final class ShapeClient {
    /** What a request came to. */
    sealed interface Step {
        @SuppressWarnings("ArrayRecordComponent") // Never compared.
        record Messages(byte[] body, boolean upToDate) implements Step {}

        /** The rows read so far are void, and the log starts again. */
        record Refetch() implements Step {}

        /** It is worth asking again. */
        record Setback(String why) implements Step {}
    }

    private static final Duration FIRST_PAUSE = Duration.ofMillis(100);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(10);
    private static final Duration LONGEST_PAUSE_UNASKED = Duration.ofSeconds(2);
    private static final Duration REQUEST_TIMEOUT = Duration.ofMinutes(5);
    private static final Duration TICK = Duration.ofMillis(250);

    private final Remote server;
    private final Map<String, String> shape;
    private final String start;
    private final Map<String, String> place = new LinkedHashMap<>();
    private Duration pause = Duration.ZERO;

    /** @param start the offset of a client that has nothing */
    ShapeClient(Remote server, Map<String, String> shape, String start) {
        this.server = server;
        this.shape = shape;
        this.start = start;
        place.put("offset", start);
    }

    /** @param tick runs now and then while the server has yet to answer */
    Step next(Runnable tick) throws InterruptedException {
        Thread.sleep(pause);
        CompletableFuture<HttpResponse<byte[]>> pending = server.send(request());
        for (Duration waited = Duration.ZERO; waited.compareTo(REQUEST_TIMEOUT) < 0; waited = waited.plus(TICK)) {
            try {
                return take(pending.get(TICK.toMillis(), TimeUnit.MILLISECONDS));
            } catch (TimeoutException e) {
                tick.run();
            } catch (ExecutionException e) {
                return setback(server.explain(e), "");
            }
        }
        pending.cancel(true);
        return setback(server + " does not answer.", "");
    }

    private HttpRequest request() {
        Map<String, String> parameters = new LinkedHashMap<>(shape);
        parameters.putAll(place);
        return server.request("/v1/shape", parameters).build();
    }

    private Step take(HttpResponse<byte[]> response) {
        int status = response.statusCode();
        Optional<String> handle = response.headers().firstValue("electric-handle");
        Optional<String> offset = response.headers().firstValue("electric-offset");
        if (status == 200 && handle.isPresent() && offset.isPresent()) {
            boolean upToDate =
                    response.headers().firstValue("electric-up-to-date").isPresent();
            pause = Duration.ZERO;
            place.put("handle", handle.get());
            place.put("offset", offset.get());
            response.headers().firstValue("electric-cursor").ifPresent(cursor -> place.put("cursor", cursor));
            place.compute("live", (_, _) -> upToDate ? "true" : null);
            return new Step.Messages(response.body(), upToDate);
        }
        if (status == 409) {
            String expired = place.getOrDefault("handle", "");
            place.clear();
            place.put("offset", start);
            // The server ignores it. It keeps a cache from answering with the first chunk of the log that has gone.
            place.put("expired_handle", expired);
            pause = FIRST_PAUSE;
            return new Step.Refetch();
        }
        String complaint = ShapeMessage.complaint(response.body());
        if (status == 408 || status == 429 || status >= 500) {
            return setback(
                    server.describe(status, complaint),
                    response.headers().firstValue("retry-after").orElse(""));
        }
        throw misconfigured(
                switch (status) {
                    case 400 -> complaint;
                    case 401 ->
                        server
                                + (shape.containsKey("secret")
                                        ? " does not accept that secret."
                                        : " needs a secret: give --secret or MILLRACE_SECRET.");
                    case 200, 404 -> server + " serves no shapes there. Check --url.";
                    default -> server.describe(status, complaint);
                });
    }

    private Step setback(String why, String retryAfter) {
        long millis = retryAfter.matches("[0-9]{1,6}")
                ? Math.clamp(1000 * Long.parseLong(retryAfter), FIRST_PAUSE.toMillis(), LONGEST_PAUSE.toMillis())
                : Math.clamp(2 * pause.toMillis(), FIRST_PAUSE.toMillis(), LONGEST_PAUSE_UNASKED.toMillis());
        pause = Duration.ofMillis(millis);
        return new Step.Setback(why);
    }
}

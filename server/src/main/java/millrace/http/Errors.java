package millrace.http;

import static io.netty.handler.codec.http.HttpHeaderNames.ALLOW;
import static io.netty.handler.codec.http.HttpHeaderNames.CACHE_CONTROL;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_TYPE;
import static io.netty.handler.codec.http.HttpHeaderNames.RETRY_AFTER;
import static io.netty.handler.codec.http.HttpResponseStatus.BAD_REQUEST;
import static io.netty.handler.codec.http.HttpResponseStatus.CONFLICT;
import static io.netty.handler.codec.http.HttpResponseStatus.INTERNAL_SERVER_ERROR;
import static io.netty.handler.codec.http.HttpResponseStatus.METHOD_NOT_ALLOWED;
import static io.netty.handler.codec.http.HttpResponseStatus.NOT_FOUND;
import static io.netty.handler.codec.http.HttpResponseStatus.SERVICE_UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.push.BadEvent;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Every response with a status of 400 or more. A client stops for good at a 4xx other than 409, and retries a 5xx. */
final class Errors {
    private static final Logger LOG = LoggerFactory.getLogger(Errors.class);

    /** Electric parses a clause behind a prefix of this length, and its clients' tests expect the shifted place. */
    private static final int SYNTAX_ERROR_SHIFT = 15;

    private Errors() {}

    static MillraceException closing() {
        return new MillraceException(ErrorCode.UNAVAILABLE, "The server is shutting down. Try again.");
    }

    /** Reports any failure. If the response has begun, all that can be done is to break it off. */
    static void send(Exchange exchange, Throwable failure) {
        switch (failure) {
            case CompletionException wrapper when wrapper.getCause() != null -> send(exchange, wrapper.getCause());
            case RejectedExecutionException _ -> send(exchange, Workers.overloaded());
            // Direct memory has a limit of its own, which an operator may have set lower than ours.
            case OutOfMemoryError _ -> send(exchange, Workers.overloaded());
            case BadEvent bad -> PushCall.refuse(exchange, bad);
            case InvalidRequest invalid ->
                sendInvalid(
                        exchange,
                        invalid.faults().entrySet().stream()
                                .map(fault -> member(List.of(fault.getKey()), fault.getValue()))
                                .collect(Collectors.joining(",")));
            case MillraceException error
            when error.code().httpStatus() == BAD_REQUEST.code() ->
                sendInvalid(
                        exchange, member(error.field().isEmpty() ? List.of("request") : error.field(), placed(error)));
            case MillraceException error ->
                sendMessage(exchange, HttpResponseStatus.valueOf(error.code().httpStatus()), error.getMessage());
            default -> {
                HttpHeaders headers = headers(exchange, INTERNAL_SERVER_ERROR);
                LOG.error("Request {} failed", headers.get(CommonHeaders.REQUEST_ID), failure);
                sendJson(
                        exchange,
                        INTERNAL_SERVER_ERROR,
                        headers,
                        "\"message\":\"Internal error. The server's log has the cause.\"");
            }
        }
    }

    static void sendMessage(Exchange exchange, HttpResponseStatus status, String message) {
        sendJson(exchange, status, headers(exchange, status), "\"message\":" + quote(message));
    }

    /** For a request whose line, headers or body cannot be taken in. */
    static void sendUnreadable(Exchange exchange, HttpResponseStatus status, String message) {
        sendJson(exchange, status, headers(exchange, status), "\"error\":" + quote(message));
    }

    static void sendTooMany(Exchange exchange, Limit limit) {
        String kind = limit.equals(exchange.services().initial()) ? "initial" : "existing";
        String message =
                "The server is at its limit of " + limit.maximum() + " requests (--max-" + kind + "-requests).";
        sendJson(
                exchange,
                SERVICE_UNAVAILABLE,
                headers(exchange, SERVICE_UNAVAILABLE).setInt(RETRY_AFTER, jitter(6, 10)),
                "\"code\":\"concurrent_request_limit_exceeded\",\"message\":" + quote(message));
    }

    static void sendStopping(Exchange exchange) {
        sendJson(exchange, SERVICE_UNAVAILABLE, headers(exchange, SERVICE_UNAVAILABLE), "\"status\":\"stopping\"");
    }

    static void sendNotFound(Exchange exchange) {
        HttpHeaders headers = headers(exchange, NOT_FOUND).set(CONTENT_TYPE, "text/plain; charset=utf-8");
        exchange.send(NOT_FOUND, headers, "Not found".getBytes(UTF_8));
    }

    /** Without a handle the client's retry may have a URL that it has used before, so that answer is never cached. */
    static void sendRefetch(Exchange exchange, @Nullable String handle) {
        HttpHeaders headers = headers(exchange, CONFLICT);
        if (handle != null) {
            boolean oneOff = exchange.kind() == RequestKind.SUBSET
                    || exchange.head().method().equals(HttpMethod.POST);
            headers.add(LogHeaders.HANDLE, handle)
                    .set(CACHE_CONTROL, oneOff ? "no-cache" : "public, max-age=60, must-revalidate")
                    .remove("surrogate-control");
        }
        exchange.send(CONFLICT, headers, Controls.MUST_REFETCH);
    }

    private static void sendInvalid(Exchange exchange, String faults) {
        String members = "\"message\":\"Invalid request\",\"errors\":{" + faults + "}";
        sendJson(exchange, BAD_REQUEST, headers(exchange, BAD_REQUEST), members);
    }

    private static void sendJson(Exchange exchange, HttpResponseStatus status, HttpHeaders headers, String members) {
        if (exchange.isUnanswered()) {
            exchange.send(status, headers, ("{" + members + "}").getBytes(UTF_8));
        } else if (exchange.kind() == RequestKind.SSE) {
            exchange.abort();
        }
    }

    private static HttpHeaders headers(Exchange exchange, HttpResponseStatus status) {
        HttpHeaders headers = exchange.headers()
                .add(CONTENT_TYPE, CommonHeaders.JSON)
                .add(CACHE_CONTROL, HttpHeaderValues.NO_STORE)
                .add("surrogate-control", HttpHeaderValues.NO_STORE);
        if (status.equals(SERVICE_UNAVAILABLE)) {
            headers.add("electric-internal-known-error", "true").addInt(RETRY_AFTER, jitter(1, 3));
        } else if (status.equals(METHOD_NOT_ALLOWED)) {
            headers.add(ALLOW, "GET, POST, HEAD, OPTIONS");
        }
        return headers;
    }

    /** Spreads out the clients that were all refused at once. */
    private static int jitter(int leastSeconds, int mostSeconds) {
        return ThreadLocalRandom.current().nextInt(leastSeconds, mostSeconds + 1);
    }

    private static String placed(MillraceException error) {
        if (error.position().isEmpty()) {
            return error.getMessage();
        }
        boolean shifted =
                error.code() == ErrorCode.SYNTAX_ERROR && error.field().contains("where");
        return "At location " + (error.position().getAsInt() + (shifted ? SYNTAX_ERROR_SHIFT : 0)) + ": "
                + error.getMessage();
    }

    /** {@code "a":{"b":["message"]}} for the path a, b. */
    private static String member(List<String> path, String message) {
        String value = path.size() == 1
                ? "[" + quote(message) + "]"
                : "{" + member(path.subList(1, path.size()), message) + "}";
        return quote(path.getFirst()) + ":" + value;
    }

    private static String quote(String text) {
        var quoted = new StringBuilder("\"");
        JsonStringEncoder.getInstance().quoteAsString(text, quoted);
        return quoted.append('"').toString();
    }
}

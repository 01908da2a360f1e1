package millrace.http;

import static io.netty.handler.codec.http.HttpHeaderNames.CACHE_CONTROL;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_TYPE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.util.List;
import millrace.push.BadEvent;
import millrace.push.JsonSequence;
import millrace.push.PushService;
import millrace.push.TableStatus;
import org.jspecify.annotations.Nullable;

/** Answers {@code /v1/push/{source}}. */
final class PushCall {
    static final String UNAUTHORIZED = "Unauthorized - give the push secret as a bearer token, or as secret=";

    @FunctionalInterface
    private interface Members {
        void write(JsonGenerator json) throws IOException;
    }

    private PushCall() {}

    static boolean isAuthorized(PushService push, @Nullable String authorization, Query query) {
        String token = Request.bearerToken(authorization);
        return push.isSecret(query.get("secret")) || (token != null && push.isSecret(token.strip()));
    }

    static void answer(Exchange exchange, PushService push, Request request, String source, Query query) {
        exchange.classify(RequestKind.PUSH);
        HttpMethod method = request.head().method();
        if (!isAuthorized(push, request.authorization(), query)) {
            Errors.sendMessage(exchange, HttpResponseStatus.UNAUTHORIZED, UNAUTHORIZED);
        } else if (method.equals(HttpMethod.POST)) {
            exchange.await(
                    push.push(source, PushQuery.parse(query), request.body()),
                    receipt -> send(exchange, HttpResponseStatus.OK, json -> {
                        json.writeNumberField("applied", receipt.applied());
                        json.writeNumberField("skipped", receipt.skipped());
                        json.writeNumberField("ignored", receipt.ignored());
                    }));
        } else if (method.equals(HttpMethod.GET) || method.equals(HttpMethod.HEAD)) {
            report(exchange, push, source, PushQuery.producerId(query));
        } else if (method.equals(HttpMethod.DELETE)) {
            exchange.await(
                    push.reset(source, PushQuery.producerId(query)),
                    _ -> exchange.send(HttpResponseStatus.NO_CONTENT, exchange.headers()));
        } else {
            Errors.sendNotFound(exchange);
        }
    }

    static void refuse(Exchange exchange, BadEvent bad) {
        send(exchange, HttpResponseStatus.BAD_REQUEST, json -> {
            json.writeStringField("message", bad.getMessage());
            json.writeNumberField("event", bad.event());
            json.writeNumberField("line", bad.line());
            json.writeStringField("cause", bad.reason());
        });
    }

    private static void report(Exchange exchange, PushService push, String source, @Nullable String producer) {
        if (producer == null) {
            exchange.await(
                    push.status(source),
                    tables -> send(exchange, HttpResponseStatus.OK, json -> writeStatus(json, source, tables)));
        } else {
            exchange.await(
                    push.producer(source, producer),
                    next -> send(exchange, HttpResponseStatus.OK, json -> {
                        json.writeNumberField("sequence", next.sequence());
                        json.writeStringField("digest", next.digest());
                    }));
        }
    }

    private static void writeStatus(JsonGenerator json, String source, List<TableStatus> tables) throws IOException {
        json.writeStringField("source", source);
        json.writeArrayFieldStart("tables");
        for (TableStatus table : tables) {
            json.writeStartObject();
            json.writeStringField("table", table.table());
            json.writeStringField(
                    "position",
                    table.position() == null ? null : table.position().text());
            json.writeNumberField("applied", table.applied());
            json.writeNumberField("skipped", table.skipped());
            json.writeStringField("last_push", table.lastPush().toString());
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    private static void send(Exchange exchange, HttpResponseStatus status, Members members) {
        var body = new StringWriter();
        try (JsonGenerator json = JsonSequence.JSON.createGenerator(body)) {
            json.writeStartObject();
            members.write(json);
            json.writeEndObject();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        exchange.send(
                status,
                exchange.headers().add(CONTENT_TYPE, CommonHeaders.JSON).add(CACHE_CONTROL, HttpHeaderValues.NO_STORE),
                body.toString().getBytes(UTF_8));
    }
}

package millrace.http;

import static io.netty.handler.codec.http.HttpHeaderNames.ACCESS_CONTROL_ALLOW_HEADERS;
import static io.netty.handler.codec.http.HttpHeaderNames.ACCESS_CONTROL_MAX_AGE;
import static io.netty.handler.codec.http.HttpHeaderNames.ACCESS_CONTROL_REQUEST_HEADERS;
import static io.netty.handler.codec.http.HttpHeaderNames.CACHE_CONTROL;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_TYPE;
import static io.netty.handler.codec.http.HttpHeaderNames.VARY;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.util.AsciiString;
import java.io.IOException;
import java.security.MessageDigest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import millrace.console.WebConsole;
import millrace.engine.ShapeService.Health;
import millrace.push.PushService;
import millrace.shape.ShapeRequest;
import org.jspecify.annotations.Nullable;

/** Sends each request to its route, and answers the simple ones. Only the secret leads to any shape. */
final class Router {
    private static final byte[] ACTIVE = "{\"status\":\"active\"}".getBytes(UTF_8);
    private static final byte[] STARTING = "{\"status\":\"starting\"}".getBytes(UTF_8);
    private static final byte[] WAITING = "{\"status\":\"waiting\"}".getBytes(UTF_8);
    private static final AsciiString NEVER_CACHE = AsciiString.cached("no-cache, no-store, must-revalidate");
    static final String PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8";
    private static final int PREFLIGHT_SECONDS = 86_400;

    private final Services services;
    private final List<Route> routes;
    private final byte @Nullable [] secret;

    Router(Services services, List<Route> routes) {
        this.services = services;
        this.routes = routes;
        String secret = services.settings().secret();
        this.secret = secret == null ? null : secret.getBytes(UTF_8);
    }

    BodyRules rulesFor(HttpRequest request) {
        return BodyRules.of(request, services, routes);
    }

    void route(Exchange exchange, Request request) {
        String target = request.target();
        int pathEnd = Route.pathEnd(target);
        Request.Refusal refusal = request.refusal();
        if (refusal != null && !isServedDespite(refusal, target, pathEnd)) {
            Errors.sendUnreadable(exchange, refusal.status(), refusal.message());
            return;
        }
        Route route = Route.resolve(routes, target, pathEnd);
        if (route != Route.HEALTH && exchange.isTooLate()) {
            throw Errors.closing();
        }
        HttpMethod method = request.head().method();
        boolean reading = method.equals(HttpMethod.GET) || method.equals(HttpMethod.HEAD);
        switch (route) {
            case SHAPE -> {
                exchange.classify(RequestKind.SHAPE);
                if (reading || method.equals(HttpMethod.POST) || method.equals(HttpMethod.DELETE)) {
                    guarded(exchange, request, Query.parse(target, pathEnd + 1));
                } else if (method.equals(HttpMethod.OPTIONS)) {
                    preflight(exchange);
                } else {
                    Errors.sendNotFound(exchange);
                }
            }
            case PUSH -> {
                PushService push = services.push();
                if (push == null) {
                    Errors.sendNotFound(exchange);
                } else {
                    PushCall.answer(
                            exchange, push, request, route.rest(target, pathEnd), Query.parse(target, pathEnd + 1));
                }
            }
            case null -> Errors.sendNotFound(exchange);
            case Route _ when !reading -> Errors.sendNotFound(exchange);
            case HEALTH -> health(exchange);
            case METRICS -> metrics(exchange);
            case CONSOLE -> {
                WebConsole console = services.console();
                if (console == null) {
                    Errors.sendNotFound(exchange);
                } else {
                    ConsoleCall.answer(exchange, console, request, guess -> secret == null || matches(guess, secret));
                }
            }
            case ROOT -> exchange.send(HttpResponseStatus.OK, exchange.headers(), Content.NOTHING);
        }
    }

    /** A server that is only crowded must not be taken for dead, and its metrics say that it is crowded. */
    private boolean isServedDespite(Request.Refusal refusal, String target, int pathEnd) {
        Route route = refusal.equals(RequestReader.CROWDED) ? Route.resolve(routes, target, pathEnd) : null;
        return route == Route.HEALTH || route == Route.METRICS;
    }

    private void guarded(Exchange exchange, Request request, Query query) {
        if (secret != null && !matches(query.get("secret"), secret) && !matches(query.get("api_secret"), secret)) {
            Errors.sendMessage(exchange, HttpResponseStatus.UNAUTHORIZED, "Unauthorized - Invalid API secret");
            return;
        }
        HttpMethod method = request.head().method();
        if (method.equals(HttpMethod.DELETE)) {
            delete(exchange, query);
            return;
        }
        SubsetFields subset = null;
        if (method.equals(HttpMethod.POST) && request.body().length > 0) {
            try {
                subset = SubsetFields.fromBody(request.body());
            } catch (IOException e) {
                String cause = e instanceof JsonProcessingException json ? json.getOriginalMessage() : e.getMessage();
                Errors.sendUnreadable(
                        exchange, HttpResponseStatus.BAD_REQUEST, "The body must be a JSON object: " + cause);
                return;
            }
        }
        new ShapeCall(exchange, ShapeQuery.parse(query), subset != null ? subset : SubsetFields.fromUrl(query)).start();
    }

    /** Takes a time that depends on the guess's length alone. */
    private static boolean matches(@Nullable String guess, byte[] secret) {
        return guess != null && MessageDigest.isEqual(guess.getBytes(UTF_8), secret);
    }

    private void delete(Exchange exchange, Query query) {
        exchange.classify(RequestKind.DELETE);
        if (!services.settings().allowDelete()) {
            Errors.sendMessage(exchange, HttpResponseStatus.METHOD_NOT_ALLOWED, "DELETE not allowed");
            return;
        }
        String handle = query.get("handle");
        ShapeRequest definition = query.get("table") == null ? null : ShapeQuery.parseDefinition(query);
        if (handle == null && definition == null) {
            throw new InvalidRequest("handle", "can't be blank when table is blank");
        }
        if (!exchange.admit(services.initial())) {
            Errors.sendTooMany(exchange, services.initial());
            return;
        }
        exchange.await(services.shapes().delete(definition, handle), found -> {
            if (found) {
                HttpHeaders headers = exchange.headers().add(CACHE_CONTROL, HttpHeaderValues.NO_CACHE);
                exchange.send(HttpResponseStatus.ACCEPTED, headers, Content.NOTHING);
            } else {
                Errors.sendMessage(exchange, HttpResponseStatus.NOT_FOUND, "There is no such shape");
            }
        });
    }

    private static void preflight(Exchange exchange) {
        HttpHeaders headers = exchange.headers()
                .addInt(ACCESS_CONTROL_MAX_AGE, PREFLIGHT_SECONDS)
                .add(VARY, ACCESS_CONTROL_REQUEST_HEADERS);
        String wanted = exchange.head().preflightHeaders();
        if (wanted != null) {
            headers.add(ACCESS_CONTROL_ALLOW_HEADERS, wanted);
        }
        exchange.send(HttpResponseStatus.NO_CONTENT, headers);
    }

    private void health(Exchange exchange) {
        exchange.classify(RequestKind.HEALTH);
        if (services.phase().get() != Phase.SERVING) {
            Errors.sendStopping(exchange);
            return;
        }
        Health health = services.shapes().health();
        exchange.send(
                health == Health.ACTIVE ? HttpResponseStatus.OK : HttpResponseStatus.ACCEPTED,
                exchange.headers().add(CONTENT_TYPE, CommonHeaders.JSON).add(CACHE_CONTROL, NEVER_CACHE),
                switch (health) {
                    case ACTIVE -> ACTIVE;
                    case STARTING -> STARTING;
                    case WAITING -> WAITING;
                });
    }

    /** Off the event loop, since a gauge may take a lock. */
    private void metrics(Exchange exchange) {
        exchange.await(
                CompletableFuture.supplyAsync(
                        services.metrics()::scrape, services.workers().chores()),
                text -> exchange.send(
                        HttpResponseStatus.OK,
                        exchange.headers().add(CONTENT_TYPE, PROMETHEUS_TEXT).add(CACHE_CONTROL, NEVER_CACHE),
                        text.getBytes(UTF_8)));
    }
}

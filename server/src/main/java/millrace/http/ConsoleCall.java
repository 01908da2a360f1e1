package millrace.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import millrace.console.WebConsole;
import millrace.console.WebFile;
import org.jspecify.annotations.Nullable;

/**
 * Answers {@code /console} and all under it. Data is under {@code api/}, and takes the secret from a header alone, so
 * that it is in no URL.
 */
final class ConsoleCall {
    private static final String API = "api/";

    private static final String POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
            + "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
            + "require-trusted-types-for 'script'";

    private ConsoleCall() {}

    /** Makes any response fit for the console: no cache may keep it, and no page of another origin may read it. */
    static void seal(HttpHeaders headers) {
        headers.set(HttpHeaderNames.CACHE_CONTROL, "private, no-store")
                .set("surrogate-control", HttpHeaderValues.NO_STORE)
                .set(HttpHeaderNames.CONTENT_SECURITY_POLICY, POLICY)
                .set("x-content-type-options", "nosniff")
                .set("referrer-policy", "no-referrer")
                .set("cross-origin-resource-policy", "same-origin")
                .remove(HttpHeaderNames.ACCESS_CONTROL_ALLOW_ORIGIN)
                .remove(HttpHeaderNames.ACCESS_CONTROL_ALLOW_METHODS)
                .remove(HttpHeaderNames.ACCESS_CONTROL_EXPOSE_HEADERS);
    }

    /** @param admits whether a secret, or none, opens this server */
    static void answer(Exchange exchange, WebConsole console, Request request, Predicate<@Nullable String> admits) {
        exchange.forConsole();
        String target = request.target();
        int pathEnd = Route.pathEnd(target);
        String path = Route.CONSOLE.rest(target, pathEnd);
        if (path.isEmpty()) {
            send(exchange, WebFile.page(target.charAt(pathEnd - 1) == '/' ? "" : "console/"));
        } else if (path.startsWith(API)) {
            boolean signedIn = admits.test(bearer(request.authorization()));
            api(exchange, console, path.substring(API.length()), Query.parse(target, pathEnd + 1), signedIn);
        } else {
            exchange.await(
                    CompletableFuture.supplyAsync(
                            () -> WebFile.find(path),
                            exchange.services().workers().chores()),
                    found -> found.ifPresentOrElse(file -> send(exchange, file), () -> Errors.sendNotFound(exchange)));
        }
    }

    private static void api(Exchange exchange, WebConsole console, String name, Query query, boolean signedIn) {
        if (name.equals("session")) {
            sendJson(exchange, ("{\"signedIn\":" + signedIn + "}").getBytes(UTF_8));
        } else if (!signedIn) {
            Errors.sendMessage(
                    exchange, HttpResponseStatus.UNAUTHORIZED, "Unauthorized - give the secret as a bearer token");
        } else if (name.equals("shape")) {
            new ShapeCall(exchange, ShapeQuery.parse(query), null).start();
        } else {
            exchange.await(
                    console.report(name, query::get),
                    found -> found.ifPresentOrElse(
                            json -> sendJson(exchange, json), () -> Errors.sendNotFound(exchange)));
        }
    }

    /** It is percent-encoded, since a secret can hold characters that a header cannot. */
    private static @Nullable String bearer(@Nullable String authorization) {
        String encoded = Request.bearerToken(authorization);
        if (encoded == null) {
            return null;
        }
        String token = encoded.replace("+", "%2B");
        return Query.decode(token, 0, token.length(), "authorization");
    }

    private static void send(Exchange exchange, WebFile file) {
        exchange.send(
                HttpResponseStatus.OK,
                exchange.headers().add(HttpHeaderNames.CONTENT_TYPE, file.contentType()),
                file.text().getBytes(UTF_8));
    }

    private static void sendJson(Exchange exchange, byte[] json) {
        exchange.send(
                HttpResponseStatus.OK, exchange.headers().add(HttpHeaderNames.CONTENT_TYPE, CommonHeaders.JSON), json);
    }
}

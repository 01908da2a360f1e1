package millrace.http;

import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import org.jspecify.annotations.Nullable;

/**
 * A request that has arrived in full, or that was refused before it could.
 *
 * @param target the path and query as sent. It may hold the secret, so it is never logged.
 * @param authorization the header, which is never logged either
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and handed on without a copy.
record Request(
        Head head,
        String target,
        @Nullable String authorization,
        byte[] body,
        @Nullable Refusal refusal) {
    private static final String BEARER = "Bearer ";

    /** Why the request could not be read. Its connection cannot be used again. */
    record Refusal(HttpResponseStatus status, String message) {}

    /** The little that a response depends on, which is all that a waiting request keeps. */
    record Head(
            HttpMethod method,
            boolean http10,
            boolean keepAlive,
            boolean acceptsGzip,
            @Nullable String origin,
            @Nullable String ifNoneMatch,
            @Nullable String preflightHeaders) {
        static Head of(HttpRequest request) {
            HttpHeaders headers = request.headers();
            return new Head(
                    request.method(),
                    request.protocolVersion().equals(HttpVersion.HTTP_1_0),
                    HttpUtil.isKeepAlive(request),
                    Gzip.isAccepted(headers.get(HttpHeaderNames.ACCEPT_ENCODING)),
                    headers.get(HttpHeaderNames.ORIGIN),
                    headers.get(HttpHeaderNames.IF_NONE_MATCH),
                    headers.get(HttpHeaderNames.ACCESS_CONTROL_REQUEST_HEADERS));
        }
    }

    /** The token in an authorization header, or null if it has another scheme. */
    static @Nullable String bearerToken(@Nullable String authorization) {
        return authorization != null && authorization.regionMatches(true, 0, BEARER, 0, BEARER.length())
                ? authorization.substring(BEARER.length())
                : null;
    }

    @Override
    public String toString() {
        return head.method().name();
    }
}

package millrace.http;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The paths that exist. Every spelling of a path resolves to one of these before anything is decided about it. */
enum Route {
    SHAPE("/v1/shape"),
    /** The name of a source follows. */
    PUSH("/v1/push/"),
    HEALTH("/v1/health"),
    METRICS("/metrics"),
    /** With every path under it. */
    CONSOLE("/console"),
    ROOT("/");

    private final String path;

    Route(String path) {
        this.path = path;
    }

    static List<Route> forClients(boolean withMetrics) {
        return withMetrics ? List.of(values()) : List.of(SHAPE, PUSH, HEALTH, CONSOLE, ROOT);
    }

    static List<Route> forOperators() {
        return List.of(METRICS, HEALTH);
    }

    /** The route among {@code routes} that the first {@code end} characters of a request's target name. */
    static @Nullable Route resolve(List<Route> routes, String target, int end) {
        Route route = exactly(routes, target, end);
        if (route != null) {
            return route;
        }
        String path = normalize(target.substring(0, end));
        return path == null ? null : exactly(routes, path, path.length());
    }

    /** Where the query starts, or the end if there is none. */
    static int pathEnd(String target) {
        int mark = target.indexOf('?');
        return mark < 0 ? target.length() : mark;
    }

    /** What follows this route's path in a target that resolved to it, without a leading slash. */
    String rest(String target, int end) {
        String whole = normalize(target.substring(0, end));
        String rest = whole == null ? "" : whole.substring(path.length());
        return rest.startsWith("/") ? rest.substring(1) : rest;
    }

    private static @Nullable Route exactly(List<Route> routes, String target, int end) {
        for (Route route : routes) {
            boolean fits = route == PUSH
                    ? end > route.path.length() && target.lastIndexOf('/', end - 1) < route.path.length()
                    : end == route.path.length() || (route == CONSOLE && target.startsWith("/", route.path.length()));
            if (fits && target.startsWith(route.path)) {
                return route;
            }
        }
        return null;
    }

    /** Drops any scheme and host, and empty segments, and decodes the rest. Null if no route can be meant. */
    private static @Nullable String normalize(String path) {
        int start = 0;
        if (!path.startsWith("/")) {
            int host = path.indexOf("://");
            if (host < 0) {
                return null;
            }
            int slash = path.indexOf('/', host + "://".length());
            start = slash < 0 ? path.length() : slash;
        }
        var normal = new StringBuilder();
        while (start < path.length()) {
            int slash = path.indexOf('/', start);
            int end = slash < 0 ? path.length() : slash;
            if (end > start) {
                String segment = Query.decode(path, start, end, "path");
                if (segment.contains("/")) {
                    return null;
                }
                normal.append('/').append(segment);
            }
            start = end + 1;
        }
        return normal.isEmpty() ? "/" : normal.toString();
    }
}

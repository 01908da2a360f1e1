package millrace.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.util.List;
import java.util.stream.IntStream;

/** A client's place in one shape's log. */
final class Cursor {
    final String table;
    final String where;
    private String place = "&offset=-1";
    private String liveCursor = "";
    /** Every handle that compactions give the shape starts with this. */
    private String firstHandle = "";

    Cursor(String table, String where) {
        this.table = table;
        this.where = where;
    }

    /** A shape for each tenant from 0. */
    static List<Cursor> byTenant(String table, int tenants) {
        return IntStream.range(0, tenants)
                .mapToObj(tenant -> new Cursor(table, "tenant = " + tenant))
                .toList();
    }

    /** The same shape from its start, so that reading fails if the log was replaced rather than compacted. */
    Cursor rewound() {
        var start = new Cursor(table, where);
        start.firstHandle = firstHandle;
        return start;
    }

    String target() {
        return "/v1/shape?table=" + table + "&where=" + URLEncoder.encode(where, UTF_8) + place;
    }

    byte[] request() {
        return Clients.get(target());
    }

    byte[] liveRequest() {
        return Clients.get(target() + "&live=true" + liveCursor);
    }

    /** Moves past a response, and says whether that reached the end of the log. */
    boolean advance(Response response) {
        String handle = response.requireOk().require("electric-handle");
        if (firstHandle.isEmpty()) {
            firstHandle = handle.replaceFirst("_.*", "");
        } else if (!handle.startsWith(firstHandle)) {
            throw new IllegalStateException("the shape " + where + " was replaced");
        }
        place = "&handle=" + handle + "&offset=" + response.require("electric-offset");
        String cursor = response.header("electric-cursor");
        if (cursor != null) {
            liveCursor = "&cursor=" + cursor;
        }
        return response.header("electric-up-to-date") != null;
    }
}

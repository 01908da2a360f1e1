package millrace.gateway;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import millrace.catalog.TableName;
import millrace.postgres.AccessCatalog;
import org.jspecify.annotations.Nullable;

/** What the gateway knows of one session. The event loop and the session's one task share it. */
final class Client {
    private static final int MAX_NAMES = 1_000;

    /** A relation, as a name last resolved in this session. That is a guess until a {@link Probe} confirms it. */
    record Resolved(long oid, TableName name) {}

    private record Confirmed(AccessCatalog.Stamp stamp, String snapshot) {}

    final Set<Probe.Part> prepared = ConcurrentHashMap.newKeySet();

    private final Map<String, String> parameters = new ConcurrentHashMap<>();
    private final Map<List<String>, Resolved> names = new ConcurrentHashMap<>();

    private volatile @Nullable Confirmed confirmed;

    void confirm(AccessCatalog.Stamp stamp, String snapshot) {
        confirmed = new Confirmed(stamp, snapshot);
    }

    /** A snapshot under which the stamp held, or empty. */
    String confirmedAt(AccessCatalog.Stamp stamp) {
        Confirmed last = confirmed;
        return last != null && last.stamp().equals(stamp) ? last.snapshot() : "";
    }

    void report(String name, String value) {
        parameters.put(name, value);
    }

    /** With SQL_ASCII, Postgres converts nothing. */
    boolean speaksUtf8() {
        String encoding = parameters.getOrDefault("client_encoding", "");
        return encoding.equals("UTF8") || encoding.equals("SQL_ASCII");
    }

    /** Whether a text that was taken for UTF-8 has the characters that Postgres will see. */
    boolean isDecoded(String sql) {
        return sql.indexOf('\uFFFD') < 0 && (speaksUtf8() || sql.chars().allMatch(c -> c < 0x80));
    }

    /** Whether Postgres will cut a text into the same tokens as a {@code Lexer}. */
    boolean isReadable(String sql) {
        return isDecoded(sql) && (hasStandardStrings() || sql.indexOf('\\') < 0);
    }

    boolean hasStandardStrings() {
        return "on".equals(parameters.get("standard_conforming_strings"));
    }

    boolean isPsql() {
        return "psql".equals(parameters.get("application_name"));
    }

    @Nullable
    Resolved resolved(List<String> written) {
        return names.get(written);
    }

    void learn(List<String> written, Resolved relation) {
        if (names.size() == MAX_NAMES) {
            names.clear();
        }
        names.put(written, relation);
    }

    void forgetNames() {
        names.clear();
    }
}

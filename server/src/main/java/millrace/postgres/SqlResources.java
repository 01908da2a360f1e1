package millrace.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The SQL that is long enough to have files of its own. */
public final class SqlResources {
    /** A subquery, for the row of {@code pg_class} that is called {@code c}. */
    static final String LIVE_FUNCTION = read("live-function.sql");

    /** A subquery, for the row of {@code pg_class} that is called {@code shown}. */
    static final String MIRROR = read("mirror.sql");

    private static final String TABLE_DEFINITION =
            read("table-definition.sql").replace("{function}", LIVE_FUNCTION).replace("{mirror}", MIRROR);

    private static final Pattern MARKER = Pattern.compile("\\{([a-z_]+)}");

    private SqlResources() {}

    /** A query for the definition of the table whose OID the expression gives, for {@code Table.parse}. */
    public static String tableDefinition(String oidExpression) {
        return TABLE_DEFINITION.replace("{table}", oidExpression);
    }

    static String read(String name) {
        return read(SqlResources.class, name);
    }

    /** Reads a file that lies in the package of its owner. */
    public static String read(Class<?> owner, String name) {
        try (InputStream in = Objects.requireNonNull(owner.getResourceAsStream(name), name)) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static String fill(String name, Map<String, String> values) {
        return fillIn(read(name), values);
    }

    /** Replaces every marker in one pass, so that no value is searched for markers. */
    public static String fillIn(String template, Map<String, String> values) {
        return MARKER.matcher(template)
                .replaceAll(marker -> Matcher.quoteReplacement(Objects.requireNonNull(values.get(marker.group(1)))));
    }
}

package millrace.console;

import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import millrace.postgres.SqlResources;

/** One of the console's files. They hold no data, so anyone may have them. */
public record WebFile(String contentType, String text) {
    /** No dots but the extension's, so that no name leads out of the folder. */
    private static final Pattern NAME = Pattern.compile("(?:[a-z]+/)?[a-z-]+\\.([a-z]+)");

    private static final Map<String, String> TYPES =
            Map.of("js", "text/javascript", "css", "text/css", "svg", "image/svg+xml");

    private static final String PAGE = SqlResources.read(WebFile.class, "web/index.html");

    /** The page. {@code base} leads from its address to its files; a relative one works under any proxy's prefix. */
    public static WebFile page(String base) {
        return new WebFile("text/html; charset=utf-8", SqlResources.fillIn(PAGE, Map.of("base", base)));
    }

    /** It reads the jar, so it may block. */
    public static Optional<WebFile> find(String name) {
        Matcher parts = NAME.matcher(name);
        String type = parts.matches() ? TYPES.get(parts.group(1)) : null;
        return type == null || WebFile.class.getResource("web/" + name) == null
                ? Optional.empty()
                : Optional.of(new WebFile(type + "; charset=utf-8", SqlResources.read(WebFile.class, "web/" + name)));
    }
}

package millrace.cli;

import static millrace.error.MillraceException.misconfigured;

import java.util.ArrayList;
import java.util.List;
import millrace.error.MillraceException;
import millrace.push.PushSettings;
import millrace.push.SourceNames;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that let change events be pushed. */
final class PushFlags {
    @Option(
            names = "--push-secret",
            paramLabel = "TEXT",
            description = "Turn on /v1/push, for requests that carry this.")
    @Nullable
    String secret;

    @Option(
            names = "--push-sources",
            paramLabel = "NAME",
            split = ",",
            description = "The only schemas that may be pushed to (any but public).")
    List<String> sources = new ArrayList<>();

    /** Null if pushing is off. */
    @Nullable
    PushSettings settings(@Nullable String shapeSecret) {
        if (secret == null) {
            return null;
        }
        if (secret.isBlank()) {
            throw misconfigured("--push-secret is empty: give a long random string.");
        }
        if (secret.equals(shapeSecret)) {
            throw misconfigured("--push-secret must differ from --secret, or every reader could write.");
        }
        List<String> names = sources.stream().map(String::strip).toList();
        try {
            names.forEach(SourceNames::requireValid);
        } catch (MillraceException e) {
            throw misconfigured("--push-sources: " + e.getMessage() + ".");
        }
        return new PushSettings(secret, names);
    }
}

package millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static millrace.error.MillraceException.misconfigured;

import java.net.ConnectException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import picocli.CommandLine.Option;

/** The running server that a command makes requests of. Its text form has no path, since that may hold a key. */
final class Remote implements AutoCloseable {
    /** The flag that says where it is. */
    static final class Address {
        @Option(
                names = "--url",
                paramLabel = "URL",
                converter = Values.HttpUrl.class,
                description = "The server (http://127.0.0.1:3000).")
        URI url = URI.create("http://127.0.0.1:3000");
    }

    private final HttpClient http = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .connectTimeout(Duration.ofSeconds(10))
            .build();
    private final String origin;
    private final String prefix;
    private volatile boolean answered;

    Remote(Address address) {
        URI url = address.url;
        origin = url.getScheme() + "://" + url.getHost() + (url.getPort() < 0 ? "" : ":" + url.getPort());
        prefix = url.getRawPath().replaceAll("(/v1/shape)?/*$", "");
    }

    HttpRequest.Builder request(String path, Map<String, String> parameters) {
        String query = parameters.entrySet().stream()
                .map(each -> URLEncoder.encode(each.getKey(), UTF_8) + "=" + URLEncoder.encode(each.getValue(), UTF_8))
                .collect(Collectors.joining("&"));
        return HttpRequest.newBuilder(URI.create(origin + prefix + path + "?" + query));
    }

    CompletableFuture<HttpResponse<byte[]>> send(HttpRequest request) {
        return http.sendAsync(request, response -> {
            answered = true;
            return BodyHandlers.ofByteArray().apply(response);
        });
    }

    /**
     * Says why a request came to nothing.
     *
     * @throws millrace.error.MillraceException if none has been answered, as the address is then likely to be wrong
     */
    String explain(ExecutionException failure) {
        Throwable cause = Objects.requireNonNullElse(failure.getCause(), failure);
        String why =
                cause instanceof ConnectException || cause.getMessage() == null ? "no connection" : cause.getMessage();
        String text = "Cannot reach %s (%s).".formatted(origin, why);
        if (!answered) {
            throw misconfigured(text + " Start the server, or give its --url.");
        }
        return text;
    }

    String describe(int status, String complaint) {
        String text = "%s answered %d. %s".formatted(origin, status, complaint).strip();
        return text.endsWith(".") ? text : text + ".";
    }

    @Override
    public String toString() {
        return origin;
    }

    @Override
    public void close() {
        http.shutdownNow();
    }
}

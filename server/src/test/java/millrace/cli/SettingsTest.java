package millrace.cli;

import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URI;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import millrace.engine.EngineSettings;
import millrace.engine.EngineSettings.OnAddColumn;
import millrace.http.HttpSettings;
import millrace.postgres.DatabaseSettings;
import millrace.postgres.DatabaseSettings.SlotMode;
import millrace.postgres.DatabaseUrl;
import millrace.shape.ShapeRequest.Moves;
import millrace.testing.TestPostgres;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class SettingsTest {
    private static final String URL = "postgresql://app:hunter2@127.0.0.1/shop";

    @Test
    void defaultsArePrivateAndDurable() {
        ServeCommand serve = serve(Map.of(), "--database-url", URL, "--insecure");

        DatabaseUrl url = DatabaseUrl.parse(URL);
        assertThat(serve.database.settings())
                .isEqualTo(new DatabaseSettings(url, url, 20, "default", false, true, SlotMode.PERMANENT));
        assertThat(serve.engine.settings(serve.dataDir))
                .isEqualTo(new EngineSettings(
                        Path.of("persistent"),
                        10_485_760,
                        0,
                        List.of(),
                        OnAddColumn.LAZY,
                        Duration.ZERO,
                        Moves.ROWS,
                        Runtime.getRuntime().maxMemory() / 3));
        assertThat(serve.httpSettings())
                .extracting(HttpSettings::host, HttpSettings::port, HttpSettings::allowDelete)
                .containsExactly("127.0.0.1", 3000, false);
        assertThat(serve.console).isTrue();
        assertThat(serve.telemetry)
                .extracting(t -> t.otlpEndpoint, t -> t.statsdAgent, t -> t.sentryDsn)
                .containsOnlyNulls();
    }

    @Test
    void readsElectricsVariables(@TempDir Path dir) throws IOException {
        String authority = Files.writeString(dir.resolve("ca.pem"), "").toString();
        ServeCommand serve = serve(Map.ofEntries(
                entry("DATABASE_URL", URL),
                entry("ELECTRIC_QUERY_DATABASE_URL", "postgres://app@127.0.0.1:6432/shop?sslmode=verify-ca"),
                entry("ELECTRIC_DATABASE_CA_CERTIFICATE_FILE", authority),
                entry("ELECTRIC_DATABASE_USE_IPV6", "true"),
                entry("ELECTRIC_DB_POOL_SIZE", "7"),
                entry("ELECTRIC_LISTEN_ON_IPV6", "1"),
                entry("ELECTRIC_SECRET", "@${user.home} $$ 'x'"),
                entry("ELECTRIC_INSECURE", "false"),
                entry("ELECTRIC_PORT", "4000"),
                entry("ELECTRIC_STORAGE_DIR", "/srv/shapes"),
                entry("ELECTRIC_STORAGE", "FAST_FILE"),
                entry("ELECTRIC_PERSISTENT_STATE", "MEMORY"),
                entry("ELECTRIC_REPLICATION_STREAM_ID", "Blue"),
                entry("ELECTRIC_MANUAL_TABLE_PUBLISHING", "TRUE"),
                entry("CLEANUP_REPLICATION_SLOTS_ON_SHUTDOWN", "true"),
                entry("ELECTRIC_TEMPORARY_REPLICATION_SLOT_USE_RANDOM_NAME", "true"),
                entry("ELECTRIC_REPLICATION_IDLE_TIMEOUT", "1.5 min"),
                entry("ELECTRIC_LONG_POLL_TIMEOUT", "500"),
                entry("ELECTRIC_CACHE_MAX_AGE", "1"),
                entry("ELECTRIC_CACHE_STALE_AGE", "3"),
                entry("ELECTRIC_SHAPE_CHUNK_BYTES_THRESHOLD", "10000"),
                entry("ELECTRIC_MAX_SHAPES", "9"),
                entry("ELECTRIC_MAX_CONCURRENT_REQUESTS", "{\"existing\": 12, \"initial\": 11}"),
                entry("ELECTRIC_ENABLE_INTEGRATION_TESTING", "true"),
                entry("ELECTRIC_TCP_SEND_TIMEOUT", "5s"),
                entry("ELECTRIC_TCP_READ_TIMEOUT", "6sec"),
                entry("ELECTRIC_LOG_LEVEL", "warning"),
                entry("ELECTRIC_LOG_COLORS", "false"),
                entry("ELECTRIC_PROMETHEUS_PORT", "9090"),
                entry("ELECTRIC_OTLP_ENDPOINT", "http://127.0.0.1:4318"),
                entry("ELECTRIC_STATSD_HOST", "localhost"),
                entry("SENTRY_DSN", "http://key@127.0.0.1/1"),
                entry("ELECTRIC_SERVICE_NAME", "sync"),
                entry("ELECTRIC_INSTANCE_ID", "one"),
                entry("ELECTRIC_FEATURE_FLAGS", "allow_subqueries")));

        String tls = "?sslrootcert=" + authority + "&sslmode=";
        assertThat(serve.database.settings())
                .isEqualTo(new DatabaseSettings(
                        DatabaseUrl.parse(URL + tls + "verify-full"),
                        DatabaseUrl.parse("postgres://app@127.0.0.1:6432/shop" + tls + "verify-ca"),
                        7,
                        "blue",
                        true,
                        true,
                        SlotMode.TEMPORARY_WITH_RANDOM_NAME));
        assertThat(serve.engine.settings(serve.dataDir))
                .isEqualTo(new EngineSettings(
                        Path.of("/srv/shapes"),
                        10_000,
                        9,
                        List.of(),
                        OnAddColumn.LAZY,
                        Duration.ofSeconds(90),
                        Moves.ROWS,
                        Runtime.getRuntime().maxMemory() / 3));
        assertThat(serve.httpSettings())
                .isEqualTo(new HttpSettings(
                        "::1",
                        4000,
                        "@${user.home} $$ 'x'",
                        true,
                        Duration.ofMillis(500),
                        Duration.ofSeconds(1),
                        Duration.ofSeconds(3),
                        11,
                        12,
                        Duration.ofSeconds(5),
                        Duration.ofSeconds(6),
                        null,
                        false,
                        9090,
                        64 << 20,
                        "dev"));
        assertThat(List.of(serve.temporaryStorage, serve.database.ipv6)).containsOnly(true);
        assertThat(serve.telemetry)
                .extracting(
                        t -> t.logLevel,
                        t -> t.logColors,
                        t -> t.otlpEndpoint,
                        t -> t.statsdAgent.getHost(),
                        t -> t.sentryDsn.getUserInfo(),
                        t -> t.serviceName,
                        t -> t.instanceId)
                .containsExactly(
                        Logging.Threshold.WARNING,
                        false,
                        URI.create("http://127.0.0.1:4318"),
                        "localhost",
                        "key",
                        "sync",
                        "one");
    }

    @Test
    void aFlagBeatsItsOwnVariableWhichBeatsElectrics() {
        var both = Map.of("MILLRACE_PORT", "2", "ELECTRIC_PORT", "3");
        assertThat(serve(both, "--port", "1").http.port).isEqualTo(1);
        assertThat(serve(both).http.port).isEqualTo(2);
        assertThat(serve(Map.of("MILLRACE_PORT", "", "ELECTRIC_PORT", "3")).http.port)
                .isEqualTo(3);
    }

    @ParameterizedTest
    @CsvSource({
        "--ddl-log, , true", "--no-ddl-log, , false", "--ddl-log, false, true", "--ddl-log, true, true",
        "--no-ddl-log, true, false", "--no-ddl-log, false, false", "--insecure, off, false", "--insecure, on, true"
    })
    void aSwitchMeansTheSameWhateverItsVariableSays(String flag, String variable, boolean expected) {
        Map<String, String> variables = variable == null ? Map.of() : Map.of("MILLRACE_DDL_LOG", variable);
        assertThat(serve(variables, flag).database.ddlLog).isEqualTo(expected);
        assertThat(serve(Map.of("ELECTRIC_INSECURE", "true"), flag).insecure).isTrue();
    }

    @Test
    void twoDashesEndTheFlagsButNotTheVariables() {
        var environment = new Environment(Map.of("MILLRACE_SECRET", "hunter2"));
        var tail = (TailCommand) Main.parse(Main.commandLine(), List.of("tail", "--", "--odd"), environment)
                .subcommand()
                .commandSpec()
                .userObject();
        assertThat(List.of(tail.table, tail.secret)).containsExactly("--odd", "hunter2");
    }

    @Test
    void tablesSplitAtCommasOutsideQuotes() {
        ServeCommand serve = serve(Map.of(), "--tables", "issues, billing.*", "--tables", "\"a,b\".\"C\"");
        assertThat(serve.engine.settings(serve.dataDir).tables())
                .containsExactly("issues", "billing.*", "\"a,b\".\"C\"");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            hunter2                                  |                       | 2 | Unknown command
            serve --secrte=hunter2                   |                       | 2 | Unknown flag --secrte
            serve --secret x hunter2                 |                       | 2 | no flag before it
            serve --port --secret=hunter2            |                       | 2 | --port needs a value
            serve --port 70000                       |                       | 2 | 0 to 65535
            serve                                    | ELECTRIC_PORT=http    | 2 | set by ELECTRIC_PORT
            serve                                    | ELECTRIC_INSECURE=eh  | 2 | ELECTRIC_INSECURE: 'eh' is neither
            serve                                    | ELECTRIC_STORAGE=s3   | 2 | memory, file or fast_file
            serve                                    | ELECTRIC_MAX_CONCURRENT_REQUESTS={"inital":1} | 2 | "existing":10000
            serve --read-timeout soon                |                       | 2 | such as 500ms
            serve --long-poll-timeout 0              |                       | 2 | at least 1ms
            serve --on-add-column always             |                       | 2 | REFETCH
            serve --sentry-dsn hunter2               |                       | 2 | https://
            serve --insecure                         | DATABASE_URL=         | 1 | give --database-url
            serve --insecure                         | DATABASE_URL=hunter2  | 1 | must start with postgresql://
            serve                                    |                       | 1 | give --secret, or --insecure
            serve --secret hunter2                   | ELECTRIC_INSECURE=1   | 1 | keep one
            serve --secret=                          |                       | 1 | --secret is empty
            serve --insecure --tls-cert a.pem        |                       | 1 | both --tls-cert and --tls-key
            serve --insecure --stream-id a-b         |                       | 1 | letters, digits or underscores
            serve --insecure --database-ca-file none |                       | 1 | readable PEM file
            serve --insecure --database-ca-file none | DATABASE_URL=<url>?sslmode=disable | 1 | remove sslmode=disable
            serve --insecure --tables=               |                       | 1 | empty entry
            serve --insecure --data-dir pom.xml/data |                       | 1 | Cannot write to pom.xml/data
            serve --insecure --kafka hunter2         |                       | 1 | host:port
            serve --insecure --kafka-topic t         |                       | 1 | give --kafka too
            serve --insecure --kafka 127.0.0.1:0 --region eu       |         | 1 | --region does not work with --kafka
            serve --insecure --kafka 127.0.0.1:0 --temporary-slot  |         | 1 | the slot is the feed
            serve --insecure --kafka 127.0.0.1:0 --idle-timeout 1s |         | 1 | keeps the database awake
            feed                                     |                       | 1 | give --kafka
            feed --kafka 127.0.0.1:0 --kafka-topic a/b             |         | 1 | dots, dashes or underscores
            feed --kafka 127.0.0.1:0 --kafka-config none           |         | 1 | readable properties file
            dev --data-dir pom.xml/data              |                       | 1 | Cannot write to pom.xml/data
            dev --regions 1                          |                       | 1 | from 2 to 6
            dev --regions 2 --region-delay 2s        |                       | 1 | at most 1s
            dev --region-delay 5ms                   |                       | 1 | give --regions too
            """)
    void aMistakeGetsOneLineWithTheFixAndNoSecret(String args, String variable, int status, String fix) {
        // A mistake that slipped through would be turned away by a server of our own.
        String url = TestPostgres.shared().url().withLogin("app", "hunter2").toLibpqUrl();
        var variables = new HashMap<>(Map.of("DATABASE_URL", url, "MILLRACE_LOG_LEVEL", "warning"));
        if (variable != null) {
            String[] sides = variable.split("=", 2);
            variables.put(sides[0], sides[1].replace("<url>", url));
        }
        var err = new StringWriter();
        CommandLine cli = Main.commandLine().setErr(new PrintWriter(err));

        assertThat(Main.run(cli, List.of(args.split(" ", -1)), variables)).isEqualTo(status);
        assertThat(err.toString()).hasLineCount(1).contains(fix).doesNotContain("hunter2", "Exception");
    }

    @Test
    void helpShowsNoSecretAndIgnoresBadVariables() {
        var out = new StringWriter();
        var variables = Map.of("DATABASE_URL", "hunter2", "ELECTRIC_PORT", "http");
        CommandLine cli = Main.commandLine().setOut(new PrintWriter(out));

        assertThat(Main.run(cli, List.of("serve", "--secret", "hunter2", "--help"), variables))
                .isZero();
        assertThat(out.toString()).contains("--database-url", "(3000)").doesNotContain("hunter2");
    }

    @Test
    void theManualListsEveryFlagAndVariable() throws IOException {
        String manual = Files.readString(Path.of("../docs/settings.md"));
        for (CommandLine command : Main.commandLine().getSubcommands().values()) {
            assertThat(command.getCommandSpec().options())
                    .allSatisfy(option -> assertThat(manual).contains(option.longestName()));
        }
        assertThat(Environment.ELECTRIC)
                .allSatisfy(alias -> assertThat(manual.lines())
                        .anyMatch(line -> line.contains(alias.flag()) && line.contains(alias.variable())));
    }

    private static ServeCommand serve(Map<String, String> variables, String... flags) {
        var args = new ArrayList<>(List.of("serve"));
        args.addAll(List.of(flags));
        return (ServeCommand) Main.parse(Main.commandLine(), args, new Environment(variables))
                .subcommand()
                .commandSpec()
                .userObject();
    }
}

package millrace.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import millrace.gateway.relay.PortSettings;
import millrace.http.Certificates;
import millrace.http.HttpSettings;
import millrace.postgres.DatabaseUrl;
import millrace.testing.TestCertificate;
import millrace.testing.TestDatabase;
import millrace.testing.TestPostgres;
import millrace.testing.TestServer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** psql and pgjdbc, over TLS and SCRAM, in front of a Postgres that has TLS too. */
class RealClientsTest {
    @TempDir
    static Path dir;

    private static TestPostgres postgres;
    private static TestCertificate postgresCertificate;
    private static TestCertificate ownCertificate;

    private TestDatabase database;
    private TestServer server;
    private DatabaseUrl url;

    @BeforeAll
    static void startPostgres() throws Exception {
        postgres = TestPostgres.start();
        postgresCertificate = TestCertificate.forLoopback(dir.resolve("postgres"));
        ownCertificate = TestCertificate.forLoopback(dir.resolve("own"));
        postgres.serveTls(postgresCertificate);
    }

    @AfterAll
    static void stopPostgres() {
        postgres.close();
    }

    private void start(TestCertificate certificate, String backendMode) {
        database = postgres.createDatabase();
        database.execute("CREATE TABLE votes (id int PRIMARY KEY, choice text); INSERT INTO votes VALUES (1, 'tea')");
        server = new TestServer(database);
        server.url = database.url()
                .withOption("sslmode", backendMode)
                .withOption("sslrootcert", postgresCertificate.certificate().toString());
        var tls = Certificates.load(new HttpSettings.Tls(certificate.certificate(), certificate.key()), "postgresql");
        server.gateway = new GatewaySettings(new PortSettings("127.0.0.1", 0, tls, false), 0, Duration.ZERO);
        url = server.start()
                .sqlUrl()
                .withOption("sslmode", "verify-full")
                .withOption("sslrootcert", certificate.certificate().toString());
    }

    @AfterEach
    void stop() throws IOException {
        if (server != null) {
            server.close();
            database.close();
        }
    }

    private static String value(DatabaseUrl url, String sql) throws SQLException {
        try (Connection connection = DriverManager.getConnection(url.jdbcUrl(), url.properties())) {
            return GatewayFixture.rows(connection, sql).getFirst().getFirst();
        }
    }

    static ProcessBuilder psql(DatabaseUrl url, String... commands) {
        assumeTrue(
                Stream.of(System.getenv("PATH").split(File.pathSeparator))
                        .anyMatch(folder -> Files.isExecutable(Path.of(folder, "psql"))),
                "psql is not installed");
        List<String> line = new ArrayList<>(List.of("psql", "-XAtw", url.toLibpqUrl()));
        Stream.of(commands).forEach(command -> line.addAll(List.of("-c", command)));
        return new ProcessBuilder(line).redirectErrorStream(true);
    }

    static String output(ProcessBuilder command) throws IOException {
        return new String(command.start().getInputStream().readAllBytes(), UTF_8);
    }

    @Test
    void jdbcLogsInAsItselfAndNeverAsMillrace() throws Exception {
        start(ownCertificate, "prefer");
        database.execute("CREATE ROLE voter LOGIN PASSWORD 'secret'");
        assertThat(value(url.withLogin("voter", "secret"), "SELECT session_user"))
                .isEqualTo("voter");
        assertThat(value(url.withOption("sslNegotiation", "direct"), "SELECT 1"))
                .isEqualTo("1");
        assertThat(value(url.withOption("sslmode", "disable"), "SELECT 1")).isEqualTo("1");
        for (String user : List.of("voter", "postgres")) {
            assertThatThrownBy(() -> value(url.withLogin(user, "wrong"), "SELECT 1"))
                    .isInstanceOfSatisfying(
                            SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("28P01"));
        }
    }

    @Test
    void psqlGetsWhatPostgresWouldGiveIt() throws Exception {
        start(ownCertificate, "prefer");
        assertThat(output(psql(url, "CREATE LIVE VIEW tally AS SELECT choice, count(*) FROM votes GROUP BY 1")))
                .isEqualTo("CREATE LIVE VIEW\n");
        String[] commands = {
            "TABLE tally",
            "\\dv",
            "SELECT 1; SELECT 1 / 0",
            "\\copy votes TO STDOUT",
            "LISTEN a; DO $$ BEGIN RAISE NOTICE 'hi'; END $$"
        };
        assertThat(output(psql(url, commands))).startsWith("tea|1\n").isEqualTo(output(psql(database.url(), commands)));
        assertThat(server.metric("sql.reads.memory")).isOne();
    }

    @Test
    void psqlFollowsASubscriptionUntilItIsInterrupted() throws Exception {
        start(ownCertificate, "prefer");
        output(psql(url, "CREATE LIVE VIEW tally AS SELECT choice, count(*) FROM votes GROUP BY 1"));
        // Away from a terminal psql buffers its output, so the change is made larger than the buffer.
        Process follower = psql(url, "SUBSCRIBE tally").start();
        try {
            eventually(() -> assertThat(server.metric("sql.subscriptions")).isOne());
            database.execute("INSERT INTO votes SELECT i, 'choice ' || i FROM generate_series(2, 1000) i");
            var lines = follower.inputReader();
            assertThat(lines.readLine()).endsWith("\t1\ttea\t1");
            assertThat(lines.readLine()).contains("\t1\tchoice ");
            assertThat(new ProcessBuilder("sh", "-c", "kill -INT " + follower.pid())
                            .start()
                            .waitFor())
                    .isZero();
            assertThat(lines.lines()).anyMatch(line -> line.contains("canceling statement"));
        } finally {
            follower.destroyForcibly();
        }
    }

    @Test
    void channelBindingHoldsAcrossOneCertificate() throws Exception {
        start(postgresCertificate, "verify-full");
        DatabaseUrl bound = url.withOption("channelBinding", "require");
        String encrypted = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
        assertThat(value(bound, encrypted)).isEqualTo("t");
        assertThat(output(psql(bound, encrypted))).isEqualTo("t\n");
    }

    @Test
    void acrossTwoItIsRefusedWithTheFix() throws Exception {
        start(ownCertificate, "verify-full");
        assertThat(output(psql(url, "SELECT 1"))).contains("channel_binding=disable");
        assertThat(output(psql(url.withOption("channelBinding", "disable"), "SELECT 1")))
                .isEqualTo("1\n");
        assertThat(output(psql(url.withOption("sslmode", "disable"), "SELECT 1")))
                .isEqualTo("1\n");
    }
}

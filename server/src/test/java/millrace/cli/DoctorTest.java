package millrace.cli;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import millrace.log.Disk;
import millrace.postgres.DatabaseUrl;
import millrace.postgres.EmbeddedPostgres;
import millrace.postgres.EmbeddedPostgres.Shutdown;
import millrace.testing.TestDatabase;
import millrace.testing.TestPostgres;
import millrace.testing.TestRegions;
import millrace.testing.TestServer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DoctorTest {
    private static final String SCHEMA = """
            CREATE SCHEMA app;
            CREATE TABLE app.projects (id int PRIMARY KEY, org int);
            CREATE TABLE app.members (org int, who int, PRIMARY KEY (who, org));
            CREATE TABLE app.issues (id int PRIMARY KEY, project int, "odd\n\033[2J" int REFERENCES app.projects)
                PARTITION BY RANGE (id);
            CREATE TABLE app.low PARTITION OF app.issues FOR VALUES FROM (0) TO (100);
            INSERT INTO app.projects VALUES (1, 1); INSERT INTO app.members VALUES (1, 7);
            INSERT INTO app.issues VALUES (1, 1, 1)""";
    private static final String WHERE =
            "project IN (SELECT id FROM app.projects WHERE org IN (SELECT org FROM app.members WHERE who = 7))";

    private static Invocation doctor(DatabaseUrl url, String... flags) {
        var args =
                new ArrayList<>(List.of("doctor", "--database-url", url.toLibpqUrl(), "--stream-id", url.database()));
        args.addAll(List.of(flags));
        var run = new Invocation(args);
        run.status();
        return run;
    }

    /** Runs what was printed. The shared cluster's own settings are left alone. */
    private static void mend(TestDatabase db, Invocation run) {
        run.out()
                .lines()
                .filter(line -> line.startsWith(" ") && !line.matches(".*(ALTER SYSTEM|_replication_slot).*"))
                .forEach(db::execute);
    }

    private static DatabaseUrl asNewRole(TestDatabase db) {
        String role = "patient_" + db.url().database();
        db.execute("CREATE ROLE " + role + " LOGIN PASSWORD 'hunter2'");
        return db.url().withLogin(role, "hunter2");
    }

    @ParameterizedTest(name = "manual publishing: {0}")
    @ValueSource(booleans = {false, true})
    void itsSqlClearsItsFindingsAndTheShapeThenSyncs(boolean manual) throws IOException {
        try (TestDatabase db = TestPostgres.shared().createDatabase();
                var server = new TestServer(db)) {
            db.execute(SCHEMA);
            server.url = asNewRole(db);
            server.manualPublishing = manual;
            String[] flags = {"--table", "app.issues", "--where", WHERE, "--manual-publishing=" + manual};

            Invocation sick = doctor(server.url, flags);
            assertThat(sick.status()).isEqualTo(1);
            assertThat(sick.out())
                    .contains("may not replicate", "app.members cannot be read", "app.issues has no index on project")
                    .contains("app.projects has no index on org", "along the foreign key")
                    .contains(manual ? "ALTER TABLE app.low REPLICA IDENTITY FULL;" : "ALTER TABLE app.low OWNER TO")
                    .doesNotContain("hunter2", "\033");
            assertThat(db.value("SELECT count(*) FROM pg_publication")).isEqualTo("0");

            mend(db, sick);
            Invocation well = doctor(server.url, flags);
            assertThat(well.status()).as(well.out()).isZero();
            assertThat(well.out()).contains("3 of 3 table(s)", "No index for moves is missing, of 3");
            assertThat(server.start().subscribe("app.issues", "where", WHERE).rows())
                    .hasSize(1);
        }
    }

    @Test
    void namesWhatNoSqlCanMend() {
        try (TestDatabase db = TestPostgres.shared().createDatabase()) {
            db.execute(SCHEMA + "; CREATE VIEW busy AS SELECT project, count(*) FROM app.issues GROUP BY 1");
            Invocation run = doctor(
                    db.url(), "--table", "app.projects", "--where", "nope = 1", "--table", "gone", "--table", "busy");
            assertThat(run.status()).isEqualTo(1);
            assertThat(run.out()).contains("nope", "public.gone does not exist", "3 of 3 table(s)", "2 failure(s)");
            assertThat(doctor(
                                    db.url(),
                                    "--pooled-database-url",
                                    TestPostgres.shared().url().toLibpqUrl())
                            .out())
                    .contains("FAIL  --pooled-database-url leads to another");
            assertThat(doctor(db.url().withLogin("postgres", "wrong")).out()).contains("FAIL  Cannot connect");
        }
    }

    @Test
    void saysWhatAGeneratedColumnRulesOutBeforePostgres18() {
        try (TestDatabase db = TestPostgres.shared().createDatabase()) {
            db.execute("CREATE TABLE sums (id int PRIMARY KEY, next int GENERATED ALWAYS AS (id + 1) STORED)");
            boolean replicated = TestPostgres.shared().majorVersion() >= 18;

            Invocation whole = doctor(db.url(), "--table", "sums");
            assertThat(whole.status()).isZero();
            assertThat(whole.out().contains("must leave out \"next\"")).isEqualTo(!replicated);
            assertThat(doctor(db.url(), "--table", "sums", "--where", "next = 2")
                            .status())
                    .isEqualTo(replicated ? 0 : 1);
        }
    }

    @Test
    @Tag("long")
    void passesTablesWhoseRowsAreInOtherRegions() {
        try (var regions = TestRegions.start(List.of("east", "west"), Duration.ofSeconds(10))) {
            TestRegions.Region east = regions.region("east");
            TestRegions.Region west = regions.region("west");
            east.sql.execute("CREATE TABLE teams (id int PRIMARY KEY, name text)");
            east.sql.execute("CREATE TABLE users (id int PRIMARY KEY, team int) LOCALITY REGIONAL BY ROW");
            east.sql.execute("CREATE VIEW named AS SELECT u.id, t.name FROM users u JOIN teams t ON t.id = u.team");
            String where = "team IN (SELECT id FROM teams WHERE name = 'a')";
            String[] region = {
                "--region=west",
                "--primary-region=east",
                "--peer=east=" + east.database.url().toLibpqUrl()
            };
            String[] shapes = Stream.concat(
                            Stream.of(region), Stream.of("--table=users", "--where=" + where, "--table=named"))
                    .toArray(String[]::new);

            assertThat(doctor(west.database.url(), region).out()).contains("1 of 1 table(s)");
            List<String> explain = List.of(
                    "explain", "named", "--database-url=" + west.database.url().toLibpqUrl());
            var early = new Invocation(explain);
            assertThat(early.status()).isOne();
            assertThat(early.err()).contains("Subscribe to the view here first");
            Invocation unindexed = doctor(west.database.url(), shapes);
            assertThat(unindexed.out()).contains("3 of 3 table(s)", "no index on team", "SQL port", "0 failure(s)");

            mend(west.sql, unindexed);
            assertThat(west.server.subscribe("users", "where", where).rows()).isEmpty();
            assertThat(doctor(west.database.url(), shapes).out())
                    .contains("3 of 3 table(s)", "No index for moves is missing", "0 failure(s)");
            var later = new Invocation(explain);
            assertThat(later.status()).as(later.err()).isZero();
            assertThat(later.out()).contains("Key: (id)");
        }
    }

    @Test
    void aPortThatNeverAnswersIsAFailure() throws IOException {
        try (var mute = new ServerSocket(0, 5, InetAddress.getLoopbackAddress())) {
            Invocation run =
                    doctor(DatabaseUrl.parse("postgresql://app@127.0.0.1:%d/app?sslmode=disable&connect_timeout=1"
                            .formatted(mute.getLocalPort())));
            assertThat(run.out()).contains("FAIL  Cannot connect");
        }
    }

    @Test
    void prefersTheAddressFamilyThatServeWould() {
        DatabaseUrl url = TestPostgres.shared().url().withLogin("postgres", "wrong");
        try {
            doctor(url, "--database-ipv6");
            assertThat(System.getProperty("java.net.preferIPv6Addresses")).isEqualTo("true");
        } finally {
            System.clearProperty("java.net.preferIPv6Addresses");
        }
    }

    @Test
    @Tag("long")
    void itsSqlMendsAClusterForRegions() throws Exception {
        Path dir = Files.createTempDirectory("millrace-doctor");
        List<String> settings = List.of("fsync=off");
        try (var postgres = EmbeddedPostgres.start(dir, TestPostgres.binDir(), 0, settings)) {
            TestDatabase db = TestDatabase.at(postgres.url());
            db.execute("ALTER SYSTEM SET max_replication_slots = 1");
            db.execute("ALTER SYSTEM SET max_wal_senders = 1");
            db.execute("SELECT pg_create_logical_replication_slot('forgotten', 'pgoutput')");
            db.execute(SCHEMA + "; INSERT INTO app.projects SELECT generate_series(2, 30000)");
            postgres.stop(Shutdown.FAST);
            postgres.start();
            DatabaseUrl url = asNewRole(db);
            String[] flags = {
                "--wal-warning=1", "--region=east", "--primary-region=east", "--peer=west=" + url.toLibpqUrl()
            };

            Invocation sick = doctor(url, flags);
            assertThat(sick.status()).isEqualTo(1);
            assertThat(sick.out())
                    .contains("has no ceiling", "Slot forgotten has no reader", "FAIL  0 replication slot(s) free")
                    .contains("FAIL  1 WAL sender(s) free", "FAIL  Region west: max_prepared_transactions is 0")
                    .contains("Regions need a superuser", "warn  app.projects cannot be read");
            // The two regions are one cluster here, so a fix is printed for each.
            sick.out().lines().filter(line -> line.startsWith(" ")).distinct().forEach(db::execute);
            postgres.stop(Shutdown.FAST);
            postgres.start();

            Invocation well = doctor(url, flags);
            assertThat(well.status()).isZero();
            assertThat(well.out()).contains("0 failure(s), 0 warning(s)");
            db.disconnect();
        } finally {
            Disk.deleteTree(dir);
        }
    }

    @Test
    @Tag("long")
    void noticesPgBouncer(@TempDir Path dir) throws Exception {
        Path program = Stream.of((System.getenv("PATH") + ":/usr/sbin").split(":", -1))
                .map(folder -> Path.of(folder, "pgbouncer"))
                .filter(Files::isExecutable)
                .findFirst()
                .orElse(null);
        assumeTrue(program != null, "needs pgbouncer");
        try (TestDatabase db = TestPostgres.shared().createDatabase()) {
            DatabaseUrl direct = db.url();
            int port;
            try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
                port = free.getLocalPort();
            }
            Path settings = Files.writeString(dir.resolve("pgbouncer.ini"), """
                    [databases]
                    * = host=127.0.0.1 port=%d user=postgres password=%s
                    [pgbouncer]
                    listen_addr = 127.0.0.1
                    listen_port = %d
                    unix_socket_dir =
                    auth_type = any
                    pool_mode = transaction
                    ignore_startup_parameters = extra_float_digits
                    %s
                    """.formatted(
                            direct.port(),
                            direct.options().get("password"),
                            port,
                            System.getProperty("user.name").equals("root") ? "user = nobody" : ""));
            Process pooler = new ProcessBuilder(program.toString(), "--quiet", settings.toString())
                    .redirectError(ProcessBuilder.Redirect.DISCARD)
                    .start();
            try {
                var pooled = new DatabaseUrl("127.0.0.1", port, direct.database(), direct.options());
                eventually(() -> assertThat(doctor(pooled).out()).contains("warn  The URL leads to a pooler"));
                Invocation right = doctor(direct, "--pooled-database-url", pooled.toLibpqUrl());
                assertThat(right.out()).contains("No pooler", "leads to the same database", "0 failure(s)");
            } finally {
                pooler.destroyForcibly().waitFor();
            }
        }
    }

    @Test
    @Tag("long")
    void goesOnPastTheWrongWalLevel() {
        try (TestPostgres postgres = TestPostgres.start("wal_level=replica")) {
            Invocation run = doctor(postgres.url(), "--sql");
            assertThat(run.status()).isEqualTo(1);
            assertThat(run.out().lines())
                    .contains("ALTER SYSTEM SET wal_level = logical;")
                    .allMatch(line -> line.isEmpty() || line.startsWith("-- ") || line.endsWith(";"));
            assertThat(doctor(postgres.url()).out()).contains("may create publication");
        }
    }
}

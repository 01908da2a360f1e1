package millrace.gateway;

import static millrace.gateway.WireClient.extended;
import static millrace.gateway.WireClient.query;
import static millrace.pgwire.Frontend.FLUSH;
import static millrace.pgwire.Frontend.SYNC;
import static millrace.pgwire.Frontend.bind;
import static millrace.pgwire.Frontend.describe;
import static millrace.pgwire.Frontend.execute;
import static millrace.pgwire.Frontend.parse;
import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.io.IOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import millrace.pgwire.Backend;
import millrace.pgwire.Frontend;
import millrace.pgwire.Message;
import millrace.postgres.DatabaseUrl;
import millrace.region.rewrite.Rewriter;
import millrace.testing.TestDatabase;
import millrace.testing.TestRegions;
import millrace.testing.TestRegions.Region;
import millrace.types.Bytes;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The SQL port of a node that is one of several regions. */
class RegionalPortTest {
    private static final String REGIONAL = " LOCALITY REGIONAL BY ROW";
    private static final String COUNT_UP =
            "INSERT INTO %s AS t VALUES (%s, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1";
    private static final Duration TIMEOUT = Duration.ofSeconds(2);

    /** Fails so many times, whatever is rolled back. */
    private static final String FLAKY = """
            CREATE SEQUENCE tries;
            CREATE FUNCTION flaky(failures int, code text DEFAULT '40001') RETURNS int LANGUAGE plpgsql AS $$
            BEGIN
                IF nextval('tries') <= failures THEN
                    RAISE 'flaky' USING ERRCODE = code;
                END IF;
                RETURN failures;
            END $$""";

    private static TestRegions regions;
    private static Region east;
    private static Region west;
    private static TestDatabase oracle;

    private WireClient client;

    @BeforeAll
    static void start() {
        regions = TestRegions.start(TestRegions.NAMES, TIMEOUT);
        east = regions.region("east");
        west = regions.region("west");
        oracle = east.postgres.createDatabase();
        String users = "CREATE TABLE users (id int PRIMARY KEY, n int)";
        oracle.execute(users);
        east.sql.execute(users + REGIONAL);
        east.sql.execute("CREATE TABLE counts (id int PRIMARY KEY, n int)" + REGIONAL);
        oracle.execute("INSERT INTO users VALUES (1, 0), (2, 0), (3, 0)");
        east.sql.execute("INSERT INTO users VALUES (1, 0, 'east'), (2, 0, 'west'), (3, 0, 'asia')");
        east.sql.execute("INSERT INTO counts VALUES (-1, 0, 'east'), (-2, 0, 'west'), (-3, 0, 'asia')");
        east.database.execute(FLAKY);
    }

    @AfterAll
    static void stop() {
        oracle.close();
        regions.close();
    }

    @BeforeEach
    void connect() throws Exception {
        client = WireClient.logIn(east.server.sqlUrl());
        resetTries();
    }

    @AfterEach
    void disconnect() throws IOException {
        client.close();
        regions.setRoundTrip(Duration.ZERO);
    }

    private static void resetTries() {
        east.database.execute("SELECT setval('tries', 1, false)");
    }

    private static int tries() {
        return Integer.parseInt(
                east.database.value("SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM tries"));
    }

    /** A reply without what differs from one database to another. */
    private static String brief(Message reply) {
        return switch (reply.type()) {
            case 'E' -> ("E " + Backend.errorField(reply, 'C') + " " + Backend.errorField(reply, 'P')).strip();
            case 'N' -> "N " + Backend.errorField(reply, 'M');
            case 'T' -> "T";
            case 'D' -> Backend.dataRow(reply).toString();
            case 'C' -> reply.body().string();
            default -> WireClient.show(reply);
        };
    }

    private static List<String> untilReady(WireClient from) throws IOException {
        return from.untilReady().stream().map(RegionalPortTest::brief).toList();
    }

    private static List<String> talk(WireClient to, Message... messages) throws IOException {
        to.send(messages);
        List<String> replies = new ArrayList<>();
        for (Message message : messages) {
            if (message.type() == 'S' || message.type() == 'Q') {
                replies.addAll(untilReady(to));
            }
        }
        return replies;
    }

    private List<String> talk(Message... messages) throws IOException {
        return talk(client, messages);
    }

    private List<String> talk(String sql) throws IOException {
        return talk(query(sql));
    }

    /** With one Sync, at the end. */
    private static Message[] pipeline(String... statements) {
        return Stream.concat(
                        Stream.of(statements)
                                .flatMap(sql -> Stream.of(parse("", sql), bind("", "", List.of()), execute(""))),
                        Stream.of(SYNC))
                .toArray(Message[]::new);
    }

    @ParameterizedTest(name = "seed {0}")
    @ValueSource(longs = {1, 2, 3})
    void anyConversationGoesAsItDoesWithPostgres(long seed) throws Exception {
        var random = new SplittableRandom(seed);
        try (var postgres = WireClient.logIn(oracle.url())) {
            for (int round = 0; round < 25; round++) {
                List<Message> messages = new ArrayList<>();
                for (int batches = random.nextInt(1, 4); batches > 0; batches--) {
                    addBatch(random, messages);
                }
                Message[] all = messages.toArray(Message[]::new);
                assertThat(talk(all))
                        .as(
                                "round %d: %s",
                                round, messages.stream().map(WireClient::show).toList())
                        .isEqualTo(talk(postgres, all));
            }
            Message[] end = {query("ROLLBACK"), query("SELECT id, n FROM users ORDER BY id")};
            assertThat(talk(end)).isEqualTo(talk(postgres, end));
        }
    }

    private static void addBatch(SplittableRandom random, List<Message> messages) {
        if (random.nextInt(3) == 0) {
            messages.add(query(Stream.generate(() -> statement(random))
                    .limit(random.nextInt(1, 4))
                    .collect(Collectors.joining("; "))));
            return;
        }
        for (int left = random.nextInt(1, 4); left > 0; left--) {
            String name = List.of("", "", "a", "b").get(random.nextInt(4));
            if (random.nextInt(6) > 0) {
                if (random.nextInt(6) > 0) {
                    messages.add(Frontend.close('S', name));
                }
                messages.add(parse(name, statement(random)));
            }
            if (random.nextInt(4) == 0) {
                messages.addAll(List.of(describe('S', name), FLUSH));
            }
            messages.addAll(List.of(bind("", name, List.of()), describe('P', ""), execute("")));
        }
        messages.add(SYNC);
    }

    private static String statement(SplittableRandom random) {
        int id = random.nextInt(1, 7);
        return switch (random.nextInt(14)) {
            case 0, 1 -> "SELECT id, n FROM users WHERE id = " + id;
            case 2 -> "UPDATE users SET n = n + 1 WHERE id = %d RETURNING n".formatted(id);
            case 3, 4, 5 -> COUNT_UP.formatted("users", id) + (random.nextBoolean() ? " RETURNING id, n" : "");
            case 6 -> "INSERT INTO users VALUES (%d, 0)".formatted(id);
            case 7 -> "DELETE FROM users WHERE id = " + (id + 3);
            case 8 -> "SELECT 'é😀', n FROM users WHERE id = %d AND nothing".formatted(id);
            case 9 -> "BEGIN";
            case 10, 11 -> "COMMIT";
            case 12 -> "ROLLBACK";
            default -> random.nextBoolean() ? "" : "DEALLOCATE ALL";
        };
    }

    @Test
    void schemaChangesKeepTheirTagsAndErrorsTheirPlaces() throws IOException {
        assertThat(talk("SELECT 1;; CREATE TABLE tagged (id int PRIMARY KEY)" + REGIONAL + "; DROP TABLE tagged"))
                .containsExactly("T", "[1]", "SELECT 1", "CREATE TABLE", "DROP TABLE", "ZI");
        assertThat(talk(extended("CREATE INDEX ON counts (n)", false)))
                .containsExactly("1", "2", "n", "CREATE INDEX", "ZI");
        String text =
                "CREATE TABLE placed (id int PRIMARY KEY)" + REGIONAL + "; SELECT n FROM users WHERE id = 1 AND oops";
        assertThat(talk(text)).containsExactly("CREATE TABLE", "E 42703 " + (text.indexOf("oops") + 1), "ZI");
    }

    @Test
    void aRefusalFailsItsTransactionAsAnErrorDoes() throws IOException {
        String refused = "CREATE TABLE refused (id int) LOCALITY SOMEWHERE";
        String error = talk(refused).getFirst();
        assertThat(error).matches("E (42601|0A000) \\d+");
        assertThat(talk(query("BEGIN"), query(refused), query(refused), query("COMMIT")))
                .containsExactly("BEGIN", "ZT", error, "ZE", "E 25P02", "ZE", "ROLLBACK", "ZI");
        assertThat(talk(pipeline("INSERT INTO counts VALUES (10, 0)", refused, "SELECT 1")))
                .containsExactly("1", "2", "INSERT 0 1", error, "ZI");
        assertThat(east.sql.rows("SELECT FROM counts WHERE id = 10")).isEmpty();
    }

    @Test
    void aTableCanBeUpsertedAndMovedInTheTextOrTransactionThatMakesIt() throws IOException {
        String create = "CREATE TABLE %s (id int PRIMARY KEY, n int)" + REGIONAL;
        String text = create + "; " + COUNT_UP.formatted("%1$s", 1) + "; " + COUNT_UP.formatted("%1$s", 1);
        assertThat(talk(text.formatted("in_text") + "; UPDATE in_text SET _region = 'west' WHERE id = 1"))
                .containsExactly("CREATE TABLE", "INSERT 0 1", "INSERT 0 1", "UPDATE 1", "ZI");
        assertThat(west.sql.rows("TABLE in_text")).containsExactly(List.of("1", "2", "west"));

        String failing = text.formatted("undone") + "; SELECT oops";
        assertThat(talk(failing)).endsWith("INSERT 0 1", "E 42703 " + (failing.indexOf("oops") + 1), "ZI");
        assertThat(talk("BEGIN; " + text.formatted("undone"))).endsWith("INSERT 0 1", "ZT");
        assertThat(talk("ROLLBACK; SELECT to_regclass('undone')")).contains("[null]");

        assertThat(talk(pipeline(create.formatted("in_pipeline"), COUNT_UP.formatted("in_pipeline", 1))))
                .containsExactly("1", "2", "CREATE TABLE", "1", "2", "INSERT 0 1", "ZI");
    }

    @Test
    void aTableFromAnotherRegionsPortIsKnownAtOnce() throws IOException {
        for (int n = 0; n < 3; n++) {
            west.sql.execute("CREATE TABLE fresh%d (id int PRIMARY KEY, n int)".formatted(n) + REGIONAL);
            assertThat(talk(query("BEGIN"), query(COUNT_UP.formatted("fresh" + n, 1)), query("ROLLBACK")))
                    .containsExactly("BEGIN", "ZT", "INSERT 0 1", "ZT", "ROLLBACK", "ZI");
        }
    }

    @Test
    void aPreparedStatementFollowsTheCatalog() throws IOException {
        east.sql.execute("CREATE TABLE changing (id int PRIMARY KEY, n int)");
        talk(parse("up", COUNT_UP.formatted("changing", "$1")), describe('S', "up"), SYNC);
        talk(parse("all", "SELECT * FROM changing WHERE id = 1"), describe('S', "all"), SYNC);
        west.sql.execute("DROP TABLE changing; CREATE TABLE changing (id int PRIMARY KEY, n int)" + REGIONAL);
        west.sql.execute("INSERT INTO changing VALUES (1, 1)");

        assertThat(talk(bind("", "up", List.of("1")), execute(""), SYNC)).containsExactly("2", "INSERT 0 1", "ZI");
        assertThat(west.sql.rows("TABLE changing")).containsExactly(List.of("1", "2", "west"));
        for (int again = 0; again < 2; again++) {
            assertThat(talk(bind("", "all", List.of()), execute(""), SYNC))
                    .as("its client expects two columns")
                    .containsExactly("E 0A000", "ZI");
        }
    }

    @Test
    void aLostRaceIsRunAgainUnseen() throws IOException {
        assertThat(talk("INSERT INTO counts VALUES (20, 0); SELECT flaky(3)"))
                .containsExactly("INSERT 0 1", "T", "[3]", "SELECT 1", "ZI");
        assertThat(tries()).isEqualTo(4);

        resetTries();
        assertThat(talk(parse("named", "SELECT flaky($1)"), bind("", "named", List.of("2")), execute(""), SYNC))
                .containsExactly("1", "2", "[2]", "SELECT 1", "ZI");

        resetTries();
        client.send(parse("", "SELECT flaky(2)"), FLUSH);
        assertThat(brief(client.next())).isEqualTo("1");
        assertThat(talk(bind("", "", List.of()), execute(""), SYNC)).containsExactly("2", "[2]", "SELECT 1", "ZI");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "BEGIN; SELECT flaky(1)",
                "SELECT 1; COMMIT; SELECT flaky(1)",
                "DO $$ BEGIN COMMIT; PERFORM flaky(1); END $$",
                "SELECT repeat('x', 100000); SELECT flaky(1)",
                "SELECT flaky(1, '23505')"
            })
    void whatMayHaveLeftATraceIsNotRunAgain(String sql) throws IOException {
        assertThat(talk(sql)).anyMatch(reply -> reply.matches("E (40001|23505)"));
        assertThat(tries()).isOne();
    }

    @Test
    void retriesEndWhenCancelledOrOutOfTime() throws IOException {
        client.send(query("SELECT flaky(1000000)"));
        eventually(() -> assertThat(tries()).isGreaterThan(2));
        client.cancel();
        assertThat(untilReady(client)).endsWith("E 57014", "ZI");
        assertThat(talk("SELECT flaky(1000000)")).containsExactly("T", "E 40001", "ZI");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anUpsertInATransactionIsRunAgainFromASavepoint(boolean simple) throws IOException {
        int id = simple ? 30 : 31;
        String upsert =
                "INSERT INTO counts VALUES (%d, flaky(%d, '%s')) ON CONFLICT (id) DO UPDATE SET n = counts.n + excluded.n";
        Function<String, Message[]> sent = sql -> simple ? new Message[] {query(sql)} : pipeline(sql);
        talk("BEGIN; INSERT INTO counts VALUES (%d, 10)".formatted(id));
        for (String code : List.of("40001", "23505")) {
            resetTries();
            assertThat(talk(sent.apply(upsert.formatted(id, 2, code))))
                    .isEqualTo(simple ? List.of("INSERT 0 1", "ZT") : List.of("1", "2", "INSERT 0 1", "ZT"));
        }
        talk("SAVEPOINT mine");
        resetTries();
        assertThat(talk(sent.apply(upsert.formatted(id, 99, "23505")))).endsWith("E 23505", "ZE");
        assertThat(tries()).isEqualTo(4);
        assertThat(talk("ROLLBACK TO mine; COMMIT")).containsExactly("ROLLBACK", "COMMIT", "ZI");
        assertThat(west.sql.value("SELECT n FROM counts WHERE id = " + id)).isEqualTo("14");
    }

    @Test
    void eachUpsertOfAPipelineHasItsOwnTries() throws IOException {
        talk("BEGIN");
        // Each fails once, and then takes one more value.
        String[] upserts = IntStream.of(1, 3, 5, 7, 9)
                .mapToObj(n -> COUNT_UP.formatted("counts", "300 + flaky(%d, '23505')".formatted(n)))
                .toArray(String[]::new);
        assertThat(talk(pipeline(upserts))).endsWith("INSERT 0 1", "ZT");
        assertThat(tries()).isEqualTo(10);
    }

    @Test
    void anUpsertThatExecuteRunsIsRunAgainToo() throws IOException {
        talk("PREPARE up AS " + COUNT_UP.formatted("counts", "320 + flaky(1, '23505')"));
        assertThat(talk("EXECUTE up")).containsExactly("INSERT 0 1", "ZI");
        talk("BEGIN");
        resetTries();
        assertThat(talk("EXECUTE up")).containsExactly("INSERT 0 1", "ZT");
        resetTries();
        assertThat(talk(pipeline("EXECUTE up"))).containsExactly("1", "2", "INSERT 0 1", "ZT");
        resetTries();
        talk("DEALLOCATE up; PREPARE up AS SELECT flaky(1, '23505')");
        assertThat(talk("EXECUTE up")).endsWith("E 23505", "ZE");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "INSERT INTO users (id, oops) VALUES (1, 1) ON CONFLICT DO NOTHING",
                "SELECT 'é😀', public.users.n FROM public.users WHERE public.users.id = 1 AND public.users.oops",
                "SET search_path = ''; SELECT * FROM users WHERE id = 1"
            })
    void errorsNameTheClientsTable(String sql) throws Exception {
        try (var postgres = WireClient.logIn(oracle.url())) {
            assertThat(errorOf(client, sql)).isNotEmpty().isEqualTo(errorOf(postgres, sql));
        }
    }

    private static List<String> errorOf(WireClient from, String sql) throws IOException {
        from.send(query(sql));
        return from.untilReady().stream()
                .filter(reply -> reply.type() == 'E')
                .map(error -> brief(error) + " " + Backend.errorField(error, 'M'))
                .toList();
    }

    @Test
    void rivalsForAKeySeeOneWinnerAndLoseNoUpsert() {
        regions.setRoundTrip(Duration.ofMillis(6));
        var together = new CyclicBarrier(regions.all().size());
        List<List<String>> outcomes = TestRegions.inParallel(regions.all(), region -> {
            DatabaseUrl url = region.server.sqlUrl();
            List<String> states = new ArrayList<>();
            try (Connection connection = DriverManager.getConnection(url.jdbcUrl(), url.properties());
                    PreparedStatement insert = connection.prepareStatement("INSERT INTO counts VALUES (?, 0)");
                    PreparedStatement upsert = connection.prepareStatement(COUNT_UP.formatted("counts", "?"))) {
                for (int n = 0; n < 6; n++) {
                    together.await(30, TimeUnit.SECONDS);
                    connection.setAutoCommit(true);
                    insert.setInt(1, 100 + n);
                    SQLException lost = catchThrowableOfType(SQLException.class, insert::execute);
                    states.add(lost == null ? "ok" : lost.getSQLState());
                    together.await(30, TimeUnit.SECONDS);
                    connection.setAutoCommit(n % 2 == 0);
                    upsert.setInt(1, 200 + n);
                    assertThat(upsert.executeUpdate()).isOne();
                    connection.setAutoCommit(true);
                }
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
            return states;
        });
        for (int n = 0; n < 6; n++) {
            int race = n;
            assertThat(outcomes.stream().map(states -> states.get(race)))
                    .containsExactlyInAnyOrder("ok", "23505", "23505");
        }
        assertThat(east.sql.rows("SELECT n FROM counts WHERE id BETWEEN 200 AND 299"))
                .isEqualTo(Collections.nCopies(6, List.of("3")));
    }

    @Test
    void aCommitShowsEverywhereOnceItIsAnswered() throws IOException {
        regions.setRoundTrip(Duration.ofMillis(40));
        for (int n = 1; n <= 3; n++) {
            talk("UPDATE counts SET n = %d WHERE id = -2".formatted(n));
            assertThat(west.database.value("SELECT n FROM counts WHERE id = -2 AND _region = 'west'"))
                    .isEqualTo(Integer.toString(n));
        }
    }

    @Test
    void aDeadlockAcrossRegionsIsASerializationFailure() throws Exception {
        String update = "UPDATE counts SET n = n WHERE id = ";
        try (var rival = WireClient.logIn(west.server.sqlUrl())) {
            talk("BEGIN; " + update + -2);
            talk(rival, query("BEGIN; " + update + -1));
            client.send(query(update + -1));
            rival.send(query(update + -2));
            assertThat(List.of(untilReady(client).getFirst(), untilReady(rival).getFirst()))
                    .contains("E 40001")
                    .isSubsetOf("E 40001", "UPDATE 1");
        }
    }

    @Test
    void otherRegionsAreRefusedExactlyWhileATransactionHoldsASnapshot() throws Exception {
        String remote = "SELECT id FROM users WHERE id = 2";
        for (String begin : List.of(
                "BEGIN ISOLATION LEVEL REPEATABLE READ",
                "BEGIN; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE",
                "BEGIN; SET transaction_isolation = 'repeatable read'",
                "START TRANSACTION ISOLATION LEVEL REPEATABLE READ; COMMIT AND CHAIN")) {
            assertThat(talk(begin + "; SELECT id FROM users WHERE id = 1; " + remote))
                    .as(begin)
                    .contains("[1]", "E 0A000");
            assertThat(talk("ROLLBACK; " + remote)).contains("[2]");
            assertThat(talk(pipeline((begin + "; " + remote).split(";")))).contains("E 0A000");
            assertThat(talk(query("ROLLBACK"), query(begin), query(remote))).contains("E 0A000");
            assertThat(talk(query("ROLLBACK"), query(remote))).contains("[2]");
        }
        for (String set : List.of(
                "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL REPEATABLE READ",
                "SELECT set_config('default_transaction_' || 'isola' || 'tion', 'repeatable read', false)")) {
            assertThat(talk(query(set), query(remote))).as(set).contains("E 0A000");
            assertThat(talk("BEGIN ISOLATION LEVEL READ COMMITTED; " + remote + "; COMMIT"))
                    .contains("[2]");
            assertThat(talk(query("RESET ALL"), query(remote))).contains("[2]");
            assertThat(talk(query("BEGIN; " + set), query("ROLLBACK"), query(remote)))
                    .contains("[2]");
        }
        try (var strict = WireClient.logIn(east.server.sqlUrl(), "default_transaction_isolation", "repeatable read")) {
            assertThat(talk(strict, query(remote))).contains("E 0A000");
        }
    }

    @Test
    void explainShowsTheStages() throws IOException {
        String lookup = " SELECT * FROM users WHERE id = 1";
        List<String> stages = new Rewriter(east.server.regions().topology().catalog(), "east", true)
                .rewrite(lookup, List.of())
                .stages();
        assertThat(stages).isNotEmpty();
        List<String> rows = stages.stream().map(stage -> "[" + stage + "]").toList();
        assertThat(talk("EXPLAIN" + lookup + "; EXPLAIN SELECT 1")).containsOnlyOnceElementsOf(rows);
        assertThat(talk(extended("EXPLAIN (COSTS off)" + lookup, true))).containsSequence(rows);
        for (String format : List.of("JSON", "yaml")) {
            assertThat(talk("EXPLAIN (FORMAT " + format + ")" + lookup))
                    .doesNotContainAnyElementsOf(rows)
                    .containsSequence(stages.stream().map(stage -> "N " + stage).toList());
        }
    }

    @Test
    void localHitsAreCounted() throws IOException {
        double before = east.server.metric("region.local.hits");
        String lookup = "SELECT n FROM users WHERE id = ";
        talk(
                query(lookup + 1),
                query(lookup + 2),
                query(lookup + 99),
                query("SELECT 1"),
                query("EXPLAIN " + lookup + 1));
        talk(pipeline(lookup + 2, lookup + 1, lookup + 3, lookup + 1));
        assertThat(east.server.metric("region.local.hits")).isEqualTo(before + 3);
    }

    @Test
    void longMessagesAndCopiesPass() throws IOException {
        String big = "x".repeat(3 << 20);
        String length = "[" + big.length() + "]";
        Message padded = query("SELECT length('" + big + "') FROM users WHERE id = 2");
        assertThat(talk(query("SELECT pg_sleep(0.1)"), padded, padded)).containsSubsequence(length, length);
        assertThat(talk(extended("SELECT length($1), $1 FROM users WHERE id = 2", false, big)))
                .contains(List.of(big.length(), big).toString());

        String copy = "COPY scratch FROM STDIN";
        Message data = Message.of('d', new Bytes(8).add("1\n"));
        talk("CREATE TEMPORARY TABLE scratch (n int)");
        assertThat(talk(query(copy), data, Frontend.COPY_DONE, query("COPY scratch TO STDOUT")))
                .containsSubsequence("COPY 1", "ZI", "d1\n", "COPY 1", "ZI");
        // As libpq does it, with a Sync that the backend ignores.
        client.send(pipeline(copy));
        assertThat(talk(data, data, Frontend.COPY_DONE, SYNC)).endsWith("COPY 2", "ZI");
        assertThat(talk("SELECT count(*) FROM scratch")).contains("[3]");
    }

    @Test
    void whatAClientSentBeforeItLeftIsRun() throws IOException {
        client.send(query("SELECT pg_sleep(0.1)"), query(COUNT_UP.formatted("counts", 40)));
        client.socket.shutdownOutput();
        eventually(() ->
                assertThat(east.sql.rows("SELECT FROM counts WHERE id = 40")).hasSize(1));
    }

    @ParameterizedTest
    @ValueSource(strings = {"COPY scratch FROM STDIN", "SELECT generate_series(1, 100000000000)"})
    void aClientThatLeavesMidwayTakesItsBackendAlong(String sql) throws IOException {
        String pid = talk("CREATE TEMPORARY TABLE scratch (n int); SELECT pg_backend_pid()")
                .get(2);
        client.send(query(sql), query("SELECT 1"));
        client.next();
        client.close();
        eventually(() -> assertThat(east.database.rows("SELECT FROM pg_stat_activity WHERE ARRAY[pid] = ARRAY" + pid))
                .isEmpty());
    }

    @Test
    void anOrdinaryRoleNeedsOnlyItsTablesPrivileges() throws Exception {
        String role = "clerk_" + east.database.url().database();
        east.sql.execute("CREATE ROLE %s LOGIN PASSWORD 'secret'; GRANT ALL ON counts TO %1$s".formatted(role));
        try (var clerk = WireClient.logIn(east.server.sqlUrl().withLogin(role, "secret"))) {
            assertThat(talk(clerk, query("BEGIN"), query(COUNT_UP.formatted("counts", -3)), query("ROLLBACK")))
                    .contains("INSERT 0 1");
            assertThat(talk(clerk, query(COUNT_UP.formatted("users", 1)))).contains("E 42501");
        }
    }

    @Test
    void psqlWorks() throws IOException {
        assertThat(RealClientsTest.output(RealClientsTest.psql(
                        west.server.sqlUrl(),
                        "CREATE TABLE notes (id int PRIMARY KEY, n int)" + REGIONAL,
                        COUNT_UP.formatted("notes", 1),
                        "UPDATE notes SET _region = 'asia' WHERE id = 1",
                        "SELECT * FROM notes WHERE id = 1",
                        "SELECT * FROM notes WHERE id = 1 AND oops")))
                .isEqualTo("""
                        CREATE TABLE
                        INSERT 0 1
                        UPDATE 1
                        1|1|asia
                        ERROR:  column "oops" does not exist
                        LINE 1: SELECT * FROM notes WHERE id = 1 AND oops
                                                                     ^
                        """);
    }
}

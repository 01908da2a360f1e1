package millrace.cli;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import millrace.testing.Reply;
import millrace.testing.TestDatabase;
import millrace.testing.TestPostgres;
import millrace.testing.TestServer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TailTest {
    private static final String NOTES = "CREATE TABLE notes (id int PRIMARY KEY, body text, n int)";

    private static Invocation tail(String url, String... flags) {
        var args = new ArrayList<>(List.of("tail", "notes", "--url", url));
        args.addAll(List.of(flags));
        return new Invocation(args);
    }

    @Test
    void printsRowsThenChangesAndStartsAgainWhenTold() throws IOException {
        try (TestDatabase db = TestPostgres.shared().createDatabase();
                var server = new TestServer(db)) {
            db.execute(
                    NOTES + "; INSERT INTO notes VALUES (1, E'a\\033[2J\\n\\u009b\\u202e\"\u00e9', 0), (50, 'out', 0)");
            server.start();
            try (Invocation run = tail(server.base(), "--where", "id < 10", "--columns", "id,body")) {
                eventually(() -> assertThat(run.err()).contains("Up to date, after 1 row(s)"));
                db.execute("INSERT INTO notes VALUES (2, NULL, 0); UPDATE notes SET body = 'NULL' WHERE id = 2;"
                        + "UPDATE notes SET id = 20 WHERE id = 2");
                eventually(() -> assertThat(run.out().lines())
                        .containsExactly(
                                "+ id=1 body=\"a\\u001b[2J\\n\\u009b\\u202e\\\"\u00e9\"",
                                "+ id=2 body=NULL",
                                "~ id=2 body=NULL -> \"NULL\"",
                                "- id=2 body=\"NULL\""));

                try (Invocation json = tail(server.base(), "--json", "--once", "--where", "id = 1")) {
                    assertThat(json.status()).isZero();
                    assertThat(json.out()).matches("[ -~]+\n");
                    assertThat(Reply.parse(json.out()).at("/value/body").asText())
                            .isEqualTo(db.value("SELECT body FROM notes WHERE id = 1"));
                }
                try (Invocation bad = tail(server.base(), "--where", "nope = 1")) {
                    assertThat(bad.status()).isEqualTo(1);
                    assertThat(bad.err()).hasLineCount(1).contains("where: ", "nope");
                }
                try (Invocation cut = tail(server.base(), "--where", "id =")) {
                    assertThat(cut.status()).isEqualTo(1);
                    assertThat(cut.err()).contains("where: syntax error at end of input");
                }

                db.execute("TRUNCATE notes; INSERT INTO notes VALUES (3, 'new', 0)");
                eventually(() -> assertThat(run.out()).endsWith("forget the rows above.\n+ id=3 body=new\n"));
            }
        }
    }

    @Test
    @Tag("long")
    void outlivesARestartAndShowsASlowLoad(@TempDir Path dir) throws Exception {
        try (TestDatabase db = TestPostgres.shared().createDatabase()) {
            db.execute(NOTES + "; INSERT INTO notes VALUES (1, 'one', 0)");
            Function<String, String[]> serve = port -> new String[] {
                "serve",
                "--database-url",
                db.url().toLibpqUrl(),
                "--stream-id",
                db.url().database(),
                "--secret",
                "hunter2",
                "--port",
                port
            };
            try (var first = new MillraceProcess(dir, serve.apply("0"))) {
                String port = first.await("http://127.0.0.1:(\\d+)");
                String url = "http://127.0.0.1:" + port;
                try (Invocation locked = tail(url, "--secret", "guess")) {
                    assertThat(locked.status()).isEqualTo(1);
                    assertThat(locked.err())
                            .contains("does not accept that secret")
                            .doesNotContain("guess");
                }
                try (Invocation run = tail(url, "--secret", "hunter2")) {
                    eventually(() -> assertThat(run.err()).contains("Up to date"));
                    first.terminate();
                    first.awaitExit();
                    db.execute("INSERT INTO notes VALUES (2, 'two', 0)");
                    try (var second = new MillraceProcess(dir, serve.apply(port))) {
                        eventually(() -> assertThat(run.out()).isEqualTo("+ id=1 body=one n=0\n+ id=2 body=two n=0\n"));
                        assertThat(run.err())
                                .contains("Retrying", "Following again")
                                .doesNotContain("hunter2");
                        holdUpALoad(db, second, url);
                    }
                }
            }
        }
    }

    /** A load waits for the stream, so pausing the WAL sender of the test cluster makes it slow. */
    private static void holdUpALoad(TestDatabase db, MillraceProcess server, String url) throws Exception {
        String sender = db.value("SELECT active_pid FROM pg_replication_slots WHERE database = current_database()");
        signal("STOP", sender);
        db.execute("INSERT INTO notes VALUES (3, 'three', 0)");
        try (Invocation slow = tail(url, "--secret", "hunter2", "--once", "--where", "id > 0")) {
            try {
                server.await("(Loading a shape of public.notes: 3 rows in .*waiting for replication)");
                eventually(() -> assertThat(slow.err()).contains("Loading: "));
            } finally {
                signal("CONT", sender);
            }
            assertThat(slow.status()).isZero();
            server.await("(Loaded a shape of public.notes: 3 rows)");
        }
    }

    private static void signal(String name, String pid) throws Exception {
        assertThat(new ProcessBuilder("sh", "-c", "kill -s " + name + " " + pid)
                        .start()
                        .waitFor())
                .isZero();
    }
}

package millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import millrace.push.PushFixture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PushCommandTest extends PushFixture {
    private static final int EVENTS = 4500;

    @TempDir
    Path dir;

    private Path file;

    /** None has a position, so only the command's own count keeps them from applying twice. */
    private final String[] events = IntStream.range(0, EVENTS)
            .mapToObj(id -> plain("c", "'id':" + id + ",'v':1.50"))
            .toArray(String[]::new);

    @BeforeEach
    void countWrites() throws IOException {
        sql("""
                CREATE TABLE @.t (id int PRIMARY KEY, v numeric, writes int DEFAULT 1);
                CREATE FUNCTION @.again() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.writes = OLD.writes + 1; RETURN NEW; END';
                CREATE TRIGGER again BEFORE UPDATE ON @.t FOR EACH ROW EXECUTE FUNCTION @.again()""");
        file = Files.write(dir.resolve("events.json"), bytes(events));
    }

    @Test
    void resumesAfterAKillWithARequestUnderWay() throws Exception {
        try (Connection _ = holding("INSERT INTO @.t VALUES (3000)");
                var _ = new MillraceProcess(
                        dir, "push", source, "events.json", "--url", server.base(), "--push-secret", SECRET)) {
            awaitBlocked("INSERT INTO \"" + source + "%");
        }
        assertThat(run(0)).isEqualTo("500 applied, 4000 skipped as pushed before, 0 ignored");
        assertEachWasWrittenOnce();
    }

    @Test
    void retriesAPassingFailure() throws Exception {
        CompletableFuture<String> output;
        try (Connection _ = holding("INSERT INTO @.t VALUES (3000)")) {
            output = CompletableFuture.supplyAsync(() -> run(0));
            sql("SELECT pg_terminate_backend(" + awaitBlocked("INSERT INTO \"" + source + "%") + ")");
        }
        assertThat(output.join()).contains("Retrying", "4500 applied");
        assertEachWasWrittenOnce();
    }

    @Test
    void placesABadEventAndResumesOnceItIsMended() throws IOException {
        String[] damaged = events.clone();
        damaged[2500] = "\n" + plain("c", "\n'id':'six'");
        Files.write(file, bytes(damaged));
        assertThat(run(1)).contains("events.json:2502: event 2501: ", "\"six\"").hasLineCount(1);
        damaged[2500] = "{'op':}";
        Files.write(file, bytes(damaged));
        assertThat(run(1)).contains("events.json:2501: event 2501: the JSON is not valid");

        String pretty = "\uFEFF[\r\n" + String.join(",\r\n\r\n", events).replace(":", " :\r\n\t") + "]";
        Files.write(file, gzip(pretty.replace('\'', '"').getBytes(UTF_8)));
        assertThat(run(0)).startsWith("2500 applied, 2000 skipped");
        assertEachWasWrittenOnce();
    }

    @Test
    void aFileMayGrowButNotChange() throws IOException {
        Files.write(file, bytes(events[0], events[1]));
        assertThat(run(0)).startsWith("2 applied");
        Files.write(file, bytes(events[0], events[1], "null", events[2]));
        assertThat(run(0)).isEqualTo("1 applied, 2 skipped as pushed before, 1 ignored");
        Files.write(file, bytes(events[0], events[3]));
        assertThat(run(1)).contains("no longer starts with the 4 events");
        assertThat(run(0, "--restart")).startsWith("2 applied, 0 skipped");
    }

    @Test
    void aMistakeGetsOneLine() throws IOException {
        assertThat(run(1, "--push-secret", "wrong é"))
                .contains("does not accept")
                .doesNotContain("wrong");
        assertThat(run(1, "--decimals", "double")).contains("decimals: must be precise or string");
        Files.write(file, bytes(plain("c", "'id':'\\u001b[2J'")));
        assertThat(run(1)).contains("\\u001b[2J").doesNotContain("\033");
        Files.write(file, bytes(event("c", "'table':'new'", "'a':1,'b':2")));
        assertThat(run(1)).contains("must give its primary key");
        assertThat(run(0, "--table-key", "new=a,b")).startsWith("1 applied");
        Files.delete(file);
        assertThat(run(1)).contains("no such file").hasLineCount(1);
    }

    @Test
    void theBarIsForTerminalsAlone() {
        var screen = new StringWriter();
        try (var piped = new ProgressBar(new PrintWriter(screen), false);
                var bar = new ProgressBar(new PrintWriter(screen), true)) {
            piped.show(1, 2, 1000);
            assertThat(screen.toString()).isEmpty();
            bar.show(1, 2, 1000);
            assertThat(screen.toString()).contains("[" + "#".repeat(15) + "-".repeat(15) + "]  50% 1,000 events");
        }
    }

    private void assertEachWasWrittenOnce() {
        assertThat(rows("SELECT count(*), max(writes), min(v) FROM @.t")).isEqualTo(EVENTS + ",1,1.50");
    }

    private String run(int status, String... flags) {
        List<String> args = new ArrayList<>(List.of("push", source, file.toString(), "--url", server.base()));
        args.addAll(List.of(flags));
        var text = new StringWriter();
        var output = new PrintWriter(text);
        int exit = Main.run(
                Main.commandLine().setOut(output).setErr(output), args, Map.of("MILLRACE_PUSH_SECRET", SECRET));
        assertThat(exit).as(text.toString()).isEqualTo(status);
        return text.toString().strip();
    }
}

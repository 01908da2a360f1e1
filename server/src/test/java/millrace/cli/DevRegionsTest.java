package millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import millrace.postgres.DatabaseUrl;
import millrace.testing.TestDatabase;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("long")
class DevRegionsTest {
    @TempDir
    Path dir;

    @Test
    void thePrintedStatementsWorkAndASecondRunKeepsTheData() throws Exception {
        try (var dev = new MillraceProcess(dir, "dev", "--port=0", "--regions=3", "--region-delay=10ms")) {
            String tour = dev.await("(?s)(Millrace is serving.*Ctrl-C)");
            assertThat(tour).contains("3 regions, 10 ms apart");
            List<String> statements = Pattern.compile("(?m)^  ([A-Z].*;)")
                    .matcher(tour)
                    .results()
                    .map(line -> line.group(1))
                    .toList();
            assertThat(statements).hasSize(9);
            TestDatabase east = port(dev, "east");
            TestDatabase west = port(dev, "west");
            assertThat(east.rows(statements.get(0))).containsExactly(List.of("1", "user1@example.com", "0", "east"));
            assertThat(east.rows(statements.get(1)).getFirst()).endsWith("west");
            assertThat(east.rows(statements.get(2))).isNotEmpty();
            assertThat(east.value(statements.get(3))).isEqualTo("Greetings from east");
            assertThatThrownBy(() -> east.execute(statements.get(4))).hasMessageContaining("users_email_key");
            east.execute(statements.get(5));
            assertThat(east.rows(statements.get(6)).getFirst()).endsWith("west");
            assertThat(west.rows(statements.get(7)).getFirst()).endsWith("west");
            assertThat(west.rows(statements.get(8)))
                    .containsExactly(List.of("asia", "100"), List.of("east", "99"), List.of("west", "101"));
            assertThat(CommandsTest.get(dev.await("curl -s '(.*)'")).body()).contains("millrace_region_local_hits");
            assertThat(CommandsTest.get(dev.await("curl '(.*)'")).body()).contains("user3@example.com");
            east.disconnect();
            west.disconnect();

            List<ProcessHandle> clusters = dev.terminate();
            dev.awaitExit();
            assertThat(clusters).isNotEmpty().noneMatch(ProcessHandle::isAlive);
            assertThat(dev.output().lines().filter(line -> line.matches(".*(WARN|ERROR|Exception).*")))
                    .isEmpty();
        }
        try (var dev = new MillraceProcess(dir, "dev", "--port=0", "--regions=2")) {
            assertThat(dev.awaitExit()).isOne();
            assertThat(dev.output()).hasLineCount(1).contains("give --regions 3");
        }
        try (var dev = new MillraceProcess(dir, "dev", "--port=0", "--regions=3")) {
            TestDatabase asia = port(dev, "asia");
            assertThat(asia.rows("SELECT visits, _region FROM users WHERE id IN (2, 3) ORDER BY id"))
                    .containsExactly(List.of("1", "east"), List.of("0", "west"));
            asia.disconnect();
            dev.terminate();
            dev.awaitExit();
        }
    }

    private static TestDatabase port(MillraceProcess dev, String region) throws Exception {
        return TestDatabase.at(DatabaseUrl.parse(dev.await(region + " +psql '(.*)'")));
    }
}

package millrace.region.ddl;

import static millrace.region.ddl.SharedRegions.assertFails;
import static millrace.region.ddl.SharedRegions.lines;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import millrace.postgres.DatabaseUrl;
import millrace.region.topology.RegionSettings;
import millrace.testing.TestRegions;
import millrace.testing.TestRegions.Region;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("long")
class NewRegionTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    @Test
    void aRegionThatWasNeverAMemberJoins() {
        try (TestRegions old = TestRegions.start(List.of("east", "west"), TIMEOUT);
                TestRegions added = TestRegions.start(List.of("asia"), TIMEOUT)) {
            Region east = old.region("east");
            Region west = old.region("west");
            Region asia = added.region("asia");
            west.sql.execute("CREATE TABLE t (id serial PRIMARY KEY, a text UNIQUE) LOCALITY REGIONAL BY ROW");
            east.sql.execute("INSERT INTO t (a) VALUES ('e')");
            west.sql.execute("INSERT INTO t (a) VALUES ('w')");
            restart(east, west, asia);
            restart(west, east, asia);

            assertFails(west.sql, "ALTER DATABASE ADD REGION asia", "55000", "with primary region \"east\"");

            asia.database.execute(
                    "SET millrace.local_ddl = on; DROP SCHEMA millrace_region CASCADE; DROP SERVER millrace CASCADE");
            restart(asia, east, west);
            assertFails(asia.sql, "CREATE TABLE u ()", "55000", "not a member");
            west.sql.execute("ALTER DATABASE ADD REGION asia");

            assertFails(asia.sql, "INSERT INTO t (a) VALUES ('w')", "23505", "t_a_key");
            asia.sql.execute("INSERT INTO t (a) VALUES ('a')");
            assertThat(east.sql.value("SELECT _region FROM t WHERE a = 'a'")).isEqualTo("asia");
            assertThat(lines(asia.sql, "SELECT a, id % 16 FROM t ORDER BY 2")).containsExactly("e 1", "w 2", "a 3");
        }
    }

    private static void restart(Region region, Region... peers) {
        Map<String, DatabaseUrl> urls =
                Stream.of(peers).collect(Collectors.toMap(peer -> peer.name, peer -> peer.database.url()));
        region.server.region = new RegionSettings(region.name, "east", urls, "127.0.0.1", 0, TIMEOUT, true);
        region.restart();
    }
}

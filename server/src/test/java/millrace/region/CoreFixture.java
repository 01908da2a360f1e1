package millrace.region;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import millrace.testing.TestDatabase;
import millrace.testing.TestRegions;
import millrace.testing.TestRegions.Region;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** Three regions that the tests of a class share. Each test makes tables of its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class CoreFixture {
    static final String REGIONAL = " LOCALITY REGIONAL BY ROW";

    TestRegions regions;
    Region east;
    Region west;
    Region asia;

    Duration timeout() {
        return Duration.ofSeconds(10);
    }

    @BeforeAll
    void startRegions() {
        regions = TestRegions.start(TestRegions.NAMES, timeout());
        east = regions.region("east");
        west = regions.region("west");
        asia = regions.region("asia");
    }

    @AfterEach
    void leavesNothingBehind() {
        regions.setRoundTrip(Duration.ZERO);
        for (Region region : regions.all()) {
            eventually(() -> assertThat(region.database.rows("""
                    SELECT gid FROM pg_prepared_xacts WHERE database = current_database()
                    UNION ALL SELECT batch::text FROM millrace_region.postponed
                    UNION ALL SELECT query FROM pg_stat_activity
                    WHERE datname = current_database() AND application_name = 'millrace leg' AND state <> 'idle'""")).isEmpty());
        }
    }

    @AfterAll
    void stopRegions() {
        regions.close();
    }

    /** Makes a regional table with an integer key, and gives it rows 1, 2 and 3, one in each region. */
    void createFilled(String table) {
        east.sql.execute("CREATE TABLE " + table + " (id int PRIMARY KEY, n int DEFAULT 0)" + REGIONAL);
        east.sql.execute("INSERT INTO " + table + " VALUES (1, 0, 'east'), (2, 0, 'west'), (3, 0, 'asia')");
        learnTables();
    }

    void learnTables() {
        regions.all().forEach(region -> region.server.regions().topology().refresh());
    }

    /** The SQLSTATE of the statement's error, or "ok". */
    static String outcome(TestDatabase session, String sql) {
        try {
            session.execute(sql);
            return "ok";
        } catch (TestDatabase.Failure e) {
            return e.sqlState();
        }
    }

    static List<String> column(TestDatabase session, String sql) {
        return session.rows(sql).stream().map(List::getFirst).toList();
    }

    /** A column of a table as the regions store it, read without the relay. */
    List<String> stored(String table, String expression) {
        return regions.all().stream()
                .flatMap(region -> column(
                        region.database,
                        "SELECT %s FROM %s"
                                .formatted(
                                        expression,
                                        region.database.value(
                                                "SELECT stored FROM millrace_region.tables WHERE parent = '%s'::regclass"
                                                        .formatted(table))))
                        .stream())
                .sorted()
                .toList();
    }

    /** For a control: runs the work with one of the protocol's functions replaced in every region. */
    <T> T with(String function, String body, Supplier<T> work) {
        String original =
                east.database.value("SELECT pg_get_functiondef('millrace_region.%s'::regproc)".formatted(function));
        String replaced = original.substring(0, original.indexOf("$function$")) + "$$" + body + "$$";
        regions.all().forEach(region -> region.database.execute(replaced));
        try {
            return work.get();
        } finally {
            regions.all().forEach(region -> region.database.execute(original));
        }
    }
}

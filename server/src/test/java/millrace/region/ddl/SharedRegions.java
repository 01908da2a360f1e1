package millrace.region.ddl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import millrace.testing.TestDatabase;
import millrace.testing.TestRegions;
import millrace.testing.TestRegions.Region;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;

/** Three regions for a class of tests, each of which works in a schema of its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class SharedRegions {
    private static final AtomicInteger NAMES = new AtomicInteger();

    TestRegions regions;
    Region east;
    Region west;
    Region asia;
    String schema;

    @BeforeAll
    void startRegions() {
        regions = TestRegions.start();
        east = regions.region("east");
        west = regions.region("west");
        asia = regions.region("asia");
    }

    @AfterAll
    void closeRegions() {
        regions.close();
    }

    @BeforeEach
    void enterSchema() {
        schema = freshName();
        east.sql.execute("CREATE SCHEMA " + schema);
        for (Region region : regions.all()) {
            region.sql.execute("RESET ROLE; SET search_path = " + schema);
            region.database.execute("SET search_path = " + schema);
        }
    }

    /** Roles outlive databases, so their names must not repeat. */
    static String freshName() {
        return "ddl_" + NAMES.incrementAndGet();
    }

    /** Asks each region's Postgres directly. */
    void assertEverywhere(String query, String... expected) {
        for (Region region : regions.all()) {
            assertThat(lines(region.database, query)).as(region.name).containsExactly(expected);
        }
    }

    static List<String> lines(TestDatabase database, String query) {
        return database.rows(query).stream().map(row -> String.join(" ", row)).toList();
    }

    static void assertFails(TestDatabase database, String sql, String state, String cause) {
        var failure = catchThrowableOfType(TestDatabase.Failure.class, () -> database.execute(sql));
        assertThat(failure).as(sql).isNotNull();
        assertThat(failure.getCause()).as(sql).hasMessageContaining(cause);
        assertThat(failure.sqlState()).as(failure.getMessage()).isEqualTo(state);
    }
}

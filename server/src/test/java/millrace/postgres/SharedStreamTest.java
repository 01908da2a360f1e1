package millrace.postgres;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.FutureTask;
import millrace.catalog.TableName;
import millrace.postgres.DatabaseSettings.SlotMode;
import millrace.testing.TestDatabase;
import millrace.testing.TestPostgres;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What nodes that share a feed do in Postgres. */
class SharedStreamTest {
    private final TestDatabase db = TestPostgres.shared().createDatabase();
    private final Database database =
            Database.open(new DatabaseSettings(db.url(), db.url(), 2, "shared", false, false, SlotMode.PERMANENT));

    @AfterEach
    void close() {
        database.close();
        db.close();
    }

    @Test
    void aNewNodeWaitsForTheWritersThatAreOpen() throws Exception {
        var waited = new FutureTask<Void>(() -> {
            SharedStream.awaitOpenTransactions(database);
            return null;
        });
        try (Connection writer = db.connect();
                Statement statement = writer.createStatement()) {
            statement.execute("BEGIN; SELECT pg_current_xact_id()");
            Thread thread = Thread.ofPlatform().start(waited);
            eventually(() -> assertThat(db.rows(
                            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle'"
                                    + " AND query LIKE '%pg_snapshot_xmin%'"))
                    .isNotEmpty());
            eventually(() -> assertThat(thread.getState()).isEqualTo(Thread.State.TIMED_WAITING));
            assertThat(waited).isNotDone();
            statement.execute("COMMIT");
        }
        waited.get();
    }

    @Test
    void aNodeNeedsToBeAMemberOfTheFeedsRoleAndNotToReplicate() throws Exception {
        String feed = db.url().database() + "_feed";
        String node = db.url().database() + "_node";
        db.execute("""
                CREATE ROLE %1$s REPLICATION;
                CREATE ROLE %2$s LOGIN PASSWORD 'secret' IN ROLE %1$s;
                CREATE TABLE whole (id int PRIMARY KEY);
                ALTER TABLE whole OWNER TO %2$s;
                CREATE PUBLICATION electric_publication_shared;
                ALTER PUBLICATION electric_publication_shared OWNER TO %1$s""".formatted(feed, node));
        DatabaseUrl url = db.url().withLogin(node, "secret");
        try (Database limited =
                Database.open(new DatabaseSettings(url, url, 2, "shared", false, false, SlotMode.PERMANENT))) {
            assertThat(SharedStream.identity(limited)).isEqualTo(SharedStream.identity(database));
            assertThat(limited.flushWal()).isNotZero();
            var publication = new Publication(limited);
            assertThat(publication.join()).isTrue();
            publication.include(new Catalog(limited).find(new TableName("public", "whole")));
        }
        assertThat(db.rows("SELECT prrelid::regclass FROM pg_publication_rel")).containsExactly(List.of("whole"));
    }

    @Test
    void aNodeUnpublishesOnlyWhatNoNodeCanRead() throws Exception {
        db.execute("""
                CREATE TABLE whole (id int PRIMARY KEY);
                CREATE TABLE parted (id int) PARTITION BY LIST (id)""");
        var node = new Publication(database);
        assertThat(node.join()).isFalse();
        new Publication(database).ensureExists();
        assertThat(node.join()).isTrue();
        for (String name : List.of("whole", "parted")) {
            TableStatus unlisted = new Catalog(database).find(new TableName("public", name));
            node.include(unlisted);
            // As a second node does, which looked before the first had finished.
            node.include(unlisted);
        }
        assertThat(node.unused(List.of())).isEmpty();

        db.execute("CREATE TABLE part PARTITION OF parted DEFAULT");
        assertThat(node.unused(List.of()).values()).containsExactly("public.parted");
        db.execute("ALTER TABLE part REPLICA IDENTITY FULL");
        node.exclude("public.parted");
        assertThat(db.value("SELECT count(*) FROM pg_publication_rel")).isEqualTo("2");
        db.execute("ALTER TABLE part REPLICA IDENTITY NOTHING");
        node.exclude("public.parted");
        assertThat(db.rows("SELECT prrelid::regclass FROM pg_publication_rel")).containsExactly(List.of("whole"));
    }
}

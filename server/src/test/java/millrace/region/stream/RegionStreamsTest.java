package millrace.region.stream;

import static java.nio.charset.StandardCharsets.UTF_8;
import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;

import java.sql.Connection;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import millrace.testing.StrictClient;
import millrace.testing.TestRegions.Region;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** Shapes, views and hints over shared tables. The tables themselves are the oracle. */
class RegionStreamsTest extends StreamFixture {
    private static final long SEED = Long.getLong("seed", 1);

    @Test
    void aShapeLooksAsAnOrdinaryTablesDoes() {
        String columns =
                "id numeric PRIMARY KEY, tags int[][], code char(3) NOT NULL DEFAULT 'a', yes bool DEFAULT true, body text";
        create("looks", columns);
        east.sql.execute("CREATE TABLE plain (%s, _region text NOT NULL)".formatted(columns));
        StrictClient client = asia.server.subscribe("looks");
        assertThat(client.schema()).isEqualTo(east.server.subscribe("plain").schema());
        assertThat(client.keys()).contains("\"public\".\"looks\"/\"2\"");

        west.sql.execute(
                "UPDATE looks SET body = (SELECT string_agg(md5(i::text), E'\\t\\\\') FROM generate_series(1, 500) i), tags = '{{1},{NULL}}'");
        converge(client);
        west.sql.execute("UPDATE looks SET yes = false");
        converge(client);

        // The later spelling of an equal key comes first.
        asia.link("east").setSilent(true);
        west.sql.execute("DELETE FROM looks WHERE id = 1");
        west.sql.execute("INSERT INTO looks (id) VALUES (1.00)");
        awaitStream(west);
        assertThat(client.catchUp().rows()).hasSize(3);
        mendLinks();
        converge(client);

        String role = "reader_" + asia.database.url().database();
        asia.database.execute("CREATE ROLE " + role);
        assertThat(asia.database.value("SELECT has_schema_privilege('%s', 'millrace_mirror', 'USAGE')".formatted(role)))
                .isEqualTo("f");
        asia.database.execute("DROP ROLE " + role);
        for (String own : List.of(part(asia, "looks", ""), part(asia, "looks", " copies"), "millrace_region.node")) {
            assertThat(asia.server.get(own).status()).as(own).isEqualTo(400);
        }
    }

    @Test
    void aMoveIsOneUpdateWhicheverHalfComesFirst() {
        create("moving", "id int PRIMARY KEY, n int, first int, c0 int, region int, m int, u int");
        StrictClient client = asia.server.subscribe("moving", "where", "id = 1");

        asia.link("west").setSilent(true);
        east.sql.execute("UPDATE moving SET _region = 'west', n = 1 WHERE id = 1");
        awaitStream(east);
        assertThat(client.catchUp().changes()).isEmpty();
        mendLinks();
        converge(client);

        asia.link("west").setSilent(true);
        east.sql.execute("UPDATE moving SET _region = 'east', n = 2 WHERE id = 1");
        eventually(() -> assertThat(client.catchUp().rows().getFirst()).containsEntry("_region", "east"));
        mendLinks();
        awaitNothingPending(asia, "moving");
        converge(client);
        assertThat(operations(client)).containsExactly("update", "update");
    }

    @Test
    void aRowThatHasLeftIsShownWithItsLastChange() {
        create("leaving", "id int PRIMARY KEY, n int");
        StrictClient client = asia.server.subscribe("leaving", "where", "id = 1");
        asia.link("east").setSilent(true);
        asia.link("west").setSilent(true);
        // The stream is held up on the first, so that the other two come in one batch.
        for (String change : List.of("n = 1", "n = 2", "_region = 'west'")) {
            east.sql.execute("UPDATE leaving SET %s WHERE id = 1".formatted(change));
        }
        asia.link("east").setSilent(false);

        eventually(() ->
                assertThat(client.catchUp().rows()).containsExactly(Map.of("id", "1", "n", "2", "_region", "east")));
        mendLinks();
        converge(client);
    }

    @Tag("long")
    @Test
    void aNotNullThatIsNotValidIsNotBelieved() {
        assumeThat(asia.postgres.majorVersion()).isGreaterThanOrEqualTo(18);
        east.sql.execute("""
                CREATE TABLE gappy (id int PRIMARY KEY, n int);
                CREATE VIEW gaps AS SELECT id FROM gappy WHERE n IS NULL;
                INSERT INTO gappy VALUES (1, NULL), (2, 2)""");
        east.sql.execute("ALTER TABLE gappy ADD NOT NULL n NOT VALID");

        for (Region region : List.of(east, asia)) {
            assertThat(region.server.client("gaps").catchUp().rows()).containsExactly(Map.of("id", "1"));
        }
    }

    @Test
    void randomWritesReachClientsThroughARestart() {
        runWorkload("drawn", SEED, 40, step -> {
            if (step == 20) {
                asia.restart();
            }
        });
    }

    @Test
    void aFirstLoadThatRacesAMoveHasTheRowOnce() {
        create("raced", "id int UNIQUE, PRIMARY KEY (_region, id)");
        // West's snapshot is taken after the move, and east's before it.
        var copied = new CompletableFuture<Void>();
        asia.link("east").after("COPY (SELECT \"id\", \"_region\"", () -> copied.complete(null));
        asia.link("west").before("LOCK TABLE \"millrace_table", () -> {
            copied.join();
            east.sql.execute("UPDATE raced SET _region = CASE id WHEN 1 THEN 'west' ELSE 'east' END WHERE id < 3");
        });
        StrictClient client = asia.server.client("raced").catchUp();
        assertThat(client.rows())
                .extracting(row -> row.get("id") + row.get("_region"))
                .containsExactlyInAnyOrder("1west", "2east", "3asia");
        awaitNothingPending(asia, "raced");
    }

    @Test
    void subqueriesAndViewsJoinRegionalAndOrdinaryTables() throws Exception {
        east.sql.execute(
                "CREATE TABLE teams (id int PRIMARY KEY, open bool); INSERT INTO teams VALUES (1, true), (2, false)");
        create("players", "id int PRIMARY KEY, team int DEFAULT 1");
        east.sql.execute(
                "CREATE VIEW sizes AS SELECT t.id, count(p.id) AS size FROM teams t LEFT JOIN players p ON p.team = t.id GROUP BY t.id");
        StrictClient[] clients = {
            asia.server.subscribe("players", "where", "team IN (SELECT id FROM teams WHERE open)"),
            asia.server.subscribe("teams", "where", "id IN (SELECT team FROM players WHERE _region = 'west')"),
            asia.server.subscribe("sizes"),
            east.server.subscribe("sizes")
        };
        west.sql.execute("UPDATE players SET team = 2 WHERE id = 2; UPDATE teams SET open = NOT open");
        converge(clients);
        assertThat(asia.server
                        .get(
                                "teams",
                                "where",
                                "id IN (SELECT team FROM players WHERE _region = 'west')",
                                "subset__where",
                                "id > 0")
                        .body())
                .contains("\"id\":\"2\"")
                .doesNotContain("\"id\":\"1\"");

        asia.sql.execute("CREATE LIVE VIEW headcount AS SELECT team, count(*) AS size FROM players GROUP BY team");
        try (Connection port = asia.sql.connect()) {
            CopyOut copy = port.unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyOut("COPY (SUBSCRIBE headcount WITH (snapshot off, progress)) TO STDOUT");
            assertThat(new String(copy.readFromCopy(), UTF_8)).endsWith("\t0\t\\N\t\\N\n");
            west.sql.execute("INSERT INTO players VALUES (4, 7)");
            eventually(() -> assertThat(new String(copy.readFromCopy(), UTF_8)).endsWith("\t1\t7\t1\n"));
        }

        // A view keeps its handle though its table's mirror is made anew.
        west.sql.execute("ALTER TABLE players RENAME team TO side");
        west.sql.execute("UPDATE players SET side = 2 WHERE id = 1");
        converge(clients[2], clients[3], asia.server.subscribe("headcount"));
        eventually(() -> assertThat(asia.sql.rows("SHOW LIVE VIEWS").getFirst()).contains("ready"));

        // Memory cannot be proved current, unless the session does not ask for that.
        double fromMemory = asia.server.metric("sql.reads.memory");
        assertThat(asia.sql.value("SELECT size FROM headcount WHERE team = 7")).isEqualTo("1");
        assertThat(asia.server.metric("sql.reads.memory")).isEqualTo(fromMemory);
        asia.sql.execute("SET millrace.fresh_reads = off");
        eventually(() -> {
            assertThat(asia.sql.value("SELECT size FROM headcount WHERE team = 7"))
                    .isEqualTo("1");
            assertThat(asia.server.metric("sql.reads.memory")).isGreaterThan(fromMemory);
        });
        asia.sql.execute("RESET millrace.fresh_reads");
        assertThatThrownBy(() -> asia.server.engine().views().openExpendable("SELECT count(*) FROM public.teams"))
                .hasMessageContaining("rows of other regions");
    }

    @Tag("long")
    @Test
    void schemaChangesAndTruncationReachReaders() {
        east.sql.execute("CREATE TYPE mood AS ENUM ('calm')");
        create("altered", "id int PRIMARY KEY, mood mood DEFAULT 'calm'");
        StrictClient ids = asia.server.subscribe("altered", "columns", "id,_region");
        double loads = asia.server.metric("region.mirror.loads");

        west.sql.execute("ALTER TABLE altered ADD note text");
        west.sql.execute("UPDATE altered SET note = _region");
        StrictClient notes = asia.server.subscribe("altered", "columns", "id,note");
        assertThat(asia.server.metric("region.mirror.loads")).isEqualTo(loads);

        west.sql.execute("ALTER TABLE altered ADD token uuid NOT NULL DEFAULT gen_random_uuid(), ADD n int DEFAULT 5");
        StrictClient all = asia.server.client("altered").catchUp();
        assertThat(all.rows())
                .hasSize(3)
                .allMatch(row -> row.get("token") != null && row.get("n").equals("5"));
        assertThat(all.schema().get("token").get("not_null").asBoolean()).isTrue();
        converge(ids, notes, all);
        assertThat(ids.changes()).isEmpty();

        west.sql.execute("TRUNCATE altered; INSERT INTO altered (id) VALUES (9)");
        converge(ids, notes, all);

        west.sql.execute("ALTER TABLE altered DROP mood; DROP TYPE mood");
        assertThat(all.converge().columns()).doesNotContain("mood");

        String mirror = part(asia, "altered", "");
        west.sql.execute("ALTER TABLE altered RENAME TO renamed");
        eventually(() -> assertThat(asia.server.get("altered").body()).contains("does not exist"));
        assertThat(asia.server.subscribe("renamed").keys()).containsExactly("\"public\".\"renamed\"/\"9\"");
        west.sql.execute("DROP TABLE renamed");
        eventually(() -> assertThat(asia.server.get("renamed").body()).contains("does not exist"));
        eventually(() -> assertThat(asia.database.value("SELECT to_regclass('%s')".formatted(mirror)))
                .isNull());
    }

    @Test
    void aKeyIsRetypedSoonAfterAMove() {
        east.sql.execute("CREATE TABLE retyped (id text PRIMARY KEY) LOCALITY REGIONAL BY ROW");
        east.sql.execute("INSERT INTO retyped VALUES ('a', 'east'), ('bb', 'west')");
        StrictClient client = asia.server.subscribe("retyped");
        east.sql.execute("UPDATE retyped SET _region = 'asia'");
        east.sql.execute("ALTER TABLE retyped ALTER id TYPE int USING length(id)");
        assertThat(west.server.subscribe("retyped").rows()).hasSize(2);
        assertThat(client.converge().rows()).hasSize(2);
    }

    @Tag("long")
    @Test
    void aPartitionedTablesNewColumnHasItsDefault() {
        east.sql.execute("""
                CREATE TABLE split (id int PRIMARY KEY) PARTITION BY RANGE (id);
                CREATE TABLE split_all PARTITION OF split DEFAULT;
                INSERT INTO split VALUES (1)""");
        StrictClient ids = asia.server.subscribe("split", "columns", "id");
        east.sql.execute("ALTER TABLE split ADD n int DEFAULT 5");

        assertThat(asia.server.client("split", "columns", "id,n").catchUp().rows())
                .containsExactly(Map.of("id", "1", "n", "5"));
        converge(ids);
    }

    @Tag("long")
    @Test
    void keysAreComparedByTheirTypesOwnOperators() {
        east.sql.execute("""
                CREATE EXTENSION citext; CREATE EXTENSION ltree; CREATE TYPE side AS ENUM ('l'); CREATE DOMAIN hand side;
                CREATE TABLE named (id citext PRIMARY KEY) LOCALITY REGIONAL BY ROW;
                CREATE TABLE paths (id ltree, hand hand, n int, PRIMARY KEY (id, hand))""");
        east.sql.execute("INSERT INTO named VALUES ('Ann'); INSERT INTO paths VALUES ('a.b', 'l')");
        StrictClient named = asia.server.subscribe("named");
        StrictClient paths = asia.server.subscribe("paths");
        double loads = asia.server.metric("region.mirror.loads");

        east.sql.execute("UPDATE paths SET n = 1");
        converge(paths);
        asia.link("east").setSilent(true);
        west.sql.execute("DELETE FROM named; INSERT INTO named VALUES ('ANN')");
        awaitStream(west);
        mendLinks();
        converge(named);
        assertThat(asia.server.metric("region.mirror.loads")).isEqualTo(loads);
    }

    @Tag("long")
    @Test
    void aRowThatAMirrorCannotTakeIsReported() {
        east.sql.execute("CREATE DOMAIN amount int");
        create("unchecked", "id int PRIMARY KEY, owed amount DEFAULT -1, n int");
        StrictClient client = asia.server.subscribe("unchecked");
        east.sql.execute("ALTER DOMAIN amount ADD CHECK (VALUE > 0) NOT VALID");
        west.sql.execute("UPDATE unchecked SET n = 1 WHERE id = 2");

        eventually(() -> assertThat(asia.server.get("unchecked").body()).contains("NOT VALID"));
        east.sql.execute("ALTER DOMAIN amount DROP CONSTRAINT amount_check");
        client.converge();
    }

    @Tag("long")
    @Test
    void aReloadKeepsHandlesThoughAnotherRegionAddsAColumn() {
        create("widened", "id int PRIMARY KEY");
        StrictClient client = asia.server.subscribe("widened", "columns", "id,_region");
        String lock = "(hashtext('millrace load'), id) FROM millrace_region.tables WHERE parent = 'widened'::regclass";
        String waiting = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted";
        String columns = "SELECT FROM pg_attribute WHERE attrelid = '%s'::regclass AND attname = 'n'"
                .formatted(part(asia, "widened", ""));
        // This holds up the stream that will widen the mirror, until the reload has begun.
        asia.link("east").setSilent(true);
        asia.link("west").setSilent(true);
        asia.database.execute("SELECT pg_advisory_lock" + lock);
        String stored =
                asia.database.value("SELECT stored FROM millrace_region.tables WHERE parent = 'widened'::regclass");
        asia.database.execute("SET LOCAL millrace.leg = on; TRUNCATE " + stored);
        east.sql.execute("ALTER TABLE widened ADD n int");
        eventually(() -> assertThat(asia.database.rows(waiting)).isNotEmpty());
        mendLinks();
        eventually(() -> assertThat(asia.database.rows(columns)).isNotEmpty());
        asia.database.execute("SELECT pg_advisory_unlock" + lock);

        converge(client);
    }

    @Tag("long")
    @Test
    void aMirrorHasItsTablesPlainIndexes() {
        create("indexed", "id int PRIMARY KEY, email text UNIQUE, tags int[]");
        converge(asia.server.subscribe("indexed"));
        String indexes =
                "SELECT indisunique, substring(pg_get_indexdef(indexrelid) FROM 'USING (.*)') FROM pg_index WHERE indrelid = '%s'::regclass AND NOT indisprimary"
                        .formatted(part(asia, "indexed", ""));
        assertThat(asia.database.rows(indexes)).containsExactly(List.of("f", "btree (email)"));
        east.sql.execute(
                "ALTER TABLE indexed DROP CONSTRAINT indexed_email_key; CREATE INDEX ON indexed USING gin (tags);"
                        + "CREATE INDEX ON indexed (email DESC, id); CREATE INDEX ON indexed (lower(email))");
        eventually(() -> assertThat(asia.database.rows(indexes))
                .containsExactlyInAnyOrder(List.of("f", "gin (tags)"), List.of("f", "btree (email DESC, id)")));
    }

    @Tag("long")
    @Test
    void aLostSlotCostsReadersOnlyTheDifference() {
        create("gapped", "id int PRIMARY KEY, n int");
        west.sql.execute("INSERT INTO gapped (id) VALUES (4), (5), (6)");
        StrictClient client = asia.server.subscribe("gapped");
        asia.server.crash();
        west.sql.execute(
                "UPDATE gapped SET _region = CASE id WHEN 1 THEN 'west' ELSE 'east' END WHERE id < 3 AND _region <> 'asia'");
        west.sql.execute("DELETE FROM gapped WHERE id = 4; UPDATE gapped SET n = 1 WHERE id = 5");
        dropSlot(west);
        asia.restart();
        converge(client);
        assertThat(operations(client)).containsExactlyInAnyOrder("update", "update", "update", "delete");
        awaitNothingPending(asia, "gapped");
        eventually(() -> assertThat(hint("gapped", "id", "1")).isEqualTo("west"));
        eventually(() -> assertThat(hint("gapped", "id", "2")).isEqualTo("east"));
    }

    private static void dropSlot(Region region) {
        eventually(() -> assertThat(
                        region.database.rows(
                                "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = millrace_mirror.slot_of('asia') AND NOT active"))
                .hasSize(1));
    }

    private String hint(String table, String column, String value) {
        int id = Integer.parseInt(asia.database.value(
                "SELECT id FROM millrace_region.tables WHERE parent = '%s'::regclass".formatted(table)));
        return asia.server.regions().streams().regionOf(id, List.of(column), List.of(value));
    }

    @Test
    void hintsFollowKeysAndAWrongOneIsHarmless() {
        create("hinted", "id int PRIMARY KEY, email text UNIQUE");
        west.sql.execute("UPDATE hinted SET email = 'u' || id");
        eventually(() -> assertThat(Arrays.asList(
                        hint("hinted", "id", "1"), hint("hinted", "email", "u2"), hint("hinted", "id", "3")))
                .containsExactly("east", "west", null));
        double right = asia.server.metric("region.hints.right");
        assertThat(asia.sql.value("SELECT id FROM hinted WHERE email = 'u2'")).isEqualTo("2");
        assertThat(asia.server.metric("region.hints.right")).isEqualTo(right + 1);

        // The streams miss this move.
        String stored =
                west.database.value("SELECT stored FROM millrace_region.tables WHERE parent = 'hinted'::regclass");
        for (Region region : List.of(east, west)) {
            region.database.execute("ALTER PUBLICATION millrace_regions DROP TABLE " + stored);
        }
        west.sql.execute("UPDATE hinted SET _region = 'east' WHERE id = 2");
        double wrong = asia.server.metric("region.hints.wrong");
        assertThat(asia.sql.value("SELECT _region FROM hinted WHERE id = 2")).isEqualTo("east");
        assertThat(asia.server.metric("region.hints.wrong")).isEqualTo(wrong + 1);
    }

    @Tag("long")
    @Test
    void tablesWithNoFirmKeyAreMirroredAndUnreadMirrorsAreDropped() {
        east.sql.execute(
                "CREATE TABLE bag (word text, n int, copies int, c0 int); CREATE VIEW bag_rows AS SELECT word, n FROM bag;"
                        + "INSERT INTO bag VALUES ('a', 1), ('a', 1), (NULL, 2)");
        StrictClient bag = west.server.subscribe("bag_rows");
        east.sql.execute("DELETE FROM bag WHERE ctid = '(0,1)'; UPDATE bag SET n = 3 WHERE word IS NULL");
        converge(bag);
        east.sql.execute("TRUNCATE bag; INSERT INTO bag VALUES ('a', 1), ('a', 1), ('a', 1)");
        converge(bag);

        east.sql.execute("CREATE TABLE ranks (id int PRIMARY KEY DEFERRABLE); INSERT INTO ranks VALUES (1), (2)");
        StrictClient ranks = west.server.subscribe("ranks");
        east.sql.execute("UPDATE ranks SET id = id + 1");
        converge(ranks);

        String published =
                "SELECT FROM pg_publication_tables WHERE pubname = 'millrace_regions' AND tablename = 'ranks'";
        assertThat(east.database.rows(published)).hasSize(1);
        west.server.regions().streams().dropUnwanted(Set.of(), Duration.ZERO);
        assertThat(west.database.rows("SELECT FROM millrace_mirror.parts() WHERE parent = 'ranks'::regclass"))
                .isEmpty();
        eventually(() -> assertThat(east.database.rows(published)).isEmpty());
        east.sql.execute("DELETE FROM ranks WHERE id = 2");
        assertThat(ranks.converge().refetches()).isEqualTo(1);
    }

    @Tag("long")
    @Test
    void generatedColumnsAreServedOnlyWherePostgresReplicatesThem() {
        create("computed", "id int PRIMARY KEY, twice int NOT NULL GENERATED ALWAYS AS (2 * id) STORED");
        boolean replicated = asia.postgres.majorVersion() >= 18;
        StrictClient client = asia.server.subscribe("computed", "columns", replicated ? "id,twice" : "id");
        west.sql.execute("UPDATE computed SET id = 4 WHERE id = 2");
        converge(client);

        east.sql.execute("""
                CREATE TABLE tally (n int, twice int GENERATED ALWAYS AS (2 * n) STORED);
                CREATE VIEW tallied AS SELECT n FROM tally;
                INSERT INTO tally VALUES (1), (2)""");
        StrictClient keyless = asia.server.subscribe("tallied");
        east.sql.execute("DELETE FROM tally WHERE n = 1");
        converge(keyless);

        if (replicated) {
            // As an upgrade from an earlier Postgres leaves it.
            west.database.execute("ALTER PUBLICATION millrace_regions SET (publish_generated_columns = none)");
            west.restart();
            west.sql.execute("UPDATE computed SET id = 5 WHERE id = 4");
            converge(client);
            west.sql.execute("ALTER TABLE computed ADD thrice int GENERATED ALWAYS AS (3 * id) VIRTUAL");
            west.sql.execute("DELETE FROM computed WHERE id = 5");
        }
        eventually(() -> assertThat(
                        asia.server.get("computed", "columns", "id,twice").body())
                .contains("generated"));
    }
}

package millrace.scaleout;

import static java.nio.charset.StandardCharsets.UTF_8;
import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import millrace.kafka.FalseCommit;
import millrace.kafka.TopicAudit;
import millrace.postgres.EmbeddedPostgres.Shutdown;
import millrace.testing.Reply;
import millrace.testing.StrictClient;
import millrace.testing.TestDatabase;
import millrace.testing.TestPostgres;
import org.apache.commons.io.file.PathUtils;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** One cluster goes through all of these. Those that cost clients their handles come last. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ScaleOutTest {
    private static final int SHAPES = 400;
    private static final int WAITING_CLIENTS = 5000;
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    private static Cluster cluster;
    private static TestDatabase db;
    private static Traffic traffic;

    @BeforeAll
    static void start(@TempDir Path dir) throws Exception {
        cluster = new Cluster(dir);
        db = cluster.db;
        db.execute(Traffic.SCHEMA);
        db.execute("""
                CREATE TABLE notes (id int PRIMARY KEY, owner int, body text);
                INSERT INTO notes SELECT n, n %% %d, repeat(md5(n::text), 20) FROM generate_series(1, 200 * %<d) n;
                CREATE INDEX ON notes (owner)""".formatted(SHAPES));
    }

    @AfterAll
    static void stop() throws IOException {
        if (cluster == null) {
            return;
        }
        cluster.close();
        try (Stream<Path> logs = Files.list(cluster.logs)) {
            for (Path log : Stream.concat(logs, Stream.of(cluster.nginxFile("access.log")))
                    .toList()) {
                assertThat(Files.readString(log)).as("%s", log).doesNotContain(cluster.secret, cluster.broker.password);
            }
        }
    }

    private static Traffic traffic() {
        traffic = traffic == null ? new Traffic(cluster) : traffic;
        return traffic;
    }

    private static void report(String figure) {
        System.out.println("scale-out: " + figure);
    }

    private static HttpRequest.Builder request(String query) {
        return HttpRequest.newBuilder(URI.create(cluster.url() + "/v1/shape?" + query));
    }

    private static HttpResponse<String> send(HttpRequest.Builder request) throws Exception {
        return HTTP.send(request.build(), BodyHandlers.ofString());
    }

    private static String header(HttpResponse<?> response, String name) {
        return response.headers().firstValue(name).orElse(null);
    }

    private static String notesOf(int owner) {
        return "table=notes&where=owner%3D%241&params%5B1%5D=" + owner + "&secret=" + cluster.secret;
    }

    @Test
    @Order(1)
    void eachNodeHoldsAboutHalfOfTheShapes() throws Exception {
        for (int owner = 0; owner < SHAPES; owner++) {
            assertThat(send(request(notesOf(owner) + "&offset=-1")).statusCode())
                    .isEqualTo(200);
        }
        List<Long> shapes = new ArrayList<>();
        List<Long> bytes = new ArrayList<>();
        for (Instance node : cluster.nodes) {
            shapes.add(node.metric("millrace_shapes "));
            bytes.add(PathUtils.sizeOfDirectory(node.dataDir));
        }
        report("%d shapes: the nodes hold %s, in data folders of %s bytes".formatted(SHAPES, shapes, bytes));
        assertThat(shapes.get(0) + shapes.get(1)).isEqualTo(SHAPES);
        assertThat((double) shapes.get(0) / SHAPES).isBetween(0.38, 0.62);
        assertThat((double) bytes.get(0) / (bytes.get(0) + bytes.get(1))).isBetween(0.38, 0.62);
    }

    @Test
    @Order(2)
    void everyRequestForAShapeReachesItsNode() throws Exception {
        for (int owner = 0; owner < 12; owner++) {
            String handle = header(send(request(notesOf(owner) + "&offset=-1")), "electric-handle");
            String reordered = "offset=0_0&secret=%s&params%%5b1%%5d=%d&handle=%s&where=owner%%3D%%241&table=notes"
                    .formatted(cluster.secret, owner, handle);
            for (HttpRequest.Builder each : List.of(
                    request(reordered),
                    request(notesOf(owner) + "&offset=now"),
                    request(reordered + "&subset__where=id%3C1000"),
                    request(reordered).POST(BodyPublishers.ofString("{\"where\":\"id < 1000\"}")))) {
                HttpResponse<String> response = send(each);
                assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
                assertThat(header(response, "electric-handle")).isEqualTo(handle);
            }
        }
    }

    @Test
    @Order(3)
    void aCachedChunkGoesOnlyToThoseWithTheSecret() throws Exception {
        String first = notesOf(1) + "&offset=-1";
        send(request(first));
        assertThat(header(send(request(first)), "x-proxy-cache")).isEqualTo("HIT");
        assertThat(send(request(first.replace(cluster.secret, "wrong"))).statusCode())
                .isEqualTo(401);
        assertThat(send(request(first.replace("&secret=" + cluster.secret, ""))).statusCode())
                .isEqualTo(401);
        HttpResponse<String> browser =
                send(request(first).header("origin", "https://app.example").header("accept-encoding", "br, gzip"));
        assertThat(header(browser, "access-control-allow-origin")).isEqualTo("https://app.example");
        assertThat(header(browser, "content-encoding")).isEqualTo("gzip");
    }

    @Test
    @Order(4)
    void longUrlsAndWideTablesComeThroughTheCacheIntact() throws Exception {
        List<String> queries = new ArrayList<>();
        for (int width : List.of(900, 1599)) {
            db.execute("CREATE TABLE wide_%1$d (id int PRIMARY KEY, %2$s); INSERT INTO wide_%1$d VALUES (1)"
                    .formatted(
                            width,
                            IntStream.range(0, width)
                                    .mapToObj("c%062d int"::formatted)
                                    .collect(Collectors.joining(", "))));
            queries.add("table=wide_%d&secret=%s&offset=-1".formatted(width, cluster.secret));
        }
        // The second leaves a cache file room for its key, but not for its headers too.
        for (int length : List.of(29_000, 64_900, 200_000)) {
            String query = notesOf(4) + "&offset=-1&padding=";
            queries.add(query + "x".repeat(length - query.length()));
        }
        for (String query : queries) {
            HttpResponse<String> first = send(request(query));
            assertThat(first.statusCode()).as(first.body()).isEqualTo(200);
            assertThat(send(request(query)).body()).isEqualTo(first.body());
        }
    }

    @Test
    @Order(5)
    void aRequestThatFailsWithinNginxIsNotQuotedInItsLog() throws Exception {
        Path bodies = cluster.nginxFile("body-temp");
        Path aside = Files.move(bodies, cluster.nginxFile("aside"));
        try {
            HttpRequest.Builder large =
                    request(notesOf(1) + "&offset=now").POST(BodyPublishers.ofString(" ".repeat(100_000) + "{}"));
            assertThat(send(large).statusCode()).isEqualTo(500);
        } finally {
            Files.move(aside, bodies);
        }
        assertThat(Files.readString(cluster.logs.resolve("nginx-1.log"))).doesNotContain(cluster.secret);
    }

    /** The parameters of a request that waits at the end of a shape's log. */
    private static String liveAtEnd(int owner) throws Exception {
        HttpResponse<String> now = send(request(notesOf(owner) + "&offset=now"));
        return "%s&live=true&handle=%s&offset=%s"
                .formatted(notesOf(owner), header(now, "electric-handle"), header(now, "electric-offset"));
    }

    @Test
    @Order(6)
    void eventsPassThroughAsTheyHappen() throws Exception {
        HttpRequest events = request(liveAtEnd(2) + "&live_sse=true").build();
        try (Stream<String> one = HTTP.send(events, BodyHandlers.ofLines()).body();
                Stream<String> other = HTTP.send(events, BodyHandlers.ofLines()).body()) {
            db.execute("UPDATE notes SET body = 'streamed' WHERE id = 2");
            assertThat(one.anyMatch(line -> line.contains("streamed"))).isTrue();
            assertThat(other.anyMatch(line -> line.contains("streamed"))).isTrue();
        }
    }

    private static long longPollsAtNodes() {
        return cluster.nodes.stream()
                .mapToLong(node -> node.metric("millrace_http_requests_seconds_count{kind=\"long_poll\""))
                .sum();
    }

    @Test
    @Order(7)
    void waitingClientsReachTheNodeAsAHandfulOfRequests() throws Exception {
        byte[] poll = "GET /v1/shape?%s HTTP/1.1\r\nhost: nginx\r\nconnection: close\r\n\r\n"
                .formatted(liveAtEnd(3))
                .getBytes(UTF_8);
        long before = longPollsAtNodes();
        List<Socket> clients = new ArrayList<>();
        for (int i = 0; i < WAITING_CLIENTS; i++) {
            clients.add(new Socket(InetAddress.getLoopbackAddress(), cluster.port));
            clients.getLast().getOutputStream().write(poll);
        }
        Thread.sleep(1000);
        long start = System.nanoTime();
        db.execute("UPDATE notes SET body = 'for everyone' WHERE id = 3");
        for (Socket client : clients) {
            try (client) {
                assertThat(new String(client.getInputStream().readAllBytes(), UTF_8))
                        .startsWith("HTTP/1.1 200")
                        .contains("for everyone");
            }
        }
        long millis = (System.nanoTime() - start) / 1_000_000;
        long requests = longPollsAtNodes() - before;
        report("%d waiting clients made %d request(s) of the nodes, and all had the change in %d ms"
                .formatted(WAITING_CLIENTS, requests, millis));
        // A waiter that wakes just as the answer is being stored finds neither it nor the lock, and asks for itself.
        assertThat(requests).isBetween(1L, 15L);
    }

    private static void push(int id) throws Exception {
        HttpResponse<String> pushed = send(HttpRequest.newBuilder(URI.create(cluster.url() + "/v1/push/crm?key=id"))
                .header("authorization", "Bearer " + cluster.pushSecret)
                .POST(BodyPublishers.ofString(
                        "{\"op\":\"c\",\"source\":{\"table\":\"people\"},\"after\":{\"id\":%d}}".formatted(id))));
        assertThat(pushed.statusCode()).as(pushed.body()).isEqualTo(200);
    }

    @Test
    @Order(8)
    void theSqlPortPushesAndSchemaChangesWork() throws Exception {
        db.execute("CREATE TABLE events (id int PRIMARY KEY, n int); INSERT INTO events VALUES (0, 0)");
        List<StrictClient> clients = cluster.nodes.parallelStream()
                .map(node -> cluster.client(node, "events", "true"))
                .toList();
        assertThat(clients.get(0).handle().replaceFirst("\\d+-\\d+", ""))
                .isNotEqualTo(clients.get(1).handle().replaceFirst("\\d+-\\d+", ""));

        TestDatabase port = TestDatabase.at(cluster.sqlUrl());
        port.execute("CREATE LIVE VIEW total AS SELECT sum(n) AS n FROM events");
        for (int n = 1; n <= 10; n++) {
            port.execute("UPDATE events SET n = " + n);
            assertThat(port.value("SELECT n FROM total")).isEqualTo(Integer.toString(n));
        }
        port.disconnect();
        Traffic.settle(cluster.client(cluster.nodes.get(1), "total", "true"));

        push(1);
        Traffic.settle(cluster.client("crm.people", "true"));

        db.execute("ALTER TABLE events ADD note text; INSERT INTO events VALUES (1, 1, 'new')");
        clients.forEach(Traffic::settle);
        assertThat(clients).allSatisfy(client -> assertThat(client.refetches()).isZero());

        List<Long> micros = new ArrayList<>();
        for (int n = 0; n < 200; n++) {
            long start = System.nanoTime();
            db.execute("UPDATE events SET n = n + 1 WHERE id = 1");
            assertThat(clients.getFirst().poll().body()).contains("update");
            micros.add((System.nanoTime() - start) / 1000);
            Thread.sleep(30);
        }
        micros.sort(null);
        report("from a write to a node's live client: median %d us, 99th percentile %d us"
                .formatted(micros.get(100), micros.get(197)));
    }

    private static List<List<String>> published(String table) {
        return db.rows("SELECT 1 FROM pg_publication_tables WHERE tablename = '" + table + "'");
    }

    @Test
    @Order(9)
    void aTableLeavesThePublicationOnlyWhenNoNodeCanReadIt() {
        db.execute("CREATE TABLE kept (id int PRIMARY KEY); CREATE TABLE spoilt (id int)");
        StrictClient reader = cluster.client(cluster.nodes.get(0), "kept", "true");
        cluster.client(cluster.nodes.get(1), "spoilt", "true");
        // While it is published, this would refuse the application's updates.
        db.execute("ALTER TABLE spoilt REPLICA IDENTITY NOTHING");
        eventually(() -> assertThat(published("spoilt")).isEmpty());
        db.execute("INSERT INTO kept VALUES (1)");
        Traffic.settle(reader);
        assertThat(published("kept")).hasSize(1);
        assertThat(reader.refetches()).isZero();
    }

    @Test
    @Order(10)
    void whatCannotWorkIsRefusedWithTheFix() throws Exception {
        try (Admin admin = cluster.broker.admin()) {
            admin.createTopics(List.of(new NewTopic("wide", Optional.of(2), Optional.empty())))
                    .all()
                    .get();
        }
        String wrong = cluster.broker.password + "x";
        assertRefused(cluster.feed("wide", "--stream-id=other", "--kafka-topic=wide"), "one partition");
        assertRefused(
                cluster.feed("other", "--stream-id=other", "--kafka-topic=" + Cluster.TOPIC), "The topic carries");
        assertRefused(
                cluster.node(
                        "denied", "--kafka=" + cluster.broker.saslAddress(), "--kafka-config=" + cluster.login(wrong)),
                "Kafka refuses access");
    }

    private static void assertRefused(Instance instance, String fix) throws IOException {
        assertThat(instance.process().awaitExit()).isEqualTo(1);
        assertThat(instance.process().output()).contains(fix);
    }

    /** No client may refetch, and the topic must have each batch once. */
    private static TopicAudit assertLosesNothing(String what, Traffic.Trouble trouble) throws Exception {
        traffic().through(() -> {
            trouble.cause();
            cluster.awaitActive();
        });
        assertThat(traffic.clients())
                .allSatisfy(client -> assertThat(client.refetches()).isZero());
        TopicAudit audit = TopicAudit.of(cluster.broker.address(), Cluster.TOPIC);
        report("%s: %d clients equal Postgres after %d commits, with no refetch; %s"
                .formatted(what, traffic.clients().size(), traffic.commits(), audit));
        return audit;
    }

    @Test
    @Order(11)
    void killingTheFeedLosesNothing() throws Exception {
        assertLosesNothing("feed killed", () -> {
            cluster.feed.kill();
            cluster.feed.start();
        });
    }

    @Test
    @Order(12)
    void aSecondFeedTakesOverFromOneThatIsFrozen() throws Exception {
        assertLosesNothing("feed frozen", () -> {
            try (Instance second = cluster.feed("second-feed")) {
                second.awaitStatus("waiting");
                cluster.feed.signal("STOP");
                // It wakes with these unread in its socket, and believing that it holds the slot.
                traffic.awaitCommits();
                db.execute("SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots");
                second.awaitStatus("active");
                traffic.awaitCommits();
                cluster.feed.signal("CONT");
                cluster.feed.awaitStatus("waiting");
            }
        });
    }

    @Test
    @Order(13)
    void killingTheBrokerLosesNothing() throws Exception {
        assertLosesNothing("broker killed", () -> {
            cluster.broker.kill();
            cluster.nodes.forEach(node -> node.awaitStatus("starting"));
            cluster.broker.start();
        });
    }

    @Test
    @Order(14)
    void killingANodeLosesNothing() throws Exception {
        assertLosesNothing("each node killed", () -> {
            for (Instance node : cluster.nodes) {
                node.kill();
                push(node.port);
                assertThat(send(HttpRequest.newBuilder(URI.create(cluster.url() + "/v1/health")))
                                .body())
                        .contains("active");
                traffic.awaitCommits();
                node.start().awaitStatus("active");
            }
        });
    }

    @Test
    @Order(15)
    void aCrashOfPostgresLosesNothing() throws Exception {
        assertLosesNothing("Postgres crashed", () -> {
            cluster.postgres.server().stop(Shutdown.IMMEDIATE);
            cluster.feed.awaitStatus("starting");
            cluster.postgres.server().start();
        });
    }

    @Test
    @Order(16)
    void aHugeTransactionArrivesWholeThoughTheFeedDiesWithinIt() throws Exception {
        db.execute(
                "CREATE TABLE blobs (id int PRIMARY KEY, body text); ALTER TABLE blobs ALTER body SET STORAGE EXTERNAL");
        List<StrictClient> clients = cluster.nodes.stream()
                .map(node -> cluster.client(node, "blobs", "id % 1000 = 0"))
                .toList();
        TopicAudit audit = assertLosesNothing("feed killed within 210 MB", () -> {
            long before = cluster.feed.metric("millrace_feed_bytes_total");
            db.execute("""
                    INSERT INTO blobs VALUES (0, repeat('one row larger than a message ', 200000));
                    INSERT INTO blobs SELECT n, repeat(md5(n::text), 32) FROM generate_series(1, 200000) n""");
            eventually(() ->
                    assertThat(cluster.feed.metric("millrace_feed_bytes_total")).isGreaterThan(before + (20 << 20)));
            cluster.feed.kill();
            cluster.feed.start();
        });
        for (StrictClient client : clients) {
            Traffic.settle(client);
            assertThat(client.changes()).hasSize(201);
        }
        assertThat(audit.mostChunks()).isGreaterThan(800);
    }

    @Test
    @Order(17)
    void aNodeWithASmallHeapCatchesUpOnRowsThatCompressWell() throws Exception {
        db.execute("CREATE TABLE padded (id int PRIMARY KEY, body text)");
        try (Instance small = cluster.node("small", "--kafka=" + cluster.broker.address())) {
            small.awaitStatus("active");
            StrictClient client = cluster.client(small, "padded", "id = 160");
            small.kill();
            db.execute("INSERT INTO padded SELECT n, repeat('x', 1 << 20) FROM generate_series(1, 160) n");
            long end = walEnd();
            eventually(() -> assertThat(cluster.feed.metric("millrace_feed_published_lsn"))
                    .isGreaterThanOrEqualTo(end));
            small.withHeap("128m").start().awaitStatus("active");
            Traffic.settle(client);
            assertThat(client.refetches()).isZero();
        }
    }

    private static long walEnd() {
        return Long.parseLong(db.value("SELECT pg_current_wal_flush_lsn() - '0/0'"));
    }

    private static void retain(Admin admin, String millis) throws Exception {
        var topic = new ConfigResource(ConfigResource.Type.TOPIC, Cluster.TOPIC);
        List<AlterConfigOp> changes = Stream.of("retention.ms", "segment.ms")
                .map(name -> new AlterConfigOp(new ConfigEntry(name, millis), AlterConfigOp.OpType.SET))
                .toList();
        admin.incrementalAlterConfigs(Map.of(topic, changes)).all().get();
    }

    private static long offset(Admin admin, OffsetSpec which) throws Exception {
        var partition = new TopicPartition(Cluster.TOPIC, 0);
        return admin.listOffsets(Map.of(partition, which))
                .partitionResult(partition)
                .get()
                .offset();
    }

    @Test
    @Order(18)
    void aNodeThatFallsBehindRetentionAnswers409() throws Exception {
        Instance behind = cluster.nodes.get(1);
        StrictClient lost = cluster.client(behind, "accounts", "id < 40");
        StrictClient kept = cluster.client(cluster.nodes.get(0), "accounts", "id < 40");
        traffic().through(() -> {
            behind.kill();
            traffic.awaitCommits();
            try (Admin admin = cluster.broker.admin()) {
                long unread = offset(admin, OffsetSpec.latest());
                retain(admin, "4000");
                eventually(
                        () -> assertThat(offset(admin, OffsetSpec.earliest())).isGreaterThan(unread));
                retain(admin, "3600000");
            }
            behind.start().awaitStatus("active");
        });
        assertThat(lost.poll()).extracting(Reply::status).isEqualTo(409);
        Stream.of(lost, kept).forEach(Traffic::settle);
        assertThat(kept.refetches()).isZero();
        assertThat(behind.process().output()).contains("fallen behind what the topic retains");
    }

    @Test
    @Order(19)
    void aFailoverRetiresOnlyTheHandlesOfANodeThatServedALostCommit() throws Exception {
        StrictClient kept = cluster.client(cluster.nodes.get(0), "accounts", "id < 60");
        StrictClient misled = cluster.client(cluster.nodes.get(1), "accounts", "id < 60");
        // It has the slot, as a copy of the primary's folder.
        TestPostgres standby = cluster.postgres.startStandby();
        traffic().through(() -> {
            long restarted = walEnd();
            eventually(() -> assertThat(cluster.feed.metric("millrace_feed_published_lsn"))
                    .isGreaterThan(restarted));
            cluster.awaitActive();
            cluster.feed.kill();
            long published = walEnd();
            TestDatabase replica = TestDatabase.at(standby.url());
            eventually(() -> assertThat(Long.parseLong(replica.value("SELECT pg_last_wal_replay_lsn() - '0/0'")))
                    .isGreaterThanOrEqualTo(published));
            replica.disconnect();
            standby.server().stop(Shutdown.IMMEDIATE);

            db.execute("INSERT INTO accounts VALUES (-1, 0, 0)");
            Map<String, String> subset = cluster.query("accounts", "id < 60");
            subset.putAll(Map.of("offset", "now", "subset__where", "id = -1"));
            Reply shown = Reply.to("GET", cluster.nodes.get(1).url(), subset);
            assertThat(shown.json().path("data")).as(shown.body()).hasSize(1);

            cluster.failOverTo(standby);
            cluster.feed.start();
            cluster.awaitActive();
        });
        eventually(() -> assertThat(misled.catchUp().refetches()).isOne());
        Stream.of(kept, misled).forEach(Traffic::settle);
        assertThat(kept.refetches()).isZero();
    }

    private static void assertRetiresEveryHandle(Traffic.Trouble trouble) throws Exception {
        List<StrictClient> clients = traffic().clients();
        List<String> handles = clients.stream().map(StrictClient::handle).toList();
        traffic.through(() -> {
            cluster.feed.kill();
            traffic.awaitCommits();
            trouble.cause();
            cluster.feed.start();
            cluster.awaitActive();
        });
        IntStream.range(0, clients.size())
                .forEach(i -> assertThat(clients.get(i).handle()).isNotEqualTo(handles.get(i)));
    }

    @Test
    @Order(20)
    void aLostSlotRetiresEveryHandle() throws Exception {
        assertRetiresEveryHandle(() -> db.execute("SELECT pg_drop_replication_slot('electric_slot_default')"));
    }

    @Test
    @Order(21)
    void aRecreatedTopicRetiresEveryHandle() throws Exception {
        assertRetiresEveryHandle(() -> {
            try (Admin admin = cluster.broker.admin()) {
                admin.deleteTopics(List.of(Cluster.TOPIC)).all().get();
            }
        });
    }

    @Test
    @Order(22)
    void twoFeedsThatMeetAnotherHistoryReplaceTheSlotOnce() throws Exception {
        StrictClient client = cluster.client(cluster.nodes.get(0), "accounts", "id < 20");
        String lock = "(hashtext('electric_slot_default'))";
        cluster.feed.kill();
        db.execute("SELECT pg_advisory_lock" + lock + "; UPDATE accounts SET team = 7 - team");
        FalseCommit.append(cluster.broker.address(), Cluster.TOPIC, walEnd());
        List<Instance> feeds = List.of(cluster.feed.start(), cluster.feed("third-feed"));
        feeds.forEach(feed -> feed.awaitStatus("waiting"));
        db.execute("SELECT pg_advisory_unlock" + lock);
        eventually(() -> assertThat(feeds).anyMatch(feed -> feed.metric("millrace_feed_histories_total") > 0));
        int replacer = feeds.get(0).metric("millrace_feed_histories_total") > 0 ? 0 : 1;
        Traffic.settle(client);
        assertThat(client.refetches()).isOne();

        feeds.get(replacer).kill();
        feeds.get(1 - replacer).awaitStatus("active");
        db.execute("UPDATE accounts SET team = 7 - team");
        Traffic.settle(client);
        assertThat(client.refetches()).isOne();
    }
}

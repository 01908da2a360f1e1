package millrace.scaleout;

import static org.assertj.core.api.Assertions.assertThatCode;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import millrace.postgres.DatabaseUrl;
import millrace.testing.ChildProcess;
import millrace.testing.StrictClient;
import millrace.testing.TestDatabase;
import millrace.testing.TestPostgres;
import org.apache.commons.io.file.PathUtils;

/** Postgres, a broker, a feed, two nodes and nginx, all on loopback. The second node reaches Kafka by TLS and SASL. */
final class Cluster implements AutoCloseable {
    /** Maven runs a test in its module's folder. */
    static final Path CHECKOUT = Path.of("").toAbsolutePath().getParent();

    static final String TOPIC = "millrace-default";

    final String secret = UUID.randomUUID().toString();
    final String pushSecret = UUID.randomUUID().toString();
    final int port = ChildProcess.freePort();
    final Path logs = CHECKOUT.resolve("scale-out/target/logs");
    final TestDatabase db;
    final Broker broker;
    final Instance feed;
    final List<Instance> nodes;
    TestPostgres postgres;

    private final Deque<AutoCloseable> owned = new ArrayDeque<>();
    private final int sqlPort = ChildProcess.freePort();
    private final Path dir;

    Cluster(Path dir) throws Exception {
        this.dir = dir;
        PathUtils.cleanDirectory(Files.createDirectories(logs));
        postgres = TestPostgres.start();
        own(() -> postgres.close());
        try {
            db = postgres.createDatabase();
            broker = own(new Broker(dir, logs));
            feed = feed("feed");
            nodes = List.of(
                    node("node-a", "--kafka=" + broker.address(), "--sql-port=" + sqlPort),
                    node("node-b", "--kafka=" + broker.saslAddress(), "--kafka-config=" + login(broker.password)));
            startNginx();
            awaitActive();
        } catch (Exception | AssertionError e) {
            close();
            throw e;
        }
    }

    private <T extends AutoCloseable> T own(T part) {
        owned.push(part);
        return part;
    }

    Instance feed(String name, String... flags) throws IOException {
        return instance(name, List.of("feed", "--kafka=" + broker.address()), flags);
    }

    Instance node(String name, String... flags) throws IOException {
        return instance(
                name, List.of("serve", "--compression", "--secret=" + secret, "--push-secret=" + pushSecret), flags);
    }

    private Instance instance(String name, List<String> command, String... flags) throws IOException {
        List<String> arguments = new ArrayList<>(command);
        arguments.add("--database-url=" + db.url().toLibpqUrl());
        arguments.addAll(List.of(flags));
        return own(new Instance(name, arguments, dir, logs));
    }

    Path login(String password) throws IOException {
        return Files.writeString(
                Files.createTempFile(dir, "login", ".properties"), """
                security.protocol=SASL_SSL
                ssl.truststore.type=PEM
                ssl.truststore.location=%s
                sasl.mechanism=PLAIN
                sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
                username="millrace" password="%s";
                """.formatted(broker.certificate, password));
    }

    /** The shipped configuration, with only its ports changed. */
    private void startNginx() throws IOException {
        Path prefix = Files.createDirectories(dir.resolve("nginx"));
        Path config = Files.writeString(
                prefix.resolve("nginx.conf"),
                Files.readString(CHECKOUT.resolve("deploy/nginx.conf"))
                        .replace(":3000 ", ":" + port + " ")
                        .replace(":3001 ", ":" + nodes.get(0).port + " ")
                        .replace(":3002 ", ":" + nodes.get(1).port + " "));
        String program = Files.isExecutable(Path.of("/usr/sbin/nginx")) ? "/usr/sbin/nginx" : "nginx";
        // Workers that root starts would otherwise run as a user who cannot enter the folder.
        String globals = "daemon off;" + (System.getProperty("user.name").equals("root") ? "user root;" : "");
        own(new ChildProcess(
                        logs,
                        "nginx",
                        List.of(
                                program,
                                "-p",
                                prefix.toString(),
                                "-e",
                                "stderr",
                                "-c",
                                config.toString(),
                                "-g",
                                globals)))
                .await(() -> assertThatCode(() -> new Socket(InetAddress.getLoopbackAddress(), port).close())
                        .doesNotThrowAnyException());
    }

    Path nginxFile(String name) {
        return dir.resolve("nginx").resolve(name);
    }

    /** Ends the primary, and gives its address to a standby that has been stopped. */
    void failOverTo(TestPostgres standby) throws IOException {
        int address = postgres.url().port();
        postgres.close();
        postgres = standby;
        standby.server().start();
        TestDatabase promoted = TestDatabase.at(standby.url());
        promoted.execute("SELECT pg_promote()");
        promoted.disconnect();
        postgres = standby.moveTo(address);
    }

    void awaitActive() {
        feed.awaitStatus("active");
        nodes.forEach(node -> node.awaitStatus("active"));
    }

    /** That of nginx. */
    String url() {
        return "http://127.0.0.1:" + port;
    }

    /** The first node's. */
    DatabaseUrl sqlUrl() {
        return new DatabaseUrl(
                "127.0.0.1", sqlPort, db.url().database(), db.url().options());
    }

    /** A shape's parameters and the secret. */
    Map<String, String> query(String table, String where) {
        return new HashMap<>(Map.of("table", table, "where", where, "secret", secret));
    }

    /** A client that goes through nginx, and has its first rows. */
    StrictClient client(String table, String where) {
        return new StrictClient(this::url, db, query(table, where))
                .behindCache()
                .catchUp()
                .staysLive();
    }

    /** A client of one node, whichever nginx would choose. */
    StrictClient client(Instance node, String table, String where) {
        return new StrictClient(node::url, db, query(table, where)).catchUp().staysLive();
    }

    @Override
    public void close() {
        while (!owned.isEmpty()) {
            try {
                owned.pop().close();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }
    }
}

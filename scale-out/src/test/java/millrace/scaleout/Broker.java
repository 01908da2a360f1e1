package millrace.scaleout;

import static org.assertj.core.api.Assertions.assertThatCode;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import millrace.testing.ChildProcess;
import millrace.testing.TestCertificate;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.Uuid;

/** Apache Kafka in a process of its own, as broker and KRaft controller. One listener is open and one needs TLS and SASL. */
final class Broker implements AutoCloseable {
    final String password = "p" + UUID.randomUUID().toString().replace("-", "");
    final Path certificate;

    private final int port = ChildProcess.freePort();
    private final int saslPort = ChildProcess.freePort();
    private final Path config;
    private final Path logs;
    private ChildProcess process;

    Broker(Path dir, Path logs) throws Exception {
        this.logs = logs;
        TestCertificate tls = TestCertificate.forLoopback(dir.resolve("tls"));
        certificate = tls.certificate();
        Path keyStore = Files.writeString(
                dir.resolve("broker.pem"), Files.readString(tls.key()) + Files.readString(certificate));
        int controllerPort = ChildProcess.freePort();
        config = Files.writeString(dir.resolve("broker.properties"), """
                process.roles=broker,controller
                node.id=1
                controller.quorum.voters=1@127.0.0.1:%3$d
                controller.listener.names=CONTROLLER
                listeners=OPEN://127.0.0.1:%1$d,GUARDED://127.0.0.1:%2$d,CONTROLLER://127.0.0.1:%3$d
                listener.security.protocol.map=OPEN:PLAINTEXT,GUARDED:SASL_SSL,CONTROLLER:PLAINTEXT
                inter.broker.listener.name=OPEN
                ssl.keystore.type=PEM
                ssl.keystore.location=%6$s
                sasl.enabled.mechanisms=PLAIN
                listener.name.guarded.plain.sasl.jaas.config=\
                org.apache.kafka.common.security.plain.PlainLoginModule required user_millrace="%4$s";
                log.dirs=%5$s
                auto.create.topics.enable=false
                transaction.state.log.replication.factor=1
                transaction.state.log.min.isr=1
                transaction.state.log.num.partitions=1
                log.retention.check.interval.ms=500
                log.initial.task.delay.ms=0
                """.formatted(
                        port, saslPort, controllerPort, password, dir.resolve("kafka"), keyStore));
        java("format", "kafka.tools.StorageTool", "format", "--cluster-id=" + Uuid.randomUuid(), "--config=" + config)
                .awaitSuccess();
        start();
    }

    private ChildProcess java(String name, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx512m",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path")));
        command.addAll(List.of(arguments));
        return new ChildProcess(logs, name, command);
    }

    void start() throws IOException {
        process = java("broker", "kafka.Kafka", config.toString());
        process.await(() -> assertThatCode(() -> new Socket(InetAddress.getLoopbackAddress(), port).close())
                .doesNotThrowAnyException());
    }

    String address() {
        return "127.0.0.1:" + port;
    }

    String saslAddress() {
        return "127.0.0.1:" + saslPort;
    }

    Admin admin() {
        return Admin.create(Map.of("bootstrap.servers", address(), "enable.metrics.push", "false"));
    }

    void kill() {
        process.close();
    }

    @Override
    public void close() {
        kill();
    }
}

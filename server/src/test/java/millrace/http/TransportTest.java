package millrace.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static millrace.http.FakeShape.inFile;
import static millrace.http.FakeShape.inMemory;
import static millrace.http.FakeShape.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.net.URLEncoder;
import java.net.http.HttpClient.Version;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Path;
import java.security.KeyPairGenerator;
import java.time.Duration;
import java.util.List;
import java.util.zip.GZIPInputStream;
import javax.net.ssl.SSLContext;
import millrace.error.MillraceException;
import millrace.log.Body;
import millrace.testing.TestCertificate;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The same bytes arrive whatever the protocol, the encryption, the compression and the place they are kept. */
class TransportTest extends ServerFixture {
    @TempDir
    static Path folder;

    private static HttpSettings.Tls pem;
    private static SSLContext trust;

    @BeforeAll
    static void makeCertificate() throws Exception {
        var certificate = TestCertificate.forLoopback(folder);
        pem = new HttpSettings.Tls(certificate.certificate(), certificate.key());
        trust = certificate.trust();
    }

    @ParameterizedTest
    @CsvSource({"HTTP_1_1,false", "HTTP_1_1,true", "HTTP_2,false", "HTTP_2,true"})
    void everyBodyArrivesIntact(Version version, boolean encrypted) throws Exception {
        use(version, encrypted);
        for (int count : List.of(1, 100, 600, 20_000)) {
            Body.InMemory messages = inMemory(rows(count));
            shapes.shape("memory" + count).snapshot(messages);
            shapes.shape("file" + count).snapshot(inFile(folder, messages));
            shapes.shape("file" + count).commit(100, rows(count));
            shapes.subsetJson = inFile(folder, messages);
            String file = "/v1/shape?table=file" + count;
            for (boolean gzip : List.of(false, true)) {
                boolean compressed = gzip && count > 1;
                assertBody("/v1/shape?offset=-1&table=memory" + count, version, gzip, compressed, array(rows(count)));
                assertBody(file + "&offset=-1", version, gzip, compressed, array(rows(count)));
                String changes = file + "&offset=0_0&handle=file" + count + "-1";
                assertBody(changes, version, gzip, compressed, array(rows(count), upToDate(100)));
                assertBody(
                        changes + "&subset__where=true",
                        version,
                        gzip,
                        compressed,
                        new String(messages.bytes(), UTF_8));
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"HTTP_1_1,true", "HTTP_2,false", "HTTP_2,true"})
    void theRestOfTheProtocolWorks(Version version, boolean encrypted) {
        use(version, encrypted);
        String where = "&where=" + URLEncoder.encode("é".repeat(32 << 10), UTF_8);
        for (int i = 0; i < 2; i++) { // In the upgrade, then after it.
            assertThat(get(ITEMS + "&offset=-1" + where).statusCode()).isEqualTo(200);
        }
        assertThat(get(ITEMS + where + "x".repeat(70_000)).statusCode()).isEqualTo(414);
        assertThat(send(request(ITEMS + "&offset=-1").HEAD()).body()).isEmpty();
        assertThat(post(AT_HEAD, "{\"where\":\"true\"}").body()).isEqualTo(FakeShapes.SUBSET_JSON);

        var poll = hold(AT_HEAD + "&live=true");
        var events = hold(AT_HEAD + "&live=true&live_sse=true");
        items.commit(100, rows(1));
        assertThat(poll.join().body()).isEqualTo(array(rows(1), upToDate(100)));
        eventually(() -> items.watchers() == 1);
        var last = hold(ITEMS + "&handle=items-1&offset=100_2&live=true");
        server().close();
        assertThat(events.join().body()).endsWith("data: " + upToDate(100) + "\n\n");
        assertThat(last.join().body()).isEqualTo(array(List.of(upToDate(100))));
    }

    @Test
    void aPageIsCompressedOnceForEveryEnding() throws Exception {
        items.changesOnDisk = true;
        items.commit(100, rows(1000));
        for (long lastSeen : List.of(100L, 123_456_789_012L)) {
            items.seeCommitElsewhere(lastSeen);
            assertBody(AT_HEAD, Version.HTTP_1_1, true, true, array(rows(1000), upToDate(lastSeen)));
        }
        assertThat(items.diskReads).hasValue(1);
    }

    @Test
    void gzipIsSentOnlyWhenItIsWantedAndOn() throws Exception {
        assertThat(List.of("gzip", "br, GZip;q=0.5", "deflate,gzip ; q=1")).allMatch(Gzip::isAccepted);
        assertThat(List.of("", "identity", "gzip;q=0", "gzip; q=0.000, br;q=1", "notgzip"))
                .noneMatch(Gzip::isAccepted);
        compression = false;
        items.commit(100, rows(1000));
        assertBody(AT_HEAD, Version.HTTP_1_1, true, false, array(rows(1000), upToDate(100)));
    }

    @Test
    void http2NeedsNoUpgradeAndAStreamThatStallsIsReset() throws IOException {
        sendTimeout = BRIEF;
        readTimeout = BRIEF.multipliedBy(5);
        items.snapshot(inFile(folder, inMemory(rows(20_000))));
        String path = ITEMS + "&offset=-1";
        ByteBuf frames = Unpooled.buffer();
        frames.writeMedium(0).writeByte(4).writeByte(0).writeInt(0); // SETTINGS
        frames.writeMedium(4 + path.length() + 3).writeByte(1).writeByte(5).writeInt(1); // HEADERS, ending stream 1
        frames.writeByte(0x82).writeByte(0x86).writeByte(1).writeByte(1).writeByte('x'); // GET, http, authority
        frames.writeByte(4).writeByte(path.length()).writeCharSequence(path, ISO_8859_1);
        Socket socket = connect("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frames.toString(ISO_8859_1));

        // This client never widens its window.
        var input = new DataInputStream(socket.getInputStream());
        int data = 0;
        for (int type = -1; type != 3; ) { // RST_STREAM
            int lengthAndType = input.readInt();
            type = lengthAndType & 0xff;
            data += type == 0 ? lengthAndType >>> 8 : 0;
            input.skipNBytes(5 + (lengthAndType >>> 8));
        }
        assertThat(data).isEqualTo(65_535);
        assertThat(stalledReaders()).isEqualTo(1);
        eventually(() -> gauge("connections") == 0);
    }

    @Test
    void aDrainDoesNotWaitForAHandshake() throws IOException {
        tls = pem;
        connect("");
        eventually(() -> gauge("connections") == 1);
        // Less than the handshake's own timeout.
        assertThat(server().drain()).succeedsWithin(Duration.ofSeconds(8));
    }

    @Test
    void aBadCertificateIsOneLineWithTheFix() throws Exception {
        for (String algorithm : List.of("EC", "RSA")) {
            byte[] key = KeyPairGenerator.getInstance(algorithm)
                    .generateKeyPair()
                    .getPrivate()
                    .getEncoded();
            tls = new HttpSettings.Tls(pem.certificate(), TestCertificate.writePem(folder, "PRIVATE KEY", key));
            assertThatThrownBy(this::server)
                    .isInstanceOf(MillraceException.class)
                    .hasMessageStartingWith("Cannot serve TLS");
        }
        tls = new HttpSettings.Tls(pem.certificate(), folder.resolve("absent.pem"));
        assertThatThrownBy(this::server).isInstanceOf(MillraceException.class).hasMessageContaining("absent.pem");
        tls = new HttpSettings.Tls(pem.certificate(), pem.certificate());
        assertThatThrownBy(this::server)
                .isInstanceOf(MillraceException.class)
                .hasMessageContaining("PKCS #8")
                .hasMessageNotContaining("\n");
    }

    private void use(Version version, boolean encrypted) {
        tls = encrypted ? pem : null;
        clientBuilder.version(version).sslContext(trust);
    }

    private void assertBody(String target, Version version, boolean ask, boolean compressed, String expected)
            throws Exception {
        var request = request(target).header("accept-encoding", ask ? "gzip, deflate" : "identity");
        HttpResponse<byte[]> response = client().send(request.build(), BodyHandlers.ofByteArray());
        assertThat(response.version()).isEqualTo(version);
        assertThat(header(response, "content-encoding")).isEqualTo(compressed ? "gzip" : null);
        assertThat(header(response, "vary").contains("accept-encoding")).isEqualTo(compression);
        byte[] body = compressed
                ? new GZIPInputStream(new ByteArrayInputStream(response.body())).readAllBytes()
                : response.body();
        assertThat(new String(body, UTF_8).equals(expected))
                .as("the body of %s", target)
                .isTrue();
    }
}

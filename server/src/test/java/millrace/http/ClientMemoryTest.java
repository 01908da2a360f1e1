package millrace.http;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.SocketException;
import millrace.testing.RawHttp2;
import org.junit.jupiter.api.Test;

/** Whatever a client makes the server hold is paid for while it is held. */
class ClientMemoryTest extends ServerFixture {
    private static final int HTTP2_SOCKET = Allowance.CHANNEL_BYTES + Allowance.PROTOCOL_BYTES;

    private double paid() {
        return gauge("client.memory.bytes");
    }

    @Test
    void http2HeadersArePaidForUntilTheyEnd() throws IOException {
        var client = new RawHttp2(connect("")).begin("/?" + "x".repeat(200_000));
        eventually(() -> paid() > 200_000);
        assertThat(client.end().head().status()).hasToString("200");
        eventually(() -> paid() == HTTP2_SOCKET);
    }

    @Test
    void aBodyThatIsNotSharedIsPaidForUntilItIsRead() throws IOException {
        var client = new RawHttp2(connect(""));
        int length = client.get("/metrics").head().getInt("content-length");
        assertThat(paid()).isEqualTo(HTTP2_SOCKET + Allowance.CHANNEL_BYTES + length);
    }

    @Test
    void anHttp2ClientThatAsksAndNeverReadsIsCutOff() throws IOException {
        var client = new RawHttp2(connect(""));
        try {
            for (int i = 0; i < 900; i++) {
                client.get("/", "origin", "X".repeat(20_000));
            }
        } catch (SocketException cutOff) {
            // That came before it had sent everything.
        }
        eventually(() -> gauge("connections") == 0);
        assertThat(stalledReaders()).isEqualTo(1);
    }
}

package millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;

/** An HTTP/1 client that sends and reads only when it is told to, and has little room for what it has not read. */
final class RawClient implements AutoCloseable {
    private final Socket plain = new Socket();
    private final Socket socket;

    /** With a context for TLS, it asks for the protocol by ALPN. */
    RawClient(int port, SSLContext tls, String protocol) throws IOException {
        plain.setReceiveBufferSize(4096);
        plain.setSoTimeout(60_000);
        plain.setTcpNoDelay(true);
        plain.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
        socket = tls == null ? plain : tls.getSocketFactory().createSocket(plain, "127.0.0.1", port, true);
        if (socket instanceof SSLSocket encrypted) {
            SSLParameters parameters = encrypted.getSSLParameters();
            parameters.setApplicationProtocols(new String[] {protocol});
            encrypted.setSSLParameters(parameters);
        }
    }

    Socket socket() {
        return socket;
    }

    RawClient send(String text) throws IOException {
        socket.getOutputStream().write(text.getBytes(UTF_8));
        return this;
    }

    RawClient get(String target) throws IOException {
        return send("GET " + target + " HTTP/1.1\r\nhost: test\r\n\r\n");
    }

    boolean hasAnswer() throws IOException {
        return socket.getInputStream().available() > 0;
    }

    /** The status line and the headers, or as much of them as came. */
    String head() throws IOException {
        var head = new StringBuilder();
        InputStream in = socket.getInputStream();
        for (int each; head.indexOf("\r\n\r\n", Math.max(0, head.length() - 4)) < 0 && (each = in.read()) >= 0; ) {
            head.append((char) each);
        }
        return head.toString();
    }

    /** All that comes until the server closes the connection. */
    String rest() throws IOException {
        return new String(socket.getInputStream().readAllBytes(), UTF_8);
    }

    @Override
    public void close() throws IOException {
        plain.close();
    }
}

package millrace.http;

import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http2.Http2SecurityUtil;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.ApplicationProtocolConfig.Protocol;
import io.netty.handler.ssl.ApplicationProtocolConfig.SelectedListenerFailureBehavior;
import io.netty.handler.ssl.ApplicationProtocolConfig.SelectorFailureBehavior;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SupportedCipherSuiteFilter;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.net.ssl.SSLException;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;

/** Turns the operator's PEM files into a TLS context. */
public final class Certificates {
    private Certificates() {}

    /** {@code protocols} are offered by ALPN. */
    public static SslContext load(HttpSettings.Tls tls, String... protocols) {
        for (Path file : List.of(tls.certificate(), tls.key())) {
            if (!Files.isReadable(file)) {
                throw new MillraceException(
                        ErrorCode.MISCONFIGURED,
                        "Cannot read %s for TLS. Check its path and its permissions.".formatted(file));
            }
        }
        SslContext context = parse(tls, protocols);
        rehearse(context, tls);
        return context;
    }

    private static SslContext parse(HttpSettings.Tls tls, String... protocols) {
        try {
            return SslContextBuilder.forServer(
                            tls.certificate().toFile(), tls.key().toFile())
                    .ciphers(Http2SecurityUtil.CIPHERS, SupportedCipherSuiteFilter.INSTANCE)
                    .applicationProtocolConfig(new ApplicationProtocolConfig(
                            Protocol.ALPN,
                            SelectorFailureBehavior.NO_ADVERTISE,
                            SelectedListenerFailureBehavior.ACCEPT,
                            protocols))
                    .build();
        } catch (SSLException | IllegalArgumentException e) {
            throw new MillraceException(
                    ErrorCode.MISCONFIGURED,
                    ("Cannot serve TLS (%s). Give a PEM certificate chain and an unencrypted PKCS #8 key;"
                                    + " `openssl pkcs8 -topk8 -nocrypt` converts other keys.")
                            .formatted(e.getMessage()));
        }
    }

    /** Shakes hands in memory. Otherwise another certificate's key would show only as every client failing. */
    private static void rehearse(SslContext context, HttpSettings.Tls tls) {
        var server = new EmbeddedChannel(context.newHandler(PayloadStore.ALLOCATOR));
        var client = new EmbeddedChannel();
        try {
            // Who issued the certificate is for real clients to judge.
            SslHandler handshake = SslContextBuilder.forClient()
                    .trustManager(InsecureTrustManagerFactory.INSTANCE)
                    .endpointIdentificationAlgorithm(null)
                    .build()
                    .newHandler(PayloadStore.ALLOCATOR);
            client.pipeline().addLast(handshake);
            while (!client.outboundMessages().isEmpty()) {
                relay(client, server);
                relay(server, client);
            }
        } catch (SSLException | DecoderException e) {
            throw new MillraceException(
                    ErrorCode.MISCONFIGURED,
                    "Cannot serve TLS: the key in %s does not fit the first certificate in %s. Give a matching pair."
                            .formatted(tls.key(), tls.certificate()));
        } finally {
            client.finishAndReleaseAll();
            server.finishAndReleaseAll();
        }
    }

    private static void relay(EmbeddedChannel from, EmbeddedChannel to) {
        while (!from.outboundMessages().isEmpty()) {
            to.writeInbound(from.<Object>readOutbound());
        }
    }
}

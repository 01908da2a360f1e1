package millrace.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** A self-signed certificate for 127.0.0.1, as PEM files and as a key store. */
public record TestCertificate(Path certificate, Path key, KeyStore keyStore) {
    private static final String PASSWORD = "password";

    public static TestCertificate forLoopback(Path folder) throws Exception {
        Path store = Files.createDirectories(folder).resolve("store.p12");
        var command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "keytool").toString()));
        command.addAll(List.of("-genkeypair -keyalg EC -alias a -dname CN=test -ext san=ip:127.0.0.1".split(" ", -1)));
        command.addAll(List.of("-storepass", PASSWORD, "-keystore", store.toString()));
        assertThat(new ProcessBuilder(command).start().waitFor()).isZero();
        KeyStore keys = KeyStore.getInstance(store.toFile(), PASSWORD.toCharArray());
        return new TestCertificate(
                writePem(folder, "CERTIFICATE", keys.getCertificate("a").getEncoded()),
                writePem(
                        folder,
                        "PRIVATE KEY",
                        keys.getKey("a", PASSWORD.toCharArray()).getEncoded()),
                keys);
    }

    /** For a client that trusts this certificate alone. */
    public SSLContext trust() throws GeneralSecurityException {
        var managers = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        managers.init(keyStore);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, managers.getTrustManagers(), null);
        return context;
    }

    public static Path writePem(Path folder, String label, byte[] der) throws IOException {
        return Files.writeString(
                Files.createTempFile(folder, "tls", ".pem"),
                "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n"
                        .formatted(label, Base64.getMimeEncoder().encodeToString(der)));
    }
}

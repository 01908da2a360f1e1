package millrace.region.relay;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import millrace.pgwire.Backend;
import millrace.pgwire.Fields;
import millrace.pgwire.Message;
import millrace.types.Bytes;

/** The server's side of SCRAM-SHA-256 (RFC 5802), so that neither end gives the password away to the other. */
final class Scram {
    private static final int CONTINUE = 11;
    private static final int FINAL = 12;
    private static final int MAX_BYTES = 1024;
    private static final Pattern FIRST = Pattern.compile("[ny],,(n=[^,]*,r=([^,]+))");
    private static final Pattern PROOF = Pattern.compile("(c=[^,]*,r=([^,]+)),p=([A-Za-z0-9+/]{43}=)");
    private static final SecureRandom RANDOM = new SecureRandom();

    private Scram() {}

    /** Whether the client knows the password. That is random, so one iteration of hashing is as good as many. */
    static boolean verify(DataInputStream input, OutputStream output, String password) throws IOException {
        Fields initial = exchange(input, output, Backend.authenticationSasl("SCRAM-SHA-256"));
        initial.string();
        initial.int32();
        Matcher first = FIRST.matcher(rest(initial));
        if (!first.matches()) {
            return false;
        }
        byte[] salt = random();
        String nonce = first.group(2) + encode(random());
        String challenge = "r=%s,s=%s,i=1".formatted(nonce, encode(salt));
        Matcher last = PROOF.matcher(rest(exchange(input, output, Backend.authentication(CONTINUE, challenge))));
        if (!last.matches() || !last.group(2).equals(nonce)) {
            return false;
        }
        byte[] transcript =
                String.join(",", first.group(1), challenge, last.group(1)).getBytes(UTF_8);
        byte[] salted =
                hmac(password.getBytes(UTF_8), new Bytes(32).add(salt).addInt(1).toArray());
        byte[] key = hmac(salted, "Client Key".getBytes(UTF_8));
        byte[] proof = hmac(sha256(key), transcript);
        for (int i = 0; i < proof.length; i++) {
            proof[i] ^= key[i];
        }
        if (!MessageDigest.isEqual(proof, Base64.getDecoder().decode(last.group(3)))) {
            return false;
        }
        byte[] signature = hmac(hmac(salted, "Server Key".getBytes(UTF_8)), transcript);
        output.write(Backend.authentication(FINAL, "v=" + encode(signature)).bytes());
        return true;
    }

    private static Fields exchange(DataInputStream input, OutputStream output, Message request) throws IOException {
        output.write(request.bytes());
        output.flush();
        return Message.read(input, MAX_BYTES).body();
    }

    private static String rest(Fields body) {
        int length = body.remaining();
        return new String(body.array(), body.skip(length), length, UTF_8);
    }

    private static byte[] random() {
        byte[] bytes = new byte[18];
        RANDOM.nextBytes(bytes);
        return bytes;
    }

    private static String encode(byte[] bytes) {
        return Base64.getEncoder().encodeToString(bytes);
    }

    static byte[] sha256(byte[] bytes) {
        try {
            return MessageDigest.getInstance("SHA-256").digest(bytes);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private static byte[] hmac(byte[] key, byte[] data) {
        try {
            Mac mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(key, "HmacSHA256"));
            return mac.doFinal(data);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }
}

package millrace.pgwire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static millrace.pgwire.Message.addInt16;
import static millrace.pgwire.Message.addString;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import millrace.types.Bytes;
import org.jspecify.annotations.Nullable;

/** The messages that a server sends. */
public final class Backend {
    public static final Message PORTAL_SUSPENDED = Message.empty('s');
    public static final Message PARSE_COMPLETE = Message.empty('1');
    public static final Message BIND_COMPLETE = Message.empty('2');
    public static final Message NO_DATA = Message.empty('n');

    private static final int TEXT_OID = 25;
    private static final int SASL = 10;

    private Backend() {}

    /** {@code 'Z' length status} */
    public static Message readyForQuery(char status) {
        return Message.of('Z', new Bytes(1).add(status));
    }

    /** {@code 'C' length tag} */
    public static Message commandComplete(String tag) {
        return Message.of('C', addString(new Bytes(32), tag));
    }

    /** {@code 'H' length 0 count 0*}, which is text. */
    public static Message copyOutResponse(int columns) {
        return Message.of('H', addInt16(new Bytes(16).add(0), columns).add(new byte[2 * columns]));
    }

    /** {@code 'R' length 10 mechanism* NUL} */
    public static Message authenticationSasl(String mechanism) {
        return Message.of('R', addString(new Bytes(32).addInt(SASL), mechanism).add(0));
    }

    /** {@code 'R' length step data} */
    public static Message authentication(int step, String data) {
        return Message.of('R', new Bytes(64).addInt(step).add(data));
    }

    /** {@code 'S' length name value} */
    public static Message parameterStatus(String name, String value) {
        return Message.of('S', addString(addString(new Bytes(64), name), value));
    }

    /** {@code 'K' length pid secret} */
    public static Message backendKeyData(long key) {
        return Message.of('K', new Bytes(Long.BYTES).addLong(key));
    }

    /** A RowDescription of one column of text. */
    public static Message textColumn(String name) {
        Bytes body = addString(new Bytes(32).addShort(1), name).addInt(0).addShort(0);
        return Message.of('T', body.addInt(TEXT_OID).addShort(-1).addInt(-1).addShort(0));
    }

    /** A DataRow of one value. */
    public static Message textRow(String value) {
        Bytes body = new Bytes(value.length() + 8).addShort(1);
        Message.addValue(body, value);
        return Message.of('D', body);
    }

    /** An ErrorResponse that ends the statement. */
    public static Message error(String sqlState, String text) {
        return report('E', "ERROR", sqlState, text);
    }

    /** An ErrorResponse that ends the connection. */
    public static Message fatal(String sqlState, String text) {
        return report('E', "FATAL", sqlState, text);
    }

    public static Message notice(String sqlState, String text) {
        return report('N', "NOTICE", sqlState, text);
    }

    /** {@code type length (code text)* NUL} */
    private static Message report(char type, String severity, String sqlState, String text) {
        var body = new Bytes(128);
        addString(body.add('S'), severity);
        addString(body.add('V'), severity);
        addString(body.add('C'), sqlState);
        addString(body.add('M'), text.replace('\0', '?'));
        return Message.of(type, body.add(0));
    }

    /** One field of an ErrorResponse, such as {@code 'C'} for its SQLSTATE. Empty if it has none. */
    public static String errorField(Message error, char wanted) {
        Fields body = error.body();
        for (char code = body.byte1(); code != 0; code = body.byte1()) {
            String value = body.string();
            if (code == wanted) {
                return value;
            }
        }
        return "";
    }

    /** The same ErrorResponse, but for one field. Others keep their bytes, which are in the client's encoding. */
    public static Message withErrorField(Message error, char field, String value) {
        var out = new Bytes(error.bytes().length);
        Fields body = error.body();
        for (char code = body.byte1(); code != 0; code = body.byte1()) {
            int start = body.skip(0);
            body.name();
            if (code == field) {
                addString(out.add(code), value);
            } else {
                out.add(code).add(body.array(), start, body.skip(0) - start);
            }
        }
        return Message.of('E', out.add(0));
    }

    /** An ErrorResponse with one more field. */
    public static Message withNewErrorField(Message error, char field, String value) {
        byte[] bytes = error.bytes();
        var out =
                new Bytes(bytes.length + 16).add(bytes, Message.HEADER_BYTES, bytes.length - Message.HEADER_BYTES - 1);
        return Message.of('E', addString(out.add(field), value).add(0));
    }

    /** Reads a DataRow in text. */
    public static List<@Nullable String> dataRow(Message row) {
        return values(row.body());
    }

    /** Reads a count and so many values in text, as a DataRow or a Bind has them. */
    public static List<@Nullable String> values(Fields body) {
        List<@Nullable String> values = new ArrayList<>();
        for (int left = body.count(); left > 0; left--) {
            byte[] value = body.value();
            values.add(value == null ? null : new String(value, UTF_8));
        }
        return values;
    }

    /** Reads the types' OIDs from a RowDescription: {@code count (name table column type size modifier format)*}. */
    public static int[] columnTypes(Message description) {
        Fields body = description.body();
        int[] types = new int[body.count()];
        for (int i = 0; i < types.length; i++) {
            body.name();
            body.skip(Integer.BYTES + Short.BYTES);
            types[i] = body.int32();
            body.skip(Short.BYTES + Integer.BYTES + Short.BYTES);
        }
        return types;
    }

    /** Reads a ParameterDescription: {@code count type*}. */
    public static int[] parameterTypes(Message description) {
        Fields body = description.body();
        int[] types = new int[body.count()];
        Arrays.setAll(types, _ -> body.int32());
        return types;
    }
}

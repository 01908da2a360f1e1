package millrace.pgwire;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static millrace.pgwire.Message.addInt16;
import static millrace.pgwire.Message.addString;

import java.util.List;
import millrace.types.Bytes;
import org.jspecify.annotations.Nullable;

/** The messages of the extended query protocol that a client sends. Names are as {@link Fields#name} reads them. */
public final class Frontend {
    public static final Message SYNC = Message.empty('S');
    public static final Message FLUSH = Message.empty('H');
    public static final Message COPY_DONE = Message.empty('c');

    public static final char STATEMENT = 'S';
    public static final char PORTAL = 'P';

    private Frontend() {}

    /** {@code 'Q' length sql} */
    public static Message query(String sql) {
        return Message.of('Q', addString(new Bytes(sql.length() + 1), sql));
    }

    /** Leaves the parameters' types to Postgres. */
    public static Message parse(String statement, String sql) {
        return parse(statement, sql, List.of());
    }

    /** {@code 'P' length statement sql count type*} */
    public static Message parse(String statement, String sql, List<Integer> types) {
        Bytes body = addInt16(addString(named(new Bytes(sql.length() + 64), statement), sql), types.size());
        types.forEach(body::addInt);
        return Message.of('P', body);
    }

    /** {@code 'B' length portal statement 0 count (length value)* 0}, which is text both ways. */
    public static Message bind(String portal, String statement, List<? extends @Nullable String> parameters) {
        Bytes body = addInt16(addInt16(named(named(new Bytes(128), portal), statement), 0), parameters.size());
        for (String parameter : parameters) {
            Message.addValue(body, parameter);
        }
        return Message.of('B', addInt16(body, 0));
    }

    /** {@code 'D' length kind name} */
    public static Message describe(char kind, String name) {
        return Message.of('D', named(new Bytes(32).add(kind), name));
    }

    /** {@code 'E' length portal 0}, which asks for every row. */
    public static Message execute(String portal) {
        return execute(portal, 0);
    }

    public static Message execute(String portal, int maxRows) {
        return Message.of('E', named(new Bytes(32), portal).addInt(maxRows));
    }

    /** {@code 'C' length kind name} */
    public static Message close(char kind, String name) {
        return Message.of('C', named(new Bytes(32).add(kind), name));
    }

    /** Requests that run a statement under a name, and leave nothing behind. The first tidies up after any that failed. */
    public static List<Message> running(String name, String sql) {
        return List.of(
                close(STATEMENT, name),
                parse(name, sql),
                bind(name, name, List.of()),
                close(STATEMENT, name),
                execute(name),
                close(PORTAL, name));
    }

    private static Bytes named(Bytes body, String name) {
        return body.add(name.getBytes(ISO_8859_1)).add(0);
    }
}

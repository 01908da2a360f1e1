package millrace.region.rewrite;

import static java.nio.charset.StandardCharsets.UTF_8;

import millrace.region.topology.RegionCatalog;
import millrace.region.topology.SharedTable;
import millrace.sql.Names;

/** Tells in one pass, without lexing or allocating, that a text has nothing to rewrite. It errs towards yes. */
final class WordFilter {
    static final int REGIONAL_TABLE = 1;
    static final int REMOTE_TABLE = 2;
    static final int READ = 4;
    static final int WRITE = 8;
    static final int CONFLICT = 16;

    /** Postgres truncates names, so a name this long may be written in many ways. */
    private static final int LONG_NAME_BYTES = 60;

    private final byte[] flagsByHash = new byte[1 << 16];
    private int always;

    WordFilter(RegionCatalog catalog) {
        catalog.tables().forEach(table -> add(table.name().name(), REGIONAL_TABLE));
        for (SharedTable table : catalog.shared()) {
            if (!table.local()) {
                add(table.name().name(), REMOTE_TABLE);
            }
        }
        add("select", READ);
        add("delete", READ);
        add("update", WRITE);
        add("merge", WRITE);
        add("conflict", CONFLICT);
    }

    private void add(String name, int flag) {
        String longest = "";
        for (String word : Names.fold(name).split("[^\\w\\P{ASCII}]", -1)) {
            longest = word.length() > longest.length() ? word : longest;
        }
        if (longest.isEmpty() || name.getBytes(UTF_8).length >= LONG_NAME_BYTES) {
            always |= flag;
        } else {
            flagsByHash[(char) longest.hashCode()] |= (byte) flag;
        }
    }

    /** The flags of the kinds of words that the text may have. */
    int scan(String sql) {
        int flags = always;
        int hash = 0;
        for (int at = 0; at < sql.length(); at++) {
            char c = sql.charAt(at);
            if (c >= 'A' && c <= 'Z') {
                hash = 31 * hash + c - 'A' + 'a';
            } else if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_' || c >= 0x80) {
                hash = 31 * hash + c;
            } else {
                flags |= flagsByHash[(char) hash];
                hash = 0;
            }
        }
        return flags | flagsByHash[(char) hash];
    }
}

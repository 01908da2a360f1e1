package millrace.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import millrace.types.Bytes;

/**
 * The store's keys. Numbers are big-endian and never negative, so keys sort as their numbers do.
 *
 * <pre>
 * 'r' name                    a record of the engine's
 * 's' log                     a sealed log: its snapshot's chunks and its owner's definition
 * 'u' log                     a log that has written data but is not sealed
 * 'h' log                     the history of a log that was compacted, which replaces the chunks in 's'
 * 'd' log 'b' position op     a block of messages, under its last offset
 * 'd' log 'i'                 the last chunk of the snapshot, if it is small
 * 'd' log 'i' base            likewise for a compaction's snapshot
 * 'd' log 'm'                 how far its tallies have got
 * 'd' log 'n'                 its owner's note
 * 'd' log 't' digest          a tally
 * 'j' journal                 its name
 * 'd' journal 'p' number      a page of its entries
 * </pre>
 */
final class Keys {
    static final char RECORD = 'r';
    static final char SEALED = 's';
    static final char UNSEALED = 'u';
    static final char HISTORY = 'h';
    static final char JOURNAL = 'j';
    private static final char DATA = 'd';

    private Keys() {}

    static byte[] prefix(char kind) {
        return new byte[] {(byte) kind};
    }

    static byte[] record(String name) {
        return new Bytes(16).add(RECORD).add(name).toArray();
    }

    static String recordName(byte[] key) {
        return new String(key, 1, key.length - 1, UTF_8);
    }

    static byte[] of(char kind, long log) {
        return new Bytes(9).add(kind).addLong(log).toArray();
    }

    static long logOf(byte[] key) {
        return Bytes.longAt(key, 1);
    }

    /** Precedes all of a log's data, and follows all the data of the log before. */
    static byte[] dataStart(long log) {
        return of(DATA, log);
    }

    static byte[] blocks(long log) {
        return data(log, 'b').toArray();
    }

    static byte[] block(long log, LogOffset last) {
        return data(log, 'b').addLong(last.position()).addLong(last.op()).toArray();
    }

    /** Follows the key of a block that ends at an offset, and precedes those of all later blocks. */
    static byte[] blockAfter(long log, LogOffset offset) {
        return new Bytes(27).add(block(log, offset)).add(0).toArray();
    }

    static byte[] inlineChunk(long log, long base) {
        return (base == 0 ? data(log, 'i') : data(log, 'i').addLong(base)).toArray();
    }

    static byte[] note(long log) {
        return data(log, 'n').toArray();
    }

    static byte[] pages(long journal) {
        return data(journal, 'p').toArray();
    }

    static byte[] page(long journal, int number) {
        return data(journal, 'p').addInt(number).toArray();
    }

    static byte[] tallyMark(long log) {
        return data(log, 'm').toArray();
    }

    static byte[] tally(long log, Tallies.Digest digest) {
        return data(log, 't').addLong(digest.high()).addLong(digest.low()).toArray();
    }

    private static Bytes data(long log, char part) {
        return new Bytes(26).add(DATA).addLong(log).add(part);
    }
}

package millrace.log;

import java.nio.ByteBuffer;
import java.util.Arrays;
import millrace.types.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * A run of one log's messages that has not been stored yet. It never spans the end of a chunk.
 *
 * <p>It holds references, so a message that goes to many logs exists once. It only grows, under its log's lock, so a
 * {@link #view} taken under that lock can be read outside it.
 */
final class Block {
    /** Roughly what a message costs here beside its own bytes. */
    static final int OVERHEAD_BYTES = 48;

    /** Two for each message. */
    private byte[][] parts = new byte[4][];
    /** A position and an op for each message. */
    private long[] offsets = new long[4];

    /** The log's next block. Guarded by the log's lock. */
    @Nullable
    Block next;

    private int count;
    private int bytes;
    private Tip tip = Tip.EMPTY;
    private boolean frozen;

    void add(long position, long op, byte[] start, byte[] finish) {
        if (2 * count == parts.length) {
            parts = Arrays.copyOf(parts, 4 * count);
            offsets = Arrays.copyOf(offsets, 4 * count);
        }
        parts[2 * count] = start;
        parts[2 * count + 1] = finish;
        offsets[2 * count] = position;
        offsets[2 * count + 1] = op;
        count++;
        bytes += start.length + finish.length;
    }

    int bytes() {
        return bytes;
    }

    boolean isFrozen() {
        return frozen;
    }

    /** Ends the block, noting how its log stands after it. */
    void freeze(Tip tip) {
        this.tip = tip;
        frozen = true;
    }

    Tip tip() {
        return tip;
    }

    Run view() {
        return new View(parts, offsets, count, frozen && tip.chunkBytes() == 0);
    }

    /** Writes the form that {@link StoredBlock} reads. */
    void writeTo(Bytes out) {
        for (int part = 0; part < 2 * count; part++) {
            out.add(parts[part]);
        }
        int end = 0;
        for (int i = 0; i < count; i++) {
            end += parts[2 * i].length + parts[2 * i + 1].length;
            out.addLong(offsets[2 * i]).addLong(offsets[2 * i + 1]).addInt(end);
        }
        tip.settled().addTo(tip.written().addTo(out));
        out.addLong(tip.committed().position())
                .addLong(tip.committed().op())
                .addLong(tip.chunkBytes())
                .addInt(count | StoredBlock.MEASURED);
    }

    private static final class View implements Run {
        private final byte[][] parts;
        private final long[] offsets;
        private final int count;
        private final boolean endsChunk;

        View(byte[][] parts, long[] offsets, int count, boolean endsChunk) {
            this.parts = parts;
            this.offsets = offsets;
            this.count = count;
            this.endsChunk = endsChunk;
        }

        @Override
        public int count() {
            return count;
        }

        @Override
        public LogOffset offset(int message) {
            return new LogOffset(offsets[2 * message], offsets[2 * message + 1]);
        }

        @Override
        public boolean endsChunk() {
            return endsChunk;
        }

        @Override
        public int bytes(int from, int to) {
            int total = 0;
            for (int part = 2 * from; part < 2 * to; part++) {
                total += parts[part].length;
            }
            return total;
        }

        @Override
        public void copy(int from, int to, ByteBuffer out) {
            for (int part = 2 * from; part < 2 * to; part++) {
                out.put(parts[part]);
            }
        }
    }
}

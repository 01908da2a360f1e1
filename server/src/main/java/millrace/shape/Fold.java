package millrace.shape;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import millrace.log.Compaction;
import millrace.log.Tallies;
import millrace.types.Bytes;

/**
 * Reduces messages to the rows that they leave, in bounded memory.
 *
 * <p>Once the rows outgrow it, they and all later messages are dealt to scratch files by key, and each file is then
 * folded alone. That is sound because a row's fate depends only on its own messages and on the events, which every
 * file gets.
 */
final class Fold implements Closeable {
    private static final int PART_BITS = 4;
    private static final int PARTS = 1 << PART_BITS;

    private final boolean tagged;
    private final Path scratch;
    private final long memoryBytes;
    /** How many times its keys have been dealt already. */
    private final int depth;

    private final List<Path> files = new ArrayList<>();
    private final List<Writer> parts = new ArrayList<>();
    private FoldedRows rows;

    Fold(boolean tagged, Path scratch, long memoryBytes, int depth) {
        this.tagged = tagged;
        this.scratch = scratch;
        this.memoryBytes = memoryBytes;
        this.depth = depth;
        rows = new FoldedRows(tagged);
    }

    void add(StoredMessage message) throws IOException {
        if (!parts.isEmpty()) {
            deal(message);
            return;
        }
        rows.apply(message);
        if (rows.heapBytes() > memoryBytes && rows.count() > 1 && depth < Long.SIZE / PART_BITS) {
            for (int part = 0; part < PARTS; part++) {
                files.add(Files.createTempFile(scratch, "fold", ""));
                parts.add(Files.newBufferedWriter(files.getLast(), ISO_8859_1));
            }
            rows.writeTo(insert -> deal(new StoredMessage(insert)));
            rows = new FoldedRows(tagged);
        }
    }

    private void deal(StoredMessage message) throws IOException {
        for (Writer part : message.key.isEmpty() ? parts : List.of(partOf(message.key))) {
            part.append(message.text).append('\n');
        }
    }

    private Writer partOf(String key) {
        long hash = Tallies.Digest.of(new Bytes(key.length()).add(key)).low();
        return parts.get((int) (hash >>> (depth * PART_BITS)) & (PARTS - 1));
    }

    /** Gives an insert for each row. */
    void writeTo(Compaction.Sink sink) throws IOException {
        rows.writeTo(sink);
        for (int part = 0; part < parts.size(); part++) {
            if (Thread.currentThread().isInterrupted()) {
                throw new InterruptedIOException("the engine is stopping");
            }
            parts.get(part).close();
            try (var inner = new Fold(tagged, scratch, memoryBytes, depth + 1);
                    BufferedReader lines = Files.newBufferedReader(files.get(part), ISO_8859_1)) {
                for (String line; (line = lines.readLine()) != null; ) {
                    inner.add(new StoredMessage(line));
                }
                inner.writeTo(sink);
            }
            Files.delete(files.get(part));
        }
    }

    @Override
    public void close() throws IOException {
        for (Path file : files) {
            Files.deleteIfExists(file);
        }
        for (Writer part : parts) {
            try {
                part.close();
            } catch (IOException e) {
                // On a full disk each fails to flush what is no longer wanted, and the rest must still be closed.
            }
        }
    }
}

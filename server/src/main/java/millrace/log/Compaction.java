package millrace.log;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.InterruptedIOException;
import java.nio.file.Files;

/**
 * The making of a log's next snapshot from its present one and the transactions that are stored.
 *
 * <p>It reads only what is durable, so it needs nothing of the engine, and no replay can contradict it. Readers see
 * the result once that is durable too. Until then a crash leaves only files, which recovery removes.
 *
 * <p>One thread uses it: the one that uses {@link Upkeep}.
 */
public final class Compaction implements AutoCloseable {
    /** Takes a message and the comma after it, with one character for each byte. */
    @FunctionalInterface
    public interface Sink {
        void accept(String message) throws IOException;
    }

    private final LogStore store;
    private final Log log;
    private final Generation from;
    private final Tip through;
    private final SnapshotWriter writer;

    Compaction(LogStore store, Log log, Generation from, Tip through) {
        this.store = store;
        this.log = log;
        this.from = from;
        this.through = through;
        writer = new SnapshotWriter(store, log, base());
    }

    private long base() {
        return through.committed().position();
    }

    /** Gives the rows of the present snapshot, and then the message that ends it. */
    public void readSnapshot(Sink sink) throws IOException {
        for (int number = 0; number < from.chunks().size(); number++) {
            readChunk(number, sink);
        }
    }

    /** Gives only the chunk that has the message which ends the present snapshot. */
    public void readLastChunk(Sink sink) throws IOException {
        readChunk(from.chunks().size() - 1, sink);
    }

    private void readChunk(int number, Sink sink) throws IOException {
        Page page =
                store.chunks().read(log.id(), from.base(), number, from.chunks().get(number));
        try (InputStream in = switch (page.messages()) {
                    case Body.InMemory body -> new ByteArrayInputStream(body.bytes());
                    case Body.InFile body -> Files.newInputStream(body.path());
                };
                var lines = new BufferedReader(new InputStreamReader(in, ISO_8859_1))) {
            for (String line; (line = lines.readLine()) != null; ) {
                sink.accept(line);
            }
        }
        requireWanted();
    }

    /** Gives the messages since, through the last transaction that was stored whole. */
    public void readChanges(Sink sink) throws IOException {
        for (LogOffset at = from.end(); through.committed().isAfter(at); ) {
            requireWanted();
            StoredBlock block = store.blockAfter(log, at);
            if (block == null) {
                throw new StorageException(StorageException.Kind.DAMAGED, "messages are missing");
            }
            int end = block.countThrough(through.committed());
            for (int message = block.countThrough(at); message < end; message++) {
                sink.accept(block.text(message));
            }
            at = block.offset(block.count() - 1);
        }
    }

    private void requireWanted() throws InterruptedIOException {
        if (!log.isOpen() || Thread.currentThread().isInterrupted()) {
            throw new InterruptedIOException("the log is no longer in use");
        }
    }

    /** Takes the new snapshot, up to and including its last message. */
    public SnapshotWriter writer() {
        return writer;
    }

    /** Has new readers start from the new snapshot. It does nothing if the log was dropped meanwhile. */
    public void commit() throws IOException {
        SnapshotWriter.Finished snapshot = writer.finish();
        History next = log.history().with(new Generation(base(), snapshot.chunks, through.settled()));
        // A write that fails may still have reached the disk, so only recovery can tell whether the files are needed.
        writer.keep();
        boolean stored = store.rewrite(log, next, false, batch -> {
            if (snapshot.inline != null) {
                batch.put(Keys.inlineChunk(log.id(), base()), snapshot.inline);
            }
        });
        if (!stored) {
            Disk.deleteTree(store.chunks().folder(log.id(), base()));
        }
    }

    /** Discards the new snapshot, unless it was committed. */
    @Override
    public void close() throws IOException {
        writer.close();
    }
}

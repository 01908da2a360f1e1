package millrace.log;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.zip.CRC32C;
import millrace.types.Bytes;
import org.jspecify.annotations.Nullable;

/** Writes a snapshot. Readers see each chunk of a first load but the last as it closes. One thread uses it. */
public final class SnapshotWriter implements AutoCloseable {
    private static final int WRITE_BYTES = 128 * 1024;
    private static final int INLINE_BYTES = 64 * 1024;

    private final LogStore store;
    private final Log log;
    private final long base;
    private final Bytes buffer = new Bytes(512);
    private final CRC32C checksum = new CRC32C();
    private final List<Chunk> chunks = new ArrayList<>();
    private CompletableFuture<Void> synced = CompletableFuture.completedFuture(null);
    private @Nullable FileChannel file;
    private long fileBytes;
    private boolean kept;

    /** A whole snapshot, durable but for {@link LogStore#seal}. */
    public static final class Finished {
        final List<Chunk> chunks;
        final byte @Nullable [] inline;

        private Finished(List<Chunk> chunks, byte @Nullable [] inline) {
            this.chunks = List.copyOf(chunks);
            this.inline = inline;
        }
    }

    SnapshotWriter(LogStore store, Log log, long base) {
        this.base = base;
        this.store = store;
        this.log = log;
    }

    /** Takes the next message, with its separator. Call {@link #endMessage} or {@link #finish} after it. */
    public Bytes buffer() {
        return buffer;
    }

    /** Returns whether the message closed a chunk. */
    public boolean endMessage() throws IOException {
        if (fileBytes + buffer.size() >= store.chunkBytes()) {
            Chunk chunk = closeChunk();
            if (base == 0) {
                log.addChunk(chunk);
            }
            return true;
        }
        if (buffer.size() >= WRITE_BYTES) {
            drain();
        }
        return false;
    }

    /** Ends the snapshot with the message in the buffer. */
    public Finished finish() throws IOException {
        byte[] inline = file == null && buffer.size() <= INLINE_BYTES ? buffer.toArray() : null;
        if (inline == null) {
            closeChunk();
        }
        if (!chunks.isEmpty()) {
            sync(store.chunks().folder(log.id(), base));
            sync(store.chunks().root());
        }
        if (inline != null) {
            chunks.add(new Chunk(inline.length, 0, true, true));
        }
        try {
            synced.join();
        } catch (CompletionException e) {
            throw new IOException(
                    e.getCause() == null ? e.getMessage() : e.getCause().getMessage(), e);
        }
        return new Finished(chunks, inline);
    }

    private FileChannel drain() throws IOException {
        if (file == null) {
            Files.createDirectories(store.chunks().folder(log.id(), base));
            file = FileChannel.open(store.chunks().file(log.id(), base, chunks.size()), CREATE_NEW, WRITE);
        }
        Disk.write(file, buffer.array(), buffer.size());
        checksum.update(buffer.array(), 0, buffer.size());
        fileBytes += buffer.size();
        buffer.truncate(0);
        return file;
    }

    private Chunk closeChunk() throws IOException {
        drain().close();
        sync(store.chunks().file(log.id(), base, chunks.size()));
        var chunk = new Chunk(fileBytes, (int) checksum.getValue(), false, true);
        chunks.add(chunk);
        file = null;
        fileBytes = 0;
        checksum.reset();
        return chunk;
    }

    /** Syncs behind the load, so that the disk and Postgres work at the same time. */
    private void sync(Path path) {
        synced = synced.thenRunAsync(
                () -> {
                    try {
                        store.disk().sync(path);
                    } catch (IOException e) {
                        throw new CompletionException(e);
                    }
                },
                store.syncer());
    }

    /** Notes that the log has been sealed, so that its files are no longer this writer's. */
    public void keep() {
        kept = true;
    }

    /** Discards the snapshot, unless it is kept. */
    @Override
    public void close() throws IOException {
        if (file != null) {
            file.close();
        }
        if (!kept) {
            if (base == 0) {
                log.end(Log.State.GONE);
            }
            Disk.deleteTree(store.chunks().folder(log.id(), base));
        }
    }
}

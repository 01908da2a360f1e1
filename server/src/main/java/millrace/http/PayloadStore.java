package millrace.http;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.PooledByteBufAllocator;
import java.io.EOFException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes payloads, and bounds the space they hold.
 *
 * <p>A slow reader keeps its payload after the cache has let go of it. So large payloads, cached or not, share twice
 * the cache's size in memory. Past that they go to temporary files, and when those are full too the request is refused.
 */
final class PayloadStore {
    static final ByteBufAllocator ALLOCATOR = PooledByteBufAllocator.DEFAULT;

    /** The most that always stays in memory, and so the most that an event loop may store. */
    static final int SMALL_BYTES = 64 << 10;

    private static final Logger LOG = LoggerFactory.getLogger(PayloadStore.class);
    private static final long MAX_SPILLED_BYTES = 4L << 30;

    private final Limit memory;
    private final Limit spilled = new Limit(MAX_SPILLED_BYTES);
    private final Workers workers;

    PayloadStore(long cacheBytes, Workers workers) {
        this.memory = new Limit(2 * cacheBytes);
        this.workers = workers;
    }

    long memoryBytes() {
        return memory.used();
    }

    long spilledBytes() {
        return spilled.used();
    }

    /** Makes a payload of a buffer's bytes. The caller still releases the buffer. May block unless it is small. */
    Payload keep(ByteBuf buffer) {
        int length = buffer.readableBytes();
        if (length <= SMALL_BYTES) {
            memory.take(length);
        } else if (!memory.tryTake(length)) {
            try {
                return spill(buffer);
            } catch (IOException e) {
                LOG.warn("Cannot keep a response in a temporary file: {}", e.toString());
                throw Workers.overloaded();
            }
        }
        buffer.capacity(length).retain();
        return new Payload.InMemory(buffer, () -> {
            buffer.release();
            memory.giveBack(length);
        });
    }

    /** Makes a payload of a file's first bytes. Blocks. */
    Payload open(Path path, long length) throws IOException {
        FileChannel file = FileChannel.open(path, READ);
        try {
            if (file.size() < length) {
                throw new EOFException(path + " is shorter than its log says");
            }
            return new Payload.InFile(file, length, () -> workers.tidy(() -> close(file)));
        } catch (IOException e) {
            close(file);
            throw e;
        }
    }

    private Payload spill(ByteBuf buffer) throws IOException {
        int length = buffer.readableBytes();
        FileChannel file = FileChannel.open(Files.createTempFile("millrace-", ".page"), READ, WRITE, DELETE_ON_CLOSE);
        if (!spilled.tryTake(length)) {
            close(file);
            throw Workers.overloaded();
        }
        Payload payload = new Payload.InFile(file, length, () -> {
            workers.tidy(() -> close(file));
            spilled.giveBack(length);
        });
        try {
            while (buffer.isReadable()) {
                buffer.readBytes(file, buffer.readerIndex(), buffer.readableBytes());
            }
            return payload;
        } catch (IOException e) {
            payload.release();
            throw e;
        }
    }

    private static void close(FileChannel file) {
        try {
            file.close();
        } catch (IOException e) {
            LOG.warn("Cannot close a response's file: {}", e.toString());
        }
    }
}

package millrace.log;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Set;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/**
 * Where snapshot chunks lie: {@code <log>/<number>.json} for a first load, {@code <log>-<base>/<number>.json} for a
 * compaction's, or the key-value store for a small last one.
 */
final class ChunkFiles {
    private final Path root;
    private final KeyValueStore keyValues;

    ChunkFiles(Path root, KeyValueStore keyValues) throws IOException {
        this.root = Files.createDirectories(root);
        this.keyValues = keyValues;
    }

    Path folder(long log, long base) {
        return root.resolve(base == 0 ? Long.toString(log) : log + "-" + base);
    }

    Path file(long log, long base, int number) {
        return folder(log, base).resolve(number + ".json");
    }

    Path root() {
        return root;
    }

    Page page(long log, long base, int number, Chunk chunk) {
        return new Page(new Body.InFile(file(log, base, number), chunk.length()), new LogOffset(0, number), true);
    }

    /** As {@link #page}, but checks that the file is whole, by checksum if an earlier process wrote it, and fetches an inline chunk. */
    Page read(long log, long base, int number, Chunk chunk) {
        if (chunk.inline()) {
            byte[] bytes = keyValues.get(Keys.inlineChunk(log, base));
            if (bytes == null) {
                throw new StorageException(StorageException.Kind.DAMAGED, "a snapshot chunk is missing");
            }
            return new Page(new Body.InMemory(bytes), new LogOffset(0, number), true);
        }
        verify(file(log, base, number), chunk);
        return page(log, base, number, chunk);
    }

    private static void verify(Path path, Chunk chunk) {
        try (FileChannel file = FileChannel.open(path)) {
            var crc = new CRC32C();
            for (ByteBuffer buffer = ByteBuffer.allocate(128 * 1024);
                    !chunk.verified() && file.read(buffer.clear()) >= 0; ) {
                crc.update(buffer.flip());
            }
            if (file.size() != chunk.length() || (!chunk.verified() && (int) crc.getValue() != chunk.checksum())) {
                throw new StorageException(StorageException.Kind.DAMAGED, path + " fails its checksum");
            }
        } catch (NoSuchFileException e) {
            throw new StorageException(StorageException.Kind.DAMAGED, path + " is missing");
        } catch (IOException e) {
            throw new StorageException(StorageException.Kind.FAILED, e);
        }
    }

    /** Removes what loads and drops that a crash cut short left behind. */
    void keepOnly(Set<Path> folders) throws IOException {
        try (Stream<Path> present = Files.list(root)) {
            for (Path folder : present.filter(path -> !folders.contains(path)).toList()) {
                Disk.deleteTree(folder);
            }
        }
    }
}

package millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import millrace.log.Disk;

/**
 * A file system that a test can fill: the folder in {@code MILLRACE_SOAK_DIR}, which must be on a small one, or else a
 * tmpfs, which only root can mount.
 */
final class SmallDisk implements AutoCloseable {
    private static final long MAX_BYTES = 2L << 30;

    final Path dir;
    private final boolean mounted;

    SmallDisk(Path mountPoint) throws IOException {
        String given = System.getenv("MILLRACE_SOAK_DIR");
        mounted = given == null;
        dir = mounted ? Files.createDirectories(mountPoint) : Files.createTempDirectory(Path.of(given), "soak");
        assertThat(!mounted || run("mount", "-t", "tmpfs", "-o", "size=1g", "tmpfs", dir.toString()))
                .as("could not mount a tmpfs: run as root, or set MILLRACE_SOAK_DIR to a file system of 1 or 2 GiB")
                .isTrue();
        assertThat(Files.getFileStore(dir).getTotalSpace())
                .as("the size of the disk to fill")
                .isLessThanOrEqualTo(MAX_BYTES);
    }

    private static boolean run(String... command) throws IOException {
        return new ProcessBuilder(command).inheritIO().start().onExit().join().exitValue() == 0;
    }

    void fill() throws IOException {
        try (OutputStream ballast =
                Files.newOutputStream(dir.resolve("ballast"), StandardOpenOption.CREATE, StandardOpenOption.APPEND)) {
            for (byte[] block = new byte[1 << 20]; true; ) {
                ballast.write(block);
            }
        } catch (IOException full) {
            assertThat(full).hasMessageContaining("No space left");
        }
    }

    void free() throws IOException {
        Files.deleteIfExists(dir.resolve("ballast"));
    }

    long usedBytes() throws IOException {
        FileStore store = Files.getFileStore(dir);
        return store.getTotalSpace() - store.getUnallocatedSpace();
    }

    @Override
    public void close() throws IOException {
        if (mounted) {
            assertThat(run("umount", "--lazy", dir.toString())).isTrue();
        } else {
            Disk.deleteTree(dir);
        }
    }
}

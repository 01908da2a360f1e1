package millrace.log;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import millrace.change.Spill;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;

/** The folder that holds everything stored, locked against other processes while this is open. */
public final class DataFolder implements Spill.Factory, AutoCloseable {
    private static final int FORMAT = 2;
    private static final String FORMAT_PREFIX = "format-";
    /** Every version locks the first format's mark, so that an old process and a new one exclude each other. */
    private static final String LOCK = FORMAT_PREFIX + 1;

    /** Apart from the operator's folder, so that discarding it can never take another program's files. */
    private final Path root;

    private final FileChannel lock;

    private DataFolder(Path root, FileChannel lock) {
        this.root = root;
        this.lock = lock;
    }

    /** Fails with the fix if the folder can never be used. */
    public static void check(Path dataDir) {
        try {
            Path root = Files.createDirectories(rootOf(dataDir));
            if (!Files.isWritable(root)) {
                throw new IOException("permission denied");
            }
            requireKnownFormat(root);
        } catch (IOException e) {
            throw new MillraceException(
                    ErrorCode.MISCONFIGURED,
                    "Cannot write to %s (%s). Give --data-dir a folder that this user can write to."
                            .formatted(dataDir, e.getMessage()));
        }
    }

    /** Each format that has been written leaves a mark. It is a file's name, which no torn write can damage. */
    private static void requireKnownFormat(Path root) throws IOException {
        try (var marks = Files.newDirectoryStream(root, FORMAT_PREFIX + "*")) {
            for (Path mark : marks) {
                if (IntStream.rangeClosed(1, FORMAT).noneMatch(known -> mark.endsWith(FORMAT_PREFIX + known))) {
                    throw new MillraceException(
                            ErrorCode.MISCONFIGURED,
                            "%s was written by a newer Millrace (%s, and this one reads up to %s). Upgrade, or give --data-dir an empty folder."
                                    .formatted(root.getParent(), mark.getFileName(), FORMAT_PREFIX + FORMAT));
                }
            }
        }
    }

    private static Path rootOf(Path dataDir) {
        return dataDir.resolve("millrace");
    }

    public static DataFolder lock(Path dataDir) {
        Path root = rootOf(dataDir);
        try {
            FileChannel lock = FileChannel.open(Files.createDirectories(root).resolve(LOCK), CREATE, WRITE);
            var folder = new DataFolder(root, lock);
            try {
                folder.claim();
                return folder;
            } catch (IOException | RuntimeException e) {
                lock.close();
                throw e;
            }
        } catch (IOException e) {
            throw new StorageException(StorageException.Kind.FAILED, e);
        }
    }

    private void claim() throws IOException {
        try {
            if (lock.tryLock() != null) {
                // A newer process may have had the folder while this one waited for it.
                requireKnownFormat(root);
                // The store syncs the folder as it opens, before it writes anything in this format.
                Files.write(root.resolve(FORMAT_PREFIX + FORMAT), new byte[0]);
                Disk.deleteTree(scratch());
                Files.createDirectories(scratch());
                return;
            }
        } catch (OverlappingFileLockException heldByThisProcess) {
            throw new StorageException(StorageException.Kind.IN_USE, root + " is in use");
        }
        throw new StorageException(StorageException.Kind.IN_USE, root + " is in use by another process");
    }

    /** For files that need not outlive the process. */
    public Path scratch() {
        return root.resolve("scratch");
    }

    Path root() {
        return root;
    }

    Path store() {
        return root.resolve("store");
    }

    Path snapshots() {
        return root.resolve("snapshots");
    }

    /** Deletes every log and record. No store may be open. */
    public void discardContents() {
        try {
            // Renamed first, so that a crash cannot leave half a store to be opened.
            if (Files.exists(store())) {
                Files.move(store(), scratch().resolve("discarded"));
                Disk.REAL.sync(root);
            }
            Disk.deleteTree(scratch().resolve("discarded"));
            Disk.deleteTree(snapshots());
        } catch (IOException e) {
            throw new StorageException(StorageException.Kind.FAILED, e);
        }
    }

    @Override
    public Spill open() throws IOException {
        return new SpillFile(scratch());
    }

    @Override
    public void close() {
        try {
            lock.close();
        } catch (IOException e) {
            throw new StorageException(StorageException.Kind.FAILED, e);
        }
    }
}

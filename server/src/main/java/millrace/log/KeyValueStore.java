package millrace.log;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.CompactRangeOptions;
import org.rocksdb.CompressionType;
import org.rocksdb.InfoLogLevel;
import org.rocksdb.MutableColumnFamilyOptions;
import org.rocksdb.NativeLibraryLoader;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;
import org.rocksdb.Status;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/** Ordered keys with atomic, checksummed batches, on RocksDB. Thread-safe, even against {@link #close}. */
final class KeyValueStore implements AutoCloseable {
    private static final long MEMTABLE_BYTES = 64L << 20;
    /** Larger values go to blob files, which compaction does not rewrite at each level. */
    private static final long BLOB_BYTES = 1024;

    /** The oldest part of the blob files, from which RocksDB's own compactions move what is live. */
    private static final double USUAL_BLOB_CUTOFF = 0.25;
    /** The list of files is written afresh at this size. It grows with each flush. */
    private static final long MANIFEST_BYTES = 256 << 10;

    private static boolean libraryLoaded;

    /** Native handles must not be freed under a reader. */
    private final ReentrantReadWriteLock lifetime = new ReentrantReadWriteLock();

    private final BloomFilter bloom = new BloomFilter(10);
    private final Options options = new Options();
    private final WriteOptions synced = new WriteOptions().setSync(true);
    private final WriteOptions unsynced = new WriteOptions();
    private final CompactRangeOptions rewriting = new CompactRangeOptions()
            .setExclusiveManualCompaction(false)
            .setBottommostLevelCompaction(CompactRangeOptions.BottommostLevelCompaction.kForceOptimized);
    private final RocksDB db;
    private boolean closed;

    @FunctionalInterface
    interface Edits {
        void addTo(WriteBatch batch) throws RocksDBException;
    }

    @FunctionalInterface
    private interface Access<T extends @Nullable Object> {
        T run() throws RocksDBException;
    }

    private KeyValueStore(Path folder, boolean scratch) {
        unsynced.setDisableWAL(scratch);
        if (scratch) {
            options.setMergeOperatorName("uint64add").setAvoidFlushDuringShutdown(true);
        }
        options.setCreateIfMissing(true)
                .setWriteBufferSize(MEMTABLE_BYTES)
                .setCompressionType(CompressionType.LZ4_COMPRESSION)
                .setEnableBlobFiles(true)
                .setMinBlobSize(BLOB_BYTES)
                .setBlobCompressionType(CompressionType.LZ4_COMPRESSION)
                .setEnableBlobGarbageCollection(true)
                .setTableFormatConfig(new BlockBasedTableConfig().setFilterPolicy(bloom))
                .setAllowFAllocate(false)
                .setMaxManifestFileSize(MANIFEST_BYTES)
                .setMaxOpenFiles(512)
                .setInfoLogLevel(InfoLogLevel.WARN_LEVEL)
                .setKeepLogFileNum(2);
        try {
            db = RocksDB.open(options, folder.toString());
        } catch (RocksDBException e) {
            closeOptions();
            throw translate(e);
        }
    }

    /** @param libraryFolder takes the native library under a fixed name, so that a killed process litters nothing */
    static KeyValueStore open(Path folder, Path libraryFolder) throws IOException {
        loadLibrary(libraryFolder);
        return new KeyValueStore(Files.createDirectories(folder), false);
    }

    /** Opens a store that need not survive a crash, and in which a merge adds to a count. */
    static KeyValueStore openScratch(Path folder, Path libraryFolder) throws IOException {
        loadLibrary(libraryFolder);
        return new KeyValueStore(Files.createDirectories(folder), true);
    }

    private static synchronized void loadLibrary(Path folder) throws IOException {
        if (!libraryLoaded) {
            try {
                NativeLibraryLoader.getInstance().loadLibrary(folder.toString());
            } catch (UnsatisfiedLinkError mountedNoExec) {
                RocksDB.loadLibrary();
            }
            libraryLoaded = true;
        }
    }

    byte @Nullable [] get(byte[] key) {
        return this.<byte @Nullable []>access(() -> db.get(key));
    }

    /** Visits the entries that start with {@code prefix}, from {@code from} on, until the visitor returns false. */
    void scan(byte[] prefix, byte[] from, BiPredicate<byte[], byte[]> visitor) {
        access(() -> {
            try (RocksIterator entries = db.newIterator()) {
                for (entries.seek(from); isWithin(entries, prefix); entries.next()) {
                    if (!visitor.test(entries.key(), entries.value())) {
                        break;
                    }
                }
                entries.status();
                return true;
            }
        });
    }

    /** The value of the first entry that starts with {@code prefix} and is not before {@code from}. */
    byte @Nullable [] first(byte[] prefix, byte[] from) {
        return this.<byte @Nullable []>access(() -> {
            try (RocksIterator entries = db.newIterator()) {
                entries.seek(from);
                entries.status();
                return isWithin(entries, prefix) ? entries.value() : null;
            }
        });
    }

    /** The value of the last entry that starts with {@code prefix} and is not after {@code to}. */
    byte @Nullable [] last(byte[] prefix, byte[] to) {
        return this.<byte @Nullable []>access(() -> {
            try (RocksIterator entries = db.newIterator()) {
                entries.seekForPrev(to);
                entries.status();
                return isWithin(entries, prefix) ? entries.value() : null;
            }
        });
    }

    private static boolean isWithin(RocksIterator entries, byte[] prefix) {
        return entries.isValid() && startsWith(entries.key(), prefix);
    }

    static boolean startsWith(byte[] key, byte[] prefix) {
        return key.length >= prefix.length && Arrays.equals(key, 0, prefix.length, prefix, 0, prefix.length);
    }

    /** Applies all the edits or none. A synced write also makes every earlier one durable. */
    void write(boolean sync, int expectedBytes, Edits edits) {
        access(() -> {
            try (var batch = new WriteBatch(expectedBytes)) {
                edits.addTo(batch);
                db.write(sync ? synced : unsynced, batch);
                return true;
            }
        });
    }

    /** Writes all live data to new files and deletes the old ones. Reads and writes go on meanwhile. */
    void rewriteFiles() {
        access(() -> {
            // A blob file goes only once nothing in it is live, so all that is must move.
            setBlobCutoff(1);
            try {
                db.compactRange(db.getDefaultColumnFamily(), null, null, rewriting);
            } finally {
                setBlobCutoff(USUAL_BLOB_CUTOFF);
            }
            return true;
        });
    }

    private void setBlobCutoff(double share) throws RocksDBException {
        db.setOptions(MutableColumnFamilyOptions.builder()
                .setBlobGarbageCollectionAgeCutoff(share)
                .build());
    }

    /** Makes {@link #rewriteFiles} fail, now and from now on. */
    void cancelRewrites() {
        lifetime.readLock().lock();
        try {
            if (!closed) {
                rewriting.setCanceled(true);
            }
        } finally {
            lifetime.readLock().unlock();
        }
    }

    private <T extends @Nullable Object> T access(Access<T> access) {
        lifetime.readLock().lock();
        try {
            if (closed) {
                throw new StorageException(StorageException.Kind.FAILED, "the store is closed");
            }
            return access.run();
        } catch (RocksDBException e) {
            throw translate(e);
        } finally {
            lifetime.readLock().unlock();
        }
    }

    private static StorageException translate(RocksDBException e) {
        Status status = e.getStatus();
        boolean damaged = status != null
                && (status.getCode() != Status.Code.IOError
                        || String.valueOf(e.getMessage()).contains("No such file"));
        return new StorageException(damaged ? StorageException.Kind.DAMAGED : StorageException.Kind.FAILED, e);
    }

    @Override
    public void close() {
        lifetime.writeLock().lock();
        try {
            if (!closed) {
                closed = true;
                db.close();
                closeOptions();
            }
        } finally {
            lifetime.writeLock().unlock();
        }
    }

    private void closeOptions() {
        rewriting.close();
        synced.close();
        unsynced.close();
        options.close();
        bloom.close();
    }
}

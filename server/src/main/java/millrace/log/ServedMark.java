package millrace.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.UUID;
import millrace.change.Bookmark;
import millrace.postgres.ReplicationConnection.Slot;
import org.jspecify.annotations.Nullable;

/**
 * The furthest point of the WAL that a client may have seen. Handles outlive a failover only if the new primary has
 * everything below it.
 *
 * <p>The checkpoint cannot tell, since messages are served before they are stored. So the mark is raised before anything
 * is served, in a mapped file, which costs no system call and outlives the process. It does not outlive the machine, so
 * a mark that was still open is believed only during the same boot. One is open for each run of the stream. Thread-safe.
 *
 * <pre>
 * point (8 bytes) | closed (1 byte) | boot id | line feed | origin
 * </pre>
 */
public final class ServedMark implements AutoCloseable {
    private static final int CLOSED_AT = Long.BYTES;
    private static final int TEXT_AT = CLOSED_AT + 1;
    private static final String BOOT = bootId();

    private final Arena arena;
    private final MemorySegment mapped;
    private long point;

    private record Stored(String origin, long point) {}

    private ServedMark(Arena arena, MemorySegment mapped, long point) {
        this.arena = arena;
        this.mapped = mapped;
        this.point = point;
    }

    /** Where the system does not number its boots, each process counts as one. */
    private static String bootId() {
        try {
            return Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip();
        } catch (IOException e) {
            return UUID.randomUUID().toString();
        }
    }

    /** As {@link Slot#gapAfter}, but a new timeline must also have all that clients may have seen. */
    public static @Nullable String gapAfter(DataFolder folder, Slot slot, Bookmark read, long resumeAt) {
        String gap = slot.gapAfter(read, resumeAt);
        if (gap != null || slot.origin().equals(read.origin())) {
            return gap;
        }
        Stored stored = read(folder);
        return stored == null
                ? "the timeline is new, and no record survives of how much of the last one clients saw"
                : slot.gapBelow(stored.origin(), stored.point());
    }

    /** Call it once what is stored is known to belong to the slot's history. */
    @SuppressWarnings("MustBeClosedChecker") // The mark closes its arena.
    public static ServedMark open(DataFolder folder, Slot slot) {
        Stored stored = read(folder);
        boolean continues = stored != null && !slot.isNew() && slot.gapBelow(stored.origin(), stored.point()) == null;
        // With no record, anything that the server has may have been served.
        long point = stored != null && continues ? stored.point() : slot.walEnd();
        byte[] text = (BOOT + "\n" + slot.origin()).getBytes(UTF_8);
        byte[] bytes = ByteBuffer.allocate(TEXT_AT + text.length)
                .order(ByteOrder.nativeOrder())
                .putLong(point)
                .put(TEXT_AT, text)
                .array();
        Arena arena = Arena.ofShared();
        try {
            Path draft = Files.write(folder.scratch().resolve("served"), bytes);
            try (FileChannel file = FileChannel.open(draft, READ, WRITE)) {
                file.force(false);
                Files.move(draft, fileOf(folder), StandardCopyOption.ATOMIC_MOVE);
                Disk.REAL.sync(folder.root());
                return new ServedMark(arena, file.map(FileChannel.MapMode.READ_WRITE, 0, bytes.length, arena), point);
            }
        } catch (IOException e) {
            arena.close();
            throw new StorageException(StorageException.Kind.FAILED, e);
        }
    }

    private static Path fileOf(DataFolder folder) {
        return folder.root().resolve("served");
    }

    private static @Nullable Stored read(DataFolder folder) {
        byte[] bytes;
        try {
            bytes = Files.readAllBytes(fileOf(folder));
        } catch (IOException e) {
            return null;
        }
        if (bytes.length < TEXT_AT) {
            return null;
        }
        String[] lines = new String(bytes, TEXT_AT, bytes.length - TEXT_AT, UTF_8).split("\n", 2);
        return lines.length == 2 && (bytes[CLOSED_AT] == 1 || lines[0].equals(BOOT))
                ? new Stored(
                        lines[1],
                        ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()).getLong())
                : null;
    }

    /** Gives false if the stream has ended, in which case nothing new may be served. */
    public synchronized boolean raise(long seen) {
        if (!arena.scope().isAlive()) {
            return false;
        }
        if (seen > point) {
            point = seen;
            mapped.set(ValueLayout.JAVA_LONG, 0, seen);
        }
        return true;
    }

    @Override
    public synchronized void close() {
        try {
            mapped.force();
            mapped.set(ValueLayout.JAVA_BYTE, CLOSED_AT, (byte) 1);
            mapped.force();
        } catch (UncheckedIOException e) {
            // The mark stays open on the disk, which at worst costs a refetch.
        } finally {
            arena.close();
        }
    }
}

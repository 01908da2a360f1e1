package millrace.engine;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import millrace.shape.Shape;
import millrace.shape.ShapeRequest;
import org.jspecify.annotations.Nullable;

/** A shape, with what the requests for it share. */
final class ShapeEntry extends ReaderEntry {
    private static final CompletableFuture<Void> READABLE = CompletableFuture.completedFuture(null);

    final Shape shape;

    /** A request that is known to mean this shape, so that repeating it needs no parsing. */
    volatile @Nullable ShapeRequest spelling;
    /** A column was added, so new clients get another shape. That is for good, even if the column goes again. */
    volatile boolean superseded;

    /** Set by each request, and about once a second while a client waits. */
    volatile long lastUsedNanos = System.nanoTime();
    /** How long the store says that it has been idle, or 0. */
    volatile long storedIdleNanos;
    /** The time of use under which it is filed for eviction. */
    long filedNanos = lastUsedNanos;

    boolean loading;
    private volatile CompletableFuture<Void> readable;

    ShapeEntry(Shape shape, TrackedTable table, List<SubqueryEntry> inputs, boolean loading) {
        super(table, inputs);
        this.shape = shape;
        this.loading = loading;
        readable = loading ? new CompletableFuture<>() : READABLE;
    }

    @Override
    Shape reader() {
        return shape;
    }

    /** Completes when the first chunk can be served, or fails if the shape is dropped before. */
    CompletableFuture<Void> readable() {
        return readable;
    }

    void markReadable() {
        if (readable.complete(null)) {
            readable = READABLE;
        }
    }
}

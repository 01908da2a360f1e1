package millrace.engine;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import millrace.metrics.Heap;
import millrace.shape.ShapeRequest;
import org.jspecify.annotations.Nullable;

/**
 * Requests that are known to mean a handle's shape, beside the one that each shape remembers itself. Thread-safe.
 *
 * <p>They are other spellings of a definition, and those of shapes that were dropped. The latter let a client whose
 * table or column has just gone be told to discard its rows, before it is told that its request is no longer valid.
 */
final class Spellings {
    private static final long LIMIT_BYTES = Heap.atMost(16 << 20, 32);
    private static final int ENTRY_BYTES = 2048;

    private record Key(String handle, ShapeRequest request) {}

    private final Cache<Key, ShapeEntry> known = Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumWeight(LIMIT_BYTES)
            .weigher((Key key, ShapeEntry entry) ->
                    ENTRY_BYTES + 16 * entry.shape.key().where().length() + weight(key.request()))
            .build();

    void add(ShapeRequest request, ShapeEntry entry) {
        known.put(new Key(entry.shape.handle(), request), entry);
    }

    @Nullable
    ShapeEntry find(ShapeRequest request, String handle) {
        return known.getIfPresent(new Key(handle, request));
    }

    private static int weight(ShapeRequest request) {
        return 2 * request.toString().length();
    }
}

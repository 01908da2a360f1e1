package millrace.engine;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import millrace.shape.ShapeRequest.Moves;

/**
 * How the engine stores and limits shapes.
 *
 * @param chunkBytes the size at which a chunk closes
 * @param maxShapes the count beyond which the least recently used shapes are dropped, or 0 for no limit
 * @param tables what may be synced, each {@code name}, {@code schema.name} or {@code schema.*}; empty for any table
 * @param idleTimeout the quiet time after which database connections close until the next request, or zero for never
 * @param moves the form of moves for a request that names none
 * @param viewMemoryBytes the budget of all views together
 */
public record EngineSettings(
        Path dataDir,
        int chunkBytes,
        int maxShapes,
        List<String> tables,
        OnAddColumn onAddColumn,
        Duration idleTimeout,
        Moves moves,
        long viewMemoryBytes,
        StorageSettings storage) {
    public EngineSettings {
        tables = List.copyOf(tables);
    }

    /** With the default bounds on storage. */
    public EngineSettings(
            Path dataDir,
            int chunkBytes,
            int maxShapes,
            List<String> tables,
            OnAddColumn onAddColumn,
            Duration idleTimeout,
            Moves moves,
            long viewMemoryBytes) {
        this(
                dataDir,
                chunkBytes,
                maxShapes,
                tables,
                onAddColumn,
                idleTimeout,
                moves,
                viewMemoryBytes,
                StorageSettings.DEFAULT);
    }

    /** What a new column does to the handle of a shape that asked for all columns. */
    public enum OnAddColumn {
        /** Live requests carry on; any other is told to refetch. */
        LAZY,
        /** The handle keeps its columns for good. */
        KEEP,
        /** Every client is told to refetch. */
        REFETCH
    }
}

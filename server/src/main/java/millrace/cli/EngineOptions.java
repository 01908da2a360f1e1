package millrace.cli;

import static millrace.error.MillraceException.misconfigured;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import millrace.engine.EngineSettings;
import millrace.engine.EngineSettings.OnAddColumn;
import millrace.engine.StorageSettings;
import millrace.metrics.Heap;
import millrace.shape.ShapeRequest.Moves;
import picocli.CommandLine.Option;

/** The flags that say which shapes there may be and how they are kept. */
final class EngineOptions {
    /** A comma that no pair of double quotes encloses. */
    private static final String LIST_SEPARATOR = "\\s*,\\s*(?=(?:[^\"]*\"[^\"]*\")*[^\"]*$)";

    @Option(
            names = "--tables",
            paramLabel = "LIST",
            description = "What may be synced, separated by commas: name, schema.name or schema.* (any table).")
    List<String> tableLists = new ArrayList<>();

    @Option(
            names = "--on-add-column",
            paramLabel = "MODE",
            description = "What a new column does to a shape of all columns: lazy, keep or refetch (lazy).")
    OnAddColumn onAddColumn = OnAddColumn.LAZY;

    @Option(
            names = "--moves",
            paramLabel = "FORM",
            description = "How a subquery's change is sent unless a request says: rows or tags (rows).")
    Moves moves = Moves.ROWS;

    @Option(
            names = "--chunk-bytes",
            paramLabel = "N",
            converter = Values.Positive.class,
            description = "The size at which a response is cut (${DEFAULT-VALUE}).")
    int chunkBytes = 10 << 20;

    @Option(
            names = "--max-shapes",
            paramLabel = "N",
            converter = Values.NotNegative.class,
            description = "Drop the least recently used shapes beyond this count (0: no limit).")
    int maxShapes;

    @Option(
            names = "--view-memory",
            paramLabel = "MIB",
            converter = Values.NotNegative.class,
            description = "The heap that all views may hold, in MiB (0: a third of the heap).")
    int viewMemoryMib;

    @Option(
            names = "--idle-timeout",
            paramLabel = "TIME",
            description = "Close database connections after this much quiet (0: never).")
    Duration idleTimeout = Duration.ZERO;

    @Option(
            names = "--shape-idle-timeout",
            paramLabel = "TIME",
            description = "Drop a shape that no client has used for this long (72h; 0: never).")
    Duration shapeIdleTimeout = StorageSettings.DEFAULT.shapeIdleTimeout();

    @Option(
            names = "--disk-budget",
            paramLabel = "MIB",
            converter = Values.NotNegative.class,
            description = "Past this size drop history, then unused shapes, then refuse new ones (0: no limit).")
    int diskBudgetMib;

    @Option(
            names = "--history-grace",
            paramLabel = "TIME",
            converter = Values.Timeout.class,
            description = "Keep compacted history for this long after the last request for it (20s).")
    Duration historyGrace = StorageSettings.DEFAULT.historyGrace();

    EngineSettings settings(Path dataDir) {
        return settings(dataDir, 1);
    }

    /** @param engines how many share this process's heap */
    EngineSettings settings(Path dataDir, int engines) {
        List<String> tables = tableLists.stream()
                .flatMap(list -> List.of(list.strip().split(LIST_SEPARATOR, -1)).stream())
                .toList();
        // An empty list means every table, which a slip must not turn into.
        if (tables.contains("")) {
            throw misconfigured("--tables has an empty entry: list names such as issues,billing.*");
        }
        if (historyGrace.compareTo(Duration.ofDays(365)) > 0) {
            throw misconfigured("--history-grace must be at most a year");
        }
        return new EngineSettings(
                dataDir,
                chunkBytes,
                maxShapes,
                tables,
                onAddColumn,
                idleTimeout,
                moves,
                viewMemoryMib == 0 ? Heap.share(3 * engines) : (long) viewMemoryMib << 20,
                new StorageSettings(
                        shapeIdleTimeout,
                        (long) diskBudgetMib << 20,
                        historyGrace,
                        StorageSettings.DEFAULT.compactionBytes()));
    }
}

package millrace.shape;

import millrace.log.LogOffset;
import millrace.log.LogReader;

/** A shape as its clients see it. Thread-safe. A handle names one feed for ever. */
public interface ShapeFeed {
    String handle();

    /** The value of the {@code electric-schema} header: one line of ASCII JSON. */
    String schemaHeader();

    LogReader log();

    /** Names the pages that follow an offset. Feeds that give one name have the same pages there. */
    default String sourceOf(LogOffset after) {
        return handle();
    }
}

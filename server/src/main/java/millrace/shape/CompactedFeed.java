package millrace.shape;

import millrace.log.LogOffset;
import millrace.log.LogReader;

/**
 * A shape for the clients who started from a compacted snapshot. Its handle is the shape's first and the snapshot's
 * base, so nothing is kept for a handle, however many there have been.
 */
record CompactedFeed(Shape shape, long base, String handle, LogReader log) implements ShapeFeed {
    /** No first handle has it. */
    static final char SEPARATOR = '_';

    static CompactedFeed at(Shape shape, long base) {
        return new CompactedFeed(
                shape, base, shape.handle() + SEPARATOR + base, shape.log().from(base));
    }

    @Override
    public String schemaHeader() {
        return shape.schemaHeader();
    }

    @Override
    public String sourceOf(LogOffset after) {
        return after.position() > base ? shape.handle() : handle;
    }
}

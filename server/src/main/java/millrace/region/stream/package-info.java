/**
 * Follows every region's logical stream, to keep mirrors of shared tables and hints of where keys live.
 *
 * <p>The engine needs one commit order, so it follows a <em>mirror</em>: a table in this region's Postgres into which
 * all regions' changes are merged. Each region's transactions reach it whole, in order and exactly once, and a row that
 * moves is in it exactly once throughout. Read {@link Streams} first, then {@link KeyState} and {@link Load}.
 */
@NullMarked
package millrace.region.stream;

import org.jspecify.annotations.NullMarked;

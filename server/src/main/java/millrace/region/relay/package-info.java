/**
 * The server that this region's {@code postgres_fdw} talks to in place of the other regions.
 *
 * <p>It answers what needs no round trip, asks regions in parallel, and turns a commit into a two-phase commit. It
 * never plans or evaluates a query. Read {@link RelayServer} first, then {@link Coordinator}.
 */
@NullMarked
package millrace.region.relay;

import org.jspecify.annotations.NullMarked;

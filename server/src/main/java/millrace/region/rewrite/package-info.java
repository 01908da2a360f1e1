/**
 * Rewrites a client's SQL so that it looks for rows in this region first.
 *
 * <p>A rewritten statement gives the rows that the original would: a table is only ever replaced by a superset of the
 * rows that matter, and every predicate stays. What is not understood is left as it is, which is correct and slower.
 * Nothing here touches a socket or a clock. Read {@link Rewriter} first.
 */
@NullMarked
package millrace.region.rewrite;

import org.jspecify.annotations.NullMarked;

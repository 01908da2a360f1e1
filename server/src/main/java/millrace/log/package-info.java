/**
 * Durable logs, the checkpoint that covers them all, and recovery. Read {@link LogStore} first, then {@link Log}.
 * {@link Upkeep} bounds their size.
 */
@NullMarked
package millrace.log;

import org.jspecify.annotations.NullMarked;

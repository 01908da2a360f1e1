/**
 * Makes a backend look like a Postgres that knows regions: it takes regional SQL, retries what lost a race, and
 * answers only when a commit shows in every region.
 *
 * <p>It stands between a session and its backend, so the rest of the SQL port sees the client's own text. All runs on
 * the session's event loop. Read {@link RegionalSession} first, then {@link Plan}.
 */
@NullMarked
package millrace.gateway.regional;

import org.jspecify.annotations.NullMarked;

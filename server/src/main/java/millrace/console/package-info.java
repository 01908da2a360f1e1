/**
 * The web console: the reports that it reads, and its files, which lie under {@code web} among this package's resources.
 *
 * <p>Everything here only reads, gives answers of a bounded size, and runs on threads of its own. It knows nothing of
 * HTTP or of the secret. Read {@link millrace.console.WebConsole} first.
 */
@NullMarked
package millrace.console;

import org.jspecify.annotations.NullMarked;

package millrace.console;

import org.jspecify.annotations.Nullable;

/** One of the console's JSON routes. It may block. */
interface Report {
    /** Gives what {@link JsonDocument} can write, or null if what was asked for does not exist. */
    @Nullable
    Object make(Parameters parameters);
}

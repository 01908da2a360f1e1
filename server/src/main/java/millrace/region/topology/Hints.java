package millrace.region.topology;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Guesses where a key lives. No answer may depend on the guess. Thread-safe, and it never blocks. */
@FunctionalInterface
public interface Hints {
    /**
     * The region that last had the key, or null.
     *
     * @param columns those of a global key, in any order
     * @param values one for each column, as its output function spells it in a {@code Session}
     */
    @Nullable
    String regionOf(int table, List<String> columns, List<String> values);
}

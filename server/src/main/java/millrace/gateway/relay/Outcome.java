package millrace.gateway.relay;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Hears, on the event loop, how a request ended. One that the backend skipped has failed. */
@FunctionalInterface
public interface Outcome {
    void settled(boolean succeeded);

    /** Sets or removes an entry, and gives what puts it back on failure, unless it has changed since. */
    @SuppressWarnings("ReferenceEquality")
    static <T> Outcome put(Map<String, T> map, String name, @Nullable T value) {
        T old = map.get(name);
        map.compute(name, (_, _) -> value);
        return succeeded -> {
            if (!succeeded && map.get(name) == value) {
                map.compute(name, (_, _) -> old);
            }
        };
    }
}

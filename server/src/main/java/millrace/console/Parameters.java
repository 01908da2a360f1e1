package millrace.console;

import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;
import java.util.function.Function;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import org.jspecify.annotations.Nullable;

/** A report's parameters. A bad one is refused by name. */
final class Parameters {
    private final Function<String, @Nullable String> values;

    Parameters(Function<String, @Nullable String> values) {
        this.values = values;
    }

    String text(String name, int maxLength) {
        String value = Objects.requireNonNullElse(values.apply(name), "");
        if (value.length() > maxLength) {
            throw invalid(name, "must be at most " + maxLength + " characters long");
        }
        return value;
    }

    long number(String name, long least, long most, long ifAbsent) {
        String value = values.apply(name);
        try {
            long number = value == null ? ifAbsent : Long.parseLong(value);
            if (number >= least && number <= most) {
                return number;
            }
        } catch (NumberFormatException _) {
            // Refused below, with the range.
        }
        throw invalid(name, "must be a whole number from " + least + " to " + most);
    }

    <T> T choice(String name, Map<String, T> choices, String ifAbsent) {
        T chosen = choices.get(Objects.requireNonNullElse(values.apply(name), ifAbsent));
        if (chosen == null) {
            throw invalid(name, "must be one of " + String.join(", ", new TreeSet<>(choices.keySet())));
        }
        return chosen;
    }

    private static MillraceException invalid(String name, String fault) {
        return new MillraceException(ErrorCode.INVALID_PARAMETER, fault).in(name);
    }
}

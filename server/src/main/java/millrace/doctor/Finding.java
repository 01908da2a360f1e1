package millrace.doctor;

import java.util.List;

/**
 * The outcome of one check.
 *
 * @param fix statements for an administrator, each to be run alone and outside a transaction
 */
public record Finding(Level level, String text, List<String> fix) {
    public enum Level {
        OK,
        /** Millrace can run, with a risk or a cost. */
        WARNING,
        /** Millrace cannot run, or cannot serve a shape that was named. */
        FAILURE
    }

    public Finding {
        fix = List.copyOf(fix);
    }

    static Finding ok(String text) {
        return new Finding(Level.OK, text, List.of());
    }

    static Finding warning(String text, String... fix) {
        return new Finding(Level.WARNING, text, List.of(fix));
    }

    static Finding failure(String text, String... fix) {
        return new Finding(Level.FAILURE, text, List.of(fix));
    }

    Finding in(String region) {
        return new Finding(level, "Region " + region + ": " + text, fix);
    }
}

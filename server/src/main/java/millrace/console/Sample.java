package millrace.console;

import java.util.List;

/**
 * Every {@link Series} at one time, in their order. One that could not be measured is NaN.
 *
 * @param time in milliseconds since 1970
 */
record Sample(long time, List<Double> values) {}

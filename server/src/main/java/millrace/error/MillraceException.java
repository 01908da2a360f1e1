package millrace.error;

import java.util.List;
import java.util.OptionalInt;
import java.util.stream.Stream;

/** An error that is safe and useful to show to the user: a code, a cause and, where known, a place. */
public final class MillraceException extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final int NOWHERE = -1;

    private final ErrorCode code;
    private final int position;
    private final transient List<String> field;

    public MillraceException(ErrorCode code, String message) {
        this(code, message, NOWHERE, List.of());
    }

    private MillraceException(ErrorCode code, String message, int position, List<String> field) {
        super(message, null, false, false);
        this.code = code;
        this.position = position;
        this.field = field;
    }

    /** For a setting that must be changed. The message gives the fix. */
    public static MillraceException misconfigured(String message) {
        return new MillraceException(ErrorCode.MISCONFIGURED, message);
    }

    /** The same error, placed at a 0-based position in the user's SQL. */
    public MillraceException at(int position) {
        return new MillraceException(code, getMessage(), position, field);
    }

    /** The same error, blamed on a request parameter. Each call nests the path one level deeper. */
    public MillraceException in(String parameter) {
        return new MillraceException(
                code,
                getMessage(),
                position,
                Stream.concat(Stream.of(parameter), field.stream()).toList());
    }

    public ErrorCode code() {
        return code;
    }

    public OptionalInt position() {
        return position == NOWHERE ? OptionalInt.empty() : OptionalInt.of(position);
    }

    /** The parameter at fault, outermost first, such as {@code [subset, order_by]}. Empty if none is. */
    public List<String> field() {
        return field;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}

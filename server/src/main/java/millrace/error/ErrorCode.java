package millrace.error;

/** Why a request failed, with its SQLSTATE and HTTP status. A passing condition is never a 4xx. */
public enum ErrorCode {
    SYNTAX_ERROR("42601", 400),
    UNDEFINED_TABLE("42P01", 400),
    UNDEFINED_COLUMN("42703", 400),
    UNDEFINED_FUNCTION("42883", 400),
    UNDEFINED_PARAMETER("42P02", 400),
    DATATYPE_MISMATCH("42804", 400),
    INVALID_PARAMETER("22023", 400),
    /** A value that cannot be parsed or computed, such as a division by zero. */
    DATA_EXCEPTION("22000", 400),
    NOT_SUPPORTED("0A000", 400),
    LIMIT_EXCEEDED("54000", 400),
    /** The table is one that this server must not sync. */
    FORBIDDEN_TABLE("42501", 400),
    /** An administrator must grant, publish or alter something first. */
    TABLE_NOT_READY("55000", 503),
    UNAVAILABLE("57P03", 503),
    /** The heap cannot hold it. Clients may try again, but Millrace's own queries give up. */
    NO_ROOM("53200", 503),
    /** The server cannot start as configured. The message is one line and gives the fix. */
    MISCONFIGURED("F0000", 500);

    private final String sqlState;
    private final int httpStatus;

    ErrorCode(String sqlState, int httpStatus) {
        this.sqlState = sqlState;
        this.httpStatus = httpStatus;
    }

    public String sqlState() {
        return sqlState;
    }

    public int httpStatus() {
        return httpStatus;
    }

    public boolean retryable() {
        return httpStatus == 503;
    }
}

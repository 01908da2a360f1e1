package millrace.postgres;

import java.sql.SQLException;
import java.util.Optional;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** An error from Postgres or from the connection to it, in one line. */
public final class DatabaseException extends RuntimeException {
    static final String INSUFFICIENT_PRIVILEGE = "42501";
    static final String HAS_DEPENDENTS = "2BP01";
    static final String DUPLICATE_OBJECT = "42710";
    static final String UNDEFINED_OBJECT = "42704";
    static final String LOCK_NOT_AVAILABLE = "55P03";
    static final String DEADLOCK_DETECTED = "40P01";

    private static final long serialVersionUID = 1;

    private final String sqlState;

    DatabaseException(SQLException cause) {
        super(describe(cause), cause);
        sqlState = cause.getSQLState() == null ? "" : cause.getSQLState();
    }

    private static String describe(SQLException error) {
        ServerErrorMessage server = error instanceof PSQLException e ? e.getServerErrorMessage() : null;
        if (server == null && error.getCause() instanceof SQLException behindPoolTimeout) {
            return describe(behindPoolTimeout);
        }
        return String.valueOf(server == null ? error.getMessage() : server.getMessage())
                .replaceAll("\\s+", " ");
    }

    public String sqlState() {
        return sqlState;
    }

    /** What Postgres added to its message, such as the key that broke a constraint. */
    public Optional<String> detail() {
        return Optional.ofNullable(getCause() instanceof PSQLException e ? e.getServerErrorMessage() : null)
                .map(ServerErrorMessage::getDetail);
    }

    public boolean isShuttingDown() {
        return sqlState.equals("57P03");
    }

    public boolean isLockTimeout() {
        return sqlState.equals(LOCK_NOT_AVAILABLE) || sqlState.equals(DEADLOCK_DETECTED);
    }

    /** Whether a table or column that the statement named is no longer there. */
    public boolean isStaleName() {
        return sqlState.equals("42P01") || sqlState.equals("3F000") || sqlState.equals("42703");
    }

    /** Whether the statement's own expressions or values are at fault, so that it would fail again. */
    public boolean isCausedByQuery() {
        return sqlState.startsWith("22")
                || sqlState.startsWith("54")
                || sqlState.startsWith("0A")
                || (sqlState.startsWith("42") && !sqlState.equals(INSUFFICIENT_PRIVILEGE) && !isStaleName());
    }

    public MillraceException forUser() {
        if (isCausedByQuery()) {
            return new MillraceException(ErrorCode.DATA_EXCEPTION, getMessage());
        }
        return sqlState.equals(INSUFFICIENT_PRIVILEGE)
                ? new MillraceException(ErrorCode.TABLE_NOT_READY, getMessage())
                : new MillraceException(ErrorCode.UNAVAILABLE, "The database is unavailable: " + getMessage());
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}

package millrace.engine;

import java.io.IOException;
import java.io.UncheckedIOException;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.log.StorageException;
import millrace.postgres.DatabaseException;

/** Turns a worker's failure into what its user should hear. */
final class Failures {
    private Failures() {}

    /** @param parameter what to blame if Postgres rejects the query itself */
    static RuntimeException translate(Exception failure, String parameter) {
        return switch (failure) {
            case DatabaseException e when e.isStaleName() -> new Stale(e.getMessage());
            case DatabaseException e -> e.isCausedByQuery() ? e.forUser().in(parameter) : e.forUser();
            case MillraceException e when e.code() == ErrorCode.NO_ROOM -> e.in(parameter);
            case IOException _, UncheckedIOException _, StorageException _ ->
                new MillraceException(
                        ErrorCode.UNAVAILABLE, "The data folder cannot be written: " + failure.getMessage());
            case RuntimeException e -> e;
            default -> new MillraceException(ErrorCode.UNAVAILABLE, "The server is shutting down.");
        };
    }

    /** Whether trying again may help. */
    static boolean isPassing(RuntimeException failure) {
        return failure instanceof Stale
                || (failure instanceof MillraceException known
                        && known.code().retryable()
                        && known.code() != ErrorCode.NO_ROOM);
    }
}

package millrace.region.relay;

import millrace.pgwire.Backend;
import millrace.pgwire.Message;

/** Ends a statement of the foreign data wrapper with an ErrorResponse, which its client then gets. */
final class Failure extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final String UNREACHABLE = "08006";
    private static final String TRY_AGAIN = "40001";

    private final byte[] response;

    private Failure(Message response) {
        super(Backend.errorField(response, 'M'), null, false, false);
        this.response = response.bytes();
    }

    Failure(String sqlState, String message) {
        this(Backend.error(sqlState, message));
    }

    static Failure unreachable(String region, String why) {
        return new Failure(UNREACHABLE, "region %s is unavailable: %s".formatted(region, why));
    }

    /** For an error of a region's Postgres. */
    static Failure from(String region, Message error) {
        if (!Backend.errorField(error, 'V').equals("ERROR")) {
            return unreachable(region, Backend.errorField(error, 'M'));
        }
        return switch (Backend.errorField(error, 'C')) {
            case "55P03" ->
                new Failure(
                        TRY_AGAIN,
                        "waited too long for a lock in region %s, which may be a deadlock across regions"
                                .formatted(region));
            case "25P02" ->
                new Failure(TRY_AGAIN, "an earlier error ended this transaction's work in region " + region);
            default -> new Failure(error);
        };
    }

    boolean isUnreachable() {
        return Backend.errorField(response(), 'C').equals(UNREACHABLE);
    }

    Message response() {
        return new Message(response);
    }
}

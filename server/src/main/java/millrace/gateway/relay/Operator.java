package millrace.gateway.relay;

import millrace.pgwire.Message;

/** Works a {@link Line}. All is called on the event loop, and must not block. */
public interface Operator {
    @FunctionalInterface
    interface Factory {
        /** For a backend that has logged in. */
        Operator start(Line line, int backendPid);
    }

    /** The login is over. As at the end of any request, its ReadyForQuery waits for {@link Line#ready}. */
    void loggedIn();

    /**
     * Takes a Query, FunctionCall or message of the extended protocol, and sends what it likes in its place. One that is
     * not {@link Message#isWhole whole} must be sent as it is before this returns, with nothing after it.
     */
    void request(Message message);

    /** The client has asked to cancel. The request also goes to Postgres. */
    void cancelled();

    void closed();
}

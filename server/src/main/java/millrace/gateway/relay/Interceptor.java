package millrace.gateway.relay;

import java.util.List;
import millrace.pgwire.Message;
import org.jspecify.annotations.Nullable;

/** Sees one session's statements before its backend does. All is called on the event loop, and must not block. */
public interface Interceptor {
    /** What to do with a message. */
    sealed interface Decision {
        Pass PASS = new Pass(null);
    }

    record Pass(@Nullable Outcome outcome) implements Decision {}

    record Replace(Message message, Outcome outcome) implements Decision {}

    /** Sends these requests in the message's place, and waits for nothing. */
    record Splice(List<Part> parts) implements Decision {}

    /** The editor sees each reply that ends the request or one of its statements, and gives it, another or null */
    record Part(Message request, @Nullable Editor editor) {}

    @FunctionalInterface
    interface Editor {
        @Nullable
        Message edit(Message reply);
    }

    /** Holds the client's later messages, and runs the task on a thread that may block. It may still pass. */
    record Take(Task task, Pass otherwise) implements Decision {}

    @FunctionalInterface
    interface Task {
        /** Gives false to have the message passed on after all. */
        boolean answer(Turn turn);
    }

    /**
     * Takes a Query, Parse, Bind, Execute or Close.
     *
     * @param whole if false this is the start of a long message, which must pass
     * @param outsideTransaction whether the backend is known to be in no transaction that has run anything
     * @throws IllegalStateException if it is malformed, and it then passes for Postgres to refuse
     */
    Decision inspect(Message message, boolean whole, boolean outsideTransaction);

    /** Makes what stands between this and the backend, or null for nothing. */
    default Operator.@Nullable Factory operators() {
        return null;
    }

    /** Gives another ErrorResponse to send in place of the backend's, or null. */
    default @Nullable Message amend(Message error) {
        return null;
    }

    /** A ParameterStatus. */
    default void parameter(String name, String value) {}

    /** The tag of a CommandComplete. To spare the commonest statements, only one that begins with A, C or D. */
    default void completed(String tag) {}

    /** The client has been told that it is in no transaction, so its portals are gone. */
    default void idle() {}

    /** Comes last, and after any task has ended. */
    default void closed() {}
}

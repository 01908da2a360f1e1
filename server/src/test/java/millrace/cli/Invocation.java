package millrace.cli;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;

/** A command that runs in this JVM, on a thread of its own. Closing it interrupts that. */
final class Invocation implements AutoCloseable {
    private final StringWriter out = new StringWriter();
    private final StringWriter err = new StringWriter();
    private final FutureTask<Integer> status;

    Invocation(List<String> args) {
        status = new FutureTask<>(() ->
                Main.run(Main.commandLine().setOut(new PrintWriter(out)).setErr(new PrintWriter(err)), args, Map.of()));
        Thread.ofPlatform().daemon().start(status);
    }

    /** Waits for it to end. */
    int status() {
        eventually(() -> assertThat(status).isDone());
        return status.resultNow();
    }

    String out() {
        return out.toString();
    }

    String err() {
        return err.toString();
    }

    @Override
    public void close() {
        status.cancel(true);
    }
}

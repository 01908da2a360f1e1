package millrace.cli;

import static millrace.error.MillraceException.misconfigured;

import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.Locale;
import millrace.cli.ShapeClient.Step;
import org.jspecify.annotations.Nullable;

/** Prints a shape's changes as they come. Rows go to the output, and everything that is said about them to the bar. */
final class Tail {
    private static final String MUST_REFETCH = "{\"headers\":{\"control\":\"must-refetch\"}}";

    /** Where there is no terminal to draw on, a first load gets a line this often. */
    private static final Duration REPORT_INTERVAL = Duration.ofSeconds(5);

    private final ShapeClient client;
    private final PrintWriter out;
    private final ProgressBar bar;
    private final boolean json;
    private boolean loading = true;
    private long rows;
    private long loadNanos = System.nanoTime();
    private long reportedNanos = loadNanos;
    private @Nullable String setback;

    Tail(ShapeClient client, PrintWriter out, ProgressBar bar, boolean json) {
        this.client = client;
        this.out = out;
        this.bar = bar;
        this.json = json;
    }

    /** Runs until the output is closed, or with {@code once} until the shape is up to date. */
    void run(boolean once) throws InterruptedException {
        // The standard stream keeps a broken pipe from the writer that wraps it.
        while (!(out.checkError() || System.out.checkError()) && (loading || !once)) {
            switch (client.next(this::showProgress)) {
                case Step.Messages(var body, var upToDate) -> print(body, upToDate);
                case Step.Refetch _ -> startAgain();
                case Step.Setback(var why) -> {
                    if (!why.equals(setback)) {
                        bar.say(why + " Retrying.");
                    }
                    setback = why;
                }
            }
        }
    }

    private void print(byte[] body, boolean upToDate) {
        bar.close();
        if (setback != null && !loading) {
            bar.say("Following again.");
        }
        setback = null;
        try {
            ShapeMessage.readAll(body, this::print);
        } catch (IOException e) {
            throw misconfigured("The server's answer is not a shape's log. Check --url.");
        }
        out.flush();
        if (loading && upToDate) {
            loading = false;
            bar.say("Up to date, after " + figures() + ".");
        }
        showProgress();
    }

    private void print(ShapeMessage message) {
        if (message.operation() != null) {
            rows++;
            // Not println, which would flush each row.
            out.write((json ? Harmless.json(message.json()) : message.readable()) + "\n");
        }
    }

    private void startAgain() {
        bar.close();
        out.println(json ? MUST_REFETCH : "! The shape starts again: forget the rows above.");
        out.flush();
        loading = true;
        rows = 0;
        loadNanos = System.nanoTime();
        reportedNanos = loadNanos;
    }

    private void showProgress() {
        if (!loading) {
            return;
        }
        if (bar.isDrawable()) {
            bar.show("Loading: " + figures());
        } else if (System.nanoTime() - reportedNanos > REPORT_INTERVAL.toNanos()) {
            reportedNanos = System.nanoTime();
            bar.say("Loading: " + figures() + ".");
        }
    }

    private String figures() {
        return String.format(Locale.ROOT, "%,d row(s) in %.1f s", rows, (System.nanoTime() - loadNanos) / 1e9);
    }
}

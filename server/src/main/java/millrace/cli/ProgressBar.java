package millrace.cli;

import java.io.PrintWriter;
import java.util.Locale;

/** One line that is drawn over and over on a terminal, and never anywhere else. */
final class ProgressBar implements AutoCloseable {
    private static final int WIDTH = 30;
    private static final long REDRAW_NANOS = 100_000_000;
    private static final String ERASE = "\r\u001B[K";

    private final PrintWriter out;
    private final boolean terminal;
    private final long startNanos = System.nanoTime();
    private long drawnNanos;
    private boolean drawn;

    ProgressBar(PrintWriter out, boolean terminal) {
        this.out = out;
        this.terminal = terminal;
    }

    /** @param totalBytes 0 if it is not known */
    void show(long bytes, long totalBytes, long events) {
        long now = System.nanoTime();
        if (!terminal || (drawn && now - drawnNanos < REDRAW_NANOS)) {
            return;
        }
        double seconds = Math.max(now - startNanos, 1) / 1e9;
        String line = String.format(Locale.ROOT, "%,d events, %,.0f/s", events, (double) events / seconds);
        if (totalBytes > 0 && bytes > 0) {
            double done = Math.min((double) bytes / (double) totalBytes, 1);
            int filled = (int) (done * WIDTH);
            line = String.format(
                    Locale.ROOT,
                    "[%s%s] %3d%% %s, %.0f s left",
                    "#".repeat(filled),
                    "-".repeat(WIDTH - filled),
                    (int) (done * 100),
                    line,
                    seconds / done - seconds);
        }
        show(line);
    }

    boolean isDrawable() {
        return terminal;
    }

    void show(String line) {
        out.print(ERASE + line);
        out.flush();
        drawn = true;
        drawnNanos = System.nanoTime();
    }

    /** Prints a line that stays. */
    void say(String message) {
        close();
        out.println("millrace: " + Harmless.text(message));
        out.flush();
    }

    /** Takes the bar off the screen. */
    @Override
    public void close() {
        if (drawn) {
            out.print(ERASE);
            out.flush();
            drawn = false;
        }
    }
}

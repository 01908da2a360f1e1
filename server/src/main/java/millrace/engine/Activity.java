package millrace.engine;

import java.time.Duration;
import millrace.postgres.SlotMonitor;

/** Tells when the server has been quiet for long enough to let the database sleep, and when to wake. Thread-safe. */
final class Activity implements SlotMonitor.Sleeper {
    private final long timeoutNanos;
    private long lastNanos = System.nanoTime();
    private boolean asleep;

    /** @param timeout zero to stay awake */
    Activity(Duration timeout) {
        timeoutNanos = timeout.toNanos();
    }

    void noteRequest() {
        if (timeoutNanos > 0) {
            synchronized (this) {
                lastNanos = System.nanoTime();
                asleep = false;
                notifyAll();
            }
        }
    }

    synchronized void noteChange() {
        lastNanos = System.nanoTime();
    }

    /** Returns whether it is time to close the connections. */
    synchronized boolean fallAsleepIfQuiet() {
        asleep = timeoutNanos > 0 && System.nanoTime() - lastNanos > timeoutNanos;
        return asleep;
    }

    @Override
    public void catchUp() {
        noteRequest();
    }

    @Override
    public synchronized boolean isAsleep() {
        return asleep;
    }

    synchronized void awaitRequest() throws InterruptedException {
        while (asleep) {
            wait();
        }
    }
}

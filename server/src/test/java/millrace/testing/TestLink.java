package millrace.testing;

import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import millrace.postgres.DatabaseUrl;
import millrace.region.topology.SlowLink;

/** The way from one node to another region's Postgres, which a test can slow, silence, cut and watch. */
public final class TestLink extends SlowLink {
    private final Set<Socket> legs = ConcurrentHashMap.newKeySet();
    private final List<String> requests = new CopyOnWriteArrayList<>();
    private final Set<Socket> awaiting = ConcurrentHashMap.newKeySet();
    private volatile boolean silent;
    private volatile Trap trap;

    private record Trap(String text, boolean onReply, Runnable action, Set<Socket> armed) {}

    TestLink(DatabaseUrl target) {
        super(target, Duration.ZERO);
    }

    /** Holds up every byte, as a network that drops packets does. */
    public void setSilent(boolean silent) {
        this.silent = silent;
    }

    /** Runs the action once, just before a request with this text would reach Postgres. */
    public void before(String text, Runnable action) {
        trap = new Trap(text, false, action, ConcurrentHashMap.newKeySet());
    }

    /** Runs the action once, when Postgres has answered a request with this text but the node has yet to hear. */
    public void after(String text, Runnable action) {
        trap = new Trap(text, true, action, ConcurrentHashMap.newKeySet());
    }

    /**
     * What statements have sent since the last call, with one element for each flight: all that went out on a leg before
     * a reply came back. The rollback that ends a read, which nobody waits for, is left out. Flights are told apart
     * reliably only with some delay on the link.
     */
    public List<String> takeFlights() {
        List<String> taken = List.copyOf(requests);
        requests.clear();
        return taken;
    }

    @Override
    protected void passing(Socket near, boolean outward, byte[] bytes) throws InterruptedException {
        while (silent && !near.isClosed()) {
            Thread.sleep(5);
        }
        String text = new String(bytes, StandardCharsets.ISO_8859_1);
        if (!outward) {
            awaiting.remove(near);
        } else if (text.contains("SET LOCAL ROLE") || (legs.contains(near) && text.contains(" PREPARED "))) {
            legs.add(near);
            if (awaiting.add(near)) {
                requests.add(text);
            }
        }
        Trap set = trap;
        if (set != null && outward && text.contains(set.text())) {
            set.armed().add(near);
        }
        if (set != null && set.armed().contains(near) && set.onReply() != outward) {
            trap = null;
            set.action().run();
        }
    }
}

package millrace.http;

import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import millrace.metrics.Heap;

/**
 * What all clients together may hold of the server: memory for their sockets, requests and buffers, and file
 * descriptors. A little more is kept in reserve, in which those who do not fit are told so. Thread-safe.
 */
final class ClientMemory {
    final Limit bytes;
    final Limit reserve;
    final Limit sockets;
    final Limit spareSockets;

    ClientMemory(long maxBytes, long maxSockets) {
        bytes = new Limit(maxBytes);
        reserve = new Limit(maxBytes / 4);
        sockets = new Limit(maxSockets);
        spareSockets = new Limit(maxSockets / 8);
    }

    /** Sockets leave descriptors for the store, whose checkpoints would fail without them. */
    static ClientMemory standard() {
        long descriptors = ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
                ? unix.getMaxFileDescriptorCount()
                : -1;
        return new ClientMemory(Heap.share(5), descriptors < 0 ? Integer.MAX_VALUE : descriptors / 4 * 3);
    }
}

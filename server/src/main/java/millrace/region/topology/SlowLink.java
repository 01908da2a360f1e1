package millrace.region.topology;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import millrace.postgres.DatabaseUrl;
import org.apache.commons.io.IOUtils;

/** A loopback proxy that makes a Postgres seem far away, for the demo and for measurements. Thread-safe. */
public class SlowLink implements AutoCloseable {
    private static final int CHUNK_BYTES = 1 << 16;
    private static final int CHUNKS_IN_FLIGHT = 256;

    private static final class Chunk {
        final byte[] bytes;
        final long dueNanos;

        Chunk(byte[] bytes, long dueNanos) {
            this.bytes = bytes;
            this.dueNanos = dueNanos;
        }
    }

    private final DatabaseUrl target;
    private final ServerSocket listener;
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private volatile Duration roundTrip;

    public SlowLink(DatabaseUrl target, Duration roundTrip) {
        this.target = target;
        this.roundTrip = roundTrip;
        try {
            listener = new ServerSocket(0, 256, InetAddress.getLoopbackAddress());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Thread.ofVirtual().name("link").start(this::accept);
    }

    /** The target, by way of the link. */
    public DatabaseUrl url() {
        return new DatabaseUrl(
                listener.getInetAddress().getHostAddress(),
                listener.getLocalPort(),
                target.database(),
                target.options());
    }

    public void setRoundTrip(Duration roundTrip) {
        this.roundTrip = roundTrip;
    }

    /** Sees bytes just before they are passed on, and may hold them up. The socket stands for their connection. */
    protected void passing(Socket near, boolean outward, byte[] bytes) throws IOException, InterruptedException {}

    private void accept() {
        try {
            while (true) {
                Socket near = listener.accept();
                Thread.startVirtualThread(() -> connect(near));
            }
        } catch (IOException closed) {
            cut();
        }
    }

    private void connect(Socket near) {
        try (near;
                var far = new Socket(target.host(), target.port())) {
            sockets.addAll(List.of(near, far));
            Thread.startVirtualThread(() -> carry(far, near, false));
            carry(near, far, true);
        } catch (IOException refused) {
            // The caller sees its connection close.
        } finally {
            sockets.removeIf(Socket::isClosed);
        }
    }

    private void carry(Socket from, Socket to, boolean outward) {
        BlockingQueue<Chunk> inFlight = new ArrayBlockingQueue<>(CHUNKS_IN_FLIGHT);
        Thread reader = Thread.startVirtualThread(() -> gather(from, inFlight));
        try (to) {
            to.setTcpNoDelay(true);
            for (Chunk chunk = inFlight.take(); chunk.bytes.length > 0; chunk = inFlight.take()) {
                TimeUnit.NANOSECONDS.sleep(chunk.dueNanos - System.nanoTime());
                passing(outward ? from : to, outward, chunk.bytes);
                to.getOutputStream().write(chunk.bytes);
            }
        } catch (IOException | InterruptedException broken) {
            reader.interrupt();
        }
    }

    private void gather(Socket from, BlockingQueue<Chunk> inFlight) {
        byte[] buffer = new byte[CHUNK_BYTES];
        try {
            int count;
            do {
                count = read(from, buffer);
                inFlight.put(new Chunk(Arrays.copyOf(buffer, count), System.nanoTime() + roundTrip.toNanos() / 2));
            } while (count > 0);
        } catch (InterruptedException stopped) {
            // The other end has gone.
        }
    }

    private static int read(Socket from, byte[] buffer) {
        try {
            return Math.max(0, from.getInputStream().read(buffer));
        } catch (IOException broken) {
            return 0;
        }
    }

    /** Breaks every connection. New ones can be made. */
    public void cut() {
        sockets.forEach(IOUtils::closeQuietly);
    }

    @Override
    public void close() {
        IOUtils.closeQuietly(listener);
    }
}

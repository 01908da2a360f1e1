package millrace.bench;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Keep-alive connections on one selector, for one thread. A general HTTP client spends more on a response than the
 * server does, and would be what is measured.
 */
final class Clients implements AutoCloseable {
    @FunctionalInterface
    private interface Listener {
        void arrived(int connection, Response response) throws IOException;
    }

    private final Selector selector = Selector.open();
    private final List<SocketChannel> sockets = new ArrayList<>();
    private final ByteBuffer buffer = ByteBuffer.allocateDirect(256 * 1024);
    private final @Nullable Response[] arriving;
    private int unanswered;
    private boolean keepBodies = true;

    Clients(int port, int count) throws IOException {
        arriving = new Response[count];
        try {
            for (int connection = 0; connection < count; connection++) {
                SocketChannel socket =
                        SocketChannel.open(new InetSocketAddress(InetAddress.ofLiteral(Tools.HOST), port));
                sockets.add(socket);
                socket.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(false);
                socket.register(selector, SelectionKey.OP_READ, connection);
            }
        } catch (IOException e) {
            close();
            throw e;
        }
    }

    static byte[] get(String target) {
        return ("GET " + target + " HTTP/1.1\r\nhost: " + Tools.HOST + "\r\n\r\n").getBytes(US_ASCII);
    }

    void send(int connection, byte[] request) throws IOException {
        arriving[connection] = new Response(keepBodies);
        unanswered++;
        if (sockets.get(connection).write(buffer.clear().put(request).flip()) < request.length) {
            throw new IOException("a request did not fit an empty socket");
        }
    }

    /** Waits for every request that was sent, and returns the responses by connection. */
    Response[] receive() throws IOException {
        var responses = new Response[sockets.size()];
        pump((connection, response) -> responses[connection] = response);
        return responses;
    }

    Response exchange(byte[] request) throws IOException {
        send(0, request);
        return receive()[0];
    }

    /** Polls until a page has a row's change. A live request can also be answered with none, as after a restart. */
    void awaitChange(Cursor cursor) throws IOException {
        long deadline = System.nanoTime() + Tools.PATIENCE.toNanos();
        while (System.nanoTime() - deadline < 0) {
            Response page = exchange(cursor.liveRequest());
            cursor.advance(page);
            if (page.text().contains("\"operation\"")) {
                return;
            }
        }
        throw new IOException("no change came for " + cursor.where);
    }

    /** Checks that a cursor which was told that it was up to date has nothing left to read. */
    void requireAtEnd(Cursor cursor) throws IOException {
        var late = new Replica();
        catchUp(List.of(cursor), (_, page) -> late.apply(page.body()));
        Replica.requireChanges(0, late.changes());
    }

    /** Reads each shape until it is up to date, as many at a time as there are connections. */
    void catchUp(List<Cursor> cursors, BiConsumer<Cursor, Response> eachPage) throws IOException {
        Iterator<Cursor> queue = cursors.iterator();
        var reading = new Cursor[sockets.size()];
        for (int connection = 0; connection < reading.length && queue.hasNext(); connection++) {
            reading[connection] = queue.next();
            send(connection, reading[connection].request());
        }
        pump((connection, response) -> {
            boolean upToDate = reading[connection].advance(response);
            eachPage.accept(reading[connection], response);
            if (upToDate) {
                if (!queue.hasNext()) {
                    return;
                }
                reading[connection] = queue.next();
            }
            send(connection, reading[connection].request());
        });
    }

    /** Catches up, and gives the number of rows' changes on the way. */
    long countChanges(List<Cursor> cursors) throws IOException {
        long[] changes = {0};
        catchUp(
                cursors,
                (_, page) -> changes[0] += page.text()
                        .lines()
                        .filter(line -> line.contains("\"operation\""))
                        .count());
        return changes[0];
    }

    /** Catches up and discards the bodies, as a baseline that writes to {@code /dev/null} does. */
    void skim(List<Cursor> cursors) throws IOException {
        keepBodies = false;
        catchUp(cursors, (_, _) -> {});
        keepBodies = true;
    }

    private void pump(Listener listener) throws IOException {
        while (unanswered > 0) {
            if (selector.select(Tools.PATIENCE.toMillis()) == 0) {
                throw new IOException(unanswered + " request(s) got no answer");
            }
            for (SelectionKey key : selector.selectedKeys()) {
                read((Integer) key.attachment(), listener);
            }
            selector.selectedKeys().clear();
        }
    }

    private void read(int connection, Listener listener) throws IOException {
        if (sockets.get(connection).read(buffer.clear()) < 0) {
            throw new EOFException("the server closed a connection");
        }
        Response response = Objects.requireNonNull(arriving[connection], "a response came unasked");
        if (response.add(buffer.flip())) {
            arriving[connection] = null;
            unanswered--;
            listener.arrived(connection, response);
        }
    }

    @Override
    public void close() throws IOException {
        selector.close();
        for (SocketChannel socket : sockets) {
            socket.close();
        }
    }
}

package millrace.http;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.concurrent.EventExecutor;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import millrace.http.Connection.Transport;
import org.jspecify.annotations.Nullable;

/**
 * One request's way to its response, and what the request holds meanwhile. Owned by the connection's event loop.
 *
 * <p>Only the first answer counts. A later one, or one for a client that has left, is dropped.
 */
@SuppressWarnings("FutureReturnValueIgnored") // The last write of a response reports for those before it.
final class Exchange {
    /** Whatever is working on the answer. */
    interface Task {
        /** The server is closing: answer now. */
        void hurry();

        /** No answer is wanted any more: let go of timers and watches. */
        void cancel();
    }

    private enum State {
        WORKING,
        ANSWERING,
        OVER
    }

    /** Up to this size, a copy into one buffer is cheaper than writing the parts. */
    private static final int COPY_BYTES = 16 << 10;

    /** A response of this size is part of what a channel pays for. */
    private static final int FREE_BYTES = 1 << 10;

    private final Services services;
    private final Connection connection;
    private final ChannelHandlerContext context;
    private final Request.Head head;
    private final long startNanos = System.nanoTime();
    private RequestKind kind = RequestKind.OTHER;
    private State state = State.WORKING;
    private int status = HttpMetrics.CLIENT_LEFT;
    private long bodyBytes;
    private long borrowed;
    private boolean forConsole;
    private @Nullable Task task;
    private @Nullable Limit admission;

    Exchange(Services services, Connection connection, ChannelHandlerContext context, Request.Head head) {
        this.services = services;
        this.connection = connection;
        this.context = context;
        this.head = head;
    }

    Services services() {
        return services;
    }

    Request.Head head() {
        return head;
    }

    EventExecutor loop() {
        return context.executor();
    }

    RequestKind kind() {
        return kind;
    }

    void classify(RequestKind kind) {
        this.kind = kind;
    }

    /** Whatever the answer turns out to be, it gets the console's headers. */
    void forConsole() {
        classify(RequestKind.CONSOLE);
        forConsole = true;
    }

    boolean wantsGzip() {
        return head.acceptsGzip() && services.settings().compression();
    }

    boolean isTooLate() {
        return connection.isTooLate();
    }

    boolean isUnanswered() {
        return state == State.WORKING;
    }

    /** Gives the work to another task, cancelling the last. */
    void handTo(@Nullable Task next) {
        Task last = task;
        task = next;
        if (last != null) {
            last.cancel();
        }
    }

    /** Counts the request against a limit, in place of any other, until it is answered. False if that is full. */
    boolean admit(Limit limit) {
        if (!limit.equals(admission)) {
            leaveAdmission();
            if (!limit.tryTake(1)) {
                return false;
            }
            admission = limit;
        }
        return true;
    }

    /** Continues on the event loop with a future's value, or answers with its failure. */
    <T> void await(CompletableFuture<T> future, Consumer<T> then) {
        future.whenComplete((value, failure) -> resume(() -> {
            if (failure != null) {
                Errors.send(this, failure);
            } else if (isUnanswered()) {
                then.accept(value);
            }
        }));
    }

    /** Continues on the event loop, from any thread. False if the loop has stopped. */
    boolean resume(Runnable step) {
        return Workers.offer(loop(), () -> attempt(step));
    }

    /** Runs a step of the work. If it throws, the client is told rather than left waiting. */
    void attempt(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException | OutOfMemoryError e) {
            Errors.send(this, e);
        }
    }

    /** New response headers, holding those that every response has. */
    HttpHeaders headers() {
        return services.commonHeaders().create(head.origin(), kind);
    }

    /** Answers with a status that has no body by definition. */
    void send(HttpResponseStatus status, HttpHeaders headers) {
        sendWhole(status, headers, Unpooled.EMPTY_BUFFER);
    }

    /** Answers with a body that no other response shares, so a reader that stalls would pin all of it. */
    void send(HttpResponseStatus status, HttpHeaders headers, byte[] body) {
        if (body.length > FREE_BYTES && isUnanswered() && !isHead()) {
            if (!connection.allowance().borrowOrDrawOnReserve(body.length)) {
                Errors.send(this, Workers.overloaded());
                return;
            }
            borrowed += body.length;
        }
        headers.addInt(HttpHeaderNames.CONTENT_LENGTH, body.length);
        sendWhole(status, headers, isHead() ? Unpooled.EMPTY_BUFFER : Unpooled.wrappedBuffer(body));
    }

    /** Answers 200, and releases the content when it has gone. */
    void send(HttpHeaders headers, Content content) {
        long length = content.length();
        if (isUnanswered() && !isHead() && !borrowFor(content)) {
            content.release();
            Errors.send(this, Workers.overloaded());
            return;
        }
        headers.add(HttpHeaderNames.CONTENT_LENGTH, Long.toString(length));
        if (isHead() || !isUnanswered()) {
            content.release();
            send(HttpResponseStatus.OK, headers);
        } else if (length <= COPY_BYTES && content.payload() instanceof Payload.InMemory memory) {
            ByteBuf body = context.alloc().ioBuffer((int) length).writeBytes(content.prefix());
            memory.copyTo(body);
            content.release();
            sendWhole(HttpResponseStatus.OK, headers, body.writeBytes(content.suffix()));
        } else {
            handTo(null);
            leaveAdmission();
            begin(HttpResponseStatus.OK, headers);
            context.write(new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK, headers));
            transfer(content, true, this::finish);
        }
    }

    /** Starts a 200 response of unknown length. The task and its admission last until {@link #endStream}. */
    void openStream(HttpHeaders headers, Runnable then) {
        if (head.http10()) {
            connection.closeAfterResponse();
        } else if (connection.transport() != Transport.STREAM) {
            headers.add(HttpHeaderNames.TRANSFER_ENCODING, HttpHeaderValues.CHUNKED);
        }
        begin(HttpResponseStatus.OK, headers);
        var response = new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK, headers);
        afterWrite(context.writeAndFlush(response), () -> rest(then));
    }

    /** Adds to an open stream. One write at a time: the next may start from {@code then}. */
    void stream(Content content, Runnable then) {
        if (borrowFor(content)) {
            transfer(content, false, () -> rest(then));
        } else {
            content.release();
            abort();
        }
    }

    void endStream() {
        handTo(null);
        connection.watchdog().expectProgress();
        afterWrite(context.writeAndFlush(LastHttpContent.EMPTY_LAST_CONTENT), this::finish);
    }

    /** Breaks off a response that has begun, so that the client cannot take it for complete. */
    void abort() {
        if (state == State.ANSWERING) {
            context.close();
        }
    }

    /** The server is closing. Work that Postgres is doing for this request alone may finish. */
    void hurry() {
        if (task != null) {
            attempt(task::hurry);
        } else if (isUnanswered() && kind != RequestKind.PUSH && kind != RequestKind.SUBSET) {
            Errors.send(this, Errors.closing());
        }
    }

    /** The client has left, or the response is complete. */
    void abandon() {
        if (state == State.OVER) {
            return;
        }
        state = State.OVER;
        repay();
        handTo(null);
        leaveAdmission();
        services.metrics().record(kind, status, System.nanoTime() - startNanos, bodyBytes);
    }

    boolean isHead() {
        return head.method().equals(HttpMethod.HEAD);
    }

    private void sendWhole(HttpResponseStatus status, HttpHeaders headers, ByteBuf body) {
        if (!isUnanswered()) {
            body.release();
            return;
        }
        handTo(null);
        leaveAdmission();
        begin(status, headers);
        bodyBytes = body.readableBytes();
        var response =
                new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, status, body, headers, EmptyHttpHeaders.INSTANCE);
        afterWrite(context.writeAndFlush(response), this::finish);
    }

    private void begin(HttpResponseStatus status, HttpHeaders headers) {
        this.state = State.ANSWERING;
        this.status = status.code();
        if (forConsole) {
            ConsoleCall.seal(headers);
        }
        connection.watchdog().expectProgress();
        if (connection.transport() == Transport.STREAM) {
            return;
        }
        if (connection.isClosing()) {
            headers.add(HttpHeaderNames.CONNECTION, HttpHeaderValues.CLOSE);
        } else if (head.http10()) {
            headers.add(HttpHeaderNames.CONNECTION, HttpHeaderValues.KEEP_ALIVE);
        }
    }

    private void transfer(Content content, boolean last, Runnable then) {
        bodyBytes += content.length();
        if (content.length() > PayloadStore.SMALL_BYTES) {
            connection.allowance().limitUnsent();
        }
        afterWrite(new Transfer(context, connection, services.workers(), content, last).start(), then);
    }

    private void afterWrite(ChannelFuture write, Runnable then) {
        write.addListener(result -> {
            if (!result.isSuccess()) {
                Connection.closeAfter(result.cause(), context);
            } else if (state != State.OVER) {
                attempt(then);
            }
        });
    }

    /** Continues in a task of its own, so that a long backlog neither deepens the stack nor starves other clients. */
    private void rest(Runnable then) {
        repay();
        connection.watchdog().expectNothing();
        resume(then);
    }

    private void finish() {
        abandon();
        connection.responded(context);
    }

    /** Pays for what a reader that stalls would pin: a small payload and its copy, or a slice and its encryption. */
    private boolean borrowFor(Content content) {
        long length = content.length();
        boolean shared = length > PayloadStore.SMALL_BYTES && connection.transport() == Transport.CLEARTEXT;
        if (shared || length <= FREE_BYTES) {
            return true;
        }
        long bytes =
                Math.min(length, PayloadStore.SMALL_BYTES) * (connection.transport() == Transport.CLEARTEXT ? 1 : 2);
        if (!connection.allowance().borrow(bytes)) {
            return false;
        }
        borrowed += bytes;
        return true;
    }

    private void repay() {
        if (borrowed > 0) {
            connection.allowance().repay(borrowed);
            borrowed = 0;
        }
    }

    private void leaveAdmission() {
        if (admission != null) {
            admission.giveBack(1);
            admission = null;
        }
    }
}

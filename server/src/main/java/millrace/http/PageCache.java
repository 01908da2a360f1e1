package millrace.http;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import com.github.benmanes.caffeine.cache.RemovalCause;
import com.github.benmanes.caffeine.cache.Scheduler;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import millrace.http.Encoder.Form;
import millrace.log.LogOffset;
import millrace.log.LogReader;
import millrace.log.Page;
import millrace.log.Standing;
import millrace.shape.ShapeFeed;
import org.jspecify.annotations.Nullable;

/**
 * Pages that are ready to send. However many clients want one at a time, it is read and encoded once.
 *
 * <p>A handle names one log for ever, so nothing needs invalidating: a closed page is always right, and an open one is
 * right for as long as it ends at the head. Thread-safe.
 */
final class PageCache {
    /** A page as it is sent. Whoever is handed one holds a reference to its payload. */
    record Entry(Encoded encoded, LogOffset end, boolean closed) {
        boolean tryRetain() {
            return encoded.payload().tryRetain();
        }

        void release() {
            encoded.payload().release();
        }

        boolean isFile() {
            return encoded.payload() instanceof Payload.InFile;
        }
    }

    /** Hears the outcome of a read, once, on its exchange's event loop. */
    interface Reader {
        /** The page may stop short of the head that was asked for, or pass it, if another client's read was shared. */
        void onPage(Entry page);

        void onLogGone();
    }

    private record Key(String source, LogOffset after, Form form) {}

    private record Waiter(Exchange exchange, Reader reader) {}

    /** These two weights bound the entries on the heap and the open files. */
    private static final int MIN_WEIGHT = 4 << 10;

    private static final int FILE_WEIGHT = 256 << 10;

    private static final Duration MAX_AGE = Duration.ofMinutes(5);
    /** An open file keeps its space after it is deleted, and a busy shape's snapshot is replaced every few seconds. */
    private static final Duration MAX_FILE_AGE = Duration.ofSeconds(2);

    private final Cache<Key, Entry> cache;
    private final ConcurrentMap<Key, List<Waiter>> loading = new ConcurrentHashMap<>();
    private final Encoder encoder;
    private final Workers workers;

    PageCache(long maxBytes, Encoder encoder, Workers workers) {
        this.encoder = encoder;
        this.workers = workers;
        this.cache = Caffeine.newBuilder()
                .maximumWeight(maxBytes)
                .weigher((Key _, Entry entry) -> weigh(entry))
                .expireAfter(Expiry.writing((Key _, Entry entry) -> entry.isFile() ? MAX_FILE_AGE : MAX_AGE))
                .scheduler(Scheduler.systemScheduler())
                .executor(Runnable::run)
                .removalListener((@Nullable Key _, @Nullable Entry entry, RemovalCause _) -> {
                    if (entry != null) {
                        entry.release();
                    }
                })
                .build();
    }

    /** Gets the page that follows {@code after}. The reader hears at once if that takes no waiting. */
    void read(ShapeFeed shape, LogOffset after, LogOffset head, Form form, Exchange exchange, Reader reader) {
        var key = new Key(shape.sourceOf(after), after, form);
        Entry entry = cached(key, head);
        if (entry == null && !loading.containsKey(key)) {
            entry = fromMemory(shape.log(), key, head);
        }
        if (entry != null) {
            reader.onPage(entry);
        } else if (exchange.admit(exchange.services().existing())) {
            enqueue(shape.log(), key, head, new Waiter(exchange, reader));
        } else {
            Errors.sendTooMany(exchange, exchange.services().existing());
        }
    }

    void clear() {
        cache.invalidateAll();
    }

    private @Nullable Entry cached(Key key, LogOffset head) {
        Entry entry = cache.getIfPresent(key);
        return entry != null && (entry.closed() || entry.end().equals(head)) && entry.tryRetain() ? entry : null;
    }

    private @Nullable Entry fromMemory(LogReader log, Key key, LogOffset head) {
        Page page = log.readFromMemory(key.after(), head);
        if (page == null || !Encoder.isQuick(page.messages(), key.form())) {
            return null;
        }
        try {
            Entry entry = encode(page, key);
            // The usual live response is a change or two: quicker to copy again than to cache.
            return page.messages().length() < Encoder.MIN_GZIP_BYTES ? entry : remember(key, entry);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void enqueue(LogReader log, Key key, LogOffset head, Waiter waiter) {
        List<Waiter> fresh = new ArrayList<>(1);
        List<Waiter> joined = loading.compute(key, (_, waiters) -> {
            List<Waiter> list = waiters == null ? fresh : waiters;
            list.add(waiter);
            return list;
        });
        @SuppressWarnings("ReferenceEquality") // Whoever brought the list starts the read.
        boolean first = joined == fresh;
        if (first && !Workers.offer(workers.pages(), () -> load(log, key, head))) {
            fail(key, Workers.overloaded());
        }
    }

    private void load(LogReader log, Key key, LogOffset head) {
        Entry entry;
        try {
            entry = cached(key, head); // A read of the same page may have ended just as this one was queued.
            if (entry == null) {
                Page page = log.read(key.after(), head);
                entry = page == null ? null : remember(key, encode(page, key));
            }
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            if (!(e instanceof NoSuchFileException) || log.standing(key.after()) != Standing.Gone.GONE) {
                fail(key, e);
                return;
            }
            entry = null;
        }
        deliver(key, entry);
    }

    private void deliver(Key key, @Nullable Entry entry) {
        for (Waiter waiter : takeWaiters(key)) {
            if (entry == null) {
                waiter.exchange().resume(waiter.reader()::onLogGone);
            } else if (entry.tryRetain()
                    && !waiter.exchange().resume(() -> waiter.reader().onPage(entry))) {
                entry.release();
            }
        }
        if (entry != null) {
            entry.release();
        }
    }

    private void fail(Key key, Throwable failure) {
        for (Waiter waiter : takeWaiters(key)) {
            waiter.exchange().resume(() -> Errors.send(waiter.exchange(), failure));
        }
    }

    private List<Waiter> takeWaiters(Key key) {
        return Objects.requireNonNull(loading.remove(key));
    }

    private Entry encode(Page page, Key key) throws IOException {
        return new Entry(encoder.page(page, key.form()), page.end(), page.closed());
    }

    private Entry remember(Key key, Entry entry) {
        if (entry.tryRetain()) {
            cache.put(key, entry);
        }
        return entry;
    }

    private static int weigh(Entry entry) {
        return entry.isFile()
                ? FILE_WEIGHT
                : (int) Math.max(MIN_WEIGHT, entry.encoded().payload().length());
    }
}

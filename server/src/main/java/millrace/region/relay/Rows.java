package millrace.region.relay;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import millrace.pgwire.Backend;
import millrace.pgwire.Message;
import org.jspecify.annotations.Nullable;

/** What a cursor of the foreign data wrapper reads. */
interface Rows {
    /** Gives fewer only at the end. */
    Reply fetch(Caller caller, int count);

    default void close(Caller caller) {}

    /** Rows of one text column that are already here. */
    static Rows of(List<String> values) {
        Queue<Message> rows = values.stream().map(Backend::textRow).collect(Collectors.toCollection(ArrayDeque::new));
        return (_, count) -> take(Backend.textColumn("reply"), rows, count);
    }

    static Reply take(@Nullable Message description, Queue<Message> rows, int count) {
        List<Message> taken = Stream.generate(rows::remove)
                .limit(Math.min(count, rows.size()))
                .toList();
        return new Reply(description, taken, "FETCH " + taken.size());
    }
}

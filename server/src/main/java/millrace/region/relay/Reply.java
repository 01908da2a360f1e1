package millrace.region.relay;

import java.util.List;
import java.util.Objects;
import millrace.pgwire.Backend;
import millrace.pgwire.Message;
import org.jspecify.annotations.Nullable;

/**
 * What a statement gave.
 *
 * @param description null if it gives no rows, or was not described
 * @param tag empty if its portal has more rows
 */
record Reply(@Nullable Message description, List<Message> rows, String tag) {
    static Reply of(String tag) {
        return new Reply(null, List.of(), tag);
    }

    /** One of its columns, which has no nulls. */
    List<String> column(int index) {
        return rows.stream()
                .map(row -> Objects.requireNonNull(Backend.dataRow(row).get(index)))
                .toList();
    }
}

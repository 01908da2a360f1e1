package millrace.console;

import java.util.Comparator;
import java.util.Map;
import java.util.stream.Stream;
import millrace.postgres.Database;
import millrace.push.TableStatus;
import org.jspecify.annotations.Nullable;

/** A page of the tables that push sources write, through this server or any other. */
final class PushReport implements Report {
    private static final Listing.Kind<TableStatus> KIND = new Listing.Kind<>(
            Map.of(
                    "source", Comparator.comparing(TableStatus::source),
                    "table", Comparator.comparing(TableStatus::table),
                    "applied", Comparator.comparingLong(TableStatus::applied),
                    "skipped", Comparator.comparingLong(TableStatus::skipped),
                    "lastPush", Comparator.comparing(TableStatus::lastPush)),
            "lastPush",
            Comparator.comparing(TableStatus::source).thenComparing(TableStatus::table),
            table -> Stream.of(table.source(), table.table()));

    /** {@code lastPush} is in milliseconds since 1970. */
    record Row(String source, String table, @Nullable String position, long applied, long skipped, long lastPush) {}

    private final Database database;

    PushReport(Database database) {
        this.database = database;
    }

    @Override
    public Object make(Parameters parameters) {
        var listing = new Listing<>(KIND, parameters);
        TableStatus.readAll(database).forEach(listing);
        return listing.page(table -> new Row(
                table.source(),
                table.table(),
                table.position() == null ? null : Texts.clip(table.position().text()),
                table.applied(),
                table.skipped(),
                table.lastPush().toEpochMilli()));
    }
}

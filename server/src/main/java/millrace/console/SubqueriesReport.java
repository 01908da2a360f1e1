package millrace.console;

import java.util.Comparator;
import java.util.Map;
import java.util.stream.Stream;
import millrace.engine.Inspector;
import millrace.engine.SubqueryStatus;

/** A page of subqueries. */
final class SubqueriesReport implements Report {
    private static final Listing.Kind<SubqueryStatus> KIND = new Listing.Kind<>(
            Map.of(
                    "sql", Comparator.comparing(SubqueryStatus::sql),
                    "state", Comparator.comparing(SubqueryStatus::state),
                    "readers", Comparator.comparingInt(SubqueryStatus::readers),
                    "values", Comparator.comparingInt(SubqueryStatus::values),
                    "histories", Comparator.comparingInt(SubqueryStatus::histories),
                    "pendingMoves", Comparator.comparingInt(SubqueryStatus::pendingMoves)),
            "readers",
            Comparator.comparingLong(SubqueryStatus::id),
            subquery -> Stream.of(subquery.sql()));

    private final Inspector inspector;

    SubqueriesReport(Inspector inspector) {
        this.inspector = inspector;
    }

    @Override
    public Object make(Parameters parameters) {
        var listing = new Listing<>(KIND, parameters);
        inspector.forEachSubquery(listing);
        return listing.page(each -> new SubqueryStatus(
                each.id(),
                Texts.clip(each.sql()),
                each.state(),
                each.depth(),
                each.readers(),
                each.values(),
                each.histories(),
                each.pendingMoves()));
    }
}

package millrace.console;

import java.util.Comparator;
import java.util.Map;
import java.util.stream.Stream;
import millrace.catalog.Table;
import millrace.engine.Inspector;
import millrace.engine.ViewStatus;

/** A page of maintained views. */
final class ViewsReport implements Report {
    private static final Listing.Kind<ViewStatus> KIND = new Listing.Kind<>(
            Map.of(
                    "name", Comparator.comparing(status -> status.view().name(), Texts.BY_NAME),
                    "kind", Comparator.comparing(ViewStatus::kind),
                    "state", Comparator.comparing(ViewStatus::state),
                    "readers", Comparator.comparingLong(ViewStatus::readers),
                    "rows", Comparator.comparingLong(ViewStatus::rows),
                    "bytes", Comparator.comparingLong(ViewStatus::bytes)),
            "bytes",
            Comparator.comparingInt(status -> status.view().oid()),
            status -> Stream.of(Texts.of(status.view().name()), query(status)));

    record Row(
            int id,
            String name,
            String query,
            ViewStatus.Kind kind,
            ViewStatus.State state,
            long readers,
            long rows,
            long bytes) {
        static Row of(ViewStatus status, int maxQueryLength) {
            return new Row(
                    status.view().oid(),
                    Texts.of(status.view().name()),
                    Texts.clip(ViewsReport.query(status), maxQueryLength),
                    status.kind(),
                    status.state(),
                    status.readers(),
                    status.rows(),
                    status.bytes());
        }
    }

    private final Inspector inspector;

    ViewsReport(Inspector inspector) {
        this.inspector = inspector;
    }

    @Override
    public Object make(Parameters parameters) {
        var listing = new Listing<>(KIND, parameters);
        inspector.forEachView(listing);
        return listing.page(status -> Row.of(status, Texts.MAX_LENGTH));
    }

    private static String query(ViewStatus status) {
        Table.View view = status.view().view();
        return view == null ? "" : view.query().strip();
    }
}

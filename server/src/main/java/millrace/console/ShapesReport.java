package millrace.console;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import millrace.engine.Inspector;
import millrace.engine.ShapeStatus;
import millrace.shape.ShapeKey;
import millrace.shape.ShapeRequest;
import org.jspecify.annotations.Nullable;

/** A page of shapes. */
final class ShapesReport implements Report {
    private static final int MAX_PARAMS = 20;
    private static final int MAX_PARAM_LENGTH = 200;

    private static final Listing.Kind<ShapeStatus> KIND = new Listing.Kind<>(
            Map.of(
                    "table", Comparator.comparing(shape -> shape.table().name(), Texts.BY_NAME),
                    "state", Comparator.comparing(ShapeStatus::state),
                    "readers", Comparator.comparingInt(ShapeStatus::readers),
                    "bytes", Comparator.comparingLong(ShapeStatus::bytes),
                    "idleMillis", Comparator.comparingLong(ShapeStatus::idleMillis)),
            "readers",
            Comparator.comparing(ShapeStatus::handle),
            shape -> Stream.of(
                    Texts.of(shape.table().name()), where(shape), shape.key().where(), shape.handle()));

    /**
     * One shape.
     *
     * @param where as a client wrote it, if that is known
     * @param condition as the engine understood it, with the parameters in place
     * @param columns null for all
     * @param clipped whether some of the definition is left out
     */
    record Row(
            String handle,
            String table,
            boolean view,
            String where,
            List<String> params,
            String condition,
            @Nullable String columns,
            List<String> options,
            boolean clipped,
            ShapeStatus.State state,
            int readers,
            long bytes,
            long idleMillis) {}

    private final Inspector inspector;

    ShapesReport(Inspector inspector) {
        this.inspector = inspector;
    }

    @Override
    public Object make(Parameters parameters) {
        var listing = new Listing<>(KIND, parameters);
        inspector.forEachShape(listing);
        return listing.page(ShapesReport::row);
    }

    private static Row row(ShapeStatus shape) {
        ShapeKey key = shape.key();
        List<String> params = params(shape);
        List<String> shownParams = params.stream()
                .limit(MAX_PARAMS)
                .map(param -> Texts.clip(param, MAX_PARAM_LENGTH))
                .toList();
        String columns = shape.table().columnsIn(key.columns()).stream()
                .map(column -> Texts.identifier(column.name()))
                .collect(Collectors.joining(","));
        return new Row(
                shape.handle(),
                Texts.of(shape.table().name()),
                shape.table().view() != null,
                Texts.clip(where(shape)),
                shownParams,
                Texts.clip(key.where()),
                key.allColumns() ? null : Texts.clip(columns),
                options(key),
                !shownParams.equals(params)
                        || where(shape).length() > Texts.MAX_LENGTH
                        || (!key.allColumns() && columns.length() > Texts.MAX_LENGTH),
                shape.state(),
                shape.readers(),
                shape.bytes(),
                shape.idleMillis());
    }

    private static String where(ShapeStatus shape) {
        ShapeRequest spelling = shape.spelling();
        return spelling == null ? shape.key().where() : Objects.requireNonNullElse(spelling.where(), "");
    }

    private static List<String> params(ShapeStatus shape) {
        ShapeRequest spelling = shape.spelling();
        return spelling == null ? List.of() : spelling.params();
    }

    private static List<String> options(ShapeKey key) {
        List<String> options = new ArrayList<>();
        if (key.fullReplica()) {
            options.add("replica=full");
        }
        if (key.changesOnly()) {
            options.add("log=changes_only");
        }
        if (key.tagged()) {
            options.add("moves=tags");
        }
        return options;
    }
}

package millrace.shape;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A one-off query within a shape, as a client spelt it. A null among the {@code params} is SQL's NULL. */
public record SubsetRequest(
        @Nullable String where,
        List<@Nullable String> params,
        @Nullable String orderBy,
        @Nullable Long limit,
        @Nullable Long offset) {
    /** The length of what must be parsed. */
    public int chars() {
        return ShapeRequest.lengthOf(where) + ShapeRequest.lengthOf(orderBy) + ShapeRequest.lengthOfAll(params);
    }
}

package millrace.shape;

import java.util.List;
import java.util.Objects;
import millrace.expression.Expression.ColumnRef;
import millrace.expression.Subquery;
import millrace.expression.Tuples;
import millrace.subquery.KeyMap;
import millrace.types.Row;

/** How many rows yield each of a subquery's values, before its view has them. One thread at a time uses it. */
public final class Supporters {
    final KeyMap<Boolean> members = new KeyMap<>();

    /** Only counts above 1, so a unique column has none. */
    final KeyMap<Long> several = new KeyMap<>();

    private final List<ColumnRef> columns;

    public Supporters(Subquery subquery) {
        columns = subquery.columns();
    }

    public int values() {
        return members.size();
    }

    public void add(Row row) {
        add(Tuples.key(columns, row), 1);
    }

    void add(Object key, long delta) {
        members.set(key, recount(key, members.get(key) != null, delta, several) ? true : null);
    }

    /** Changes a value's count, and says whether it still has a supporter. */
    static boolean recount(Object key, boolean isMember, long delta, KeyMap<Long> several) {
        long count = delta + (isMember ? Objects.requireNonNullElse(several.get(key), 1L) : 0);
        if (count < 0) {
            throw new IllegalStateException("A subquery lost a row that it never had");
        }
        if (isMember || count > 1) {
            several.set(key, count > 1 ? count : null);
        }
        return count > 0;
    }
}

package millrace.region.stream;

import static java.util.stream.Collectors.joining;

import java.util.List;
import millrace.catalog.Table;

/** The statements that give a mirror its table's columns and key. It has no other constraint, default or index. */
final class MirrorSchema {
    private MirrorSchema() {}

    static String create(String rows, Layout parent, Extract like) {
        List<Integer> key = like.key(parent);
        return "CREATE TABLE %1$s (%2$s%3$s); ALTER TABLE %1$s REPLICA IDENTITY FULL"
                .formatted(
                        rows,
                        parent.each((_, field) -> field.declareLike(like.definition())
                                + (like.isNotNull(field.name()) ? " NOT NULL" : "")),
                        key.isEmpty()
                                ? ""
                                : ", PRIMARY KEY (%s)%s"
                                        .formatted(
                                                parent.quotedNames(key),
                                                like.definition().deferrableKey()
                                                        ? " DEFERRABLE INITIALLY DEFERRED"
                                                        : ""));
    }

    /** Adds the parent's last columns, as NULL in every row. */
    static String widen(String rows, Layout mirror, Layout parent, Table stored) {
        return parent.fields().stream()
                .skip(mirror.width())
                .map(field -> "ADD " + field.declareLike(stored))
                .collect(joining(", ", "ALTER TABLE " + rows + " ", ""));
    }

    /** Whether a mirror has the key and the NOT NULL columns of a region's table, as far as it has its columns. */
    static boolean hasConstraintsOf(Layout mirror, Layout parent, Extract extract) {
        return mirror.key().equals(extract.key(parent))
                && mirror.deferrable() == extract.definition().deferrableKey()
                && mirror.fields().stream().allMatch(field -> field.notNull() == extract.isNotNull(field.name()));
    }

    /** For the columns that {@link #widen} added, once they have their values. */
    static List<String> constrain(String rows, Layout mirror, Layout parent, Extract like) {
        return parent.fields().stream()
                .skip(mirror.width())
                .filter(field -> like.isNotNull(field.name()))
                .map(field -> "ALTER TABLE %s ALTER %s SET NOT NULL".formatted(rows, field.quoted()))
                .toList();
    }
}

package millrace.region.stream;

import static java.util.stream.Collectors.joining;

import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import millrace.catalog.Column;
import millrace.catalog.Table;
import millrace.postgres.Session;
import millrace.postgres.SqlResources;
import millrace.sql.Names;
import org.jspecify.annotations.Nullable;

/**
 * The columns and primary key of a table in this region's Postgres, with the pieces of SQL that depend on them.
 *
 * @param key indexes of fields, in key order
 */
record Layout(List<Field> fields, List<Integer> key, boolean deferrable) {
    private static final String QUERY = SqlResources.read(Layout.class, "layout.sql");

    /**
     * @param type as SQL, without its modifier
     * @param declared as SQL, with its modifier
     * @param collation a COLLATE clause, or nothing
     * @param equality the operator of its type's indexes, which for an extension's type is not on the search path
     * @param operandCast a cast without which that operator would not take it, or nothing
     */
    record Field(
            String name,
            String type,
            String declared,
            String collation,
            String typeName,
            int modifier,
            boolean notNull,
            String equality,
            String operandCast) {
        String quoted() {
            return Names.quote(name);
        }

        /** The declaration of a column of its type. */
        String declare(String quotedName) {
            return quotedName + " " + declared + collation;
        }

        /** Its own declaration. Only the table that stores its rows remembers how many dimensions an array was given. */
        String declareLike(Table stored) {
            Column column = Objects.requireNonNull(stored.column(name));
            return quoted() + " " + declared + "[]".repeat(Math.max(0, column.dimensions() - 1)) + collation;
        }

        /** Reads an expression of type text as one of its values. */
        String parse(String text) {
            return "(" + text + ")::" + type + collation;
        }

        /** Whether two of its values are one key. */
        String equal(String left, String right) {
            return "(%s)%s %s (%s)%s".formatted(left, operandCast, equality, right, operandCast);
        }

        /** Its value in the row {@code alias}, spelt as the stream would. A cast to text can spell it otherwise. */
        String print(String alias) {
            return "CASE WHEN num_nulls(%1$s.%2$s) = 0 THEN concat(%1$s.%2$s) END".formatted(alias, quoted());
        }

        boolean isDeclaredAs(Field other) {
            return name.equals(other.name) && declare("").equals(other.declare(""));
        }

        /** OIDs differ among regions. */
        boolean fits(@Nullable Column column) {
            return column != null && column.type().name().equals(typeName) && column.typeModifier() == modifier;
        }
    }

    private record Found(Field field, int placeInKey, boolean deferrable) {}

    /** A table that has been dropped has no columns. */
    static Layout of(Session session, int oid) {
        // This takes a lock, and so waits for a schema change that other regions have committed already.
        session.execute("SELECT pg_relation_size(" + Integer.toUnsignedString(oid) + "::oid)");
        return of(session, Integer.toUnsignedString(oid));
    }

    static Layout of(Session session, String relation) {
        List<Found> found = session.query(
                QUERY,
                row -> new Found(
                        new Field(
                                row.getString(1),
                                row.getString(2),
                                row.getString(3),
                                row.getString(4),
                                row.getString(5),
                                row.getInt(6),
                                row.getBoolean(7),
                                row.getString(10),
                                row.getString(11)),
                        row.getInt(8),
                        row.getBoolean(9)),
                relation);
        return new Layout(
                found.stream().map(Found::field).toList(),
                IntStream.range(0, found.size())
                        .filter(index -> found.get(index).placeInKey() > 0)
                        .boxed()
                        .sorted(Comparator.comparingInt(
                                index -> found.get(index).placeInKey()))
                        .toList(),
                found.stream().anyMatch(Found::deferrable));
    }

    int width() {
        return fields.size();
    }

    Field field(int index) {
        return fields.get(index);
    }

    List<String> names() {
        return fields.stream().map(Field::name).toList();
    }

    /** Whether the other has these columns first, and in this order. */
    boolean isStartOf(Layout other) {
        return width() <= other.width()
                && IntStream.range(0, width()).allMatch(index -> field(index).isDeclaredAs(other.field(index)));
    }

    /** Whether another region's table has these columns and no others. */
    boolean fits(Table table) {
        return table.columns().size() == width()
                && fields.stream().allMatch(field -> field.fits(table.column(field.name())));
    }

    /** A list with an item for each field. */
    String each(BiFunction<Integer, Field, String> item) {
        return IntStream.range(0, width())
                .mapToObj(index -> item.apply(index, field(index)))
                .collect(joining(", "));
    }

    /** The names under which a row's values travel as text. */
    String cells() {
        return each((index, _) -> "c" + index);
    }

    /** Those values as their columns' types. */
    String parseCells() {
        return each((index, field) -> field.parse("u.c" + index));
    }

    /** A source of rows called {@code u}, for the parameters that {@link Cells#columns} gives. */
    String givenRows() {
        return "unnest(%s) u (%s)".formatted(each((_, _) -> "?::text[]"), cells());
    }

    /** The row {@code m} as an array of text. */
    String printRow() {
        return "ARRAY[" + each((_, field) -> field.print("m")) + "] COLLATE \"C\"";
    }

    /** The row {@code u} in the same form. */
    String cellsAsRow() {
        return "ARRAY[" + each((index, _) -> "u.c" + index) + "] COLLATE \"C\"";
    }

    /** Whether the rows {@code m} and {@code u} agree in some fields. */
    String matches(List<Integer> indexes) {
        return indexes.stream()
                .map(index -> field(index)
                        .equal("m." + field(index).quoted(), field(index).parse("u.c" + index)))
                .collect(joining(" AND "));
    }

    String quotedNames(List<Integer> indexes) {
        return indexes.stream().map(index -> field(index).quoted()).collect(joining(", "));
    }
}

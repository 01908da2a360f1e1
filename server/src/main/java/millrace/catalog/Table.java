package millrace.catalog;

import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One schema version of a table.
 *
 * @param columns in table order
 * @param primaryKey in key order; empty if there is none
 * @param deferrableKey whether two rows may share a key until their transaction ends
 * @param leaves the relations that store its rows, by OID: the table itself, or its partitions
 * @param traces by slot
 * @param obstacle why the table cannot be synced, if it cannot
 * @param source the JSON that the rest was read from
 * @param view null for a table. Versions are the same exactly when their sources are.
 * @param mirrored whether its rows live in other databases, so that a local copy is read and followed in its place
 */
public record Table(
        int oid,
        TableName name,
        List<Column> columns,
        List<Column> primaryKey,
        boolean deferrableKey,
        Map<Integer, Leaf> leaves,
        Map<Integer, Trace> traces,
        @Nullable String obstacle,
        String source,
        @Nullable View view,
        boolean mirrored) {
    /** Each mirror is named after its table's OID. {@code mirror.sql} relies on that too. */
    public static final String MIRROR_SCHEMA = "millrace_mirror";

    public Table(
            int oid,
            TableName name,
            List<Column> columns,
            List<Column> primaryKey,
            boolean deferrableKey,
            Map<Integer, Leaf> leaves,
            Map<Integer, Trace> traces,
            @Nullable String obstacle,
            String source,
            @Nullable View view) {
        this(oid, name, columns, primaryKey, deferrableKey, leaves, traces, obstacle, source, view, false);
    }

    /**
     * What a view has in place of stored rows. Its primary key is inferred from its query, and may have no columns.
     *
     * @param query as {@code pg_get_viewdef} prints it, or empty if that has not been read
     * @param numbered whether no key could be inferred, so that a row's copies are told apart by a hidden last slot
     * @param barrier whether a query of it must compute nothing on the rows that it leaves out, as an error could quote them
     * @param live whether {@code CREATE LIVE VIEW} made it, so that Postgres keeps its query in a function
     */
    public record View(String query, boolean numbered, boolean barrier, boolean live) {}

    /**
     * What shows that a column's values changed although its declaration did not.
     *
     * @param stamp changes whenever the column's catalog row is written
     * @param spellings the enum labels and composite layouts that its values' text depends on
     * @param missing whether the catalog holds its value for old rows, which any rewrite then stores in them
     * @param defaultOid that of its default, which a change of type makes anew, or 0
     */
    public record Trace(String stamp, Set<String> spellings, boolean missing, int defaultOid) {}

    /**
     * A relation that stores rows.
     *
     * @param file changes when it is rewritten
     * @param attachment changes when it leaves the table and comes back, perhaps with other rows
     */
    public record Leaf(String file, String attachment) {}

    public static Table parse(String source) {
        return TableParser.parse(source);
    }

    public static TableName mirrorOf(int oid) {
        return new TableName(MIRROR_SCHEMA, Integer.toUnsignedString(oid));
    }

    /** The relation to lock, publish and query for its rows. */
    public TableName stored() {
        return mirrored ? mirrorOf(oid) : name;
    }

    /** For a table whose mirror has yet to be made. It has its columns, but no key and no rows to read. */
    public Table awaitingMirror() {
        return new Table(oid, name, columns, primaryKey, deferrableKey, Map.of(), traces, null, source, view, true);
    }

    public boolean awaitsMirror() {
        return mirrored && leaves.isEmpty();
    }

    /** Whether it is a view that stands for a subquery, and that Postgres does not know. */
    public boolean isAnonymous() {
        return oid == 0;
    }

    /** The same columns with no query behind them. */
    public Table asTable() {
        return with(primaryKey, null);
    }

    /** This view with its query. */
    public Table definedAs(String query) {
        View old = Objects.requireNonNull(view);
        return with(List.of(), new View(query, true, old.barrier(), old.live()));
    }

    /** The same, and a barrier if it is a view. */
    public Table asBarrier() {
        return view == null ? this : with(primaryKey, new View(view.query(), view.numbered(), true, view.live()));
    }

    /** As it would be with only these columns, which must include its primary key. */
    public Table narrowedTo(BitSet slots) {
        return new Table(
                oid,
                name,
                columnsIn(slots),
                primaryKey,
                deferrableKey,
                leaves,
                traces,
                obstacle,
                source,
                view,
                mirrored);
    }

    private Table with(List<Column> key, @Nullable View other) {
        return new Table(oid, name, columns, key, deferrableKey, leaves, traces, obstacle, source, other, mirrored);
    }

    /** This view with the key that its plan has, or with its rows numbered if that is null. */
    public Table keyedBy(@Nullable BitSet slots) {
        View old = Objects.requireNonNull(view);
        return with(
                slots == null ? List.of() : columnsIn(slots),
                new View(old.query(), slots == null, old.barrier(), old.live()));
    }

    /** Whether identical rows can occur, with nothing to tell them apart. */
    public boolean isKeyless() {
        return view == null && primaryKey.isEmpty();
    }

    /** Whether the slot after the last column holds the number of a row's copy, which is part of its key. */
    public boolean isNumbered() {
        return view != null && view.numbered();
    }

    /** The columns that identify a row: the primary key, or else all of them. */
    public List<Column> key() {
        return isKeyless() || isNumbered() ? columns : primaryKey;
    }

    public @Nullable Column column(String name) {
        return columns.stream()
                .filter(column -> column.name().equals(name))
                .findFirst()
                .orElse(null);
    }

    public List<Column> columnsIn(BitSet slots) {
        return columns.stream().filter(column -> slots.get(column.slot())).toList();
    }

    /** The number of slots in a row. */
    public int width() {
        return columns.isEmpty() ? 0 : columns.getLast().slot() + 1;
    }

    public boolean sameVersionAs(Table other) {
        return source.equals(other.source);
    }

    /** Whether the two are one relation, whose rows are declared and spelt alike. */
    public boolean sameRowTypeAs(Table other) {
        return oid == other.oid
                && name.equals(other.name)
                && columns.equals(other.columns)
                && spellings().equals(other.spellings());
    }

    private List<Set<String>> spellings() {
        return columns.stream()
                .map(column -> traces.get(column.slot()))
                .filter(Objects::nonNull)
                .map(Trace::spellings)
                .toList();
    }

    public boolean sameKeyAs(Table other) {
        return primaryKey.equals(other.primaryKey) && isNumbered() == other.isNumbered();
    }

    public boolean isLiveView() {
        return view != null && view.live();
    }
}

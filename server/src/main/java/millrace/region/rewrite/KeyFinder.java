package millrace.region.rewrite;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import millrace.region.rewrite.Binding.Value;
import millrace.region.rewrite.Binding.Values;
import millrace.region.rewrite.Block.Item;
import millrace.region.rewrite.KeyColumn.Typed;
import millrace.region.topology.RegionalTable;
import org.jspecify.annotations.Nullable;

/** One attempt to write down all the values of one key that can matter for one table of a statement. */
final class KeyFinder {
    /** With more keys than this from a join or a subquery, a search reads the whole table. */
    static final int MAX_JOIN_KEYS = 10_000;

    /**
     * @param arrays one for each column of the key
     * @param most how many keys there can be
     * @param written whether the statement's own conditions spell them out, so that other regions get them anyway
     * @param ofOneRow in a subquery that runs once for each outer row, the arrays for that row alone. Otherwise empty
     */
    record Keys(List<Text> arrays, int most, boolean written, List<Text> ofOneRow) {}

    /** Where keys may be taken from. */
    enum Reach {
        VALUES,
        /** Anything but a regional table that is not itself searched. */
        SEARCHED,
        ANY
    }

    private final Source source;
    private final Parameters parameters;
    private final KeySources sources;
    private final Item item;
    private final List<String> names;
    private final List<KeyColumn> columns;

    /** The parallel values of the columns that the statement gives values for. */
    private final Map<String, List<Typed>> given = new LinkedHashMap<>();

    KeyFinder(
            Source source,
            Parameters parameters,
            KeySources sources,
            Item item,
            RegionalTable.Key key,
            String rowType) {
        this.source = source;
        this.parameters = parameters;
        this.sources = sources;
        this.item = item;
        names = key.columns();
        columns = new ArrayList<>(names.size());
        for (int i = 0; i < names.size(); i++) {
            columns.add(new KeyColumn(source, parameters, rowType, key, i));
        }
    }

    @Nullable
    Keys find(List<Binding> bindings, Reach reach) {
        Values values = Bindings.combine(source, bindings, names);
        boolean complete = values.columns().size() == names.size();
        // A pin locks every row that it finds, and a LIMIT would have locked only some.
        boolean tooMany =
                item.locked && item.block.limited && !(complete && values.rows().size() == 1);
        if (complete != (reach == Reach.VALUES) || tooMany) {
            return null;
        }
        List<Span> spans = new ArrayList<>();
        boolean sure = true;
        for (int i = 0; i < values.columns().size(); i++) {
            KeyColumn column = column(values.columns().get(i));
            List<Typed> typed = new ArrayList<>();
            for (List<Value> row : values.rows()) {
                Typed value = column.typed(row.get(i));
                if (value == null) {
                    return null;
                }
                typed.add(value);
                spans.add(row.get(i).span());
                sure &= value.sure();
            }
            given.put(values.columns().get(i), typed);
        }
        if (!parameters.tryCopy(spans, item.block)) {
            return null;
        }
        if (!complete) {
            return select(bindings, reach);
        }
        List<Text> arrays = new ArrayList<>();
        given.forEach((name, typed) -> arrays.add(column(name).array(typed)));
        boolean written = spans.stream().noneMatch(span -> source.any(span, at -> source.is(at, "(")));
        // A search that is not sure of its keys may read the whole table.
        return new Keys(arrays, sure ? values.rows().size() : Integer.MAX_VALUE, written, List.of());
    }

    private KeyColumn column(String name) {
        return columns.get(names.indexOf(name));
    }

    /** Keys whose other columns come from one array, subquery or outer item. */
    private @Nullable Keys select(List<Binding> bindings, Reach reach) {
        List<String> missing =
                names.stream().filter(name -> !given.containsKey(name)).toList();
        for (Binding binding : byOuterItem(bindings)) {
            Keys keys = !binding.columns().containsAll(missing)
                    ? null
                    : switch (binding) {
                        case Binding.Elements elements -> fromArray(elements);
                        case Binding.Rows subquery ->
                            fromRows(binding, sources.subquery(subquery, item.block), List.of());
                        case Binding.Outer outer -> fromOuter(outer, reach);
                        case Values _ -> null;
                    };
            if (keys != null) {
                return keys;
            }
        }
        return null;
    }

    /** The bindings, with all those to one outer item made into one. Arrays come first, as the cheapest. */
    private static List<Binding> byOuterItem(List<Binding> bindings) {
        List<Binding> all = new ArrayList<>();
        Map<Item, Binding.Outer> outers = new LinkedHashMap<>();
        for (Binding binding : bindings) {
            switch (binding) {
                case Binding.Outer outer -> outers.merge(outer.item(), outer, KeyFinder::both);
                case Binding.Elements _ -> all.addFirst(binding);
                case Binding.Rows _ -> all.add(binding);
                case Values _ -> {}
            }
        }
        all.addAll(outers.values());
        return all;
    }

    private static Binding.Outer both(Binding.Outer one, Binding.Outer other) {
        return one.columns().containsAll(other.columns())
                ? one
                : new Binding.Outer(
                        Bindings.concat(one.columns(), other.columns()),
                        one.item(),
                        Bindings.concat(one.values(), other.values()));
    }

    private @Nullable Keys fromArray(Binding.Elements binding) {
        if (!parameters.tryCopy(List.of(binding.array()), item.block)) {
            return null;
        }
        KeyColumn column = column(binding.columns().getFirst());
        Text array = column.typedArray(binding.array());
        if (columns.size() == 1) {
            return new Keys(List.of(column.fit(array, "")), Integer.MAX_VALUE, true, List.of());
        }
        Text from = Text.of("(SELECT pg_catalog.unnest(", array, ") AS element) elements");
        return fromRows(binding, new KeySources.Rows(from, List.of(), List.of(Text.of("element"))), List.of());
    }

    private @Nullable Keys fromOuter(Binding.Outer binding, Reach reach) {
        List<Text> ofOneRow = new ArrayList<>();
        if (!item.locked
                && sources.isPerRow(binding, item)
                && given.values().stream().allMatch(values -> values.size() == 1)) {
            for (String name : names) {
                List<Typed> values = given.get(name);
                ofOneRow.add(column(name)
                        .array(
                                values != null
                                        ? values
                                        : List.of(new Typed(
                                                binding.values()
                                                        .get(binding.columns().indexOf(name)),
                                                false))));
            }
        }
        // Postgres turns EXISTS into a join, and then reads what the search found only once.
        boolean joined = source.is(item.block.span.from() - 2, "exists");
        Keys all = fromRows(binding, sources.outer(binding, item, reach == Reach.ANY), joined ? List.of() : ofOneRow);
        return all != null || reach != Reach.ANY || ofOneRow.isEmpty()
                ? all
                : new Keys(ofOneRow, Integer.MAX_VALUE, false, List.of());
    }

    /** Each array selects the same rows and sorts them the same way, which keeps the arrays parallel. */
    private @Nullable Keys fromRows(Binding binding, KeySources.@Nullable Rows rows, List<Text> ofOneRow) {
        if (rows == null) {
            return null;
        }
        Text list = Text.join(
                ", ",
                names.size(),
                i -> Text.of(
                        given.containsKey(names.get(i))
                                ? valueName(names.get(i))
                                : rows.columns().get(binding.columns().indexOf(names.get(i))),
                        " AS k",
                        i));
        Text distinct = Text.of(
                "SELECT DISTINCT ",
                list,
                " FROM ",
                rows.from(),
                givenValues(),
                Text.where(rows.conditions()),
                " LIMIT " + (MAX_JOIN_KEYS + 1));
        Text order = Text.of(" ORDER BY ", Text.join(", ", names.size(), i -> "k" + i));
        List<Text> arrays = new ArrayList<>();
        for (int i = 0; i < names.size(); i++) {
            Text array = names.size() == 1
                    ? Text.of("ARRAY(", distinct, ")")
                    : Text.of("ARRAY(SELECT k", i, " FROM (", distinct, ") keys", order, ")");
            arrays.add(columns.get(i).fit(array, ", " + MAX_JOIN_KEYS));
        }
        return new Keys(arrays, Integer.MAX_VALUE, false, ofOneRow);
    }

    /** One more item for a FROM clause, or nothing. */
    private Text givenValues() {
        if (given.isEmpty()) {
            return Text.EMPTY;
        }
        List<List<Typed>> values = List.copyOf(given.values());
        Text tuples = Text.join(
                "), (",
                values.getFirst().size(),
                row -> Text.join(
                        ", ", values.size(), i -> values.get(i).get(row).text()));
        Text heading =
                Text.join(", ", given.keySet().stream().map(this::valueName).toList());
        return Text.of(", (VALUES (", tuples, ")) \"millrace values\" (", heading, ")");
    }

    private String valueName(String column) {
        return "\"millrace value " + names.indexOf(column) + '"';
    }
}

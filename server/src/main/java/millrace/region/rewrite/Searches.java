package millrace.region.rewrite;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import millrace.region.rewrite.Binding.Values;
import millrace.region.rewrite.Block.Item;
import millrace.region.rewrite.KeyFinder.Keys;
import millrace.region.rewrite.KeyFinder.Reach;
import millrace.region.topology.RegionalTable;
import millrace.sql.Names;

/**
 * Gives each regional table of a statement a search by key, where its conditions say which keys can matter.
 *
 * <p>A table that is read becomes a call of {@code find}. One that is changed or locked stays, and is restricted to
 * the regions that {@code pin} has found its rows in. The search uses the key alone: a row that is found here and fails
 * another condition has still been found, and no other region has it.
 */
final class Searches {
    private static final int MAX_BLOCKS = 256;

    private final Source source;
    private final Edits edits;
    private final Locality locality;
    private final Outline outline;
    private final Parameters parameters;
    private final References references;
    private final KeySources sources;
    private final Map<Block, Draft> drafts = new HashMap<>();

    Searches(Source source, Edits edits, Locality locality, Outline outline, Parameters parameters) {
        this.source = source;
        this.edits = edits;
        this.locality = locality;
        this.outline = outline;
        this.parameters = parameters;
        references = new References(source, outline);
        sources = new KeySources(source, edits, outline, parameters, references, this::draft);
    }

    private Draft draft(Block block) {
        return drafts.computeIfAbsent(block, _ -> new Draft(block, outline));
    }

    void plan() {
        if (outline.blocks().size() > MAX_BLOCKS) {
            return;
        }
        for (Block block : outline.blocks()) {
            if (!block.opaque && !block.frozen) {
                block.conditions.forEach(condition -> passKeysDown(block, condition));
                plan(block);
            }
        }
        outline.blocks().reversed().forEach(block -> draft(block).apply(edits));
    }

    /** In {@code k IN (SELECT id FROM t)}, only the rows of t whose id is some k can make the condition true. */
    private void passKeysDown(Block block, Block.Condition condition) {
        Bindings.Comparison comparison =
                outline.subqueries().isEmpty() ? null : Bindings.Comparison.of(source, condition.span());
        Outline.Query query = comparison == null || !comparison.many()
                ? null
                : outline.subqueries().get(comparison.right().from());
        Block inner = query == null ? null : query.block();
        // An OFFSET, like a LIMIT, would count other rows.
        if (comparison == null
                || inner == null
                || inner.grouped
                || inner.distinctOn
                || inner.span.to() > endOfFilter(inner)) {
            return;
        }
        List<Span> targets = source.list(inner.targets);
        List<Span> left = comparison.left();
        if (targets.size() != left.size()
                || !Stream.concat(targets.stream(), left.stream()).allMatch(source::isName)) {
            return;
        }
        for (int i = 0; i < left.size(); i++) {
            Scope.Column own = inner.scope().resolve(source.parts(targets.get(i)));
            Scope.Column outer = block.scope(condition.join()).resolve(source.parts(left.get(i)));
            if (own != null && outer != null && own.item().block == inner) {
                draft(inner)
                        .inherited
                        .computeIfAbsent(own.item(), _ -> new ArrayList<>())
                        .add(Binding.Outer.of(own, outer));
            }
        }
    }

    private static int endOfFilter(Block block) {
        return block.where.isEmpty() ? block.from.to() : block.where.to();
    }

    private void plan(Block block) {
        Draft draft = draft(block);
        Map<Item, List<Binding>> waiting = new LinkedHashMap<>();
        for (Item item : block.items) {
            RegionalTable table = item.regional();
            if (table != null) {
                List<Binding> bindings = new Bindings(source, parameters, item).read();
                bindings.addAll(draft.inherited.getOrDefault(item, List.of()));
                if (bindings.stream().noneMatch(binding -> namesRegion(binding, table))) {
                    waiting.put(item, bindings);
                }
            }
        }
        // Each search can give keys to the next. A table that is not searched gives them only as a last resort.
        boolean progress = true;
        while (progress) {
            progress = searchOne(waiting, Reach.VALUES)
                    || searchOne(waiting, Reach.SEARCHED)
                    || searchOne(waiting, Reach.ANY);
        }
        if (block.items.size() == 1 && !waiting.isEmpty()) {
            LocalFirst.plan(source, edits, locality, parameters, references, draft);
        }
    }

    private static boolean namesRegion(Binding binding, RegionalTable table) {
        return (binding instanceof Values || binding instanceof Binding.Elements)
                && binding.columns().contains(table.regionColumn());
    }

    private boolean searchOne(Map<Item, List<Binding>> waiting, Reach reach) {
        for (Map.Entry<Item, List<Binding>> entry : waiting.entrySet()) {
            if (search(entry.getKey(), entry.getValue(), reach)) {
                waiting.remove(entry.getKey());
                return true;
            }
        }
        return false;
    }

    private boolean search(Item item, List<Binding> bindings, Reach reach) {
        RegionalTable table = requireNonNull(item.regional());
        Draft draft = draft(item.block);
        if (!table.searchable()
                || draft.moved.containsKey(item)
                || !(item.locked ? item.pinnable : references.allowFunction(item))) {
            return false;
        }
        String rowType = Names.quoteQualified(source.parts(item.body));
        for (RegionalTable.Key key : table.keys()) {
            Keys keys = key.global()
                    ? new KeyFinder(source, parameters, sources, item, key, rowType).find(bindings, reach)
                    : null;
            if (keys != null) {
                if (item.locked) {
                    pin(item, table, key, rowType, keys);
                } else {
                    draft.substitutes.put(item, reader(item, key, rowType, keys));
                }
                draft.searched.add(item);
                edits.noteSearch();
                String name = String.join(".", source.parts(item.body));
                edits.noteWording("type \"" + name + "\" does not exist", "relation \"" + name + "\" does not exist");
                edits.noteStage(locality.stage(item.locked ? "lock" : "search", table, key));
                return true;
            }
        }
        return false;
    }

    /**
     * A subquery that runs once a row goes through all that the search found each time. If the search has given way to
     * reading the whole table, one search for each row is far cheaper.
     */
    private Text reader(Item item, RegionalTable.Key key, String rowType, Keys keys) {
        Text all = Locality.find(key, rowType, keys.arrays());
        if (keys.ofOneRow().isEmpty() || !references.allowSubquery(item)) {
            return all;
        }
        Text unfit = Text.of("(SELECT pg_catalog.num_nulls(", Text.join(", ", keys.arrays()), ") > 0)");
        Text one = Locality.find(key, rowType, keys.ofOneRow());
        return Text.of(
                "(SELECT * FROM ", all, " WHERE NOT ", unfit, " UNION ALL SELECT * FROM ", one, " WHERE ", unfit, ")");
    }

    private void pin(Item item, RegionalTable table, RegionalTable.Key key, String rowType, Keys keys) {
        Draft draft = draft(item.block);
        String region = item.column(table.regionColumn());
        int slots = Math.min(keys.most(), locality.regions());
        if (keys.most() == 1 && keys.written()) {
            draft.restrictions.add(
                    Text.of(region, " = (SELECT (", Locality.pin(key, rowType, 1, keys.arrays()), ")[1])"));
            return;
        }
        String cte = draft.nextName("pin");
        List<String> names =
                IntStream.range(0, keys.arrays().size()).mapToObj(i -> "k" + i).toList();
        Text arrays = Text.join(", ", names.size(), i -> Text.of(keys.arrays().get(i), " AS ", names.get(i)));
        draft.define(
                cte,
                Text.of(
                        "(SELECT ",
                        Locality.pin(key, rowType, slots, names),
                        " AS regions, * FROM (SELECT ",
                        arrays,
                        " OFFSET 0) keys)"));
        draft.restrictions.add(Locality.among(region, cte, slots));
        // Without these another region would lock and send all of its rows, for the join to pick from here.
        for (int i = 0; !keys.written() && i < names.size(); i++) {
            String array = "(SELECT " + names.get(i) + " FROM " + cte + ")";
            draft.restrictions.add(Text.of(
                    "(",
                    array,
                    " IS NULL OR ",
                    item.column(key.columns().get(i)),
                    " = ANY (",
                    array,
                    "::",
                    key.searchTypes().get(i),
                    "[]))"));
        }
    }
}

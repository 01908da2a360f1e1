package millrace.region.rewrite;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import millrace.error.MillraceException;
import millrace.region.topology.RegionalTable;
import millrace.sql.Names;
import millrace.sql.Token;
import org.jspecify.annotations.Nullable;

/**
 * Sends each assignment to a region column through {@code move_to()}.
 *
 * <p>Such a row is updated where it is and moved when the statement ends, so RETURNING would show the region that it
 * is leaving. There the column is replaced by the expression that was assigned.
 */
final class Moves {
    private static final Set<String> ENDS_OF_VALUES = Set.of("null", "true", "false", "end", "isnull", "notnull");

    private final Source source;
    private final Edits edits;

    /**
     * @param value what is assigned to the region column
     * @param others the other columns that are assigned
     */
    record Move(RegionalTable table, Span value, Set<String> others) {}

    Moves(Source source, Edits edits) {
        this.source = source;
        this.edits = edits;
    }

    void rewriteUpdate(Block block) {
        Block.Item target = block.assignments.isEmpty() ? null : block.items.getFirst();
        RegionalTable table = target == null || target.table == null ? null : target.table.regional();
        if (target == null || table == null) {
            return;
        }
        Move move = rewriteAssignments(table, target.body, block.assignments);
        if (move != null) {
            correctReturning(block, target, move);
        }
    }

    /** Null if they leave the region alone. */
    @Nullable
    Move rewriteAssignments(RegionalTable table, Span name, Span assignments) {
        Span region = null;
        Set<String> others = new HashSet<>();
        for (Span assignment : source.list(assignments)) {
            int first = assignment.from();
            Span value = assignment.startingAt(source.find(assignment, at -> source.is(at, "=")) + 1);
            boolean several = source.is(first, "(");
            List<String> columns = several ? source.names(first) : List.of(source.text(first));
            others.addAll(columns);
            int index = columns.indexOf(table.regionColumn());
            if (index < 0 || value.isEmpty()) {
                continue;
            }
            List<Span> values = several ? source.row(value) : List.of(value);
            if (values.size() != columns.size() || (several && source.isSubquery(value))) {
                throw source.refusal(
                        first, "assign %s by itself to move a row to another region".formatted(table.regionColumn()));
            }
            region = values.get(index);
        }
        if (region == null || region.isEmpty() || source.is(region.from(), "millrace_region", ".", "move_to")) {
            return null;
        }
        if (source.is(source.unwrap(region).from(), "default")) {
            throw source.refusal(
                    region.from(),
                    "cannot move a row to the DEFAULT region: name one, or write millrace_region.here()");
        }
        others.remove(table.regionColumn());
        Text wanted = Text.displaced(region);
        if (name.length() == 1) {
            // Another table of this name would store what move_to() gives.
            String written = Names.literal(Names.quote(source.text(name.from())));
            wanted = Text.of("CASE WHEN millrace_region.require_regional(", written, ") THEN ", wanted, " END");
        }
        edits.replace(region, Text.of("millrace_region.move_to(", wanted, ")"));
        edits.noteStage(
                "Re-homing of " + table.name().name() + ": updated in place, then moved when the statement ends");
        return new Move(table, region, others);
    }

    private void correctReturning(Block block, Block.Item target, Move move) {
        Span list = block.returning;
        if (source.is(list.from(), "with", "(") && !list.isEmpty()) {
            throw unreturnable(list.from(), move);
        }
        source.list(list).forEach(output -> correctOutput(output, target, move));
    }

    private void correctOutput(Span output, Block.Item target, Move move) {
        Block block = target.block;
        String region = move.table().regionColumn();
        int at = output.from();
        while (at < output.to()) {
            if (source.opensQuery(at)) {
                // We cannot tell whose column a name in a subquery is.
                if (source.any(source.group(at), name -> mayShowRegion(name, target, region))) {
                    throw unreturnable(at, move);
                }
                at = source.next(at);
            } else if (source.is(at, "*") && output.length() == 1) {
                if (block.opaque
                        || !block.joins.isEmpty()
                        || block.items.stream().anyMatch(item -> item.alias.isEmpty())) {
                    throw unreturnable(at, move);
                }
                Text all = Text.join(
                        ", ",
                        block.items.size(),
                        i -> Text.of(
                                i == 0
                                        ? Text.of("(", movedRow(target.alias, move), ")")
                                        : Names.quote(block.items.get(i).alias),
                                ".*"));
                edits.replace(new Span(at, ++at), all);
            } else if (source.isIdentifier(at) && !source.is(at - 1, "as") && !source.is(at - 1, "::")) {
                at = correctName(new Span(at, source.endOfName(at)), output, target, move);
            } else {
                at++;
            }
        }
    }

    private boolean mayShowRegion(int at, Block.Item target, String region) {
        String name = source.isLabel(at) ? source.text(at) : "";
        return name.equals(region)
                || ((name.equals(target.alias) || name.equals("new")) && source.endOfName(at) == at + 1);
    }

    /** Returns the index after it. */
    private int correctName(Span name, Span output, Block.Item target, Move move) {
        List<String> parts = source.parts(name);
        String last = parts.getLast();
        int before = name.from() - 1;
        // After a whole expression, a name is its label.
        boolean label = source.is(before, ")")
                || source.is(before, "]")
                || ENDS_OF_VALUES.contains(source.keyword(before))
                || source.isIdentifier(before)
                || (source.kind(before) != Token.Kind.WORD
                        && source.kind(before) != Token.Kind.OPERATOR
                        && source.kind(before) != Token.Kind.PUNCTUATION);
        if (source.is(name.to(), "(") || source.is(before, ".") || (label && name.to() == output.to())) {
            return name.to();
        }
        if (last.equals(move.table().regionColumn())
                && (parts.size() == 1 || isTarget(parts.get(parts.size() - 2), target))) {
            edits.replace(name, named(newRegion(move), last));
        } else if (isTarget(last, target) && source.is(name.to(), ".", "*")) {
            Span all = name.endingAt(name.to() + 2);
            boolean expanded = all.equals(output) || isElementOfRow(all, output);
            Text row = movedRow(target.alias, move);
            edits.replace(all, expanded ? Text.of("(", row, ").*") : named(row, last));
            return all.to();
        } else if (parts.size() == 1
                && isTarget(last, target)
                && !move.table().columns().contains(last)) {
            edits.replace(name, named(movedRow(target.alias, move), last));
        }
        return name.to();
    }

    /** Within {@code ROW(...)} or {@code (a, b)}, {@code t.*} stands for its columns and not for one value. */
    private boolean isElementOfRow(Span star, Span output) {
        int open = star.from() - 1;
        while (open >= output.from() && source.next(open) <= star.from()) {
            open--;
        }
        if (open < output.from() || !source.is(open, "(")) {
            return false;
        }
        List<Span> elements = source.list(source.group(open).inside());
        boolean call = source.isIdentifier(open - 1) || source.is(open - 1, "in");
        return elements.contains(star) && (source.is(open - 1, "row") || (!call && elements.size() > 1));
    }

    /** A subquery gives its column's name to the result, as the name that it replaces did. */
    private static Text named(Text value, String name) {
        return Text.of("(SELECT ", value, " AS ", Names.quote(name), ")");
    }

    private static boolean isTarget(String name, Block.Item target) {
        return name.equals(target.alias)
                || (name.equals("new") && target.block.items.stream().noneMatch(item -> item.alias.equals(name)));
    }

    /** The row as it will be once it has moved. */
    Text movedRow(String alias, Move move) {
        return Text.of(
                "pg_catalog.jsonb_populate_record(",
                Names.quote(alias),
                ".*, pg_catalog.jsonb_build_object(",
                Names.literal(move.table().regionColumn()),
                ", ",
                newRegion(move),
                "))");
    }

    /** RETURNING can evaluate it again only if it is stable and reads no column that the statement has changed. */
    private Text newRegion(Move move) {
        List<Span> names = Expressions.columnsIfStable(source, move.value());
        if (names == null || names.stream().anyMatch(name -> isChanged(name, move))) {
            throw unreturnable(move.value().from(), move);
        }
        return Text.of("(", move.value(), ")::text");
    }

    private boolean isChanged(Span name, Move move) {
        return move.others().contains(source.text(name.to() - 1)) && !source.is(name.from(), "excluded", ".");
    }

    private MillraceException unreturnable(int at, Move move) {
        return source.refusal(
                at,
                "RETURNING cannot show the region that this statement moves a row to: assign a constant or a parameter to %s, and return it as a plain column or not at all"
                        .formatted(move.table().regionColumn()));
    }
}

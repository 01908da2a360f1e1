package millrace.region.rewrite;

import static java.util.Objects.requireNonNull;

import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import millrace.catalog.TableName;
import millrace.region.rewrite.Block.Item;
import millrace.sql.Token;

/**
 * Turns {@code schema.table.column} into {@code table.column} where the two mean the same. Only the table itself answers
 * to the first, and only while it has no alias, so nothing could stand in for it.
 */
final class Qualifiers {
    /** No schema has an empty name. */
    private static final String NO_SCHEMA = "";

    private Qualifiers() {}

    /** Spaces make up for what is dropped, so that errors keep their positions. */
    static Source dropSchemas(Source source, Tables tables) {
        if (!source.any(source.all(), at -> source.is(at, ".") && source.is(at + 2, "."))) {
            return source;
        }
        String sql = source.sql();
        var out = new StringBuilder(sql.length());
        int written = 0;
        for (Script.Statement statement : Script.statements(source, List.of())) {
            for (int at : needlessSchemas(source, Outliner.outline(source, tables, statement.span()))) {
                Token before = source.token(at - 1);
                Token table = source.token(at + 2);
                int start = source.token(at).start();
                int lead = before.end() == start && before.kind() != Token.Kind.PUNCTUATION ? 1 : 0;
                out.append(sql, written, start)
                        .repeat(' ', lead)
                        .append(sql, table.start(), table.end())
                        .repeat(' ', sql.codePointCount(start, table.start()) - lead);
                written = table.end();
            }
        }
        return written == 0
                ? source
                : requireNonNull(
                        Source.of(out.append(sql, written, sql.length()).toString()));
    }

    private static int[] needlessSchemas(Source source, Outline outline) {
        Map<String, String> schemas = schemasByAlias(source, outline);
        var understood = new BitSet();
        outline.blocks().forEach(block -> understood.set(block.span.from(), block.span.to()));
        return understood.stream()
                .filter(at -> source.is(at + 1, ".")
                        && source.is(at + 3, ".")
                        && !source.is(at + 5, ".")
                        && !source.is(at - 1, ".")
                        && source.isIdentifier(at)
                        && source.isIdentifier(at + 2)
                        && !outline.declarations().get(at)
                        && source.text(at).equals(schemas.get(source.text(at + 2))))
                .toArray();
    }

    /** For each name that only one table goes by in the statement, that table's schema. */
    private static Map<String, String> schemasByAlias(Source source, Outline outline) {
        if (outline.subqueries().containsValue(Outline.Query.UNKNOWN)
                || outline.blocks().stream().anyMatch(block -> block.opaque && !block.from.isEmpty())) {
            return Map.of();
        }
        Map<String, String> schemas = new HashMap<>();
        for (Block block : outline.blocks()) {
            for (Item item : block.items) {
                boolean qualified =
                        item.kind == Item.Kind.TABLE && item.body.length() == 3 && item.span.to() == item.body.to();
                schemas.merge(item.alias, qualified ? source.text(item.body.from()) : NO_SCHEMA, Qualifiers::same);
            }
        }
        for (Outline.Upsert upsert : outline.upserts()) {
            Outline.Target target = upsert.target();
            TableName name = target.table().shared().name();
            boolean sure = target.table().regional() != null
                    && upsert.head().to() == target.name().to();
            schemas.merge(target.alias(), sure ? name.schema() : NO_SCHEMA, Qualifiers::same);
        }
        return schemas;
    }

    private static String same(String one, String other) {
        return one.equals(other) ? one : NO_SCHEMA;
    }
}

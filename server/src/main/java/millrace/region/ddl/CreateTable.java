package millrace.region.ddl;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Plans {@code CREATE TABLE}. */
final class CreateTable {
    private static final String REGION_COLUMN = "_region";
    private static final String[] REGIONAL = {"locality", "regional", "by", "row"};

    private CreateTable() {}

    /** The cursor is past the word TABLE. Null for a temporary table. */
    static @Nullable Plan plan(Phrase statement, boolean temporary) {
        boolean ifNotExists = statement.accept("if", "not", "exists");
        List<String> name = statement.name();
        List<List<String>> sources = new ArrayList<>();
        boolean derived = statement.accept("partition", "of");
        if (derived) {
            sources.add(statement.name());
        } else if (statement.accept("of")) {
            var _ = statement.name();
            derived = true;
        }
        String lead = statement.textFrom(0);
        Phrase list = statement.at("(") ? statement.parenthesized() : null;
        int optionsStart = statement.position();
        statement.seek("locality");
        Phrase options = statement.part(optionsStart, statement.position());
        String plain = statement.textFrom(0);
        if (temporary || (name.size() > 1 && name.get(name.size() - 2).equals("pg_temp"))) {
            if (statement.at(REGIONAL)) {
                throw statement.unsupported("a temporary table cannot be regional");
            }
            return null;
        }
        if (options.seek("as")) {
            throw options.unsupported(
                    "CREATE TABLE AS is not supported with regions: create the table, then use INSERT ... SELECT");
        }
        options = options.part(0, options.position());
        String regionColumn = regionColumn(statement);
        boolean regional = regionColumn != null;
        if (regional && (derived || options.has("inherits") || options.has("partition", "by"))) {
            throw statement.part(0, 1).unsupported("a regional table cannot be typed, partitioned or inherited");
        }
        if (list == null && !derived) {
            throw statement.unexpected();
        }

        List<Element> elements = new ArrayList<>();
        for (Phrase element : list == null ? List.<Phrase>of() : list.split()) {
            if (element.at("like")) {
                if (regional) {
                    throw element.unsupported("a regional table cannot be made with LIKE: list its columns");
                }
                element.skip();
                sources.add(element.name());
                elements.add(new Element(null, element.text(), element.text(), List.of(), List.of()));
            } else {
                elements.add(
                        Element.atConstraint(element)
                                ? Element.constraint(element)
                                : Element.column(element, regional));
            }
        }
        if (options.seek("inherits")) {
            options.skip();
            sources.addAll(options.parenthesized().names());
        }
        List<String> kept = new ArrayList<>();
        elements.stream().map(Element::withKeys).filter(text -> !text.isEmpty()).forEach(kept::add);
        if (REGION_COLUMN.equals(regionColumn)
                && elements.stream().noneMatch(each -> REGION_COLUMN.equals(each.column()))) {
            kept.add(REGION_COLUMN + " pg_catalog.text NOT NULL");
        }
        String columns = kept.isEmpty() && derived ? " " : " (" + String.join(", ", kept) + ") ";
        return Plan.of("create_table", plain)
                .with("creates", name)
                .with("if_not_exists", ifNotExists)
                .with("create", lead + columns + options.text())
                .with("region_column", regionColumn)
                .with("sources", sources)
                .with(
                        "foreign_keys",
                        elements.stream()
                                .flatMap(each -> each.foreignKeys().stream())
                                .toList());
    }

    /** Reads the clause LOCALITY, if there is one. */
    private static @Nullable String regionColumn(Phrase statement) {
        if (statement.atEnd()) {
            return null;
        }
        if (!statement.accept(REGIONAL)) {
            throw statement.unsupported(
                    "the only LOCALITY is REGIONAL BY ROW: a table without one is stored in the primary region");
        }
        String column = statement.accept("as") ? statement.identifier() : REGION_COLUMN;
        statement.expectEnd();
        return column;
    }
}

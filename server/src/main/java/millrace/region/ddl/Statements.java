package millrace.region.ddl;

import java.util.List;
import java.util.Locale;
import millrace.error.MillraceException;
import org.jspecify.annotations.Nullable;

/** Decides whether a statement must reach every region, and gives its plan and command tag. */
final class Statements {
    /** Objects that belong to one Postgres or one session, or are Millrace's own. */
    private static final List<String> LOCAL = List.of(
            "database",
            "event trigger",
            "foreign",
            "large object",
            "live",
            "materialized view",
            "parameter",
            "publication",
            "server",
            "statistics",
            "subscription",
            "system",
            "tablespace",
            "user mapping for",
            "user mapping if");
    /** Those that need no more than to be run everywhere, as their tags spell them. The longer come first. */
    private static final List<String> GENERAL = List.of(
            "access method",
            "aggregate",
            "cast",
            "collation",
            "conversion",
            "default privileges",
            "domain",
            "extension",
            "function",
            "language",
            "operator class",
            "operator family",
            "operator",
            "owned",
            "procedure",
            "routine",
            "schema",
            "text search configuration",
            "text search dictionary",
            "text search parser",
            "text search template",
            "transform",
            "type");

    record Planned(Plan plan, String tag) {}

    private final Phrase statement;
    private final String verb;

    private Statements(Phrase statement) {
        this.statement = statement;
        verb = statement.identifier();
    }

    /** Null for a statement that stays in its region. It starts with one of {@link DdlTranslator#VERBS}. */
    static @Nullable Planned plan(Phrase statement) {
        return new Statements(statement).plan();
    }

    static MillraceException concurrently(Phrase phrase) {
        return phrase.unsupported(
                "CONCURRENTLY is not supported with regions, where a schema change is one transaction: leave it out");
    }

    private @Nullable Planned plan() {
        return switch (verb) {
            case "grant", "revoke" -> privileges();
            case "comment" -> statement.accept("on") ? tagged(comment(), "") : null;
            case "reassign" -> tagged(general(), "owned");
            default -> definition();
        };
    }

    private @Nullable Planned definition() {
        boolean temporary = false;
        boolean unique = statement.at("unique");
        if (verb.equals("create")) {
            statement.accept("or", "replace");
            statement.acceptAny("global", "local");
            temporary = statement.acceptAny("temp", "temporary");
            while (statement.acceptAny("unlogged", "unique", "recursive", "constraint", "trusted", "default")) {}
        }
        statement.accept("procedural");
        if (verb.equals("alter") && statement.accept("database")) {
            return tagged(alterDatabase(), "database");
        }
        if (atAnyOf(LOCAL)) {
            return null;
        }
        if (statement.accept("table")) {
            return tagged(table(temporary), "table");
        }
        if (temporary) {
            return null;
        }
        for (String object : GENERAL) {
            if (statement.accept(words(object))) {
                return tagged(generalDefinition(object), object);
            }
        }
        if (statement.acceptAny("role", "user", "group")) {
            return tagged(role(), "role");
        }
        if (!statement.atAny("index", "view", "sequence", "trigger", "policy", "rule")) {
            return null;
        }
        String object = statement.identifier();
        return tagged(
                switch (object) {
                    case "index" -> index(unique);
                    case "view", "sequence" -> viewOrSequence();
                    default -> attachment(object);
                },
                object);
    }

    private @Nullable Plan table(boolean temporary) {
        return switch (verb) {
            case "create" -> CreateTable.plan(statement, temporary);
            case "alter" -> AlterTable.plan(statement);
            default -> drop("drop_table");
        };
    }

    private Plan drop(String kind) {
        Plan plan = Plan.of(kind, statement.text())
                .with("if_exists", statement.accept("if", "exists"))
                .with("relations", statement.names());
        plan.with("cascade", !statement.accept("restrict") && statement.accept("cascade"));
        statement.expectEnd();
        return plan;
    }

    private Plan index(boolean unique) {
        if (statement.at("concurrently")) {
            throw concurrently(statement);
        }
        if (verb.equals("drop")) {
            return drop("drop_index");
        }
        if (verb.equals("alter")) {
            if (statement.at("all", "in")) {
                throw statement.unsupported(
                        "ALTER INDEX ALL IN TABLESPACE is not supported with regions: name each index");
            }
            statement.accept("if", "exists");
            return onIndex();
        }
        boolean ifNotExists = statement.accept("if", "not", "exists");
        String name = statement.at("on") ? null : statement.identifier();
        statement.expect("on");
        statement.accept("only");
        return onTable("stored", null)
                .with("index", name)
                .with("if_not_exists", ifNotExists)
                .with("allows_reads", unique ? null : true);
    }

    private Plan onIndex() {
        String head = statement.textFrom(0);
        List<String> name = statement.name();
        Plan step = Plan.step("index", head, statement.rest().text());
        return Plan.of("on_index", statement.text())
                .with("relations", List.of(name))
                .with("steps", List.of(step))
                .with("index", statement.accept("rename", "to") ? statement.identifier() : null);
    }

    /** The cursor is at the name of the table. */
    private Plan onTable(String on, @Nullable String object) {
        String head = statement.textFrom(0);
        List<String> table = statement.name();
        return Plan.of("on_table", statement.text())
                .with("relations", List.of(table))
                .with(
                        "steps",
                        List.of(Plan.step(on, head, statement.rest().text()).with("name", object)));
    }

    /** A trigger, a policy or a rule. */
    private Plan attachment(String object) {
        boolean creates = verb.equals("create");
        statement.accept("if", "exists");
        String name = statement.identifier();
        String before = creates && object.equals("rule") ? "to" : "on";
        statement.seek(before);
        statement.expect(before);
        String on = switch (object) {
            case "policy" -> "parent";
            case "rule" -> "ordinary";
            default ->
                !creates
                        ? "trigger"
                        : statement.has("for", "each", "row") || statement.has("for", "row") ? "stored" : "parent";
        };
        return onTable(on, name).with("trigger", creates && object.equals("trigger") ? name : null);
    }

    private Plan viewOrSequence() {
        if (verb.equals("create")) {
            statement.accept("if", "not", "exists");
            return general().with("creates", statement.name());
        }
        statement.accept("if", "exists");
        return general().with("relations", statement.names());
    }

    private @Nullable Plan generalDefinition(String object) {
        statement.accept("if", "exists");
        if (statement.at("pg_temp", ".")) {
            return null;
        }
        if (verb.equals("create") && object.equals("schema") && statement.seek("create")) {
            throw statement.unsupported(
                    "CREATE SCHEMA cannot create other objects with regions: use a statement for each");
        }
        return general();
    }

    private Plan role() {
        if (verb.equals("drop")) {
            statement.accept("if", "exists");
            return general()
                    .with(
                            "drops_roles",
                            statement.names().stream().map(List::getFirst).toList());
        }
        String role = statement.identifier();
        if (statement.accept("in", "database")) {
            return onDatabase();
        }
        Plan plan = general().with("creates_role", verb.equals("create") ? role : null);
        if (statement.seek("password")) {
            boolean encrypted = statement
                    .part(statement.position() - 1, statement.position())
                    .at("encrypted");
            String head = statement
                    .part(0, statement.position() - (encrypted ? 1 : 0))
                    .text();
            statement.skip();
            if (statement.atString()) {
                statement.skip();
                plan.with("without_password", head + " " + statement.rest().text());
            }
        }
        return plan;
    }

    private @Nullable Plan alterDatabase() {
        Phrase action = statement.rest();
        String database = atRegionAction(action) || action.atEnd() ? null : action.identifier();
        if (!atRegionAction(action)) {
            return action.atAny("set", "reset", "owner") && !action.at("set", "tablespace") ? onDatabase() : null;
        }
        String kind = action.identifier() + "_" + action.identifier();
        Plan plan = Plan.of(kind, statement.text()).with("database", database);
        if (kind.equals("share_table")) {
            plan.with("shares", action.name());
        } else {
            plan.with(
                    "optional",
                    kind.equals("add_region") ? action.accept("if", "not", "exists") : action.accept("if", "exists"));
            plan.with("region", action.identifier());
        }
        action.expectEnd();
        return plan;
    }

    private static boolean atRegionAction(Phrase phrase) {
        return phrase.at("add", "region") || phrase.at("drop", "region") || phrase.at("share", "table");
    }

    /** The cursor is at the name of the database, which may have another in each region. */
    private Plan onDatabase() {
        String head = statement.textFrom(0);
        String database = statement.identifier();
        if (statement.at(",")) {
            throw statement.unsupported("with regions, a statement can name only one database");
        }
        return Plan.of("on_database", statement.text())
                .with("database", database)
                .with(
                        "steps",
                        List.of(Plan.step("database", head, statement.rest().text())));
    }

    private @Nullable Planned privileges() {
        if (!statement.seek("on")) {
            return tagged(general(), "role");
        }
        statement.skip();
        Phrase second = statement.rest();
        second.skip();
        // A table may be called "type" or "server".
        if (second.atAny(".", ",", "to", "from") || statement.acceptAny("table", "sequence")) {
            return tagged(general().with("relations", statement.names()), "");
        }
        if (statement.accept("database")) {
            return tagged(onDatabase(), "");
        }
        return atAnyOf(LOCAL) ? null : tagged(general(), "");
    }

    private @Nullable Plan comment() {
        if (statement.accept("table")) {
            return onTable("parent", null);
        }
        if (statement.accept("index")) {
            return onIndex();
        }
        if (statement.accept("column")) {
            List<String> name = statement.name();
            if (name.size() == 1) {
                return null;
            }
            return Plan.of("on_table", statement.text()).with("relations", List.of(name.subList(0, name.size() - 1)));
        }
        if (statement.acceptAny("view", "sequence")) {
            return general().with("relations", statement.names());
        }
        if (statement.atAny("constraint", "trigger", "policy", "rule")) {
            String object = statement.identifier();
            String name = statement.identifier();
            statement.expect("on");
            if (!statement.at("domain") || statement.at("domain", "is")) {
                return onTable(object.equals("constraint") || object.equals("trigger") ? object : "parent", name);
            }
        }
        return atAnyOf(LOCAL) ? null : general();
    }

    private Plan general() {
        return Plan.of("general", statement.text());
    }

    private boolean atAnyOf(List<String> objects) {
        return objects.stream().anyMatch(object -> statement.at(words(object)));
    }

    private static String[] words(String text) {
        return text.split(" ", -1);
    }

    private @Nullable Planned tagged(@Nullable Plan plan, String object) {
        return plan == null
                ? null
                : new Planned(plan, (verb + " " + object).strip().toUpperCase(Locale.ROOT));
    }
}

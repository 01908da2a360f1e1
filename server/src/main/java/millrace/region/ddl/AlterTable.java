package millrace.region.ddl;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** Plans {@code ALTER TABLE} as steps, since the actions on a regional table go to different relations. */
final class AlterTable {
    /** Postgres runs the actions of one statement in about this order, however they are written. */
    private enum Pass {
        DROP,
        RETYPE,
        ADD_COLUMN,
        ADD_CONSTRAINT,
        OTHER,
        OWNER
    }

    private record Step(String on, String action, Plan plan) {}

    private final Map<Pass, List<Step>> steps = new EnumMap<>(Pass.class);
    private final List<Plan> foreignKeys = new ArrayList<>();
    private final List<List<String>> sources = new ArrayList<>();

    private boolean cascade;

    private AlterTable() {}

    /** The cursor is past the word TABLE. */
    static Plan plan(Phrase statement) {
        if (statement.at("all", "in")) {
            throw statement.unsupported("ALTER TABLE ALL IN TABLESPACE is not supported with regions: name each table");
        }
        statement.accept("if", "exists");
        boolean only = statement.accept("only");
        List<String> name = statement.at("(") ? statement.parenthesized().name() : statement.name();
        statement.accept("*");
        if (statement.atEnd()) {
            throw statement.unexpected();
        }
        var alter = new AlterTable();
        statement.split().forEach(alter::action);
        return Plan.of("alter_table", statement.text())
                .with("relations", List.of(name))
                .with("only", only)
                .with("cascade", alter.cascade)
                .with("steps", alter.joinedSteps())
                .with("foreign_keys", alter.foreignKeys)
                .with("sources", alter.sources);
    }

    /** Actions on the parent stay in one statement, where every USING sees the old row and checks see the new types. */
    private List<Plan> joinedSteps() {
        List<Plan> plans = new ArrayList<>();
        List<String> joined = new ArrayList<>();
        for (Step step : steps.values().stream().flatMap(List::stream).toList()) {
            if (!step.on().equals("parent")) {
                joined.clear();
                plans.add(step.plan());
                continue;
            }
            if (!joined.isEmpty()) {
                plans.removeLast();
            }
            joined.add(step.action());
            plans.add(Plan.step("parent", "ALTER TABLE", String.join(", ", joined)));
        }
        return plans;
    }

    private void action(Phrase action) {
        String text = action.text();
        if (action.accept("add")) {
            add(action);
        } else if (action.accept("drop", "constraint")) {
            action.accept("if", "exists");
            step(Pass.DROP, "constraint", text).with("name", action.identifier());
        } else if (action.accept("validate", "constraint")) {
            step(Pass.OTHER, "constraint", text)
                    .with("name", action.identifier())
                    .with("validates", true);
        } else if (action.accept("rename", "constraint") || action.accept("alter", "constraint")) {
            step(Pass.OTHER, "constraint", text).with("name", action.identifier());
        } else if (action.accept("drop")) {
            cascade |= action.has("cascade");
            step(Pass.DROP, "parent", text);
        } else if (action.accept("alter")) {
            alterColumn(action);
        } else if (action.acceptAny("enable", "disable") && action.has("trigger")) {
            action.seek("trigger");
            action.skip();
            if (action.atAny("all", "user")) {
                step(Pass.OTHER, "every_trigger", text);
            } else {
                step(Pass.OTHER, "trigger", text).with("name", action.identifier());
            }
        } else if (action.at("set", "locality")) {
            throw action.unsupported("a table's locality cannot be changed: create another table, and copy the rows");
        } else if (action.accept("attach", "partition") || action.accept("inherit")) {
            sources.add(action.name());
            step(Pass.OTHER, "ordinary", text);
        } else if (action.at("detach") && action.has("concurrently")) {
            throw Statements.concurrently(action);
        } else if (action.atAny("detach", "of") || action.at("not", "of") || action.at("no", "inherit")) {
            step(Pass.OTHER, "ordinary", text);
        } else if (action.at("owner")) {
            step(Pass.OWNER, "parent", text);
        } else {
            boolean storage = action.atAny("set", "reset", "cluster", "replica") && !action.at("set", "schema");
            step(Pass.OTHER, storage ? "stored" : "parent", text);
        }
    }

    private void add(Phrase action) {
        Element element;
        String unless = null;
        if (Element.atConstraint(action)) {
            element = Element.constraint(action.rest());
            if (!element.rest().isEmpty()) {
                step(Pass.ADD_CONSTRAINT, "parent", action.text());
            }
        } else {
            action.accept("column");
            boolean ifNotExists = action.accept("if", "not", "exists");
            if (action.atEnd()) {
                throw action.unexpected();
            }
            element = Element.column(action.rest(), false);
            unless = ifNotExists ? element.column() : null;
            step(Pass.ADD_COLUMN, "parent", action.textFrom(0) + " " + element.rest());
        }
        for (String key : element.keys()) {
            step(Pass.ADD_CONSTRAINT, "stored", "ADD " + key).with("unless_column", unless);
        }
        for (Plan key : element.foreignKeys()) {
            foreignKeys.add(key.with("unless_column", unless));
        }
    }

    private void alterColumn(Phrase action) {
        action.accept("column");
        action.skip();
        Pass pass = action.at("drop")
                ? Pass.DROP
                : action.at("type") || action.at("set", "data") ? Pass.RETYPE : Pass.OTHER;
        // These do not pass from a partitioned table to its partitions.
        boolean storage = action.at("set", "(") || action.at("reset") || action.at("set", "compression");
        step(pass, storage ? "stored" : "parent", action.text());
    }

    private Plan step(Pass pass, String on, String action) {
        Plan step = Plan.step(on, "ALTER TABLE", action);
        steps.computeIfAbsent(pass, _ -> new ArrayList<>()).add(new Step(on, action, step));
        return step;
    }
}

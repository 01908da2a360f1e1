package millrace.region.ddl;

import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import millrace.sql.Names;
import org.jspecify.annotations.Nullable;

/**
 * A column or a table constraint, cut into what Postgres can be given for any table and what may need a statement of
 * its own.
 *
 * @param column null for a table constraint
 * @param rest all but the keys and foreign keys
 * @param withKeys all but the foreign keys
 * @param keys primary and unique keys, each as a table constraint
 */
record Element(@Nullable String column, String rest, String withKeys, List<String> keys, List<Plan> foreignKeys) {
    static boolean atConstraint(Phrase phrase) {
        return phrase.atAny("constraint", "check", "unique", "primary", "foreign")
                || phrase.at("not", "null")
                || phrase.at("exclude", "(")
                || phrase.at("exclude", "using");
    }

    static Element constraint(Phrase phrase) {
        if (phrase.accept("constraint")) {
            var _ = phrase.identifier();
        }
        if (phrase.accept("foreign", "key")) {
            var _ = phrase.parenthesized();
            String head = phrase.textFrom(0);
            phrase.expect("references");
            List<String> target = phrase.name();
            Plan key = foreignKey(head, target, phrase.rest().text()).with("not_valid", phrase.has("not", "valid"));
            return new Element(null, "", "", List.of(), List.of(key));
        }
        return phrase.atAny("unique", "primary", "exclude")
                ? new Element(null, "", phrase.text(), List.of(phrase.text()), List.of())
                : new Element(null, phrase.text(), phrase.text(), List.of(), List.of());
    }

    /** @param regional whether the type {@code STRING} stands for {@code text} */
    static Element column(Phrase phrase, boolean regional) {
        String column = phrase.identifier();
        String columns = " (" + Names.quote(column) + ") ";
        var rest = new StringJoiner(" ").add(phrase.textFrom(0));
        if (regional && !phrase.at("string", ".") && phrase.accept("string")) {
            rest.add("text");
        }
        var withKeys = new StringJoiner(" ").add(rest.toString());
        List<String> keys = new ArrayList<>();
        List<Plan> foreignKeys = new ArrayList<>();
        while (!phrase.atEnd()) {
            int start = phrase.position();
            if (phrase.accept("constraint")) {
                var _ = phrase.identifier();
            }
            String named = phrase.textFrom(start);
            if (phrase.accept("references")) {
                List<String> target = phrase.name();
                foreignKeys.add(foreignKey(named + " FOREIGN KEY" + columns, target, referenceOptions(phrase)));
            } else if (phrase.accept("unique") || phrase.accept("primary", "key")) {
                var _ = phrase.accept("nulls", "distinct") || phrase.accept("nulls", "not", "distinct");
                keys.add(phrase.textFrom(start) + columns + keyOptions(phrase));
                withKeys.add(phrase.textFrom(start));
            } else {
                do {
                    phrase.accept(".");
                    phrase.skip();
                } while (!phrase.atEnd() && !phrase.atAny("constraint", "references", "unique", "primary"));
                rest.add(phrase.textFrom(start));
                withKeys.add(phrase.textFrom(start));
            }
        }
        return new Element(column, rest.toString(), withKeys.toString(), keys, foreignKeys);
    }

    private static Plan foreignKey(String head, List<String> target, String tail) {
        return new Plan().with("head", head).with("target", target).with("tail", tail);
    }

    private static String referenceOptions(Phrase phrase) {
        int start = phrase.position();
        if (phrase.at("(")) {
            phrase.skip();
        }
        if (phrase.accept("match")) {
            phrase.skip();
        }
        while (phrase.accept("on")) {
            phrase.skip();
            phrase.acceptAny("no", "set");
            phrase.skip();
            if (phrase.at("(")) {
                phrase.skip();
            }
        }
        skipTiming(phrase);
        return phrase.textFrom(start);
    }

    private static String keyOptions(Phrase phrase) {
        int start = phrase.position();
        if (phrase.accept("with")) {
            phrase.skip();
        }
        if (phrase.accept("using", "index", "tablespace")) {
            phrase.skip();
        }
        skipTiming(phrase);
        return phrase.textFrom(start);
    }

    private static void skipTiming(Phrase phrase) {
        while (phrase.acceptAny("deferrable", "enforced")
                || phrase.accept("not", "deferrable")
                || phrase.accept("not", "enforced")
                || phrase.accept("initially", "deferred")
                || phrase.accept("initially", "immediate")) {}
    }
}

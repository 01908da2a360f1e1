package millrace.sql;

import java.util.ArrayList;
import java.util.List;
import millrace.error.MillraceException;
import org.jspecify.annotations.Nullable;

/**
 * A text that goes on to Postgres, cut into statements. Empty ones are left out, as they are from Postgres's replies.
 *
 * @param error why the last statement is cut short, or null if all was read
 */
public record Script(List<List<Token>> statements, @Nullable MillraceException error) {
    /** A semicolon ends no statement within a rule's parentheses, or within a function's BEGIN ATOMIC. */
    public static Script of(String sql) {
        List<List<Token>> statements = new ArrayList<>();
        List<Token> statement = new ArrayList<>();
        MillraceException error = null;
        int parentheses = 0;
        int blocks = 0;
        try {
            var lexer = Lexer.lenient(sql);
            for (Token token = lexer.next(); token.kind() != Token.Kind.END; token = lexer.next()) {
                if (token.is(";") && parentheses <= 0 && blocks == 0) {
                    if (!statement.isEmpty()) {
                        statements.add(statement);
                        statement = new ArrayList<>();
                    }
                    continue;
                }
                parentheses += token.is("(") ? 1 : token.is(")") ? -1 : 0;
                Token last = statement.isEmpty() ? token : statement.getLast();
                if (token.is("atomic")
                        && last.is("begin")
                        && parentheses == 0
                        && statement.getFirst().is("create")) {
                    blocks++;
                } else if (blocks > 0 && !last.is(".") && !last.is("as")) {
                    blocks += token.is("case") ? 1 : token.is("end") ? -1 : 0;
                }
                statement.add(token);
            }
        } catch (MillraceException e) {
            error = e;
        }
        if (!statement.isEmpty()) {
            statements.add(statement);
        }
        return new Script(statements, error);
    }
}

package millrace.expression;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import millrace.catalog.Table;
import millrace.expression.Expression.And;
import millrace.expression.Expression.Call;
import millrace.expression.Expression.Case;
import millrace.expression.Expression.Cast;
import millrace.expression.Expression.Coalesce;
import millrace.expression.Expression.Collate;
import millrace.expression.Expression.ColumnRef;
import millrace.expression.Expression.Comparison;
import millrace.expression.Expression.Constant;
import millrace.expression.Expression.Contains;
import millrace.expression.Expression.Distinct;
import millrace.expression.Expression.InList;
import millrace.expression.Expression.IsNull;
import millrace.expression.Expression.Member;
import millrace.expression.Expression.Not;
import millrace.expression.Expression.Or;
import millrace.expression.Expression.Overlaps;
import millrace.expression.Expression.Quantified;
import millrace.expression.Expression.QuantifiedCall;
import millrace.sql.Names;
import millrace.types.Collation;
import millrace.types.Kind;
import millrace.types.PgType;
import millrace.types.Types;
import millrace.types.Values;

/**
 * Prints an expression as SQL for a query over its one table, under {@code search_path = pg_catalog}.
 *
 * <p>The text is canonical: equal trees print alike, and {@link Binder#rebind} reads it back to an equal tree. It can
 * stand as an operand anywhere. It may hold jsonb's {@code ?} operators, which a JDBC prepared statement would take for
 * placeholders.
 */
public final class SqlPrinter {
    private SqlPrinter() {}

    /** Prints a condition, leaving the SQL for its tests against subqueries to the caller. */
    public static String print(Expression condition, Function<Member, String> members) {
        if (condition instanceof And || condition instanceof Or) {
            return format(
                    condition,
                    condition.operands().stream()
                            .map(operand -> print(operand, members))
                            .toList());
        }
        return condition instanceof Member member ? members.apply(member) : print(condition);
    }

    /** Prints a test for Postgres to run whole. A view that only Millrace knows is written out as its query. */
    public static String forPostgres(Member member) {
        Subquery subquery = member.subquery();
        Table table = subquery.table();
        Table.View view = table.view();
        String from = view != null && table.isAnonymous()
                ? "(" + view.query() + ") AS q"
                : Names.quote(table.stored().schema()) + "."
                        + Names.quote(table.stored().name());
        Expression condition = subquery.condition();
        return "((%s) %s (SELECT %s FROM %s%s))"
                .formatted(
                        member.columns().stream().map(SqlPrinter::print).collect(Collectors.joining(", ")),
                        member.negated() ? "NOT IN" : "IN",
                        subquery.columns().stream().map(SqlPrinter::print).collect(Collectors.joining(", ")),
                        from,
                        condition == null ? "" : " WHERE " + print(condition, SqlPrinter::forPostgres));
    }

    public static String print(Expression expression) {
        // The recursion is kept apart from the formatting, whose stack frame is large.
        List<String> operands = new ArrayList<>();
        for (Expression operand : writtenOperands(expression)) {
            operands.add(print(operand));
        }
        return format(expression, operands);
    }

    private static List<Expression> writtenOperands(Expression expression) {
        List<Expression> operands = expression.operands();
        return switch (expression) {
            case Comparison _, Distinct _ ->
                List.of(
                        compared(operands.getFirst(), operands.getLast()),
                        compared(operands.getLast(), operands.getFirst()));
            case InList list ->
                List.of(comparedWith(list.operand(), list.values().type()));
            case Quantified node ->
                List.of(comparedWith(node.left(), Types.elementOf(node.array().type())), node.array());
            default -> operands;
        };
    }

    private static String format(Expression expression, List<String> operands) {
        return switch (expression) {
            case Constant constant -> constant(constant);
            case ColumnRef column -> column(column);
            case Member member ->
                "((" + String.join(", ", operands) + (member.negated() ? ") NOT IN (" : ") IN (")
                        + member.subquery().sql() + "))";
            case And _ -> infix("AND", operands);
            case Or _ -> infix("OR", operands);
            case Not _ -> "(NOT " + operands.getFirst() + ")";
            case Comparison comparison -> infix(comparison.operator().symbol(), operands);
            case InList(var _, ValueSet values) ->
                quantified(
                        "=",
                        false,
                        List.of(
                                operands.getFirst(),
                                constant(new Constant(Types.arrayOf(values.type()), values.toArray()))));
            case Quantified node -> quantified(node.operator().symbol(), node.all(), operands);
            case QuantifiedCall node -> quantified(node.routine().name(), node.all(), operands);
            case Contains _ -> infix("@>", operands);
            case Overlaps _ -> infix("&&", operands);
            case IsNull test -> isNull(operands.getFirst(), test.negated());
            case Distinct distinct ->
                distinct.right() instanceof Constant(var _, Boolean truth)
                        ? "(" + operands.getFirst() + (truth ? " IS NOT TRUE)" : " IS NOT FALSE)")
                        : infix("IS DISTINCT FROM", operands);
            case Cast cast -> operands.getFirst() + "::" + type(cast.type(), cast.modifiers());
            case Collate collate -> collate(operands.getFirst(), collate.collation());
            case Call call -> call(call.routine(), operands);
            case Coalesce _ -> "COALESCE(" + String.join(", ", operands) + ")";
            case Case _ -> conditional(operands);
        };
    }

    static String type(PgType type) {
        return type(type, List.of());
    }

    static String collate(String operand, Collation collation) {
        return "(" + operand + " COLLATE " + Names.quote(collation.schema()) + "." + Names.quote(collation.name())
                + ")";
    }

    static String isNull(String operand, boolean negated) {
        return "(" + operand + (negated ? " IS NOT NULL)" : " IS NULL)");
    }

    static String call(Routine routine, List<String> operands) {
        String name = routine.name();
        return switch (routine.form()) {
            case FUNCTION -> Names.quote(name) + "(" + String.join(", ", operands) + ")";
            case KEYWORD -> name + "(" + String.join(", ", operands) + ")";
            case OPERATOR ->
                "(" + (operands.size() == 1 ? "" : operands.getFirst() + " ") + name + " " + operands.getLast() + ")";
            case ARRAY -> "ARRAY[" + String.join(", ", operands) + "]";
            case SUBSCRIPT, SLICE -> {
                var out = new StringBuilder("(" + operands.getFirst() + ")");
                int step = routine.form() == Routine.Form.SLICE ? 2 : 1;
                for (int i = 1; i < operands.size(); i += step) {
                    out.append('[')
                            .append(String.join(" : ", operands.subList(i, i + step)))
                            .append(']');
                }
                yield out.toString();
            }
        };
    }

    private static String type(PgType type, List<Integer> modifiers) {
        return switch (Kind.of(type)) {
            case ARRAY -> type(Types.elementOf(type), modifiers) + "[]";
            case ENUM, OTHER -> Names.quote(type.schema()) + "." + Names.quote(type.name());
            default ->
                modifiers.isEmpty()
                        ? type.name()
                        : modifiers.stream()
                                .map(String::valueOf)
                                .collect(Collectors.joining(",", type.name() + "(", ")"));
        };
    }

    private static String constant(Constant constant) {
        Object value = constant.value();
        if (value instanceof Boolean) {
            return value.toString();
        }
        return (value == null ? "NULL" : Names.literal(Values.print(constant.type(), value))) + "::"
                + type(constant.type());
    }

    /** Polymorphic operators do not see through a domain over an enum, or through an array of domains. */
    private static String column(ColumnRef column) {
        PgType declared = column.column().type();
        boolean hidden = switch (Kind.of(declared)) {
            case ENUM -> declared instanceof PgType.Domain;
            case ARRAY -> Types.elementOf(declared) instanceof PgType.Domain;
            default -> false;
        };
        return Names.quote(column.column().name()) + (hidden ? "::" + type(column.type()) : "");
    }

    private static Expression compared(Expression operand, Expression other) {
        return Evaluator.isWidenedDate(other) ? operand : comparedWith(operand, other.type());
    }

    /** Postgres compares a date with a timestamp directly, and can then use an index on the date. */
    private static Expression comparedWith(Expression operand, PgType other) {
        return Evaluator.isWidenedDate(operand) && operand.type().equals(other) ? ((Cast) operand).operand() : operand;
    }

    private static String quantified(String operator, boolean all, List<String> operands) {
        return "(" + operands.getFirst() + " " + operator + (all ? " ALL (" : " ANY (") + operands.getLast() + "))";
    }

    private static String conditional(List<String> operands) {
        var out = new StringBuilder("CASE");
        int branches = operands.size() / 2;
        for (int i = 0; i < branches; i++) {
            out.append(" WHEN ").append(operands.get(i)).append(" THEN ").append(operands.get(branches + i));
        }
        return out.append(" ELSE ").append(operands.getLast()).append(" END").toString();
    }

    private static String infix(String operator, List<String> operands) {
        return "(" + String.join(" " + operator + " ", operands) + ")";
    }
}

package millrace.plan;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import millrace.catalog.Table;
import millrace.catalog.TableName;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.expression.Oracle;
import millrace.expression.Question;
import millrace.expression.TableSource;
import millrace.postgres.SqlResources;
import millrace.sql.Names;
import millrace.testing.TestDatabase;
import millrace.testing.TestPostgres;
import millrace.types.Row;

/** A real database as the binder and the {@link Interpreter} see it: its catalog, its rows and its oracle. */
public final class QueryDatabase implements TableSource, Oracle, AutoCloseable {
    private final TestDatabase database;
    private final Map<TableName, Table> tables = new HashMap<>();
    private final Map<TableName, List<Row>> rows = new HashMap<>();
    private final Map<Question, Optional<String>> answers = new HashMap<>();

    /** What a query gives. The rows are sorted, so that equal results are equal objects. */
    public record Result(List<String> names, List<String> types, List<List<String>> rows) {
        public Result {
            rows = rows.stream()
                    .sorted(Comparator.comparing(row -> Objects.toString(row) + row.indexOf(null)))
                    .toList();
        }
    }

    /** Takes options of {@code CREATE DATABASE}. */
    public QueryDatabase(String options) {
        database = TestPostgres.shared().createDatabase("ENCODING 'UTF8' " + options);
        database.execute("SET jit = off");
    }

    /** A new connection, for the caller to close. */
    public Connection connect() throws SQLException {
        return database.connect();
    }

    public void execute(String sql) {
        database.execute(sql);
        tables.clear();
        rows.clear();
    }

    /** Makes a view of the query, and gives its text as {@code pg_get_viewdef} prints it. */
    public String define(String sql) {
        database.execute("DROP VIEW IF EXISTS probe; CREATE VIEW probe AS " + sql);
        return definition("public.probe");
    }

    /** Postgres's result for the query that was last given to {@link #define}. */
    public Result expected() {
        List<List<String>> columns = database.rows("""
                SELECT attname, coalesce(base.typname, own.typname)
                FROM pg_attribute JOIN pg_type own ON own.oid = atttypid LEFT JOIN pg_type base ON base.oid = own.typbasetype
                WHERE attrelid = 'probe'::regclass AND attnum > 0 ORDER BY attnum""");
        return new Result(
                columns.stream().map(List::getFirst).toList(),
                columns.stream().map(List::getLast).toList(),
                database.rows("TABLE probe"));
    }

    public List<List<String>> query(String sql) {
        return database.rows(sql);
    }

    public Result interpret(Query query) {
        List<String> types = query.plan().columns().stream()
                .map(column -> column.type().name())
                .toList();
        return new Result(query.names(), types, Interpreter.run(query.plan(), this::rowsOf, this));
    }

    public List<Row> rowsOf(Table table) {
        return rows.computeIfAbsent(
                table.name(),
                name -> database.rows("TABLE " + quoted(name)).stream()
                        .map(Row::of)
                        .toList());
    }

    @Override
    public Table find(TableName name) {
        return tables.computeIfAbsent(name, this::read);
    }

    @Override
    public String answer(Question question) {
        return answers.computeIfAbsent(question, this::ask).orElse(null);
    }

    @Override
    public void close() {
        database.close();
    }

    private Table read(TableName name) {
        String oid = database.value("SELECT to_regclass(%s)::oid".formatted(Names.literal(quoted(name))));
        if (oid == null) {
            throw new MillraceException(ErrorCode.UNDEFINED_TABLE, "table " + name + " does not exist");
        }
        Table table = Table.parse(database.value(SqlResources.tableDefinition(oid)));
        String query = definition(quoted(name));
        return new Table(
                table.oid(),
                name,
                table.columns(),
                table.primaryKey(),
                table.deferrableKey(),
                table.leaves(),
                table.traces(),
                null,
                table.source(),
                query == null ? null : new Table.View(query, true, false, false));
    }

    private String definition(String view) {
        return database.value("SELECT pg_get_viewdef(%s::regclass) FROM set_config('search_path', 'pg_catalog', true)"
                .formatted(Names.literal(view)));
    }

    private Optional<String> ask(Question question) {
        String arguments = IntStream.range(0, question.arguments().size())
                .mapToObj(i -> Names.literal(question.arguments().get(i)) + "::text AS a" + (i + 1))
                .collect(Collectors.joining(", "));
        try {
            return Optional.ofNullable(
                    database.value("SELECT (%s) FROM (SELECT %s) q".formatted(question.template(), arguments)));
        } catch (TestDatabase.Failure e) {
            if (e.sqlState().startsWith("42")) {
                throw new AssertionError("an ill-formed question: " + question, e);
            }
            throw new MillraceException(ErrorCode.DATA_EXCEPTION, e.getMessage());
        }
    }

    private static String quoted(TableName name) {
        return Names.quote(name.schema()) + "." + Names.quote(name.name());
    }
}

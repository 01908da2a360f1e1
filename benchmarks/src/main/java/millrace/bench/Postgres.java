package millrace.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.function.ObjIntConsumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import millrace.postgres.DatabaseUrl;
import millrace.postgres.EmbeddedPostgres;
import org.postgresql.PGConnection;

/** A new, durable Postgres, with a session for one thread. */
final class Postgres implements AutoCloseable {
    /** Vacuums and checkpoints would fall on one side of a comparison by chance. */
    private static final List<String> SETTINGS = List.of(
            "autovacuum=off",
            "checkpoint_timeout=1d",
            "max_wal_size=16GB",
            "shared_buffers=512MB",
            "wal_sender_timeout=10min");

    private static final Pattern STATEMENT = Pattern.compile("LOG: +(?:statement|execute [^:]*): (.*)");

    private final Path bin;
    private final Path dir;
    private final Path log;
    private final EmbeddedPostgres cluster;
    private final Connection session;

    Postgres(Path dir, Path bin, List<String> settings) throws SQLException {
        this.bin = bin;
        this.dir = dir;
        cluster = EmbeddedPostgres.start(
                dir, bin, 0, Stream.concat(SETTINGS.stream(), settings.stream()).toList());
        log = dir.resolve("log");
        session = connect();
        execute("SET timezone = 'UTC'");
    }

    Connection connect() throws SQLException {
        return connect(url().port());
    }

    Connection connect(int port) throws SQLException {
        DatabaseUrl url = new DatabaseUrl(url().host(), port, url().database(), url().options());
        return DriverManager.getConnection(url.jdbcUrl(), url.properties());
    }

    Path dir() {
        return dir;
    }

    DatabaseUrl url() {
        return cluster.url();
    }

    void execute(String sql) throws SQLException {
        try (Statement statement = session.createStatement()) {
            statement.execute(sql);
        }
    }

    String scalar(String sql) throws SQLException {
        try (Statement statement = session.createStatement();
                ResultSet rows = statement.executeQuery(sql)) {
            if (!rows.next()) {
                throw new SQLException("no row from " + sql);
            }
            return rows.getString(1);
        }
    }

    /** Streams rows of {@link Orders} as text, each with the value of an integer expression. */
    void select(String from, String where, String number, ObjIntConsumer<String[]> each) throws SQLException {
        String columns = Orders.COLUMNS.stream().map(name -> name + "::text").collect(Collectors.joining(", "));
        session.setAutoCommit(false);
        try (Statement statement = session.createStatement()) {
            statement.setFetchSize(10_000);
            ResultSet rows =
                    statement.executeQuery("SELECT " + columns + ", " + number + " FROM " + from + " WHERE " + where);
            while (rows.next()) {
                String[] row = new String[Orders.COLUMNS.size()];
                for (int column = 0; column < row.length; column++) {
                    row[column] = rows.getString(column + 1);
                }
                each.accept(row, rows.getInt(row.length + 1));
            }
        } finally {
            session.setAutoCommit(true);
        }
    }

    /** Copies a query's rows to nowhere, and returns how many there were. */
    long copy(String query) throws SQLException, IOException {
        return session.unwrap(PGConnection.class)
                .getCopyAPI()
                .copyOut("COPY (" + query + ") TO STDOUT", OutputStream.nullOutputStream());
    }

    /** Has every session log its statements from now on. */
    void logStatements() throws Exception {
        execute("ALTER SYSTEM SET log_statement = 'all'");
        execute("SELECT pg_reload_conf()");
        Tools.await("the statement log", () -> scalar("SHOW log_statement").equals("all"));
    }

    /** The statements that were logged during some work, each as the rest of its first line. */
    List<String> statementsDuring(Samples.Work work) throws Exception {
        long start = Files.size(log);
        work.run();
        try (InputStream in = Files.newInputStream(log)) {
            in.skipNBytes(start);
            return STATEMENT
                    .matcher(new String(in.readAllBytes(), UTF_8))
                    .results()
                    .map(line -> line.group(1))
                    .toList();
        }
    }

    /** Runs one of Postgres's client programs on this database, and returns its output. */
    String client(String program, String... arguments) throws IOException {
        return client(url().port(), program, arguments);
    }

    /** As above, through something that listens on another port. */
    String client(int port, String program, String... arguments) throws IOException {
        var builder = new ProcessBuilder(bin.resolve(program).toString());
        if (!program.equals("pgbench")) { // It has the flag only from version 17, and pg_recvlogical needs it.
            builder.command().add("--dbname=" + url().database());
        }
        builder.command().addAll(List.of(arguments));
        Map<String, String> environment = builder.environment();
        environment.keySet().removeIf(name -> name.startsWith("PG"));
        environment.put("PGHOST", url().host());
        environment.put("PGPORT", Integer.toString(port));
        environment.put("PGUSER", url().options().get("user"));
        environment.put("PGPASSWORD", url().options().get("password"));
        environment.put("PGDATABASE", url().database());
        environment.put("PGTZ", "UTC");
        return Tools.run(builder);
    }

    @Override
    public void close() throws IOException, SQLException {
        cluster.stop(EmbeddedPostgres.Shutdown.IMMEDIATE);
        cluster.close();
        session.close();
    }
}

package millrace.debezium;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.UUID;
import millrace.postgres.DatabaseUrl;
import millrace.testing.ChildProcess;

/** The built server, run by the launcher. It keeps its ports and its data when it is started again. */
final class Millrace implements AutoCloseable {
    final String pushSecret = UUID.randomUUID().toString();

    private final int httpPort = ChildProcess.freePort();
    private final int sqlPort = ChildProcess.freePort();
    private final DatabaseUrl database;
    private final Path dir;
    private final Path logs;
    private ChildProcess process;

    Millrace(DatabaseUrl database, Path dir, Path logs) throws IOException {
        this.database = database;
        this.dir = dir;
        this.logs = logs;
        start();
    }

    void start() throws IOException {
        process = new ChildProcess(
                logs,
                "millrace",
                List.of(
                        Checkout.ROOT.resolve("millrace").toString(),
                        "serve",
                        "--insecure",
                        "--port=" + httpPort,
                        "--sql-port=" + sqlPort,
                        "--push-secret=" + pushSecret,
                        "--data-dir=" + dir.resolve("millrace"),
                        "--stream-id=" + database.database(),
                        "--database-url=" + database.toLibpqUrl()));
        process.await(() -> assertThat(process.output()).contains("Postgres clients can connect"));
    }

    String httpUrl() {
        return "http://127.0.0.1:" + httpPort;
    }

    DatabaseUrl sqlUrl() {
        return new DatabaseUrl("127.0.0.1", sqlPort, database.database(), database.options());
    }

    /** Runs a statement through the SQL port. */
    void execute(String sql) throws SQLException {
        try (Connection connection = DriverManager.getConnection(sqlUrl().jdbcUrl(), sqlUrl().properties());
                Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    void kill() {
        process.close();
    }

    @Override
    public void close() {
        kill();
    }
}

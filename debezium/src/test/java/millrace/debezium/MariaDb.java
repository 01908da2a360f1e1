package millrace.debezium;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import millrace.testing.ChildProcess;

/** A private instance of the installed MariaDB, with a binary log and an empty database called {@code shop}. */
final class MariaDb implements AutoCloseable {
    /** Of both {@code app}, which the test uses, and {@code debezium}. */
    final String password = UUID.randomUUID().toString();

    final int port = ChildProcess.freePort();

    private final ChildProcess server;
    private Connection session;

    MariaDb(Path dir, Path logs) throws IOException {
        // It refuses to run as root unless it is told to, and takes any other user's own name too.
        List<String> common = List.of(
                "--no-defaults", "--datadir=" + dir.resolve("mariadb"), "--user=" + System.getProperty("user.name"));
        try (var install = new ChildProcess(logs, "mariadb-install", command("mariadb-install-db", common))) {
            install.awaitSuccess();
        }
        Path setUp = Files.writeString(dir.resolve("mariadb.sql"), """
                CREATE DATABASE shop CHARACTER SET utf8mb4;
                CREATE USER app@'127.0.0.1' IDENTIFIED BY '%1$s', debezium@'127.0.0.1' IDENTIFIED BY '%1$s';
                GRANT ALL ON shop.* TO app@'127.0.0.1';
                GRANT REPLICATION CLIENT ON *.* TO app@'127.0.0.1';
                GRANT SELECT, RELOAD, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO debezium@'127.0.0.1';
                """.formatted(password));
        server = new ChildProcess(
                logs,
                "mariadb",
                command(
                        "mariadbd",
                        common,
                        "--init-file=" + setUp,
                        "--bind-address=127.0.0.1",
                        "--port=" + port,
                        "--socket=mariadb.sock",
                        "--skip-name-resolve",
                        "--default-time-zone=+00:00",
                        "--innodb-flush-log-at-trx-commit=0",
                        "--server-id=1",
                        "--log-bin=binlog",
                        "--binlog-format=ROW",
                        // "loose" lets a version that lacks the option ignore it.
                        "--loose-binlog-legacy-event-pos=ON",
                        "--loose-feedback=OFF"));
        server.await(this::connect);
    }

    private static List<String> command(String program, List<String> common, String... more) {
        // Debian keeps the server in a folder that is not on an ordinary user's PATH.
        Path path = Stream.of((System.getenv("PATH") + ":/usr/sbin").split(File.pathSeparator, -1))
                .map(folder -> Path.of(folder, program))
                .filter(Files::isExecutable)
                .findFirst()
                .orElseThrow(() -> new IllegalStateException(program + " is not installed"));
        return Stream.of(List.of(path.toString()), common, List.of(more))
                .flatMap(List::stream)
                .toList();
    }

    private void connect() {
        try {
            session = DriverManager.getConnection(
                    "jdbc:mariadb://127.0.0.1:%d/shop?allowMultiQueries=true".formatted(port), "app", password);
        } catch (SQLException e) {
            throw new AssertionError("MariaDB takes no connection", e);
        }
    }

    void execute(String sql) throws SQLException {
        try (Statement statement = session.createStatement()) {
            statement.execute(sql);
        }
    }

    /** Where the binary log ends. The test never fills its first file. */
    long position() throws SQLException {
        return Long.parseLong(rows("SHOW MASTER STATUS").getFirst().get("Position"));
    }

    /** Each value is written as Postgres writes the matching type, so a value that lands in another type differs. */
    List<Map<String, String>> rows(String sql) throws SQLException {
        try (Statement statement = session.createStatement();
                ResultSet result = statement.executeQuery(sql)) {
            ResultSetMetaData columns = result.getMetaData();
            List<Map<String, String>> rows = new ArrayList<>();
            while (result.next()) {
                Map<String, String> row = new HashMap<>();
                for (int column = 1; column <= columns.getColumnCount(); column++) {
                    row.put(columns.getColumnLabel(column), text(result, column, columns.getColumnTypeName(column)));
                }
                rows.add(row);
            }
            return rows;
        }
    }

    private static String text(ResultSet result, int column, String type) throws SQLException {
        if (result.getObject(column) == null) {
            return null;
        }
        return switch (type) {
            case "BOOLEAN" -> result.getBoolean(column) ? "t" : "f";
            case "BLOB" -> "\\x" + HexFormat.of().formatHex(result.getBytes(column));
            case "TIME", "DATETIME" -> withoutTrailingZeros(result.getString(column));
            case "TIMESTAMP" -> withoutTrailingZeros(result.getString(column)) + "+00";
            default -> result.getString(column);
        };
    }

    private static String withoutTrailingZeros(String time) {
        return time.contains(".") ? time.replaceFirst("\\.?0*$", "") : time;
    }

    @Override
    public void close() throws SQLException {
        try (server) {
            session.close();
        }
    }
}

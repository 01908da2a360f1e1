package millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Objects;
import millrace.postgres.DatabaseUrl;

/** A small issue tracker, and the commands that show it live. */
final class Demo {
    private static final String MARK = "Millrace demo";

    private Demo() {}

    /** The mark commits with the data, so that later runs leave alone whatever the user has made of it. */
    static void loadOnce(DatabaseUrl url, String resource) throws IOException, SQLException {
        try (Connection connection = DriverManager.getConnection(url.jdbcUrl(), url.properties());
                Statement statement = connection.createStatement();
                InputStream script = Objects.requireNonNull(Demo.class.getResourceAsStream(resource))) {
            try (ResultSet comment = statement.executeQuery(
                    "SELECT shobj_description(oid, 'pg_database') FROM pg_database WHERE datname = current_database()")) {
                if (comment.next() && MARK.equals(comment.getString(1))) {
                    return;
                }
            }
            connection.setAutoCommit(false);
            statement.execute(new String(script.readAllBytes(), UTF_8));
            statement.execute("COMMENT ON DATABASE " + url.database() + " IS '" + MARK + "'");
            connection.commit();
        }
    }

    static String tour(String serverUrl, DatabaseUrl database, int sqlPort, String pushSecret, Path dataDir) {
        return """

                Millrace is serving an issue tracker (users, projects, members, issues, comments) at %1$s

                Watch it in a browser, and try shapes in the playground:

                  %1$s/console

                Read a shape:

                  curl -i '%1$s/v1/shape?table=issues&where=project_id=1&offset=-1'

                Read a join, and totals, that are kept live from ordinary views:

                  curl '%1$s/v1/shape?table=issue_cards&where=project_id=1&offset=-1'
                  curl '%1$s/v1/shape?table=project_totals&offset=-1'

                Follow a shape live from JavaScript, in another terminal:

                  npm install @electric-sql/client
                  node --input-type=module -e '
                    import { Shape, ShapeStream } from "@electric-sql/client"
                    const stream = new ShapeStream({
                      url: "%1$s/v1/shape",
                      params: { table: "issues", where: "project_id = 1" },
                    })
                    new Shape(stream).subscribe(({ rows }) => console.table(rows, ["id", "title", "status"]))
                  '

                Write a row, and watch it arrive:

                  psql '%2$s' -c "INSERT INTO issues (project_id, title) VALUES (1, 'Hello from psql')"

                Talk SQL to Millrace, and watch a live view change:

                  psql '%4$s'
                  CREATE LIVE VIEW by_status AS SELECT status, count(*) FROM issues GROUP BY status;
                  SUBSCRIBE by_status;

                Push a change event, as Debezium would, and read the table that it makes:
                  curl '%1$s/v1/push/crm?key=id' -H "Authorization: Bearer %5$s" \\
                    -d '{"op": "c", "source": {"table": "people"}, "after": {"id": 1, "name": "Ada"}}'
                  curl '%1$s/v1/shape?table=crm.people&offset=-1'

                Ctrl-C stops both servers. The data stays in %3$s.
                """.formatted(
                        serverUrl,
                        database.toLibpqUrl(),
                        dataDir,
                        new DatabaseUrl(database.host(), sqlPort, database.database(), database.options()).toLibpqUrl(),
                        pushSecret);
    }
}

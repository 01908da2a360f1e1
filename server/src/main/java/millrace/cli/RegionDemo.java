package millrace.cli;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import millrace.postgres.DatabaseUrl;

/** Users and their posts, spread over regions, and the statements that show what each costs. */
final class RegionDemo {
    /** @param sql the way in through its SQL port */
    record Node(String region, String httpUrl, DatabaseUrl sql) {}

    private RegionDemo() {}

    /** The ids are those of {@code region-demo.sql}. */
    static String tour(List<Node> nodes, Duration delay, Path dataDir) {
        Node first = nodes.getFirst();
        Node second = nodes.get(1);
        String ports = nodes.stream()
                .map(node ->
                        "  %-8s psql '%s'".formatted(node.region(), node.sql().toLibpqUrl()))
                .collect(Collectors.joining("\n"));
        String consoles = nodes.stream()
                .map(node -> "  %-8s %s/console".formatted(node.region(), node.httpUrl()))
                .collect(Collectors.joining("\n"));
        return """

                Millrace is serving users and their posts in %1$d regions, %2$d ms apart. Each has a SQL port:

                %3$s

                Users 1 to 100 live in %4$s, 101 to 200 in %5$s, and so on. Turn on \\timing, and try these in %4$s:

                  SELECT * FROM users WHERE id = 1;      -- here: no round trip
                  SELECT * FROM users WHERE id = 101;    -- in %5$s: one
                  EXPLAIN SELECT * FROM users WHERE id = 1;
                  SELECT p.title, u.email FROM posts p JOIN users u ON u.id = p.user_id WHERE p.id = 1;
                  INSERT INTO users (id, email) VALUES (9001, 'user101@example.com');    -- refused: %5$s has that email
                  INSERT INTO users (id, email) VALUES (2, 'two@example.com') ON CONFLICT (id) DO UPDATE SET visits = users.visits + 1;
                  UPDATE users SET _region = '%5$s' WHERE id = 3 RETURNING *;    -- moves the row

                And these in %5$s:

                  SELECT * FROM users WHERE id = 3;      -- now here
                  SELECT _region, count(*) FROM users GROUP BY 1 ORDER BY 1;

                Any region serves shapes of all regions' rows, and counts how its searches went:

                  curl '%7$s/v1/shape?table=users&where=id=3&offset=-1'
                  curl -s '%6$s/metrics' | grep ^millrace_region

                Each region has a console:

                %9$s

                Ctrl-C stops all the servers. The data stays in %8$s.
                """.formatted(
                        nodes.size(),
                        delay.toMillis(),
                        ports,
                        first.region(),
                        second.region(),
                        first.httpUrl(),
                        second.httpUrl(),
                        dataDir,
                        consoles);
    }
}

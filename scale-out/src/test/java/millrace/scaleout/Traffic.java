package millrace.scaleout;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import millrace.testing.Reply;
import millrace.testing.StrictClient;
import millrace.testing.TestDatabase;

/**
 * A writer that moves money between accounts, and live clients of plain shapes, subqueries and a view, through nginx.
 * Balances add up to zero at every commit, so a client that sees another sum has seen part of a transaction.
 */
final class Traffic {
    static final String SCHEMA = """
            CREATE TABLE accounts (id int PRIMARY KEY, team int NOT NULL, balance int NOT NULL);
            CREATE TABLE transfers (id bigserial PRIMARY KEY, team int NOT NULL, amount int NOT NULL);
            CREATE TABLE teams (id int PRIMARY KEY, tier int NOT NULL);
            CREATE VIEW tiers AS SELECT tier, sum(balance) AS balance, count(*) AS accounts
                FROM accounts JOIN teams ON teams.id = team GROUP BY tier;
            INSERT INTO accounts SELECT n, n % 8, 0 FROM generate_series(0, 79) n;
            INSERT INTO teams SELECT n, n % 2 FROM generate_series(0, 7) n""";

    private final Cluster cluster;
    private final List<StrictClient> balanced = new ArrayList<>();
    private final List<StrictClient> clients = new ArrayList<>();
    private final SplittableRandom random = new SplittableRandom(8);
    private final AtomicLong commits = new AtomicLong();
    private volatile boolean reading;
    private volatile boolean writing;

    @FunctionalInterface
    interface Trouble {
        void cause() throws Exception;
    }

    Traffic(Cluster cluster) {
        this.cluster = cluster;
        balanced.add(cluster.client("accounts", "true"));
        balanced.add(cluster.client("tiers", "true"));
        cluster.nodes.forEach(node -> clients.add(cluster.client(node, "transfers", "true")));
        for (int team = 0; team < 8; team++) {
            clients.add(cluster.client("transfers", "team = " + team));
            clients.add(cluster.client("accounts", "team = " + team));
        }
        for (int tier = 0; tier < 2; tier++) {
            clients.add(cluster.client("accounts", "team IN (SELECT id FROM teams WHERE tier = " + tier + ")"));
        }
        clients.addAll(balanced);
    }

    List<StrictClient> clients() {
        return clients;
    }

    long commits() {
        return commits.get();
    }

    /** Writes and reads from before the trouble until all is well again, and then compares every client with Postgres. */
    void through(Trouble trouble) throws Exception {
        reading = true;
        writing = true;
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            Future<Void> writer = threads.submit(this::write);
            try {
                List<Future<Void>> readers = clients.stream()
                        .map(client -> threads.submit((Callable<Void>) () -> read(client)))
                        .toList();
                awaitCommits();
                trouble.cause();
                awaitCommits();
                reading = false;
                for (Future<Void> reader : readers) {
                    reader.get();
                }
            } finally {
                reading = false;
                writing = false;
            }
            writer.get();
        }
        clients.forEach(Traffic::settle);
    }

    /** Lets a few dozen more transactions commit. */
    void awaitCommits() {
        long wanted = commits.get() + 50;
        eventually(() -> assertThat(commits).hasValueGreaterThan(wanted));
    }

    /** Reads only while it differs from Postgres, since a live request with nothing to fetch would wait. */
    static void settle(StrictClient client) {
        eventually(() -> {
            try {
                client.assertEqualsPostgres();
            } catch (AssertionError differs) {
                client.catchUp().assertEqualsPostgres();
            }
        });
    }

    private Void write() throws InterruptedException {
        TestDatabase db = TestDatabase.at(cluster.db.url());
        while (writing) {
            try {
                db.execute("""
                        UPDATE accounts SET balance = balance - %3$d WHERE id = %1$d;
                        INSERT INTO transfers (team, amount) VALUES (%1$d %% 8, %3$d);
                        UPDATE teams SET tier = 1 - tier WHERE id = %4$d;
                        UPDATE accounts SET balance = balance + %3$d WHERE id = %2$d""".formatted(
                                random.nextInt(80), random.nextInt(80), random.nextInt(1, 100), random.nextInt(80)));
                commits.incrementAndGet();
            } catch (TestDatabase.Failure e) {
                assertThat(e.sqlState()).as("only a crash may fail a write").matches("08...|57P..");
            }
            Thread.sleep(20);
        }
        db.disconnect();
        return null;
    }

    private Void read(StrictClient client) throws InterruptedException {
        while (reading) {
            try {
                Reply reply = client.poll();
                if (reply.electric("up-to-date") != null && balanced.contains(client)) {
                    assertThat(client.rows().stream()
                                    .mapToLong(Traffic::balance)
                                    .sum())
                            .isZero();
                }
            } catch (UncheckedIOException nodeDied) {
                // A real client retries too.
            }
            Thread.sleep(200);
        }
        return null;
    }

    private static long balance(Map<String, String> row) {
        return Long.parseLong(row.get("balance"));
    }
}

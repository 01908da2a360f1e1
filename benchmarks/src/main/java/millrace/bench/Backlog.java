package millrace.bench;

import java.io.IOException;
import java.sql.SQLException;
import java.util.List;

/** How fast the server drains WAL that built up while it was paused, beside {@code pg_recvlogical} on the same WAL. */
final class Backlog {
    private static final int ROWS_PER_INSERT = 1000;
    private static final int TENANTS_PER_USER = 10;

    @FunctionalInterface
    private interface Writes {
        void run(int round) throws SQLException;
    }

    private final Rig rig;
    private final Postgres postgres;
    private final int shapeCount;
    private final boolean bySubquery;

    private Backlog(Rig rig, int shapeCount, boolean bySubquery) throws Exception {
        this.rig = rig;
        this.shapeCount = shapeCount;
        this.bySubquery = bySubquery;
        postgres = rig.postgres();
        postgres.execute(Orders.create("orders"));
        postgres.execute("CREATE PUBLICATION baseline FOR TABLE orders");
    }

    static List<Result> inserts(Rig rig, int shapes, Target target) throws Exception {
        return new Backlog(rig, shapes, false).inserts("id % " + shapes, target);
    }

    /** Each shape reads a subquery of its own, and no tenant is in two of those. */
    static List<Result> insertsThroughSubqueries(Rig rig) throws Exception {
        int shapes = rig.size(10_000, 500);
        var backlog = new Backlog(rig, shapes, true);
        Members.create(backlog.postgres, "members", shapes, TENANTS_PER_USER);
        return backlog.inserts("id % " + shapes * TENANTS_PER_USER, Target.atLeast(0.7));
    }

    private List<Result> inserts(String tenant, Target target) throws Exception {
        int rows = rig.size(500_000, 20_000);
        return measure("inserts", 0, rows, target, round -> {
            for (long done = 0; done < rows; done += ROWS_PER_INSERT) {
                postgres.execute(Orders.insert("orders", (long) round * rows + done, ROWS_PER_INSERT, tenant));
            }
        });
    }

    static List<Result> updates(Rig rig, int shapes, Target target) throws Exception {
        int rows = rig.size(200_000, 10_000);
        var backlog = new Backlog(rig, shapes, false);
        backlog.postgres.execute(Orders.insert("orders", 0, rows, "id % " + shapes));
        return backlog.measure(
                "one-row updates",
                rows,
                rows,
                target,
                round -> backlog.postgres.execute("""
                DO $$ BEGIN FOR n IN 0..%d LOOP
                  UPDATE orders SET amount = amount + 1, state = 'round %d' WHERE id = n;
                  COMMIT;
                END LOOP; END $$""".formatted(rows - 1, round)));
    }

    private List<Result> measure(String what, int initialRows, int changes, Target target, Writes writes)
            throws Exception {
        Server server = rig.server(postgres);
        Clients clients = rig.clients(server.port(), 32);
        List<Cursor> shapes = bySubquery ? Members.byUser("orders", shapeCount) : Cursor.byTenant("orders", shapeCount);
        var marker = new Cursor("orders", "tenant = -1");
        postgres.execute("CREATE INDEX for_first_loads ON orders (tenant)");
        clients.skim(shapes);
        clients.skim(List.of(marker));
        postgres.execute("DROP INDEX for_first_loads");

        // These read between rounds and count every change, which a client that came after a compaction could not.
        List<Cursor> counting = shapes.stream().map(Cursor::rewound).toList();
        long arrived = clients.countChanges(counting);

        int rounds = rig.size(6, 2);
        var rates = new Samples(1);
        for (int round = 0; round < rounds; round++) {
            postgres.execute("SELECT pg_create_logical_replication_slot('baseline', 'pgoutput')");
            Pause pause = rig.own(new Pause(server.pid(), walSender(postgres)));
            postgres.execute("SET synchronous_commit = off");
            writes.run(round);
            postgres.execute("SET synchronous_commit = on");
            postgres.execute(Orders.insert("orders", -1L - round, 1, "-1"));
            double baseline = drainBaseline(postgres);
            double ours = drain(pause, clients, marker, shapes.getLast());
            rates.add(changes * 1e9 / ours, changes * 1e9 / baseline);
            arrived += clients.countChanges(counting);
            System.err.printf("  round %d: %s, baseline %s%n", round, Result.time(ours), Result.time(baseline));
        }
        Replica.requireChanges(initialRows + (long) rounds * changes, arrived);
        if (bySubquery) {
            Replica.verifyUsers(clients, postgres, shapes);
        } else {
            Replica.verifyTenants(clients, postgres, shapes);
        }
        return List.of(Result.judged(
                "Backlog of %s %s into %s %s"
                        .formatted(
                                Result.count(changes),
                                what,
                                Result.count(shapeCount),
                                bySubquery ? "subquery shapes" : "shapes"),
                Result.count(rates.ours(50)) + " changes/s",
                "`pg_recvlogical`: " + Result.count(rates.baseline(50)) + " changes/s",
                rates.pairedRatio(),
                target));
    }

    static long walSender(Postgres postgres) throws SQLException {
        return Long.parseLong(postgres.scalar("SELECT active_pid FROM pg_replication_slots WHERE active"));
    }

    static double drainBaseline(Postgres postgres) throws Exception {
        String end = postgres.scalar("SELECT pg_current_wal_flush_lsn()");
        double nanos = Samples.nanos(() -> postgres.client(
                "pg_recvlogical",
                "--slot=baseline",
                "--start",
                "--no-loop",
                "--endpos=" + end,
                "--file=/dev/null",
                "--fsync-interval=0",
                "--option=proto_version=1",
                "--option=publication_names=baseline"));
        Tools.await(
                "pg_recvlogical's slot to be free",
                () -> postgres.scalar("SELECT active FROM pg_replication_slots WHERE slot_name = 'baseline'")
                        .equals("f"));
        postgres.execute("SELECT pg_drop_replication_slot('baseline')");
        return nanos;
    }

    /** The marker's row is the last in the WAL. The witness shows that it did not overtake the other shapes' rows. */
    private static double drain(Pause pause, Clients clients, Cursor marker, Cursor witness) throws Exception {
        double nanos = Samples.nanos(() -> {
            pause.close();
            clients.awaitChange(marker);
            clients.skim(List.of(witness));
        });
        Thread.sleep(500);
        clients.requireAtEnd(witness);
        return nanos;
    }

    /** Stops the server's WAL sender too, which would otherwise get a head start as large as the socket's buffers. */
    static final class Pause implements AutoCloseable {
        private final long[] pids;
        private boolean over;

        Pause(long... pids) throws IOException {
            this.pids = pids;
            Tools.signal("STOP", pids);
        }

        @Override
        public synchronized void close() throws IOException {
            if (!over) {
                over = true;
                Tools.signal("CONT", pids);
            }
        }
    }
}

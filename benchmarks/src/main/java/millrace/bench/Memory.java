package millrace.bench;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/** What shapes, clients and a large transaction cost the server in live heap and in resident memory. */
final class Memory {
    private static final int FEW_SHAPES = 100;

    private record Usage(long heap, long resident) {
        static Usage of(Server server) throws IOException, InterruptedException {
            Thread.sleep(2000); // Lets a checkpoint store what is staged.
            return new Usage(server.liveHeapBytes(), server.residentBytes());
        }

        @Override
        public String toString() {
            return "heap " + Result.memory((double) heap) + ", RSS " + Result.memory((double) resident);
        }
    }

    private Memory() {}

    static List<Result> idleShapes(Rig rig) throws Exception {
        int count = rig.size(100_000, 2000);
        Postgres postgres = rig.postgres();
        postgres.execute(Orders.create("orders"));
        long start = System.nanoTime();
        Server server = rig.server(postgres);
        double emptyStart = (double) (System.nanoTime() - start);
        Clients clients = rig.clients(server.port(), 64);
        List<Cursor> shapes = Cursor.byTenant("orders", FEW_SHAPES + count);
        clients.skim(shapes.subList(0, FEW_SHAPES));

        Usage before = Usage.of(server);
        double creation = Samples.nanos(() -> clients.skim(shapes.subList(FEW_SHAPES, shapes.size())));
        Usage after = Usage.of(server);
        double listing = listingNanos(clients, shapes.size());

        server.close();
        start = System.nanoTime();
        Server restarted = rig.server(postgres);
        double restart = (double) (System.nanoTime() - start);

        Clients readers = rig.clients(restarted.port(), 64);
        postgres.execute(Orders.insert("orders", 0, shapes.size(), "id"));
        readers.awaitChange(shapes.getLast());
        Replica.verifyTenants(readers, postgres, shapes);

        String many = Result.count(count) + " shapes";
        return List.of(
                each("Heap per idle shape at " + many, before, after, count, 2),
                Result.reported(
                        "Creating " + many + " over HTTP",
                        Result.time(creation) + ", " + Result.count(count * 1e9 / creation) + " shapes/s"),
                Result.reported("The console's first page of " + many, Result.time(listing)),
                Result.compared(
                        "Restarting with " + many,
                        Result.time(restart),
                        "The first start: " + Result.time(emptyStart),
                        restart / emptyStart));
    }

    private static double listingNanos(Clients clients, int shapes) throws Exception {
        double[] times = new double[9];
        for (int round = 0; round < times.length; round++) {
            times[round] = Samples.nanos(() -> {
                Response page = clients.exchange(Clients.get("/console/api/shapes"));
                if (!page.requireOk().text().contains("\"total\":" + shapes + ",")) {
                    throw new IllegalStateException("the console did not count " + shapes + " shapes");
                }
            });
        }
        Arrays.sort(times);
        return times[times.length / 2];
    }

    static List<Result> waitingClients(Rig rig) throws Exception {
        int count = rig.size(10_000, 1000);
        Postgres postgres = rig.postgres();
        postgres.execute(Orders.create("orders"));
        Server server = rig.server(postgres);
        List<Cursor> shapes = Cursor.byTenant("orders", FEW_SHAPES);
        rig.clients(server.port(), 8).skim(shapes);

        Usage before = Usage.of(server);
        Clients clients = rig.clients(server.port(), count);
        for (int i = 0; i < count; i++) {
            clients.send(i, shapes.get(i % FEW_SHAPES).liveRequest());
        }
        server.awaitWaiting(count);
        Usage after = Usage.of(server);

        postgres.execute(Orders.insert("orders", 0, FEW_SHAPES, "id"));
        Response[] pages = clients.receive();
        for (int i = 0; i < count; i++) {
            var replica = new Replica();
            replica.apply(pages[i].requireOk().body());
            replica.compare(postgres, shapes.get(i % FEW_SHAPES));
        }
        return List.of(each("Heap per waiting client at " + Result.count(count), before, after, count, 8));
    }

    private static Result each(String measure, Usage before, Usage after, int count, int limitKib) {
        double heap = (double) (after.heap() - before.heap()) / count;
        double resident = (double) (after.resident() - before.resident()) / count;
        Target target = Target.atMost(limitKib);
        return new Result(
                measure,
                "%s (RSS %s); in all, %s".formatted(Result.memory(heap), Result.memory(resident), after),
                "Before: " + before,
                "",
                target.describe(" KiB"),
                target.judge(heap / 1024));
    }

    /** A server that runs out of heap exits, which fails the benchmark. */
    static List<Result> largeTransaction(Rig rig) throws Exception {
        int rows = rig.size(5_000_000, 200_000);
        Postgres postgres = rig.postgres();
        postgres.execute(Orders.create("orders"));
        Server server = rig.server(postgres, "-Xmx256m");
        Clients client = rig.clients(server.port(), 1);
        var shape = new Cursor("orders", "tenant >= 0");
        client.skim(List.of(shape));

        postgres.execute(Orders.insert("orders", 0, rows, "id % 100"));
        return arrival("A transaction of " + Result.count(rows) + " rows", postgres, server, client, shape);
    }

    /** Waits for a transaction that has just been committed, from a server under {@code -Xmx256m}. */
    static List<Result> arrival(String subject, Postgres postgres, Server server, Clients client, Cursor shape)
            throws Exception {
        double delivery = Samples.nanos(() -> {
            client.awaitChange(shape);
            client.skim(List.of(shape));
        });
        Replica.verify(client, postgres, shape);
        client.requireAtEnd(shape);
        return List.of(new Result(
                subject + " under `-Xmx256m`",
                "Whole %s after its commit; peak RSS %s"
                        .formatted(Result.time(delivery), Result.memory((double) server.peakResidentBytes())),
                "",
                "",
                "arrives whole",
                Result.Verdict.MET));
    }
}

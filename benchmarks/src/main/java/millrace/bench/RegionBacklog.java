package millrace.bench;

import java.util.List;

/** As {@link Backlog}, from another region: the changes cross a slow link and a mirror before they reach a shape. */
final class RegionBacklog {
    private static final int READER = 0;
    private static final int WRITER = 1;
    private static final int ROWS_PER_UPDATE = 1000;

    private RegionBacklog() {}

    static List<Result> run(Rig rig) throws Exception {
        int rows = rig.size(100_000, 5_000);
        var regions = new ThreeRegions(rig);
        Postgres source = regions.postgres(WRITER);
        Server reader = regions.server(READER);
        regions.execute(READER, Orders.create("orders") + " LOCALITY REGIONAL BY ROW");
        regions.execute(WRITER, Orders.insert("orders", 0, rows, "0"));
        regions.execute(WRITER, Orders.insert("orders", -1, 1, "-1"));
        source.execute("ANALYZE");
        source.execute("CREATE PUBLICATION baseline FOR ALL TABLES");

        Clients client = rig.clients(reader.port(), 1);
        var orders = new Cursor("orders", "tenant = 0");
        var marker = new Cursor("orders", "tenant = -1");
        client.skim(List.of(orders, marker));

        var rates = new Samples(1);
        for (int round = 0; round < rig.size(6, 2); round++) {
            source.execute("SELECT pg_create_logical_replication_slot('baseline', 'pgoutput')");
            var pause = rig.own(new Backlog.Pause(reader.pid(), walSender(source)));
            for (int first = 0; first < rows; first += ROWS_PER_UPDATE) {
                source.execute(update(first, first + ROWS_PER_UPDATE - 1));
            }
            source.execute(update(-1, -1));
            double baseline = Backlog.drainBaseline(source);
            double ours = Samples.nanos(() -> {
                pause.close();
                client.awaitChange(marker);
            });
            rates.add(rows * 1e9 / ours, rows * 1e9 / baseline);
            System.err.printf("  round %d: %s, baseline %s%n", round, Result.time(ours), Result.time(baseline));
        }
        Replica.verify(client, source, orders);
        return List.of(Result.compared(
                "Backlog of %s updates in another region, through a mirror to a shape".formatted(Result.count(rows)),
                Result.count(rates.ours(50)) + " changes/s",
                "`pg_recvlogical` there: " + Result.count(rates.baseline(50)) + " changes/s",
                rates.pairedRatio()));
    }

    private static String update(int firstId, int lastId) {
        return "UPDATE orders SET amount = amount + 1 WHERE _region = '%s' AND id BETWEEN %d AND %d"
                .formatted(ThreeRegions.NAMES.get(WRITER), firstId, lastId);
    }

    private static long walSender(Postgres source) throws Exception {
        return Long.parseLong(source.scalar("SELECT active_pid FROM pg_replication_slots WHERE slot_name LIKE '%%\\_%s'"
                .formatted(ThreeRegions.NAMES.get(READER))));
    }
}

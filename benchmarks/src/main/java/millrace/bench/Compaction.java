package millrace.bench;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.commons.io.file.PathUtils;

/** What a long history leaves behind. A 409 for the live client fails the benchmark, since no cursor follows one. */
final class Compaction {
    /** How many transactions the writer may be ahead of the live client, which bounds Postgres's WAL. */
    private static final int LEAD = 10;

    private static final Target TARGET = Target.atMost(5);

    private Compaction() {}

    static List<Result> run(Rig rig) throws Exception {
        int rows = 10_000;
        int rounds = rig.size(1_000, 20);
        Duration grace = Duration.ofSeconds(rig.size(20, 3));
        Postgres postgres = rig.postgres();
        postgres.execute(Orders.create("orders"));
        postgres.execute(Orders.insert("orders", 0, rows, "0"));
        Server server = rig.server(postgres, List.of("--history-grace=" + grace.toMillis()));
        Clients client = rig.clients(server.port(), 1);
        var live = new Cursor("orders", "tenant = 0");
        var replica = new Replica();
        client.catchUp(List.of(live), (_, page) -> replica.apply(page.body()));
        long freshDownload = download(client, postgres, live);
        long freshDisk = diskBytes(rig);

        double peakDisk = 0;
        long start = System.nanoTime();
        for (int round = 1; round <= rounds; round++) {
            postgres.execute("UPDATE orders SET amount = amount + 1");
            long owed = (long) rows * (1 + (round == rounds ? round : round - LEAD));
            while (replica.changes() < owed) {
                Response page = client.exchange(live.liveRequest());
                live.advance(page);
                replica.apply(page.body());
            }
            peakDisk = Math.max(peakDisk, server.metric("disk_bytes"));
        }
        double nanos = (double) (System.nanoTime() - start);
        Replica.requireChanges((long) rows * (1 + rounds), replica.changes());
        replica.compare(postgres, live);

        // The last compaction comes within a quarter of the grace, and its history goes a grace after that.
        Thread.sleep(grace.plus(grace.dividedBy(4)).plusSeconds(5));
        client.requireAtEnd(live);
        long disk = diskBytes(rig);
        long download = download(client, postgres, live);
        String after =
                " after %s updates to %s rows".formatted(Result.count((double) rows * rounds), Result.count(rows));
        return List.of(
                judged("Disk use" + after, disk, freshDisk),
                judged("A new client's download" + after, download, freshDownload),
                Result.reported(
                        "During those updates, with a live client that never refetched",
                        "%s in all; %s compactions that took %s; at most %s on disk"
                                .formatted(
                                        Result.time(nanos),
                                        Result.count(server.metric("compaction_seconds_count")),
                                        Result.time(1e9 * server.metric("compaction_seconds_sum")),
                                        Result.memory(peakDisk))));
    }

    private static Result judged(String measure, long bytes, long freshBytes) {
        return Result.judged(
                measure,
                Result.memory((double) bytes),
                "A fresh shape: " + Result.memory((double) freshBytes),
                (double) bytes / freshBytes,
                TARGET);
    }

    /** What a new client is sent until it is up to date. Its rows must be Postgres's. */
    private static long download(Clients client, Postgres postgres, Cursor shape) throws Exception {
        var bytes = new AtomicLong();
        var replica = new Replica();
        client.catchUp(List.of(shape.rewound()), (_, page) -> {
            bytes.addAndGet(page.body().length);
            replica.apply(page.body());
        });
        replica.compare(postgres, shape);
        return bytes.get();
    }

    /** Without the scratch folder, whose copy of RocksDB's library would flatter the ratio. */
    private static long diskBytes(Rig rig) throws IOException {
        Path root = rig.dir().resolve("shapes/millrace");
        return PathUtils.sizeOfDirectory(root.resolve("store")) + PathUtils.sizeOfDirectory(root.resolve("snapshots"));
    }
}

package millrace.engine;

import static millrace.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import millrace.log.FirstFormat;
import millrace.testing.StrictClient;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * A folder in format 1 resumes its stream under its handles. This version writes the folder and {@link FirstFormat}
 * converts it, since one that an old version wrote belongs to a Postgres that is gone: {@link UpgradeTest} reads that.
 */
class LiveUpgradeTest extends EngineFixture {
    private static final String CHANGES = """
            UPDATE notes SET body = body || '+', team = (team + (id % 7 = 1)::int) % 4;
            UPDATE notes SET id = -id WHERE abs(id) = 2;
            UPDATE teams SET open = NOT open WHERE id IN (1, 2);
            UPDATE marks SET mark = mark + 1;
            UPDATE busy SET n = n + 1""";

    @Test
    @Tag("long")
    void clientsOfAFormatOneFolderCarryOnThroughItsFirstCompactions() throws IOException {
        server.chunkBytes = FolderRecorder.CHUNK_BYTES;
        start(FolderRecorder.TABLES);
        List<StrictClient> behind = subscribeToAll();
        for (int round = 0; round < 5; round++) {
            db.execute(CHANGES);
        }
        long position = server.settle();
        eventually(() -> assertThat(server.metric("replication.durable.lsn")).isGreaterThan((double) position));
        db.execute(CHANGES);
        List<StrictClient> clients = subscribeToAll();
        server.crash();
        assertThat(FirstFormat.convert(server.dataDir)).isGreaterThanOrEqualTo(clients.size());
        db.execute(CHANGES);

        server.storage = new StorageSettings(Duration.ZERO, 0, Duration.ofMinutes(1), 100);
        server.start();
        clients.addAll(behind);
        server.step(CHANGES, clients.toArray(StrictClient[]::new));
        eventually(() -> assertThat(subscribeToAll())
                .zipSatisfy(behind, (late, old) -> assertThat(late.handle()).startsWith(old.handle() + "_")));
        clients.addAll(subscribeToAll());
        server.crashAndRestart();
        server.step(CHANGES, clients.toArray(StrictClient[]::new));
        assertThat(clients).allMatch(client -> client.refetches() == 0);
    }

    private List<StrictClient> subscribeToAll() {
        return new ArrayList<>(FolderRecorder.SHAPES.stream()
                .map(shape -> FolderRecorder.client(server, shape).converge())
                .toList());
    }
}

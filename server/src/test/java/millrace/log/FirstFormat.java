package millrace.log;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** Takes out of a folder what format 1 did not have, so that a test can upgrade one whose Postgres is still there. */
public final class FirstFormat {
    private static final int VOLUMES_BYTES = 32;
    private static final int TRAILER_BYTES = 28;

    private FirstFormat() {}

    /** No log may have been compacted. Gives the number of blocks that it rewrote. */
    public static int convert(Path dataDir) throws IOException {
        int[] blocks = {0};
        try (DataFolder folder = DataFolder.lock(dataDir);
                KeyValueStore store = KeyValueStore.open(folder.store(), folder.scratch())) {
            store.scan(new byte[0], new byte[0], (key, value) -> {
                assertThat((char) key[0]).isNotEqualTo(Keys.HISTORY);
                if (key[0] == 'd' && KeyValueStore.startsWith(key, Keys.blocks(Keys.logOf(key)))) {
                    store.write(true, 0, batch -> batch.put(key, withoutVolumes(value)));
                    blocks[0]++;
                }
                return true;
            });
            Files.delete(folder.root().resolve("served"));
            Files.delete(folder.root().resolve("format-2"));
        }
        return blocks[0];
    }

    private static byte[] withoutVolumes(byte[] block) {
        byte[] old = Arrays.copyOf(block, block.length - VOLUMES_BYTES);
        System.arraycopy(block, block.length - TRAILER_BYTES, old, old.length - TRAILER_BYTES, TRAILER_BYTES);
        ByteBuffer.wrap(old).putInt(old.length - Integer.BYTES, new StoredBlock(block).count());
        return old;
    }
}

package millrace.log;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import millrace.log.LogStore.Recovered;

/** Reads back what a store's last checkpoint held, in any format, and finds what the last process left behind. */
final class Recovery {
    private final LogStore store;
    private final KeyValueStore keyValues;

    Recovery(LogStore store) {
        this.store = store;
        keyValues = store.keyValues();
    }

    Map<String, ByteBuffer> records() {
        var records = new HashMap<String, ByteBuffer>();
        scan(Keys.RECORD, (key, value) -> records.put(Keys.recordName(key), ByteBuffer.wrap(value)));
        return records;
    }

    List<Recovered> sealedLogs() {
        var logs = new ArrayList<Recovered>();
        var histories = new HashMap<Long, History>();
        scan(Keys.HISTORY, (key, value) -> histories.put(Keys.logOf(key), History.read(ByteBuffer.wrap(value))));
        scan(Keys.SEALED, (key, value) -> {
            long id = Keys.logOf(key);
            ByteBuffer record = ByteBuffer.wrap(value);
            History history = histories.getOrDefault(id, History.of(Chunk.readAll(record)));
            logs.add(new Recovered(new Log(store, id, Log.State.OPEN, history, tip(id, history)), record.slice()));
        });
        return logs;
    }

    /** The ids of the logs whose first load never finished. */
    List<Long> unsealedLogs() {
        var ids = new ArrayList<Long>();
        scan(Keys.UNSEALED, (key, _) -> ids.add(Keys.logOf(key)));
        return ids;
    }

    /** Deletes the files that none of these logs has, and tells {@link Upkeep} of the other waste. */
    void clearAllBut(List<Recovered> logs) {
        var folders = new HashSet<Path>();
        long live = 0;
        for (Recovered each : logs) {
            Log log = each.log();
            live += log.size().keyValueBytes();
            for (Generation generation : log.history().generations()) {
                if (generation.fileBytes() > 0) {
                    folders.add(store.chunks().folder(log.id(), generation.base()));
                }
            }
        }
        try {
            store.chunks().keepOnly(folders);
            // What the last process had deleted and not yet reclaimed is not known, so any surplus is taken for it.
            store.upkeep().noteGarbage(Math.max(0, store.upkeep().storeBytes() - live));
        } catch (IOException e) {
            throw new StorageException(StorageException.Kind.FAILED, e);
        }
    }

    private Tip tip(long log, History history) {
        byte[] last = keyValues.last(Keys.blocks(log), Keys.block(log, new LogOffset(Long.MAX_VALUE, 0)));
        if (last == null) {
            return Tip.EMPTY;
        }
        var block = new StoredBlock(last);
        if (block.isMeasured()) {
            return block.tip();
        }
        // Format 1 kept no count. All is taken as obsolete, and at worst the log is compacted once for nothing.
        long[] bytes = {history.droppedBytes()};
        keyValues.scan(Keys.blocks(log), Keys.blocks(log), (_, value) -> {
            var each = new StoredBlock(value);
            bytes[0] += each.bytes(0, each.count());
            return true;
        });
        return block.tip().withVolume(new Volume(bytes[0], bytes[0]));
    }

    private void scan(char kind, BiConsumer<byte[], byte[]> visitor) {
        keyValues.scan(Keys.prefix(kind), Keys.prefix(kind), (key, value) -> {
            visitor.accept(key, value);
            return true;
        });
    }
}

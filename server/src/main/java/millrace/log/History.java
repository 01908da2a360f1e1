package millrace.log;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import millrace.types.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * What a log still has of its past.
 *
 * <p>Invariant: no generation ends before the floor, so each can be followed to the head. In particular the current
 * handle is never refused, which is what ends a client's chain of refetches.
 *
 * @param generations oldest first, and never empty. New readers start from the last.
 * @param floor the last message that was dropped. A reader before it is too far behind.
 * @param droppedBytes the size of the messages up to there
 */
record History(List<Generation> generations, LogOffset floor, long droppedBytes) {
    History {
        generations = List.copyOf(generations);
        if (floor.isAfter(generations.getFirst().end())) {
            throw new IllegalStateException("messages that follow a snapshot were dropped, up to " + floor);
        }
    }

    /** That of a log which has never been compacted. */
    static History of(List<Chunk> firstLoad) {
        return new History(List.of(new Generation(0, firstLoad, Volume.NONE)), LogOffset.SNAPSHOT_END, 0);
    }

    static History read(ByteBuffer record) {
        var generations = new Generation[record.getInt()];
        Arrays.setAll(generations, _ -> new Generation(record.getLong(), Chunk.readAll(record), Volume.read(record)));
        return new History(List.of(generations), new LogOffset(record.getLong(), record.getLong()), record.getLong());
    }

    byte[] toBytes() {
        Bytes record = new Bytes(128).addInt(generations.size());
        for (Generation generation : generations) {
            generation.folded().addTo(Chunk.addAll(generation.chunks(), record.addLong(generation.base())));
        }
        return record.addLong(floor.position())
                .addLong(floor.op())
                .addLong(droppedBytes)
                .toArray();
    }

    Generation current() {
        return generations.getLast();
    }

    @Nullable
    Generation at(long base) {
        for (int i = generations.size() - 1; i >= 0; i--) {
            if (generations.get(i).base() == base) {
                return generations.get(i);
            }
        }
        return null;
    }

    History with(Generation newest) {
        var all = new ArrayList<>(generations);
        all.add(newest);
        return new History(all, floor, droppedBytes);
    }

    History withVerified(long base, int chunk) {
        return new History(
                generations.stream()
                        .map(each -> each.base() == base ? each.withVerified(chunk) : each)
                        .toList(),
                floor,
                droppedBytes);
    }
}

package millrace.kafka;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.UUID;
import millrace.change.Bookmark;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import millrace.log.Records;
import millrace.types.Bytes;

/**
 * One record of the topic, and a piece of a batch of transactions. Any record says all that a feed needs to go on after
 * it, so the topic is the feed's only state.
 *
 * <pre>
 * "MILL" | format (1) | database | history (16) | run (8) | batch (8) | index (4) | last (1) | from (8)
 *        | origin | reached (8) | last commit (8) | its time (8) | payload
 * </pre>
 *
 * @param batch rises by one with each batch that is begun, whether or not it is finished
 * @param index counts the batch's chunks from 0
 * @param from the batch holds every commit from this point of the WAL to its last chunk's {@code published}
 * @param published how far the topic holds whole batches, once this record is in it
 */
record Chunk(Run run, long batch, int index, boolean last, long from, Bookmark published, ByteBuffer payload) {
    private static final int MAGIC = 0x4D494C4C;
    private static final int FORMAT = 1;

    /**
     * One replication connection of a feed. Postgres may have crashed between two.
     *
     * @param database the cluster, the database and the stream id
     * @param history changes at each gap in the stream
     */
    record Run(String database, UUID history, long id) {}

    byte[] toBytes() {
        Bytes record = new Bytes(256 + payload.remaining()).addInt(MAGIC).add(FORMAT);
        Records.addText(record, run.database())
                .addLong(run.history().getMostSignificantBits())
                .addLong(run.history().getLeastSignificantBits())
                .addLong(run.id())
                .addLong(batch)
                .addInt(index)
                .add(last ? 1 : 0)
                .addLong(from);
        return Records.addText(record, published.origin())
                .addLong(published.reached())
                .addLong(published.lastCommit())
                .addLong(published.lastCommitMicros())
                .add(payload.array(), payload.arrayOffset() + payload.position(), payload.remaining())
                .toArray();
    }

    static Chunk parse(byte[] record) {
        ByteBuffer in = ByteBuffer.wrap(record);
        try {
            if (in.getInt() != MAGIC) {
                throw foreign();
            }
            if (in.get() != FORMAT) {
                throw new MillraceException(
                        ErrorCode.MISCONFIGURED, "The topic was written by a newer Millrace. Upgrade this one.");
            }
            return new Chunk(
                    new Run(Records.getText(in), new UUID(in.getLong(), in.getLong()), in.getLong()),
                    in.getLong(),
                    in.getInt(),
                    in.get() == 1,
                    in.getLong(),
                    new Bookmark(Records.getText(in), in.getLong(), in.getLong(), in.getLong()),
                    in.slice());
        } catch (BufferUnderflowException e) {
            throw foreign();
        }
    }

    private static MillraceException foreign() {
        return new MillraceException(
                ErrorCode.MISCONFIGURED,
                "The topic has records that no Millrace feed wrote. Give --kafka-topic a topic of its own.");
    }

    boolean sharesHistoryWith(Chunk other) {
        return run.history().equals(other.run.history());
    }

    void requireDatabase(String expected) {
        if (!run.database().equals(expected)) {
            throw new MillraceException(
                    ErrorCode.MISCONFIGURED,
                    ("The topic carries %s (cluster/database/stream id), and not %s. Check --database-url, --stream-id"
                                    + " and --kafka-topic. If the database was replaced, delete the topic.")
                            .formatted(run.database(), expected));
        }
    }
}

package millrace.log;

/**
 * All that is needed to go on appending to a log. Each stored block ends with one, so recovery reads one block a log.
 *
 * @param appended the last message
 * @param committed the last message that ends a transaction
 * @param chunkBytes the size of the open chunk, which is 0 just after one closes
 * @param written the volume through {@code appended}
 * @param settled the volume through {@code committed}
 */
record Tip(LogOffset appended, LogOffset committed, long chunkBytes, Volume written, Volume settled) {
    static final Tip EMPTY = new Tip(LogOffset.SNAPSHOT_END, LogOffset.SNAPSHOT_END, 0, Volume.NONE, Volume.NONE);

    Tip withVolume(Volume volume) {
        return new Tip(appended, committed, chunkBytes, volume, volume);
    }
}

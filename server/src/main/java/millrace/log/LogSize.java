package millrace.log;

/**
 * How large a log is, in bytes of messages. The store compresses all but snapshots' files.
 *
 * @param snapshotBytes the snapshot that a new reader starts from
 * @param changeBytes the stored transactions that follow it
 * @param obsoleteBytes an estimate of how much smaller those two would be after a compaction
 * @param retiredBytes earlier snapshots and messages, which are kept for readers that are behind
 * @param fileBytes the part of all these that is in files of its own
 */
public record LogSize(long snapshotBytes, long changeBytes, long obsoleteBytes, long retiredBytes, long fileBytes) {
    /** What a new reader fetches. */
    public long downloadBytes() {
        return snapshotBytes + changeBytes;
    }

    public long totalBytes() {
        return downloadBytes() + retiredBytes;
    }

    /** The part that is in the key-value store. */
    long keyValueBytes() {
        return totalBytes() - fileBytes;
    }
}

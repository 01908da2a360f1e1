package millrace.postgres;

/**
 * How to reach and follow a database.
 *
 * @param url a direct connection, for replication
 * @param queryUrl for everything else; it may name a pooler
 * @param streamId the suffix of the publication's and the slot's names
 * @param manualPublishing whether to check the publication and replica identities without ever altering them
 * @param ddlLog whether to install the DDL log where the role is allowed to
 * @param walWarningBytes how much WAL the slot may retain before that is logged, or 0 for no such threshold
 */
public record DatabaseSettings(
        DatabaseUrl url,
        DatabaseUrl queryUrl,
        int poolSize,
        String streamId,
        boolean manualPublishing,
        boolean ddlLog,
        SlotMode slotMode,
        long walWarningBytes) {
    public static final long DEFAULT_WAL_WARNING_BYTES = 1L << 30;

    public DatabaseSettings(
            DatabaseUrl url,
            DatabaseUrl queryUrl,
            int poolSize,
            String streamId,
            boolean manualPublishing,
            boolean ddlLog,
            SlotMode slotMode) {
        this(url, queryUrl, poolSize, streamId, manualPublishing, ddlLog, slotMode, DEFAULT_WAL_WARNING_BYTES);
    }

    /** A random name has a suffix too. */
    public String slotName() {
        return ReplicationConnection.slotName(this);
    }

    public String publicationName() {
        return Publication.name(this);
    }

    public enum SlotMode {
        PERMANENT,
        /** The slot ends with its connection, and every shape with it. */
        TEMPORARY,
        TEMPORARY_WITH_RANDOM_NAME
    }
}

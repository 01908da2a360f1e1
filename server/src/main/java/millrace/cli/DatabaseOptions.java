package millrace.cli;

import static millrace.error.MillraceException.misconfigured;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import millrace.error.MillraceException;
import millrace.postgres.DatabaseSettings;
import millrace.postgres.DatabaseSettings.SlotMode;
import millrace.postgres.DatabaseUrl;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say how to reach and follow the operator's database. */
final class DatabaseOptions {
    static final int DEFAULT_POOL_SIZE = 20;
    static final String DEFAULT_STREAM_ID = "default";
    static final String IPV6 = "--database-ipv6";

    @Option(
            names = "--database-url",
            paramLabel = "URL",
            description = "A direct connection: postgresql://user:password@host:5432/database.")
    @Nullable
    String url;

    @Option(
            names = "--pooled-database-url",
            paramLabel = "URL",
            description = "A connection for queries, which may go through a pooler.")
    @Nullable
    String pooledUrl;

    @Option(
            names = "--database-ca-file",
            paramLabel = "PEM",
            description = "Verify the database's certificate and name against this authority.")
    @Nullable
    Path caFile;

    @Option(names = IPV6, description = "Prefer a host's IPv6 address to its IPv4 one.")
    boolean ipv6;

    @Option(
            names = "--pool-size",
            paramLabel = "N",
            converter = Values.Positive.class,
            description = "Connections for queries (${DEFAULT-VALUE}).")
    int poolSize = DEFAULT_POOL_SIZE;

    @Option(
            names = "--stream-id",
            paramLabel = "ID",
            description = "Ends the names of the publication and the slot (${DEFAULT-VALUE}).")
    String streamId = DEFAULT_STREAM_ID;

    @Option(
            names = "--manual-publishing",
            description = "Check the publication and replica identities, but never alter them.")
    boolean manualPublishing;

    @Option(
            names = "--ddl-log",
            negatable = true,
            defaultValue = "true",
            fallbackValue = "true",
            description = "Log schema changes in the database, as far as the role may (on).")
    boolean ddlLog;

    @Option(
            names = "--temporary-slot",
            description = "Use a slot that ends with its connection, as all shapes then do.")
    boolean temporarySlot;

    @Option(names = "--random-slot-name", description = "Give the temporary slot a random name.")
    boolean randomSlotName;

    @Option(
            names = "--wal-warning",
            paramLabel = "MIB",
            converter = Values.NotNegative.class,
            description = "Warn when the slot retains this much WAL, in MiB (${DEFAULT-VALUE}).")
    int walWarningMib = (int) (DatabaseSettings.DEFAULT_WAL_WARNING_BYTES >> 20);

    DatabaseSettings settings() {
        if (url == null) {
            throw misconfigured("No database is set: give --database-url or DATABASE_URL, or try `millrace dev`.");
        }
        // Postgres allows nothing else in a slot's name, and 63 bytes in all.
        if (!streamId.matches("\\w{1,42}")) {
            throw misconfigured("--stream-id must be 1 to 42 letters, digits or underscores.");
        }
        DatabaseUrl direct = resolve("--database-url", url);
        DatabaseUrl pooled = pooledUrl == null ? direct : resolve("--pooled-database-url", pooledUrl);
        return new DatabaseSettings(
                direct,
                pooled,
                poolSize,
                streamId.toLowerCase(Locale.ROOT),
                manualPublishing,
                ddlLog,
                slotMode(),
                (long) walWarningMib << 20);
    }

    private SlotMode slotMode() {
        if (!temporarySlot) {
            return SlotMode.PERMANENT;
        }
        return randomSlotName ? SlotMode.TEMPORARY_WITH_RANDOM_NAME : SlotMode.TEMPORARY;
    }

    DatabaseUrl resolve(String flag, String text) {
        DatabaseUrl parsed;
        try {
            parsed = DatabaseUrl.parse(text);
        } catch (MillraceException e) {
            throw misconfigured(flag + ": " + e.getMessage());
        }
        if (caFile == null) {
            return parsed;
        }
        String mode = parsed.options().get("sslmode");
        if ("disable".equals(mode)) {
            throw misconfigured("--database-ca-file needs TLS: remove sslmode=disable from " + flag + ".");
        }
        if (parsed.options().containsKey("sslfactory")) {
            throw misconfigured("--database-ca-file names the authority: remove sslrootcert=system from " + flag + ".");
        }
        if (!Files.isRegularFile(caFile) || !Files.isReadable(caFile)) {
            throw misconfigured("--database-ca-file must be a readable PEM file, and " + caFile + " is not.");
        }
        return parsed.withOption("sslrootcert", caFile.toString())
                .withOption("sslmode", "verify-ca".equals(mode) ? "verify-ca" : "verify-full");
    }
}

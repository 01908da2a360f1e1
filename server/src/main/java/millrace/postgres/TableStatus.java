package millrace.postgres;

import java.util.List;
import millrace.catalog.Table;
import millrace.error.ErrorCode;
import millrace.error.MillraceException;
import org.jspecify.annotations.Nullable;

/**
 * A table as the catalog has it now, and how it stands with this role and publication.
 *
 * @param ownerDenied whether it is a view whose owner may not read its tables
 * @param partialIdentity the quoted names of the table, or of its partitions, whose replica identity is not FULL
 * @param membership null if its changes are not published. While this stays the same, none has been missed.
 * @param listed whether it is published in its own right, and not only through a parent or a schema
 */
public record TableStatus(
        Table table,
        boolean readable,
        boolean rowSecurity,
        boolean ownerDenied,
        List<String> partialIdentity,
        @Nullable String membership,
        boolean listed,
        @Nullable String publicationFault) {

    /** What Millrace cannot mend by publishing the table. */
    public @Nullable MillraceException refusal() {
        if (table.obstacle() != null) {
            return forbidden(table.obstacle());
        }
        if (table.view() != null) {
            return readable ? refusalAsPart() : notReady("Millrace's role needs SELECT on it and USAGE on its schema");
        }
        if (rowSecurity) {
            return forbidden("its row security policies apply to Millrace's role, and replication would bypass them. "
                    + "Give the role BYPASSRLS if clients may see every row");
        }
        if (!readable) {
            return notReady("Millrace's role needs SELECT on it and USAGE on its schema");
        }
        return publicationFault == null ? null : notReady("the publication " + publicationFault);
    }

    /** As above, for a view that another reads, which asks no privilege of Millrace's role. */
    public @Nullable MillraceException refusalAsPart() {
        if (table.obstacle() != null) {
            return forbidden(table.obstacle());
        }
        if (rowSecurity) {
            return forbidden(
                    "row security policies of its tables apply to its owner, and replication would bypass them");
        }
        return ownerDenied ? notReady("its owner needs SELECT on the tables that it reads") : null;
    }

    TableStatus with(Table version) {
        return new TableStatus(
                version, readable, rowSecurity, ownerDenied, partialIdentity, membership, listed, publicationFault);
    }

    /** How the table itself is published says nothing of its mirror. */
    TableStatus awaitingMirror() {
        return new TableStatus(table.awaitingMirror(), readable, rowSecurity, false, List.of(), null, false, null);
    }

    /** Why the stream would not give all of the table's changes, with whole old rows. */
    public @Nullable MillraceException unreadiness() {
        MillraceException refusal = refusal();
        if (refusal != null) {
            return refusal;
        }
        if (membership == null) {
            return notReady("it is not in the publication. Run ALTER PUBLICATION ... ADD TABLE "
                    + Database.quote(table.name()));
        }
        return partialIdentity.isEmpty()
                ? null
                : notReady("run ALTER TABLE " + partialIdentity.getFirst() + " REPLICA IDENTITY FULL");
    }

    private MillraceException forbidden(String reason) {
        return new MillraceException(ErrorCode.FORBIDDEN_TABLE, "Cannot sync " + table.name() + ": " + reason + ".")
                .in("table");
    }

    private MillraceException notReady(String reason) {
        return new MillraceException(
                ErrorCode.TABLE_NOT_READY, "Table " + table.name() + " is not ready: " + reason + ".");
    }
}

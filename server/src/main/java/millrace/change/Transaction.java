package millrace.change;

import millrace.catalog.SchemaChange;
import millrace.catalog.Table;
import millrace.types.Row;
import org.jspecify.annotations.Nullable;

/** A committed transaction. It may lie on disk, can be read any number of times, and must be closed. */
public interface Transaction extends AutoCloseable {
    /** Its place in the engine's order. Positions rise strictly, and a replay gives the same ones. */
    long position();

    /** The low 32 bits of its transaction id. */
    int xid();

    void read(Reader reader);

    @Override
    void close();

    /** Receives a transaction's contents in order. */
    interface Reader {
        /** Whether this relation's rows are worth decoding. */
        boolean wants(Relation relation);

        /**
         * An insert, update or delete, with whole rows in the relation's own column order.
         *
         * @param index counts all of the transaction's changes from 0, wanted or not
         */
        void row(Relation relation, long index, @Nullable Row before, @Nullable Row after);

        /** The rows of a stored table changed in a way that cannot be told row by row. */
        void lost(int relationOid, String reason);

        /** As {@link #lost}, for a cause of this process's own. An earlier reading may have had the rows. */
        default void withheld(int relationOid, String reason) {
            lost(relationOid, reason);
        }

        /** A new version of a table. */
        void redefined(Table table, SchemaChange.Facts facts);

        void dropped(int tableOid);
    }
}

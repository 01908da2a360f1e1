package millrace.change;

import java.util.List;
import millrace.catalog.TableName;

/** The layout of a stored table's rows at one point in the stream. Columns have names here, but no numbers. */
public record Relation(int oid, TableName name, List<Field> fields) {
    /** With an empty name, for a reader that goes by OIDs alone. */
    public Relation(int oid, List<Field> fields) {
        this(oid, new TableName("", ""), fields);
    }

    public record Field(String name, int typeOid, int typeModifier) {}
}

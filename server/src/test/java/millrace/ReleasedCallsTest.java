package millrace;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import millrace.change.Relation;
import millrace.pgwire.Frontend;
import millrace.pgwire.MessageReader;
import org.junit.jupiter.api.Test;

/** Calls that a program may make, although the server itself has no use for them. */
class ReleasedCallsTest {
    @Test
    void aRelationNeedsNoName() {
        var id = new Relation.Field("id", 23, -1);
        var relation = new Relation(7, List.of(id));
        assertThat(relation.oid()).isEqualTo(7);
        assertThat(relation.fields()).containsExactly(id);
    }

    @Test
    void aReaderWithNoLimitGivesAMessageLargerThanItsBuffer() throws IOException {
        String sql = "x".repeat(100);
        var reader =
                new MessageReader(new ByteArrayInputStream(Frontend.query(sql).bytes()), 16);
        while (!reader.next()) {
            reader.fill();
        }
        assertThat(reader.isWhole()).isTrue();
        assertThat(reader.body().string()).isEqualTo(sql);
    }
}

package millrace.region.stream;

import java.nio.file.Path;
import millrace.change.Spill;
import millrace.log.SpillFile;

/** Where large transactions and backlogs spill. The files have no names once they are open. */
final class Scratch {
    static final Spill.Factory FILES = () -> new SpillFile(Path.of(System.getProperty("java.io.tmpdir")));

    private Scratch() {}
}

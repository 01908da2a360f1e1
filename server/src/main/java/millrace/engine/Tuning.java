package millrace.engine;

import java.util.function.LongSupplier;
import millrace.change.QueueSpace;
import millrace.change.Spill;
import millrace.metrics.Heap;

/**
 * What decides when one engine pauses, stores and spills. None of it may change a client's rows, and a simulation
 * shows that by shrinking it all.
 *
 * @param sliceSteps how much held readers may do in one turn
 * @param checkpointBytes the unstored bytes at which a checkpoint starts, even within a transaction
 * @param foldBytes the memory for the rows of a compaction
 */
record Tuning(LongSupplier clockNanos, int sliceSteps, long checkpointBytes, QueueSpace queueSpace, long foldBytes) {
    static Tuning standard(Spill.Factory spills) {
        return new Tuning(
                System::nanoTime, 10_000, Heap.atMost(16 << 20, 32), new QueueSpace(spills), Heap.atMost(32 << 20, 16));
    }
}

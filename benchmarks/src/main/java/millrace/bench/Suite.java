package millrace.bench;

import java.util.List;

/** Every benchmark, in the order of the report. */
final class Suite {
    @FunctionalInterface
    interface Benchmark {
        List<Result> run(Rig rig) throws Exception;
    }

    record Entry(String name, String summary, Benchmark benchmark) {}

    static final List<Entry> ALL = List.of(
            new Entry(
                    "inserts-few",
                    "Backlog of inserts into 100 shapes",
                    rig -> Backlog.inserts(rig, 100, Target.atLeast(1))),
            new Entry(
                    "inserts-many",
                    "Backlog of inserts into 10,000 shapes",
                    rig -> Backlog.inserts(rig, rig.size(10_000, 500), Target.atLeast(0.8))),
            new Entry(
                    "updates-few",
                    "Backlog of one-row updates into 100 shapes",
                    rig -> Backlog.updates(rig, 100, Target.atLeast(0.8))),
            new Entry(
                    "updates-many",
                    "Backlog of one-row updates into 10,000 shapes",
                    rig -> Backlog.updates(rig, rig.size(10_000, 500), Target.atLeast(0.8))),
            new Entry("fan-out", "One change to 1,000 shapes with waiting clients", FanOut::run),
            new Entry("first-load", "First load of 1M rows", FirstLoad::run),
            new Entry("latency", "Commit to waiting client, also during a first load", Latency::run),
            new Entry("catch-up", "Catch-up reads of 10 kB and 1 MB under wrk", CatchUp::run),
            new Entry("change-cost", "One change from decoding to append, among 100,000 shapes", Jmh::changeCost),
            new Entry("inner-loops", "The evaluator, the JSON encoder and the filter index", Jmh::innerLoops),
            new Entry("compaction", "Disk and download after 10M updates to 10,000 rows", Compaction::run),
            new Entry("heap-shapes", "Memory of 100,000 idle shapes, and a restart with them", Memory::idleShapes),
            new Entry("heap-clients", "Memory of 10,000 waiting clients", Memory::waitingClients),
            new Entry("heap-transaction", "A 5M-row transaction in a 256 MiB heap", Memory::largeTransaction),
            new Entry("subquery-routing", "Routing a change among 10,000 subqueries", Jmh::routing),
            new Entry("subquery-sharing", "Adding and removing a shape on a subquery of 1M values", Jmh::sharing),
            new Entry(
                    "subquery-backlog",
                    "Backlog of inserts into 10,000 subquery shapes",
                    Backlog::insertsThroughSubqueries),
            new Entry("subquery-move", "Commit to client for a move-in of 500 rows", MoveIn::run),
            new Entry("subquery-queries", "Queries for one commit that moves 1,000 shapes", MoveQueries::run),
            new Entry("subquery-restart", "Restart with 100,000 subquery shapes", SubqueryRestart::run),
            new Entry("subquery-lag", "What a lagging reader costs, and that it is given back", LaggingReader::run),
            new Entry("subquery-heap", "Memory of one subquery in eight scenarios", SubqueryMemory::scenarios),
            new Entry("subquery-mixes", "Memory of three customers' mixes of 100,000 shapes", SubqueryMemory::mixes),
            new Entry("view-sales", "Sales by region, beside Flink and REFRESH", ViewSpeed::sales),
            new Entry(
                    "view-tpch-q3",
                    "TPC-H Q3, beside Flink and REFRESH",
                    rig -> ViewSpeed.tpch(rig, "Q3", DataSets.Q3)),
            new Entry(
                    "view-tpch-q5",
                    "TPC-H Q5, beside Flink and REFRESH",
                    rig -> ViewSpeed.tpch(rig, "Q5", DataSets.Q5)),
            new Entry(
                    "view-tpch-q13",
                    "TPC-H Q13, beside Flink and REFRESH",
                    rig -> ViewSpeed.tpch(rig, "Q13", DataSets.Q13)),
            new Entry("view-backlog", "Backlog of updates through a view to a client", ViewBacklog::run),
            new Entry("view-scale", "A one-row change to a view with ten times the data", ViewSpeed::scale),
            new Entry("view-sharing", "State for ten views over the same join keys", ViewSpeed::sharing),
            new Entry("view-plans", "The planner's choices beside their alternatives", ViewSpeed::plans),
            new Entry(
                    "sql-pgbench",
                    "pgbench through the SQL port, beside a direct connection and PgBouncer",
                    PassThrough::run),
            new Entry(
                    "sql-live-view", "Reading a live aggregate, beside Postgres computing it", MemoryAnswers::liveView),
            new Entry(
                    "sql-lookup", "A repeated join and aggregate, beside Postgres with indexes", MemoryAnswers::lookup),
            new Entry("push-events", "Change events over HTTP, beside bare upserts", PushSpeed::run),
            new Entry("merge-scale", "A 100-row MERGE seen by a client, in a table ten times larger", Merges::scale),
            new Entry("merge-heap", "A 1M-row MERGE in a 256 MiB heap", Merges::large),
            new Entry("add-column", "ADD COLUMN on 1M rows under 10 views and 1,000 shapes", AddColumn::run),
            new Entry("regions-search", "Lookups with 95% local keys, 100 ms between regions", RegionSearch::workload),
            new Entry("regions-local-hit", "A local hit, beside a lookup in an ordinary table", RegionSearch::localHit),
            new Entry("regions-backlog", "Backlog of another region's updates into a shape", RegionBacklog::run),
            new Entry("regions-trips", "The round trips between regions of each kind of statement", RegionTrips::run));

    private Suite() {}
}

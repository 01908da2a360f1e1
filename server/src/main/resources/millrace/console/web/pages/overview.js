import { bytes, count, plural } from '../format.js';
import { charts, UNITS } from '../widgets/chart.js';
import { liveTiles, tile } from '../widgets/tiles.js';

export function overview(context) {
  return [
    liveTiles(context, (now) => [
      tile('Shapes', count(now('shapes')), `${count(now('shapes_held'))} waiting for Postgres`),
      tile('Live requests', count(now('waiting')), `on ${plural(now('connections'), 'connection')}`),
      tile('Subqueries', count(now('subqueries')), `shared by ${plural(now('subquery_readers'), 'reader')}`),
      tile('Views', count(now('views')), `in ${bytes(now('view_bytes'))} of memory`),
      tile('Disk', bytes(now('disk_bytes')), 'of logs and state'),
      tile('SQL sessions', count(now('sql_sessions')), now('sql_sessions') == null ? 'the port is off' : 'at the SQL port'),
    ]),
    charts(context,
      {
        title: 'Replication lag',
        about: 'WAL that Postgres has written and Millrace has yet to confirm',
        unit: UNITS.bytes,
        lines: { lag_bytes: 'behind' },
      },
      {
        title: 'Retained WAL',
        about: 'What the slot keeps on Postgres’s disk',
        unit: UNITS.bytes,
        lines: { retained_wal_bytes: 'retained' },
      },
      {
        title: 'Kafka lag',
        about: 'Offsets of the topic that this node has yet to fetch',
        unit: UNITS.count,
        lines: { kafka_lag: 'behind' },
        optional: true,
      },
      {
        title: 'Throughput',
        about: 'Applied from the stream',
        unit: UNITS.rate,
        lines: { changes: 'row changes', transactions: 'transactions' },
      },
      {
        title: 'Latency',
        about: 'From a commit in Postgres until readers can have it',
        unit: UNITS.seconds,
        lines: { latency_mean: 'mean', latency_p99: 'p99 under' },
      },
      {
        title: 'Requests',
        about: 'Shape and push requests that have ended',
        unit: UNITS.rate,
        lines: { requests: 'all', refetches: '409', server_errors: '5xx' },
      },
      {
        title: 'Response time',
        about: 'First loads, catch-ups and subsets; not live requests',
        unit: UNITS.seconds,
        lines: { response_time: 'mean' },
      },
      {
        title: 'Memory',
        about: 'The heap, with garbage that is yet to be collected',
        unit: UNITS.bytes,
        lines: { heap_bytes: 'heap', view_bytes: 'views' },
      },
      { title: 'CPU', about: 'This process’s share of all cores', unit: UNITS.percent, lines: { cpu: 'used' } }),
  ];
}

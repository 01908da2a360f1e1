import { h } from '../dom.js';
import { age, count } from '../format.js';
import { empty } from '../widgets/card.js';
import { charts, UNITS } from '../widgets/chart.js';
import { listing } from '../widgets/listing.js';

export function push(context) {
  const { status } = context;
  const advice = () =>
    status.server?.takesPushes === false
      ? ['This server takes no pushes. Start it with ', h('code', {}, '--push-secret'), ' to let CDC tools write in.']
      : ['A source appears with its first ', h('code', {}, 'POST /v1/push/{source}'), '.'];
  return [
    charts(context, {
      title: 'Events',
      about: 'Pushed to this server. A skipped event was a repeat, or older than its row.',
      unit: UNITS.rate,
      lines: { push_applied: 'applied', push_skipped: 'skipped' },
    }),
    listing(context, {
      title: 'Tables by source',
      name: 'push',
      sort: 'lastPush',
      filterBy: 'source or table',
      keyOf: (row) => JSON.stringify([row.source, row.table]),
      whenEmpty: () => empty('No push sources', advice()),
      columns: [
        { label: 'Source', sort: 'source', kind: 'name', cell: (row) => row.source },
        { label: 'Table', sort: 'table', kind: 'name', cell: (row) => row.table },
        {
          label: 'Position',
          about: 'The furthest event, in the upstream log',
          kind: 'wide',
          cell: (row) => (row.position ? h('code', {}, row.position) : h('span', { class: 'muted' }, 'none given')),
        },
        { label: 'Applied', sort: 'applied', kind: 'number', cell: (row) => count(row.applied) },
        { label: 'Skipped', sort: 'skipped', kind: 'number', cell: (row) => count(row.skipped) },
        {
          label: 'Last push',
          sort: 'lastPush',
          kind: 'number',
          cell: (row) => `${age((status.server?.now ?? Date.now()) - row.lastPush)} ago`,
        },
      ],
    }),
  ];
}

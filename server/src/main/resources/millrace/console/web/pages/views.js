import { h } from '../dom.js';
import { bytes, count, percent } from '../format.js';
import { stateBadge } from '../widgets/badge.js';
import { empty } from '../widgets/card.js';
import { charts, UNITS } from '../widgets/chart.js';
import { listing } from '../widgets/listing.js';
import { liveTiles, tile } from '../widgets/tiles.js';

export const VIEW_KINDS = { view: 'view', live_view: 'live view', subquery: 'subquery', lookup: 'automatic lookup' };

export function views(context) {
  const limit = () => context.status.server?.engine.viewMemoryLimitBytes || null;
  return [
    liveTiles(context, (now) => [
      tile('Maintained', count(now('views')), 'while something reads them'),
      tile('Memory', bytes(now('view_bytes')), 'with shared state counted once'),
      tile('Budget used', percent(limit() && now('view_bytes') / limit()), `of ${bytes(limit())} (--view-memory)`),
    ]),
    charts(context,
      { title: 'Memory', about: 'Rows, indexes and aggregates', unit: UNITS.bytes, lines: { view_bytes: 'used' } },
      { title: 'Rows', about: 'In all views’ results', unit: UNITS.count, lines: { view_rows: 'rows' } }),
    listing(context, {
      title: 'All views',
      name: 'views',
      sort: 'bytes',
      filterBy: 'name or SQL',
      keyOf: (view) => view.id,
      whenEmpty: () =>
        empty('No views are being maintained', 'A view is kept while something reads it. Subscribe to one in the ',
          h('a', { href: '#playground' }, 'playground'), '.'),
      columns: [
        { label: 'View', sort: 'name', kind: 'name', cell: (view) => h('a', { href: `#views/${view.id}` }, view.name) },
        { label: 'Query', kind: 'wide', cell: (view) => h('code', { class: 'clamp' }, view.query) },
        { label: 'Kind', sort: 'kind', cell: (view) => VIEW_KINDS[view.kind] },
        { label: 'State', sort: 'state', cell: (view) => stateBadge(view.state) },
        {
          label: 'Readers',
          about: 'Its shapes, subqueries and subscriptions',
          sort: 'readers',
          kind: 'number',
          cell: (view) => count(view.readers),
        },
        { label: 'Rows', sort: 'rows', kind: 'number', cell: (view) => count(view.rows) },
        {
          label: 'Memory',
          about: 'With all that it shares with other views',
          sort: 'bytes',
          kind: 'number',
          cell: (view) => bytes(view.bytes),
        },
      ],
    }),
  ];
}

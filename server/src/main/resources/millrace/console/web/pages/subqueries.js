import { h } from '../dom.js';
import { count, plural } from '../format.js';
import { stateBadge } from '../widgets/badge.js';
import { empty } from '../widgets/card.js';
import { charts, UNITS } from '../widgets/chart.js';
import { listing } from '../widgets/listing.js';

function figure(label, field, about) {
  return { label, about, sort: field, kind: 'number', cell: (subquery) => count(subquery[field]) };
}

export function subqueries(context) {
  const showShapes = (subquery) => context.go('shapes', { filter: subquery.sql.replace(/…$/, '') });
  return [
    charts(context,
      {
        title: 'Sharing',
        about: 'A subquery is held once for all its readers',
        unit: UNITS.count,
        lines: { subquery_readers: 'readers', subqueries: 'subqueries' },
      },
      {
        title: 'History',
        about: 'Kept for readers that are behind',
        unit: UNITS.count,
        lines: { subquery_histories: 'values', subquery_lag: 'moves' },
      },
      {
        title: 'Moves',
        about: 'Queries for rows that enter or leave shapes',
        unit: UNITS.rate,
        lines: { move_queries: 'queries' },
      }),
    listing(context, {
      title: 'All subqueries',
      name: 'subqueries',
      sort: 'readers',
      filterBy: 'SQL',
      keyOf: (subquery) => subquery.id,
      whenEmpty: () =>
        empty('No subqueries', 'One appears when a where clause reads another table, as in ',
          h('code', {}, 'project_id IN (SELECT project_id FROM members WHERE user_id = 1)'), '.'),
      columns: [
        {
          label: 'Subquery',
          sort: 'sql',
          kind: 'wide',
          cell: (subquery) => [
            h('code', {}, subquery.sql),
            subquery.depth > 0 && h('small', { class: 'clamp muted' }, `reads ${plural(subquery.depth, 'level')} of subqueries`),
          ],
        },
        { label: 'State', sort: 'state', cell: (subquery) => stateBadge(subquery.state) },
        figure('Readers', 'readers', 'The shapes and subqueries that share it'),
        figure('Values', 'values', 'In its result now'),
        figure('History', 'histories', 'Values whose past is kept for a reader that is behind'),
        figure('Pending moves', 'pendingMoves', 'Moves that its slowest reader has yet to make'),
        {
          label: 'Used by',
          cell: (subquery) => h('button', { class: 'link', onclick: () => showShapes(subquery) }, 'shapes'),
        },
      ],
    }),
  ];
}

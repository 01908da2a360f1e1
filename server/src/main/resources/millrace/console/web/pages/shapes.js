import { h } from '../dom.js';
import { age, bytes, count } from '../format.js';
import { stateBadge } from '../widgets/badge.js';
import { empty, facts } from '../widgets/card.js';
import { charts, UNITS } from '../widgets/chart.js';
import { dialog } from '../widgets/dialog.js';
import { listing } from '../widgets/listing.js';

const parameters = (shape) => shape.params.map((value, i) => `$${i + 1} = ${value}`);

function definition(shape) {
  const extras = [...parameters(shape), shape.columns && `columns=${shape.columns}`, ...shape.options].filter(Boolean);
  return [
    shape.where ? h('code', { class: 'clamp' }, shape.where) : h('span', { class: 'muted' }, 'all rows'),
    extras.length > 0 && h('small', { class: 'clamp muted' }, extras.join(' · ')),
  ];
}

function showDefinition({ signal, go }, shape) {
  dialog(signal, `Shape of ${shape.table}`,
    facts(
      ['Handle', h('code', {}, shape.handle)],
      ['Where', shape.where ? h('pre', {}, shape.where) : 'all rows'],
      shape.params.length > 0 && ['Parameters', h('pre', {}, parameters(shape).join('\n'))],
      shape.condition !== shape.where && ['Read as', h('pre', {}, shape.condition)],
      ['Columns', shape.columns ? h('code', {}, shape.columns) : 'all'],
      shape.options.length > 0 && ['Options', h('code', {}, shape.options.join(', '))],
      shape.clipped && ['Note', 'The definition is too long to show whole.']),
    !shape.clipped && h('button', { class: 'primary', onclick: () => go('playground', { shape }) }, 'Open in the playground'));
}

export function shapes(context) {
  return [
    charts(context,
      { title: 'Readers', about: 'Live requests that are open', unit: UNITS.count, lines: { waiting: 'open' } },
      {
        title: 'Turnover',
        about: 'Each new shape costs Postgres a query',
        unit: UNITS.rate,
        lines: { shapes_started: 'started', shapes_dropped: 'dropped' },
      },
      { title: 'Disk', about: 'Stored logs and state', unit: UNITS.bytes, lines: { disk_bytes: 'used' } }),
    listing(context, {
      title: 'All shapes',
      name: 'shapes',
      sort: 'readers',
      filterBy: 'table, where clause or handle',
      keyOf: (shape) => shape.handle,
      whenEmpty: () =>
        empty('No shapes yet', 'A shape appears when a client asks for one. Try the ', h('a', { href: '#playground' }, 'playground'), '.'),
      columns: [
        {
          label: 'Table',
          sort: 'table',
          kind: 'name',
          cell: (shape) => [
            h('button', { class: 'link', onclick: () => showDefinition(context, shape) }, shape.table),
            shape.view && h('small', { class: 'muted' }, ' view'),
          ],
        },
        { label: 'Where', kind: 'wide', cell: definition },
        { label: 'State', sort: 'state', cell: (shape) => stateBadge(shape.state) },
        {
          label: 'Readers',
          about: 'Clients waiting at this server or just answered. A CDN counts as one.',
          sort: 'readers',
          kind: 'number',
          cell: (shape) => count(shape.readers),
        },
        { label: 'Size', about: 'Its log, before compression', sort: 'bytes', kind: 'number', cell: (shape) => bytes(shape.bytes) },
        {
          label: 'Idle',
          about: 'Since it was last asked for',
          sort: 'idleMillis',
          kind: 'number',
          cell: (shape) => age(shape.readers > 0 ? null : shape.idleMillis),
        },
      ],
    }),
  ];
}

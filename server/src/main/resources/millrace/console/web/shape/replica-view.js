// Draws a replica: its rows, with fresh values marked, and its latest changes.

import { fill, h } from '../dom.js';
import { clip, clock, count, plural } from '../format.js';
import { badge } from '../widgets/badge.js';
import { card, empty, loading } from '../widgets/card.js';
import { table } from '../widgets/table.js';

const SHOWN_ROWS = 100;
const SHOWN_CHARACTERS = 200;
const TONES = { insert: 'good', update: 'info', delete: 'bad' };

function value(text) {
  return text == null ? h('i', { class: 'muted' }, 'NULL') : clip(text, SHOWN_CHARACTERS);
}

/** A new change number makes a new element, whose highlight then fades. */
function cell(row, column) {
  return h('span', { class: 'value', 'data-change': row.touched.get(column) }, value(row.values.get(column)));
}

function describe({ operation, before, after }, key) {
  const changed = (column) => before.has(column) && before.get(column) !== after.get(column);
  return [...after]
    .filter(([column]) => operation !== 'update' || key.includes(column) || changed(column))
    .sort(([a], [b]) => key.includes(b) - key.includes(a))
    .map(([column, text]) =>
      h('span', { class: 'pair' },
        h('span', { class: 'muted' }, `${column} `),
        changed(column) && [h('del', {}, value(before.get(column))), ' → '],
        value(text)));
}

/** Those that came since the load are first, newest on top. The rest keep their order. */
function shownRows(replica) {
  const all = [...replica.rows.values()];
  const added = all.filter((row) => row.added > 0).reverse();
  return [...added, ...all.slice(0, Math.min(SHOWN_ROWS, all.length - added.length))].slice(0, SHOWN_ROWS);
}

export function replicaView(replica, changesOnly) {
  let key = [];
  let rows;
  const rowsHolder = h('div', { id: 'rows' });
  const rowsPlaceholder = h('div', {}, loading());
  const rowCount = h('span', { class: 'muted' });
  const changesPlaceholder = h('div');
  const changeCount = h('span', { class: 'muted' });
  const changes = table({
    label: 'Changes',
    keyOf: (change) => change.number,
    columns: [
      { label: 'Received', cell: (change) => clock(change.time) },
      { label: 'Operation', cell: (change) => badge(change.operation, TONES[change.operation]) },
      { label: 'Row', kind: 'wide', cell: (change) => describe(change, key) },
    ],
  });

  function start(schema) {
    const columns = Object.entries(schema);
    key = columns.filter(([, column]) => column.pk_index != null).map(([name]) => name);
    rows = table({
      label: 'Rows',
      keyOf: (row) => row.key,
      columns: columns.map(([name, { type, dims }]) => ({
        label: [name, h('small', {}, ` ${type}${'[]'.repeat(dims ?? 0)}`)],
        cell: (row) => cell(row, name),
      })),
    });
    rowsHolder.replaceChildren(rows.element);
    fill(rowsPlaceholder, loading());
  }

  /** Between two `up-to-date` messages the rows can hold half a transaction, so they are not drawn. */
  function show(upToDate) {
    const { size } = replica.rows;
    if (upToDate) {
      rows.show(shownRows(replica));
      fill(rowsPlaceholder, size === 0 && empty('No rows match yet'));
      fill(rowCount, size > SHOWN_ROWS && `${SHOWN_ROWS} of `, plural(size, 'row'));
    } else if (!replica.loaded) {
      fill(rowCount, `${count(size)} so far`);
    }
    changes.show(replica.changes.toReversed());
    fill(changesPlaceholder, replica.changeCount === 0 && empty('Waiting for a change'));
    fill(changeCount, replica.changeCount > replica.changes.length && `the last ${replica.changes.length} of `,
      plural(replica.changeCount, 'change'));
  }

  const changesCard = card('Changes', changeCount, h('div', { id: 'changes' }, changes.element), changesPlaceholder);
  return {
    elements: changesOnly ? [changesCard] : [card('Rows', rowCount, rowsHolder, rowsPlaceholder), changesCard],
    start,
    show,
  };
}

// A table that is updated in place, so that focus and selected text survive a refresh.

import { fill, h } from '../dom.js';

function heading(column, onSort) {
  const label = column.sort ? h('button', { onclick: () => onSort(column) }, column.label) : column.label;
  return h('th', { scope: 'col', class: column.kind, title: column.about }, label);
}

/**
 * A column has a `label`, a `cell` function, and perhaps a `kind` (its class), an `about` and a `sort` key. `keyOf` tells
 * rows apart.
 */
export function table({ label, columns, keyOf, onSort }) {
  const headings = columns.map((column) => heading(column, onSort));
  const body = h('tbody');
  const element = h('div', { class: 'scroll', role: 'region', 'aria-label': label, tabindex: 0, hidden: true },
    h('table', {}, h('thead', {}, h('tr', {}, headings)), body));
  let shown = new Map();

  function show(rows) {
    const focused = document.activeElement;
    const before = shown;
    shown = new Map(rows.map((row) => [keyOf(row), before.get(keyOf(row)) ?? h('tr')]));
    before.forEach((tr, key) => shown.has(key) || tr.remove());
    rows.forEach((row, i) => {
      const tr = shown.get(keyOf(row));
      fill(tr, columns.map((column) => h('td', { class: column.kind }, column.cell(row))));
      if (body.children[i] !== tr) {
        body.insertBefore(tr, body.children[i] ?? null);
      }
    });
    element.hidden = rows.length === 0;
    if (focused !== document.activeElement && body.contains(focused)) {
      focused.focus({ preventScroll: true });
    }
  }

  function showOrder(sort, descending) {
    const direction = descending ? 'descending' : 'ascending';
    columns.forEach((column, i) => (headings[i].ariaSort = column.sort === sort ? direction : null));
  }

  return { element, show, showOrder };
}

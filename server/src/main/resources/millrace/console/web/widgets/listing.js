// A live table of one page of a report. The server sorts and filters, so the number of items does not matter here.

import { report } from '../api.js';
import { fill, h } from '../dom.js';
import { count } from '../format.js';
import { poll } from '../poll.js';
import { card, empty, failure, loading } from './card.js';
import { table } from './table.js';

const PAGE_ROWS = 50;
const TYPING_MILLIS = 200;

export function listing({ signal, handed }, { title, name, columns, keyOf, sort, filterBy, whenEmpty }) {
  const query = { sort, order: 'desc', offset: 0, limit: PAGE_ROWS, filter: handed.filter };
  const rows = table({ label: title, columns, keyOf, onSort });
  const problem = h('div');
  const placeholder = h('div', {}, loading());
  const summary = h('span', { class: 'summary' });
  const previous = h('button', { onclick: () => change({ offset: query.offset - PAGE_ROWS }) }, 'Previous');
  const next = h('button', { onclick: () => change({ offset: query.offset + PAGE_ROWS }) }, 'Next');
  const pager = h('div', { class: 'pager', hidden: true }, summary, previous, next);
  let typing;
  const filter = h('input', {
    type: 'search',
    value: query.filter,
    maxlength: 2000,
    autocomplete: 'off',
    placeholder: `Filter by ${filterBy}`,
    'aria-label': `Filter by ${filterBy}`,
    oninput: () => {
      clearTimeout(typing);
      typing = setTimeout(() => change({ filter: filter.value, offset: 0 }), TYPING_MILLIS);
    },
  });

  function change(parts) {
    Object.assign(query, parts);
    refresh();
  }

  function onSort(column) {
    const descending = column.sort === query.sort ? query.order === 'asc' : column.kind === 'number';
    change({ sort: column.sort, order: descending ? 'desc' : 'asc', offset: 0 });
  }

  function show(page) {
    if (page.rows.length === 0 && query.offset > 0) {
      change({ offset: 0 });
      return;
    }
    const end = query.offset + page.rows.length;
    const tooDeep = end < page.matched && end > page.maxOffset;
    rows.show(page.rows);
    rows.showOrder(query.sort, query.order === 'desc');
    fill(problem);
    fill(placeholder, page.matched === 0 && (page.total === 0 ? whenEmpty() : empty('Nothing matches the filter')));
    fill(summary,
      `${count(query.offset + 1)}–${count(end)} of ${count(page.matched)}`,
      page.matched < page.total && `, filtered from ${count(page.total)}`,
      tooDeep && '. Filter or sort to see the rest.');
    pager.hidden = page.matched === 0;
    previous.hidden = next.hidden = page.matched <= PAGE_ROWS;
    previous.disabled = query.offset === 0;
    next.disabled = end >= page.matched || tooDeep;
  }

  const refresh = poll({
    everyMillis: 2000,
    signal,
    load: (abort) => report(name, query, abort),
    show,
    fail: (error) => fill(problem, failure(error)),
  });
  return card(title, filter, problem, rows.element, placeholder, pager);
}

// A row of headline figures.

import { fill, h } from '../dom.js';

export function tile(label, value, note) {
  return h('div', { class: 'card tile' }, h('span', {}, label), h('strong', {}, value), h('small', {}, note));
}

/** `make` is given a function from a series to its latest value. */
export function liveTiles({ status, signal }, make) {
  const row = h('div', { class: 'tiles' });
  status.watch(signal, () => fill(row, make((series) => status.latest(series))));
  return row;
}

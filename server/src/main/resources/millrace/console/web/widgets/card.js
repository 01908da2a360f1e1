import { h } from '../dom.js';

export function card(title, extras, ...content) {
  return h('section', { class: 'card' }, h('div', { class: 'card-head' }, h('h2', {}, title), extras), content);
}

export function empty(headline, ...advice) {
  return h('div', { class: 'empty' }, h('strong', {}, headline), advice.length > 0 && h('p', {}, advice));
}

export const loading = () => empty('Loading…');

/** The frame of the page says when the whole server is out of reach, so that is not repeated. */
export function failure(error) {
  return error.status !== 0 && h('p', { class: 'notice warn', role: 'alert' }, error.message);
}

/** Pairs of a name and a value. One that is not a pair is left out. */
export function facts(...pairs) {
  return h('dl', { class: 'facts' },
    pairs.filter(Array.isArray).map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]));
}

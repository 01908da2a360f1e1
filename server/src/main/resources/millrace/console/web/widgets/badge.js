import { h } from '../dom.js';

const STATES = {
  live: ['good', 'It keeps up with the stream'],
  loading: ['info', 'Its first rows are being read'],
  held: ['warn', 'Its changes are queued until Postgres answers'],
  behind: ['warn', 'It is catching up with the stream'],
  superseded: ['plain', 'It serves its old clients; new ones get another shape'],
};

export function badge(label, tone, title) {
  return h('span', { class: `badge ${tone}`, title }, label);
}

/** For a shape, a subquery or a view. */
export function stateBadge(state) {
  return badge(state, ...(STATES[state] ?? ['plain']));
}

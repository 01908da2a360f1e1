// One view: its figures, its plan and its SQL.

import { report } from '../api.js';
import { fill, h } from '../dom.js';
import { bytes, count } from '../format.js';
import { planGraph } from '../plan/graph.js';
import { poll } from '../poll.js';
import { stateBadge } from '../widgets/badge.js';
import { card, empty, failure, loading } from '../widgets/card.js';
import { tile } from '../widgets/tiles.js';
import { VIEW_KINDS } from './views.js';

function figures({ view, key, steps, resultBytes }) {
  const shared = steps.filter((step) => step.sharers > 0).reduce((sum, step) => sum + step.bytes, 0);
  return [
    tile('Rows', count(view.rows), key.length > 0 ? `keyed by ${key.join(', ')}` : 'with no key'),
    tile('Memory', bytes(view.bytes), `${bytes(resultBytes)} of it holds the rows`),
    tile('Shared', bytes(shared), 'is read by other views too'),
    tile('Readers', count(view.readers), 'shapes and subscriptions'),
  ];
}

export function view({ signal, id, go }) {
  const name = h('div', { class: 'crumbs' });
  const tiles = h('div', { class: 'tiles' });
  const graph = planGraph();
  const query = h('pre');
  const content = h('div', { class: 'page', hidden: true }, tiles, graph.element, card('SQL', null, query));
  const placeholder = h('div', {}, loading());
  const back = () => h('a', { href: '#views' }, 'All views');

  function show(plan) {
    const { view: shown } = plan;
    const follow = () => go('playground', { shape: { table: shown.name } });
    fill(name,
      back(),
      h('h2', {}, shown.name),
      h('span', { class: 'muted' }, VIEW_KINDS[shown.kind]),
      stateBadge(shown.state),
      shown.kind.endsWith('view') && h('button', { onclick: follow }, 'Open in the playground'));
    fill(tiles, figures(plan));
    fill(query, shown.query);
    fill(placeholder);
    content.hidden = false;
    graph.show(plan);
  }

  function fail(error) {
    content.hidden ||= !error.retryable;
    fill(placeholder,
      error.retryable ? failure(error) : empty('This view is not being maintained', 'A view goes soon after its last reader.'));
  }

  fill(name, back());
  poll({ everyMillis: 2000, signal, load: (abort) => report('plan', { id }, abort), show, fail });
  return [name, placeholder, content];
}

// The frame around every page: navigation, the server's standing, and the controls that all pages share.

import { hasSecret } from './api.js';
import { fill, h } from './dom.js';
import { age, compact } from './format.js';
import { setPaused } from './poll.js';
import { resolve, ROUTES } from './routes.js';
import { standing } from './standing.js';
import { RANGES, Status } from './status.js';
import { themePicker } from './theme.js';
import { badge } from './widgets/badge.js';
import { brand } from './widgets/brand.js';

function rangePicker(status) {
  return h('div', { class: 'segments', role: 'radiogroup', 'aria-label': 'Time range of charts' },
    RANGES.map((range) =>
      h('label', {},
        h('input', {
          type: 'radio',
          name: 'range',
          checked: range === status.range,
          onchange: () => status.setRange(range),
        }),
        range.label)));
}

function pauseButton() {
  let paused = false;
  setPaused(false);
  const button = h('button', { id: 'pause', onclick: toggle }, 'Pause');
  function toggle() {
    paused = !paused;
    setPaused(paused);
    button.classList.toggle('primary', paused);
    fill(button, paused ? 'Resume' : 'Pause');
  }
  return button;
}

function describe(server) {
  return [
    h('div', {}, 'Database ', h('b', {}, server.database)),
    server.region && h('div', {}, 'Region ', h('b', {}, server.region)),
    h('div', {}, `Version ${server.version}, up ${age(server.now - server.startedAt)}`),
  ];
}

export function shell(signal, onSignOut) {
  const status = new Status(signal);
  const tallies = new Map(ROUTES.map((route) => [route, h('span', { class: 'tally' })]));
  const links = new Map(ROUTES.map((route) => [route, h('a', { href: `#${route.path}` }, route.title, tallies.get(route))]));
  const title = h('h1', { tabindex: -1 });
  const health = h('span', { id: 'health', role: 'status' });
  const banner = h('div', { id: 'banner', role: 'alert' });
  const about = h('div', { class: 'about' });
  const content = h('div', { class: 'page' });
  const controls = h('div', { class: 'controls' }, rangePicker(status), pauseButton());

  document.body.replaceChildren(
    h('button', { class: 'skip', onclick: () => title.focus() }, 'Skip to the page'),
    h('div', { class: 'shell' },
      h('aside', {},
        brand(),
        h('nav', { 'aria-label': 'Pages' }, [...links.values()]),
        h('footer', {},
          about,
          themePicker(),
          hasSecret() && h('button', { id: 'sign-out', onclick: onSignOut }, 'Sign out'))),
      h('main', {}, h('header', {}, title, health, controls), banner, content)),
  );

  status.watch(signal, () => {
    const { label, tone, explanation } = standing(status);
    fill(health, badge(label, tone));
    fill(banner, explanation && h('p', { class: `notice ${tone}` }, explanation));
    fill(about, status.server && describe(status.server));
    content.classList.toggle('stale', status.error != null);
    tallies.forEach((tally, route) => fill(tally, status.latest(route.tally) > 0 && compact(status.latest(route.tally))));
  });

  let visit;
  let handed = {};

  /** Opens a page with something that must stay out of its address. */
  function go(path, state) {
    handed = state;
    location.hash = path;
  }

  function open() {
    const { route, id, page } = resolve(location.hash);
    visit?.abort();
    visit = new AbortController();
    links.forEach((link, each) => (link.ariaCurrent = each === route ? 'page' : null));
    document.title = `${route.title} · Millrace`;
    fill(title, route.title);
    controls.hidden = route.path === 'playground';
    content.replaceChildren(...page({ status, signal: AbortSignal.any([signal, visit.signal]), id, go, handed }));
    handed = {};
  }

  addEventListener('hashchange', () => {
    open();
    title.focus();
  }, { signal });
  open();
}

// Which page an address means. Users' text never goes into one, so the browser's history holds none.

import { overview } from './pages/overview.js';
import { playground } from './pages/playground.js';
import { push } from './pages/push.js';
import { regions } from './pages/regions.js';
import { shapes } from './pages/shapes.js';
import { subqueries } from './pages/subqueries.js';
import { view } from './pages/view.js';
import { views } from './pages/views.js';

/** `tally` names the series that counts what the page lists. */
export const ROUTES = [
  { path: 'overview', title: 'Overview', page: overview },
  { path: 'shapes', title: 'Shapes', page: shapes, tally: 'shapes' },
  { path: 'subqueries', title: 'Subqueries', page: subqueries, tally: 'subqueries' },
  { path: 'views', title: 'Views', page: views, detail: view, tally: 'views' },
  { path: 'push', title: 'Push sources', page: push },
  { path: 'regions', title: 'Regions', page: regions },
  { path: 'playground', title: 'Playground', page: playground },
];

export function resolve(hash) {
  const [path, id] = hash.slice(1).split('/');
  const route = ROUTES.find((each) => each.path === path) ?? ROUTES[0];
  return { route, id, page: (id && route.detail) || route.page };
}

import { report } from '../api.js';
import { fill, h } from '../dom.js';
import { bytes, count, plural, seconds } from '../format.js';
import { poll } from '../poll.js';
import { badge } from '../widgets/badge.js';
import { card, empty, failure, loading } from '../widgets/card.js';
import { charts, UNITS } from '../widgets/chart.js';
import { table } from '../widgets/table.js';
import { tile } from '../widgets/tiles.js';

const upOrDown = (up) => (up == null ? '–' : badge(up ? 'up' : 'down', up ? 'good' : 'bad'));

function role(region) {
  const roles = [region.here && 'this node', region.primary && 'primary', !region.member && 'not yet a member'];
  return roles.filter(Boolean).join(', ') || 'peer';
}

function figures(totals) {
  return [
    tile('Local hits', count(totals['local.hits']), 'never left this region'),
    tile('Right hints', count(totals['hints.right']), `and ${count(totals['hints.wrong'])} wrong`),
    tile('Fan-outs', count(totals['fan.outs']), `${plural(totals.skipped, 'visit')} spared`),
    tile('Hints held', count(totals['hints.keys']), `in ${bytes(totals['hints.bytes'])}`),
    tile('Two-phase commits', count(totals.commits), `${count(totals.resolved)} ended by a sweep`),
    tile('Mirrors', count(totals.mirrors), `${count(totals['mirrors.loading'])} loading`),
  ];
}

function regional(context) {
  const tiles = h('div', { class: 'tiles' });
  const members = table({
    label: 'Members',
    keyOf: (region) => region.name,
    columns: [
      { label: 'Region', kind: 'name', cell: (region) => region.name },
      {
        label: 'Postgres',
        about: 'Whether it answers this node',
        cell: (region) => (region.here ? badge('local', 'plain') : upOrDown(region.up)),
      },
      { label: 'Stream', about: 'Whether its changes reach this node', cell: (region) => upOrDown(region.streaming) },
      { label: 'Role', kind: 'wide', cell: role },
    ],
  });
  const tables = table({
    label: 'Regional tables',
    keyOf: (each) => each.name,
    columns: [
      { label: 'Table', kind: 'name', cell: (each) => each.name },
      { label: 'Region column', cell: (each) => h('code', {}, each.regionColumn) },
      { label: 'Global keys', kind: 'wide', cell: (each) => h('code', {}, each.globalKeys.join(' ')) },
      { label: 'Searched', cell: (each) => (each.searchable ? 'yes' : 'no: row security') },
    ],
  });
  const tableNote = h('span', { class: 'muted' });
  const problem = h('div', {}, loading());

  poll({
    everyMillis: 2000,
    signal: context.signal,
    load: (abort) => report('regions', {}, abort),
    show: (found) => {
      fill(problem);
      fill(tiles, figures(found.totals));
      members.show(found.regions);
      tables.show(found.tables);
      fill(tableNote,
        found.tables.length < found.tableCount && `the first ${found.tables.length} of `,
        plural(found.tableCount, 'table'));
    },
    fail: (error) => fill(problem, failure(error)),
  });

  return [
    problem,
    tiles,
    card('Members', null, members.element),
    charts(context,
      {
        title: 'Searches',
        about: 'Where lookups found their rows',
        unit: UNITS.rate,
        lines: { local_hits: 'here', right_hints: 'by hint', fan_outs: 'fan-out' },
      },
      {
        title: 'In doubt',
        about: 'The age of this region’s oldest prepared transaction',
        unit: { ...UNITS.seconds, value: (age) => (age === 0 ? 'none' : seconds(age)), least: 4 },
        lines: { in_doubt_age: 'oldest' },
      }),
    card('Regional tables', tableNote, tables.element),
  ];
}

function alone() {
  return h('div', { class: 'card' },
    empty('This server stands alone', 'Start it with ', h('code', {}, '--region'), ' and ', h('code', {}, '--peer'),
      ' to make it one of several, or try ', h('code', {}, './millrace dev --regions 3'), '.'));
}

export function regions(context) {
  const content = h('div', { class: 'page' }, loading());
  let decided = false;
  context.status.watch(context.signal, () => {
    const { server } = context.status;
    if (server && !decided) {
      decided = true;
      content.replaceChildren(...(server.region ? regional(context) : [alone()]));
    }
  });
  return [content];
}

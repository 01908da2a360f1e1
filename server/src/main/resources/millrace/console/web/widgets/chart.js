// A live chart of a few series. The pointer and the arrow keys read its past.

import { fill, h, svg } from '../dom.js';
import * as format from '../format.js';
import { timeTicks, valueTicks } from './axes.js';
import { card } from './card.js';

const MARGIN = { left: 60, right: 10, top: 10, bottom: 22 };
const LABEL_WIDTH = 60;

/** Samples that are more steps apart than this are not joined: the server was down between them. */
const GAP_STEPS = 3;

/** `least` is the lowest top of the axis, so that noise near zero looks like what it is. */
export const UNITS = {
  bytes: { value: format.bytes, tick: format.bytes, least: 4096, binary: true },
  count: { value: format.count, tick: format.compact, least: 4 },
  rate: { value: format.rate, tick: format.compact, least: 4 },
  seconds: { value: format.seconds, tick: format.seconds, least: 0.002 },
  percent: { value: format.percent, tick: format.percent, least: 0.2 },
};

/** The unbroken stretches of one series, as coordinates. */
function runs(points, line, stepMillis, x, y) {
  const all = [];
  let lastTime = -Infinity;
  for (const { time, values } of points.filter((point) => point.values[line] != null)) {
    if (time - lastTime > GAP_STEPS * stepMillis) {
      all.push([]);
    }
    all.at(-1).push([x(time).toFixed(1), y(values[line]).toFixed(1)]);
    lastTime = time;
  }
  return all;
}

function trace(run, line, floor) {
  if (run.length === 1) {
    return svg('circle', { class: `dot series-${line}`, cx: run[0][0], cy: run[0][1], r: 2 });
  }
  const d = `M${run.join('L')}`;
  return [
    line === 0 && svg('path', { class: 'area', d: `${d}V${floor}H${run[0][0]}Z` }),
    svg('path', { class: `line series-${line}`, d }),
  ];
}

/** `lines` maps the names of series to their labels. An `optional` chart shows only if the server measures them. */
export function chart({ status, signal }, { title, about, unit, lines, optional }) {
  const names = Object.keys(lines);
  const legend = h('div', { class: 'legend' });
  const plot = svg('svg', {
    class: 'plot',
    role: 'img',
    tabindex: 0,
    onpointermove: point,
    onpointerleave: () => read(null),
    onblur: () => read(null),
    onkeydown: step,
  });
  const element = card(title, legend, h('p', { class: 'note' }, about), plot);
  let points = [];
  let x;
  let cursor = null;

  function read(sample) {
    cursor = sample?.time ?? null;
    draw();
  }

  function point(event) {
    const at = event.clientX - plot.getBoundingClientRect().left;
    const distance = (sample) => Math.abs(x(sample.time) - at);
    read(points.toSorted((a, b) => distance(a) - distance(b))[0]);
  }

  function step(event) {
    const at = points.findIndex(({ time }) => time === cursor);
    const from = at < 0 ? points.length : at;
    const to = { ArrowLeft: Math.max(0, from - 1), ArrowRight: from + 1, Home: 0, End: -1, Escape: -1 }[event.key];
    if (to != null) {
      event.preventDefault();
      read(points[to]);
    }
  }

  function drawLegend(picked) {
    const values = names.map((name, line) => unit.value(picked ? picked.values[line] : status.latest(name)));
    fill(legend,
      picked && h('time', {}, format.clock(picked.time)),
      names.map((name, line) => h('span', { class: `key series-${line}` }, lines[name], h('b', {}, values[line]))));
    const when = picked ? `at ${format.clock(picked.time)}` : 'now';
    const readings = names.map((name, line) => `${lines[name]} ${values[line]}`).join(', ');
    plot.ariaLabel = `${title} over ${status.range.name}; ${when}: ${readings}`;
  }

  function draw() {
    const { server, range } = status;
    element.hidden = optional === true && status.latest(names[0]) == null;
    const { width, height } = plot.getBoundingClientRect();
    points = server ? status.points(names) : [];
    const picked = points.find(({ time }) => time === cursor);
    drawLegend(picked);
    if (width === 0) {
      return;
    }
    const [right, floor] = [width - MARGIN.right, height - MARGIN.bottom];
    const values = points.flatMap((sample) => sample.values).filter((value) => value != null);
    const ticks = valueTicks(Math.max(unit.least, ...values), unit.binary);
    const now = server?.now ?? Date.now();
    x = (time) => right - ((now - time) / range.millis) * (right - MARGIN.left);
    const y = (value) => floor - (value / ticks.at(-1)) * (floor - MARGIN.top);
    const crowded = x(now) - x(now - range.tickMillis) < LABEL_WIDTH;
    plot.replaceChildren(svg('g', {},
      ticks.map((tick) => [
        svg('line', { class: 'rule', x1: MARGIN.left, x2: right, y1: y(tick), y2: y(tick) }),
        svg('text', { x: MARGIN.left - 8, y: y(tick) + 4, 'text-anchor': 'end' }, tick === 0 ? '0' : unit.tick(tick)),
      ]),
      timeTicks(now - range.millis, now, range.tickMillis * (crowded ? 2 : 1))
        .filter((time) => x(time) < width - LABEL_WIDTH / 2)
        .map((time) =>
          svg('text', { x: x(time), y: height - 4, 'text-anchor': 'middle' },
            format.clock(time, range.tickMillis < 60_000))),
      names.map((_, line) => runs(points, line, server?.stepMillis, x, y).map((run) => trace(run, line, floor))).reverse(),
      values.length === 0 &&
        svg('text', { class: 'blank', x: (MARGIN.left + right) / 2, y: floor / 2 - 4, 'text-anchor': 'middle' },
          server ? `Nothing measured in ${range.name}` : 'Loading…'),
      picked && svg('line', { class: 'cursor', x1: x(picked.time), x2: x(picked.time), y1: MARGIN.top, y2: floor })));
  }

  const resizes = new ResizeObserver(draw);
  resizes.observe(plot);
  signal.addEventListener('abort', () => resizes.disconnect());
  status.watch(signal, draw);
  return element;
}

export function charts(context, ...specifications) {
  return h('div', { class: 'charts' }, specifications.map((each) => chart(context, each)));
}

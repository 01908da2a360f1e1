// A view's plan as a graph, beside the details of the step that is picked.

import { fill, h, svg } from '../dom.js';
import { bytes, clip, percent, plural } from '../format.js';
import { card, empty, facts } from '../widgets/card.js';
import { BOX, layOut } from './layout.js';
import { operatorOf } from './operators.js';

const DETAIL_CHARACTERS = 23;
const LEAST_BAR = 4;

/** Below this the labels could not be read, so a wider graph scrolls. */
const LEAST_SCALE = 0.75;

function curve(path) {
  const half = BOX.height / 2;
  return path.slice(1).reduce((d, to, i) => {
    const middle = (path[i].y + to.y) / 2;
    const through = i < path.length - 2 ? `V${to.y + half}` : '';
    return `${d}C${path[i].x} ${middle} ${to.x} ${middle} ${to.x} ${to.y - half}${through}`;
  }, `M${path[0].x} ${path[0].y + half}`);
}

function boxContent(step, mostBytes) {
  const { name, detail } = operatorOf(step);
  const bar = ((BOX.width - 18) * step.bytes) / mostBytes;
  return [
    svg('rect', { class: 'box', width: BOX.width, height: BOX.height, rx: 6 }),
    bar >= LEAST_BAR && svg('rect', { class: 'share', x: 9, y: BOX.height - 7, height: 3, width: bar }),
    svg('text', { class: 'operator', x: 9, y: 17 }, name),
    svg('text', { class: 'memory', x: BOX.width - 9, y: 17, 'text-anchor': 'end' }, bytes(step.bytes)),
    svg('text', { class: 'detail', x: 9, y: 33 }, clip(detail.replaceAll('"', ''), DETAIL_CHARACTERS)),
    step.sharers > 0 && svg('circle', { class: 'shared', cx: BOX.width - 1, cy: 1, r: 5 }),
  ];
}

function details(step, totalBytes) {
  const { name, purpose, detail } = operatorOf(step);
  const unnamed = step.sharers - step.sharedWith.length;
  return [
    h('h3', {}, name),
    h('p', { class: 'muted' }, purpose),
    detail && h('pre', {}, detail),
    facts(
      ['Memory', `${bytes(step.bytes)}, ${percent(step.bytes / totalBytes)} of the view’s`],
      ['Shared with', step.sharers === 0 ? 'no other view' : [step.sharedWith.join(', '), unnamed > 0 && ` and ${unnamed} more`]]),
    detail.includes('#') && h('p', { class: 'note' }, '#0, #1 and so on are columns of its input.'),
  ];
}

function legend() {
  const keys = { source: 'source', state: 'keeps rows', join: 'join', result: 'result', shared: 'shared with other views' };
  return h('div', { class: 'legend' }, Object.entries(keys).map(([kind, label]) => h('span', { class: `key ${kind}` }, label)));
}

export function planGraph() {
  const canvas = h('div', { class: 'canvas' });
  const aside = h('div', { class: 'step-details' });
  let steps = [];
  let nodes = [];
  let lines = [];
  let drawn;
  let picked;

  function pick(step) {
    picked = step;
    nodes.forEach((node, i) => (node.ariaPressed = String(i === picked)));
    lines.forEach(({ from, to, line }) => line.classList.toggle('picked', from === picked || to === picked));
    fill(aside, details(steps[picked], steps.reduce((sum, each) => sum + each.bytes, 0)));
  }

  function draw() {
    const { boxes, edges, width, height } = layOut(steps);
    lines = edges.map(({ from, to, path }) => ({
      from,
      to,
      line: svg('path', { class: operatorOf(steps[from]).name === 'Arrange' ? 'edge lookup' : 'edge', d: curve(path) }),
    }));
    nodes = boxes.map(({ x, y }, i) =>
      svg('g', {
        class: `step ${operatorOf(steps[i]).kind}`,
        transform: `translate(${x - BOX.width / 2} ${y - BOX.height / 2})`,
        role: 'button',
        tabindex: 0,
        onclick: () => pick(i),
        onfocus: () => pick(i),
      }));
    const graph = svg('svg', { viewBox: `0 0 ${width} ${height}`, role: 'group', 'aria-label': 'Operators, from the sources down' },
      lines.map(({ line }) => line),
      nodes);
    Object.assign(graph.style, { maxWidth: `${width}px`, minWidth: `${width * LEAST_SCALE}px` });
    canvas.replaceChildren(graph);
  }

  function show(plan) {
    if (plan.steps.length === 0) {
      drawn = null;
      fill(canvas, empty('The plan appears when the view has loaded'));
      fill(aside);
      return;
    }
    const result = { inputs: [plan.steps.length - 1], bytes: plan.resultBytes, sharers: 0, sharedWith: [] };
    steps = [...plan.steps, { ...result, description: `Result ${plural(plan.view.rows, 'row')}` }];
    const mostBytes = Math.max(1, ...steps.map((step) => step.bytes));
    const structure = JSON.stringify(plan.steps.map((step) => [step.description, step.inputs]));
    if (structure !== drawn) {
      drawn = structure;
      picked = steps.findIndex((step) => step.bytes === mostBytes);
      draw();
    }
    steps.forEach((step, i) => {
      fill(nodes[i], boxContent(step, mostBytes));
      nodes[i].ariaLabel = `${step.description}, ${bytes(step.bytes)}`;
    });
    pick(picked);
  }

  const about = h('p', { class: 'note' }, 'Changes flow down. A dashed line is a lookup in an index. Pick a step to read it.');
  return { element: card('Plan', legend(), about, h('div', { class: 'plan' }, canvas, aside)), show };
}

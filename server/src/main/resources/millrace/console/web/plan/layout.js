// Places a plan's steps in layers, from the sources down. An edge has a slot in each layer that it crosses, so that it
// runs between the boxes and not behind them.

export const BOX = { width: 168, height: 46 };

const GAP = { x: 16, y: 30 };
const SLOT_WIDTH = 0;
const PADDING = 12;
const SWEEPS = 8;

/** Each step lies just above its first reader, which keeps edges short. Steps come after their inputs. */
function depths(steps) {
  const heights = steps.map(() => 0);
  for (let i = steps.length - 1; i >= 0; i--) {
    steps[i].inputs.forEach((input) => (heights[input] = Math.max(heights[input], heights[i] + 1)));
  }
  const top = Math.max(...heights);
  return heights.map((height) => top - height);
}

const spacing = (left, right) => (left.width + right.width) / 2 + GAP.x;
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** Moves a layer's items as near to their neighbours as they can get without touching. */
function align(layer, neighboursOf) {
  layer.forEach((item) => (item.wanted = mean((neighboursOf(item).length > 0 ? neighboursOf(item) : [item]).map(({ x }) => x))));
  layer.sort((a, b) => a.wanted - b.wanted);
  layer.forEach((item, i) => (item.offset = i === 0 ? 0 : layer[i - 1].offset + spacing(layer[i - 1], item)));

  // Items that would overlap form a block, which goes where its members want it on average.
  const startOf = (block) => mean(block.map((item) => item.wanted - item.offset));
  const blocks = [];
  for (const item of layer) {
    let block = [item];
    while (blocks.length > 0 && startOf(blocks.at(-1)) > startOf(block)) {
      block = [...blocks.pop(), ...block];
    }
    blocks.push(block);
  }
  for (const block of blocks) {
    const start = startOf(block);
    block.forEach((item) => (item.x = start + item.offset));
  }
}

/** Gives the centre of each step's box, and each edge as the centres that it passes. */
export function layOut(steps) {
  const layers = [];
  function add(depth, width) {
    const item = { depth, width, x: 0, y: PADDING + BOX.height / 2 + depth * (BOX.height + GAP.y), above: [], below: [] };
    (layers[depth] ??= []).push(item);
    return item;
  }
  const boxes = depths(steps).map((depth) => add(depth, BOX.width));

  // All edges from one step share their slots.
  const slots = boxes.map(() => []);
  const edges = steps.flatMap((step, to) =>
    [...new Set(step.inputs)].map((from) => {
      const path = [boxes[from]];
      for (let depth = boxes[from].depth + 1; depth < boxes[to].depth; depth++) {
        path.push((slots[from][depth] ??= add(depth, SLOT_WIDTH)));
      }
      path.push(boxes[to]);
      path.slice(1).forEach((item, i) => {
        item.above.push(path[i]);
        path[i].below.push(item);
      });
      return { from, to, path };
    }));

  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    layers.toReversed().forEach((layer) => align(layer, (item) => item.below));
    layers.forEach((layer) => align(layer, (item) => (sweep < SWEEPS - 2 ? item.above : [...item.above, ...item.below])));
  }

  const items = layers.flat();
  const left = items.reduce((least, item) => Math.min(least, item.x - item.width / 2), Infinity);
  items.forEach((item) => (item.x += PADDING - left));
  const width = items.reduce((most, item) => Math.max(most, item.x + item.width / 2), 0) + PADDING;
  return { boxes, edges, width, height: layers.at(-1)[0].y + BOX.height / 2 + PADDING };
}

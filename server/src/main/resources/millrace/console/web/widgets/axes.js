// Where a chart's ticks fall.

const INTERVALS = 4;

/** Round values from zero to at least `max`. */
export function valueTicks(max, binary) {
  const least = max / INTERVALS;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = binary
    ? 2 ** Math.ceil(Math.log2(least))
    : [1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= least);
  return Array.from({ length: Math.ceil(max / step) + 1 }, (_, i) => i * step);
}

/** Round times on the local clock. */
export function timeTicks(from, to, step) {
  const zone = new Date(to).getTimezoneOffset() * 60_000;
  const ticks = [];
  for (let time = Math.ceil((from - zone) / step) * step + zone; time <= to; time += step) {
    ticks.push(time);
  }
  return ticks;
}

// Figures as people read them. An unknown one is a dash.

const known = (format) => (value) => (value == null ? '–' : format(value));
const rounded = (value) => String(Number(value.toPrecision(value >= 1000 ? 4 : 3)));

function scaled(value, base, units) {
  let unit = 0;
  while (value >= base && unit < units.length - 1) {
    value /= base;
    unit++;
  }
  return rounded(value) + units[unit];
}

export const count = known((value) => Math.round(value).toLocaleString('en-US'));
export const compact = known((value) => scaled(value < 10 ? Number(value.toFixed(2)) : value, 1000, ['', 'k', 'M', 'G']));
export const rate = known((value) => `${compact(value)}/s`);
export const bytes = known((value) => scaled(value, 1024, [' B', ' KiB', ' MiB', ' GiB', ' TiB']));
export const percent = known((value) => `${Math.round(value * 100)}%`);
export const seconds = known((value) => (value < 1 ? `${rounded(value * 1000)} ms` : `${rounded(value)} s`));

export const age = known((millis) => {
  const units = [[86_400_000, 'd'], [3_600_000, 'h'], [60_000, 'min']];
  const [size, unit] = units.find(([each]) => millis >= 2 * each) ?? [1000, 's'];
  return `${Math.floor(Math.max(0, millis) / size)} ${unit}`;
});

export function clock(time, withSeconds = true) {
  return new Date(time).toLocaleTimeString('en-GB', { timeStyle: withSeconds ? 'medium' : 'short' });
}

export function plural(value, one, many = `${one}s`) {
  return `${count(value)} ${value === 1 ? one : many}`;
}

export function clip(text, length) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

// The server's standing and the history behind every chart, which all pages share.

import { report } from './api.js';
import { poll } from './poll.js';

const POINTS = 300;

export const RANGES = [
  { label: '1m', name: 'the last minute', window: '5m', millis: 60_000, tickMillis: 15_000 },
  { label: '5m', name: 'the last 5 minutes', window: '5m', millis: 300_000, tickMillis: 60_000 },
  { label: '1h', name: 'the last hour', window: '1h', millis: 3_600_000, tickMillis: 900_000 },
  { label: '24h', name: 'the last day', window: '24h', millis: 86_400_000, tickMillis: 21_600_000 },
];

export class Status extends EventTarget {
  /** The last report, which stays while the server cannot be reached. */
  server = null;
  error = null;
  range = RANGES[1];

  #samples = [];
  #refresh;

  constructor(signal) {
    super();
    this.#refresh = poll({
      everyMillis: 1000,
      signal,
      load: (abort) => report('status', { window: this.range.window, after: this.#samples.at(-1)?.time }, abort),
      show: (server) => {
        if (this.server && String(server.series) !== String(this.server.series)) {
          this.#samples = []; // Another version has started, and its values lie in another order.
        }
        this.#samples = [...this.#samples, ...server.samples].slice(-POINTS);
        this.#tell(server, null);
      },
      fail: (error) => this.#tell(this.server, error),
    });
  }

  #tell(server, error) {
    this.server = server;
    this.error = error;
    this.dispatchEvent(new Event('change'));
  }

  setRange(range) {
    if (range.window !== this.range.window) {
      this.#samples = [];
    }
    this.range = range;
    this.#tell(this.server, this.error);
    this.#refresh();
  }

  /** Calls the listener now, and after every change until the signal aborts. */
  watch(signal, listener) {
    this.addEventListener('change', listener, { signal });
    listener();
  }

  latest(series) {
    return this.server?.latest?.values[this.server.series.indexOf(series)] ?? null;
  }

  /** The samples in the range, each with the values of the named series. */
  points(names) {
    const places = names.map((name) => this.server.series.indexOf(name));
    return this.#samples
      .filter(({ time }) => time >= this.server.now - this.range.millis)
      .map(({ time, values }) => ({ time, values: places.map((place) => values[place] ?? null) }));
  }
}

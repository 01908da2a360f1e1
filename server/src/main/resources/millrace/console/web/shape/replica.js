// A shape's rows and latest changes, as its messages leave them. Values are in maps, since a column can have any name.

import { count } from '../format.js';

const MAX_ROWS = 100_000;
const KEPT_CHANGES = 100;
const BY_KEY = new Intl.Collator('en', { numeric: true });

const entries = (object) => Object.entries(object ?? {});

export class Replica {
  #changesOnly;

  constructor(changesOnly) {
    this.#changesOnly = changesOnly;
    this.reset();
  }

  reset() {
    /** By key. `added` and `touched` number the changes that made the row and each of its values, after the load. */
    this.rows = new Map();
    this.changes = [];
    this.changeCount = 0;
    this.loaded = false;
  }

  /** Says whether the rows are now those of one commit. */
  apply(messages) {
    let upToDate = false;
    for (const message of messages) {
      upToDate = message.headers.control === 'up-to-date';
      if (upToDate && !this.loaded) {
        this.loaded = true;
        this.rows = new Map([...this.rows].sort(([a], [b]) => BY_KEY.compare(a, b)));
      }
      if (message.headers.operation) {
        this.#change(message);
      }
    }
    this.changes = this.changes.slice(-KEPT_CHANGES);
    if (this.rows.size > MAX_ROWS) {
      throw new Error(`The playground holds up to ${count(MAX_ROWS)} rows. Narrow the shape, or ask for changes only.`);
    }
    return upToDate;
  }

  #change({ key, value, old_value: oldValue, headers: { operation } }) {
    const number = this.loaded ? ++this.changeCount : 0;
    const row = this.rows.get(key) ?? { key, values: new Map(), added: number, touched: new Map() };
    const before = new Map([...row.values, ...entries(oldValue)]);
    for (const [column, text] of entries(value)) {
      if (number > 0 && row.values.get(column) !== text) {
        row.touched.set(column, number);
      }
      row.values.set(column, text);
    }
    if (operation === 'delete') {
      this.rows.delete(key);
    } else if (!this.#changesOnly) {
      this.rows.set(key, row);
    }
    if (this.loaded) {
      this.changes.push({ number, time: Date.now(), operation, before, after: new Map(row.values) });
    }
  }
}

// Repeats requests while somebody is looking.

/** A slow report is asked for less often, so that it takes about a tenth of one thread at most. */
const REST_PER_WORK = 10;
const LONGEST_REST_MILLIS = 15_000;

let paused = false;

export function setPaused(value) {
  paused = value;
}

/**
 * Gives what `load` finds to `show`, or its error to `fail`, until the signal aborts. Returns a function that starts
 * again at once, and discards the answer that was under way.
 */
export function poll({ everyMillis, signal, load, show, fail }) {
  let timer;
  let attempt;

  function due() {
    if (paused || document.hidden) {
      timer = setTimeout(due, 250);
    } else {
      run();
    }
  }

  function stop() {
    clearTimeout(timer);
    attempt?.abort();
  }

  async function run() {
    stop();
    if (signal.aborted) {
      return;
    }
    attempt = new AbortController();
    const mine = attempt.signal;
    const start = performance.now();
    const next = await load(mine).then((value) => () => show(value), (error) => () => fail(error));
    if (!mine.aborted) {
      const rest = Math.min((performance.now() - start) * REST_PER_WORK, LONGEST_REST_MILLIS);
      timer = setTimeout(due, Math.max(everyMillis, rest));
      next();
    }
  }

  signal.addEventListener('abort', stop);
  run();
  return run;
}

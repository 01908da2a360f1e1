// Reads a shape's log by the shape protocol.

import { request } from '../api.js';

/** Between live requests, so that a busy shape is drawn a few times a second and not for each commit. */
const REST_MILLIS = 150;
const RETRY_MILLIS = 2000;

const sleep = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

/**
 * Runs until the signal aborts, or throws an error that no retry would mend. `onStart` is given the schema before a
 * log's first messages, which happens again if the server has the shape fetched afresh.
 */
export async function follow(definition, signal, { onStart, onMessages, onRetry }) {
  const start = { offset: definition.log === 'changes_only' ? 'now' : '-1' };
  let place = start;
  while (!signal.aborted) {
    const reply = await request('shape', { ...definition, ...place, moves: 'rows' }, signal).catch((error) => ({ error }));
    if (signal.aborted) {
      return;
    }
    if (reply.error) {
      if (!reply.error.retryable) {
        throw reply.error;
      }
      onRetry(reply.error);
      place = place === start ? start : { ...place, live: null };
      await sleep(RETRY_MILLIS);
    } else if (reply.status === 409) {
      place = start;
      await sleep(REST_MILLIS);
    } else {
      const { headers, body } = reply;
      if (place === start) {
        onStart(JSON.parse(headers.get('electric-schema')));
      }
      onMessages(body);
      const live = headers.has('electric-up-to-date') || null;
      place = { handle: headers.get('electric-handle'), offset: headers.get('electric-offset'), live };
      await sleep(live ? REST_MILLIS : 0);
    }
  }
}

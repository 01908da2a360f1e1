// Subscribes to a shape, as a client would, and shows its rows changing.

import { fill, h } from '../dom.js';
import { follow } from '../shape/follow.js';
import { shapeForm } from '../shape/form.js';
import { Replica } from '../shape/replica.js';
import { replicaView } from '../shape/replica-view.js';
import { badge } from '../widgets/badge.js';
import { empty } from '../widgets/card.js';

export function playground({ signal, handed }) {
  const state = h('span', { id: 'subscription', role: 'status' });
  const problem = h('div', { id: 'problem' });
  const output = h('div', { class: 'page' });
  const stopButton = h('button', { type: 'button', onclick: () => stop(badge('Stopped', 'plain')) }, 'Stop');
  const form = shapeForm(signal, handed.shape ?? {}, subscribe, stopButton, state);
  let running;

  function stop(standing) {
    running?.abort();
    stopButton.disabled = true;
    fill(state, standing);
  }

  function showWelcome() {
    output.replaceChildren(h('div', { class: 'card' },
      empty('Subscribe to a table or view', 'Then write to it, and its rows change here. This makes a real shape, which ',
        'costs Postgres a query and stays until it expires.')));
  }

  async function subscribe(definition) {
    stop(badge('Loading', 'info'));
    running = new AbortController();
    stopButton.disabled = false;
    fill(problem);
    form.blame({});
    const mine = AbortSignal.any([signal, running.signal]);
    const changesOnly = definition.log === 'changes_only';
    const replica = new Replica(changesOnly);
    const view = replicaView(replica, changesOnly);
    output.replaceChildren(...view.elements);
    try {
      await follow(definition, mine, {
        onStart: (schema) => {
          replica.reset();
          view.start(schema);
        },
        onMessages: (messages) => {
          const upToDate = replica.apply(messages);
          fill(problem);
          fill(state, replica.loaded ? badge('Live', 'good') : badge('Loading', 'info'));
          view.show(upToDate);
        },
        onRetry: (error) => {
          fill(state, badge('Retrying', 'warn'));
          fill(problem, h('p', { class: 'notice warn', role: 'alert' }, error.message));
        },
      });
    } catch (error) {
      stop(badge('Failed', 'bad'));
      form.blame(error.faults ?? {});
      fill(problem, h('p', { class: 'notice bad', role: 'alert' }, error.message));
      if (!replica.loaded) {
        output.replaceChildren();
      }
    }
  }

  stop();
  showWelcome();
  if (handed.shape) {
    form.submit();
  }
  return [form.element, problem, output];
}

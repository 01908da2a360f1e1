// Sums up how the server is doing.

import { clock } from './format.js';

export function standing(status) {
  const { server, error } = status;
  if (error) {
    const since = server ? ` What is shown is from ${clock(server.now)}.` : '';
    return { label: 'Disconnected', tone: 'bad', explanation: `${error.message}${since} Trying again…` };
  }
  if (!server) {
    return { label: 'Connecting', tone: 'plain' };
  }
  if (server.engine.streaming && status.latest('disk_budget_spent') > 0) {
    return { label: 'Streaming', tone: 'warn', explanation: 'New shapes are refused, because --disk-budget is spent.' };
  }
  if (server.engine.streaming) {
    return { label: 'Streaming', tone: 'good' };
  }
  if (server.engine.asleep) {
    return {
      label: 'Asleep',
      tone: 'plain',
      explanation: 'The server has closed its connections to Postgres until a client asks for something.',
    };
  }
  return {
    label: 'Not streaming',
    tone: 'warn',
    explanation: `Changes are not arriving from Postgres, because ${server.engine.reason.replace(/\.$/, '')}.`,
  };
}

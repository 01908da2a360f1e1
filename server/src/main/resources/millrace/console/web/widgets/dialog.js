import { h } from '../dom.js';

/** Shows a modal dialog until it is closed or the signal aborts. */
export function dialog(signal, title, content, ...actions) {
  const element = h('dialog', { class: 'card', 'aria-label': title, onclose: () => element.remove() },
    h('h2', {}, title),
    content,
    h('div', { class: 'actions' }, actions, h('button', { autofocus: true, onclick: () => element.close() }, 'Close')));
  signal.addEventListener('abort', () => element.close());
  document.body.append(element);
  element.showModal();
}

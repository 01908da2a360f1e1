import { signIn } from './api.js';
import { fill, h } from './dom.js';
import { brand } from './widgets/brand.js';

export function signInForm(message, onSignedIn) {
  // The field has no name, so no submission of the form could carry it.
  const secret = h('input', {
    id: 'secret',
    type: 'password',
    required: true,
    autocomplete: 'current-password',
    'aria-describedby': 'refusal',
  });
  const refusal = h('p', { id: 'refusal', class: 'fault', role: 'alert' }, message);
  const button = h('button', { class: 'primary' }, 'Sign in');

  async function submit(event) {
    event.preventDefault();
    button.disabled = true;
    try {
      if (await signIn(secret.value)) {
        onSignedIn();
        return;
      }
      fill(refusal, 'That is not this server’s secret.');
      secret.select();
    } catch (error) {
      fill(refusal, error.message);
    }
    button.disabled = false;
  }

  document.title = 'Sign in · Millrace';
  document.body.replaceChildren(
    h('main', { class: 'sign-in' },
      h('form', { class: 'card', method: 'post', onsubmit: submit },
        h('h1', {}, brand()),
        h('label', { class: 'field' }, 'Secret', secret),
        refusal,
        button,
        h('p', { class: 'note' }, 'The server’s ', h('code', {}, '--secret'), '. Only this tab keeps it.'))),
  );
  secret.focus();
}

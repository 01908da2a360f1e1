// Shows the sign-in form or the console, whichever the server calls for.

import { session, signIn, signOut } from './api.js';
import { shell } from './shell.js';
import { signInForm } from './sign-in.js';

let running;

function enter() {
  running = new AbortController();
  shell(running.signal, () => leave(''));
}

function leave(message) {
  running?.abort();
  signOut();
  signInForm(message, enter);
}

session.addEventListener('refused', () => leave('The server no longer takes that secret.'));

signIn().then(
  (signedIn) => (signedIn ? enter() : leave('')),
  (error) => signInForm(error.message, enter),
);

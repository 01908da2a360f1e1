// Requests to the server. The secret travels in a header, and is kept only for this tab.

const ROOT = new URL('api/', import.meta.url);
const SECRET_KEY = 'millrace.secret';
const TIMEOUT_MILLIS = 10_000;

/** The protocol shifts some errors' locations for Electric's clients, which would mislead a person. */
const LOCATION = /^At location \d+: /;

/** Fires `refused` when the server no longer takes the secret. */
export const session = new EventTarget();

/** Its status is 0 if there was no answer. `faults` maps parameters to what is wrong with them. */
export class ApiError extends Error {
  constructor(status, message, faults = {}) {
    super(message);
    this.status = status;
    this.faults = faults;
  }

  get retryable() {
    return this.status === 0 || this.status >= 500;
  }
}

const unreachable = () => new ApiError(0, 'The server cannot be reached.');

async function refusal(response) {
  const body = await response.json().catch(() => ({}));
  const faults = Object.fromEntries(
    Object.entries(body.errors ?? {}).map(([name, fault]) => [
      name,
      (Array.isArray(fault) ? fault : Object.values(fault).flat()).join(' ').replace(LOCATION, ''),
    ]),
  );
  const message = Object.entries(faults).map(([name, fault]) => `${name}: ${fault}`).join('\n');
  const fallback = body.message ?? body.error ?? `The server answered ${response.status}.`;
  return new ApiError(response.status, message || fallback, faults);
}

/** Gives the body and headers of a 200, or of a 409, which is how a shape asks to be fetched again. */
export async function request(name, parameters, signal, secret = sessionStorage.getItem(SECRET_KEY)) {
  const url = new URL(name, ROOT);
  url.search = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));
  const headers = secret == null ? {} : { authorization: `Bearer ${encodeURIComponent(secret)}` };
  try {
    const response = await fetch(url, { headers, signal, cache: 'no-store' });
    if (response.status === 401) {
      session.dispatchEvent(new Event('refused'));
    }
    if (!response.ok && response.status !== 409) {
      throw await refusal(response);
    }
    return { status: response.status, headers: response.headers, body: await response.json() };
  } catch (error) {
    throw error instanceof ApiError ? error : unreachable();
  }
}

export async function report(name, parameters, signal) {
  return (await request(name, parameters, AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MILLIS)]))).body;
}

/** Says whether the server takes a secret, and keeps it if so. Given none, it tries what was kept. */
export async function signIn(secret) {
  const { body } = await request('session', {}, AbortSignal.timeout(TIMEOUT_MILLIS), secret);
  if (!body.signedIn) {
    signOut();
  } else if (secret != null) {
    sessionStorage.setItem(SECRET_KEY, secret);
  }
  return body.signedIn;
}

export function signOut() {
  sessionStorage.removeItem(SECRET_KEY);
}

export function hasSecret() {
  return sessionStorage.getItem(SECRET_KEY) != null;
}

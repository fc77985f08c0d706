// The token is kept for the tab's lifetime. Unlike a cookie, it is sent only when this code sends it.
const TOKEN = "arcbroker.token";
const FAREWELL = "arcbroker.farewell";

let serverAheadMs = 0;

/** A request failed. `status` is absent where no reply came, and `location` says where a description is wrong. */
export class ServiceError extends Error {
  constructor({ message, suggestion, location }, status) {
    super(suggestion ? `${message}; ${suggestion}` : message);
    this.status = status;
    this.location = location;
  }
}

/** In epoch seconds by the server's clock, so that ages are right in a browser whose own is wrong. */
export function now() {
  return (Date.now() + serverAheadMs) / 1000;
}

export function hasToken() {
  return sessionStorage.getItem(TOKEN) !== null;
}

/** Keeps the token if the service accepts it. */
export async function adoptToken(token) {
  await send("account", token);
  sessionStorage.setItem(TOKEN, token);
}

/** Loading the page again leaves nothing of this user's in it. */
export function signOut(reason = "") {
  sessionStorage.removeItem(TOKEN);
  sessionStorage.setItem(FAREWELL, reason);
  location.replace(location.pathname);
}

/** Why the last session ended. It is told once. */
export function takeFarewell() {
  const reason = sessionStorage.getItem(FAREWELL) ?? "";
  sessionStorage.removeItem(FAREWELL);
  return reason;
}

/** Gives the response to a GET or, with a `body`, to a POST. */
export async function request(path, options) {
  try {
    return await send(path, sessionStorage.getItem(TOKEN), options);
  } catch (error) {
    if (error.status === 401 && hasToken()) signOut("Your token has expired or was revoked.");
    throw error;
  }
}

export async function requestJson(path, options) {
  return (await request(path, options)).json();
}

export function taskPath(id, ...rest) {
  return ["tasks", encodeURIComponent(id), ...rest].join("/");
}

async function send(path, token, { query = {}, body, signal } = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const response = await fetch(`v1/${path}?${search}`, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${token}`, ...(body && { "content-type": "application/json" }) },
    body: JSON.stringify(body),
    signal,
  }).catch(() => {
    signal?.throwIfAborted();
    throw new ServiceError({ message: "the service does not answer" });
  });
  serverAheadMs = Date.parse(response.headers.get("date")) - Date.now() || 0;
  if (response.ok) return response;
  // A proxy on the way answers in a form of its own.
  const { error } = await response.json().catch(() => ({}));
  throw new ServiceError(error ?? { message: `the service answered with status ${response.status}` }, response.status);
}

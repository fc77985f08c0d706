import { signal } from "@preact/signals";
import type { SourceLocation } from "../../src/model/errors.ts";
import type { OPERATIONS, OperationName, ReplyOf, RequestOf } from "../../src/serve/api/operations.ts";

type RouteOf<Name extends OperationName> =
  `${(typeof OPERATIONS)[Name]["method"]} ${(typeof OPERATIONS)[Name]["path"]}`;
/** Such as `GET /tasks/{ref}`, with the name of its operation. */
type Routes = { [Name in OperationName as RouteOf<Name>]: Name };

interface Sending {
  readonly signal?: AbortSignal;
  readonly headers?: Readonly<Record<string, string>>;
  /** In place of JSON. */
  readonly bytes?: Blob;
}

interface Problem {
  readonly message: string;
  readonly suggestion?: string;
  readonly location?: SourceLocation;
}

/** A request failed. `status` is absent where the service gave no answer. */
export class ServiceError extends Error {
  readonly location?: SourceLocation;

  constructor(
    { message, suggestion, location }: Problem,
    readonly status?: number,
  ) {
    super(suggestion ? `${message}; ${suggestion}` : message);
    this.location = location;
  }
}

// The token is kept for the tab's lifetime. Unlike a cookie, it is sent only when this code sends it.
const TOKEN = "arcbroker.token";
const FAREWELL = "arcbroker.farewell";

export const isSignedIn = signal(sessionStorage.getItem(TOKEN) !== null);
/** While the service gives no answer: when it last gave one, if it ever has. */
export const outage = signal<{ readonly since?: number }>();

let serverAheadMs = 0;
let heardAt: number | undefined;

/** In epoch seconds by the server's clock, so that ages are right in a browser whose own is wrong. */
export function now(): number {
  return (Date.now() + serverAheadMs) / 1000;
}

/** Keeps the token if the service accepts it. */
export async function signIn(token: string): Promise<void> {
  await ask("GET /account", {}, { headers: { authorization: `Bearer ${token}` } });
  sessionStorage.setItem(TOKEN, token);
  isSignedIn.value = true;
}

/** Loading the page again leaves nothing of this user's in it. One who has not chosen to leave keeps their place. */
export function signOut(reason = ""): void {
  sessionStorage.clear();
  sessionStorage.setItem(FAREWELL, reason);
  if (reason) location.reload();
  else location.replace(location.pathname);
}

/** Why the last session ended. It is told once. */
export function takeFarewell(): string {
  const reason = sessionStorage.getItem(FAREWELL) ?? "";
  sessionStorage.removeItem(FAREWELL);
  return reason;
}

export async function ask<Route extends keyof Routes>(
  route: Route,
  input: RequestOf<Routes[Route]>,
  sending: Sending = {},
): Promise<ReplyOf<Routes[Route]>> {
  const response = await send(route, input, sending);
  const isJson = response.headers.get("content-type") === "application/json";
  if (response.ok) return isJson ? response.json().catch(() => unanswered(sending)) : (response as never);
  // A proxy on the way answers in a form of its own.
  const { error } = await response.json().catch(() => ({}));
  if (!error && [502, 503].includes(response.status)) return unanswered(sending);
  if (response.status === 401 && sessionStorage.getItem(TOKEN)) signOut("Your token has expired or was revoked.");
  throw new ServiceError(error ?? { message: `the answer had the status ${response.status}` }, response.status);
}

async function send(route: string, input: Readonly<Record<string, unknown>>, sending: Sending): Promise<Response> {
  const [method, template = ""] = route.split(" ");
  const { ref, ...fields } = input;
  const path = template.replace("{ref}", () => encodeURIComponent(String(ref)));
  const isJson = (method === "POST" || method === "PUT") && !sending.bytes;
  const response = await fetch(`v1${path}?${isJson ? "" : queryOf(fields)}`, {
    method,
    headers: {
      authorization: `Bearer ${sessionStorage.getItem(TOKEN)}`,
      ...(isJson && { "content-type": "application/json" }),
      ...sending.headers,
    },
    body: isJson ? JSON.stringify(fields) : sending.bytes,
    signal: sending.signal,
  }).catch(() => unanswered(sending));
  if (response.ok) {
    // The header is cut to whole seconds, so a smaller difference means nothing.
    const aheadMs = Date.parse(response.headers.get("date") ?? "") - Date.now();
    serverAheadMs = Math.abs(aheadMs) > 2000 ? aheadMs : 0;
    heardAt = now();
  }
  return response;
}

function queryOf(fields: Readonly<Record<string, unknown>>): URLSearchParams {
  const pairs = Object.entries(fields).flatMap(([name, value]) =>
    [value ?? []].flat().map((each) => [name, `${each}`]),
  );
  return new URLSearchParams(pairs);
}

function unanswered({ signal }: Sending): never {
  if (signal?.reason?.name === "AbortError") throw signal.reason;
  outage.value ??= { since: heardAt };
  throw new ServiceError({ message: "the service does not answer" });
}

/** The browser itself follows the link, and so streams the file to the disk. */
export async function download<Name extends RequestOf<"ticket">["operation"]>(
  operation: Name,
  input: RequestOf<Name>,
  signal?: AbortSignal,
): Promise<void> {
  const { path } = await ask("POST /tickets", { operation, input }, { signal });
  Object.assign(document.createElement("a"), { href: path, download: "" }).click();
}

import { pause } from "../pacing/pause.ts";
import type { HttpReply, HttpRequest } from "./http.ts";

export interface Patience {
  /** The request may have been carried out, and sending it again does no harm. */
  readonly isRepeatable: boolean;
  /** The most that is waited in all, however long the server asks for. */
  readonly seconds: number;
  /** The statuses by which this server says that it has done nothing. */
  readonly busy?: readonly number[];
  readonly signal?: AbortSignal;
}

const BUSY = [429, 503];
/** For our own service and its peers, whose 503 passes on a site's outage, perhaps after work was done. */
export const WITH_A_BROKER = { isRepeatable: false, seconds: 30, busy: [429] } as const satisfies Patience;
const FAULTS = [500, 502, 504];
const PAUSES_SECONDS = [0.2, 1];
/** dCache says 0 in the last second of a ban. */
const SHORTEST_PAUSE_SECONDS = 0.2;

/** Sends a request again while its server is busy, after the time that it names. Gives the last reply, whatever it is. */
export async function patiently(
  send: () => Promise<HttpReply>,
  { isRepeatable, seconds, busy = BUSY, signal }: Patience,
): Promise<HttpReply> {
  for (let tries = 0, waited = 0; ; tries++) {
    const reply = await send();
    if (!busy.includes(reply.status) && !(isRepeatable && FAULTS.includes(reply.status))) return reply;
    // A limit on the rate will pass, while a fault that lasts is an outage.
    const asked = retryAfterOf(reply) ?? (reply.status === 429 ? 2 ** tries : PAUSES_SECONDS[tries]);
    const next = Math.max(asked ?? Number.POSITIVE_INFINITY, SHORTEST_PAUSE_SECONDS);
    if (waited + next > seconds) return reply;
    await reply.discard();
    await pause(next, signal);
    waited += next;
  }
}

/** In seconds. A date is read by the server's own clock, if it tells that. */
export function retryAfterOf({ headers = {} }: Partial<Pick<HttpReply, "headers">>): number | undefined {
  const text = String(headers["retry-after"] ?? "").trim();
  if (/^\d+$/.test(text)) return Number(text);
  const at = text.endsWith("GMT") ? Date.parse(text) : Number.NaN;
  return Number.isNaN(at) ? undefined : Math.max(0, at - (Date.parse(String(headers.date)) || Date.now())) / 1000;
}

export function changesNothing({ method = "GET", repeatable }: HttpRequest): boolean {
  return method === "GET" || method === "HEAD" || method === "PROPFIND" || repeatable === true;
}

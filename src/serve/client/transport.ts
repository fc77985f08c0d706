import type { Readable } from "node:stream";
import * as v from "valibot";
import { createHttpClient, type HttpReply, statusError } from "../../io/net/http.ts";
import { patiently, WITH_A_BROKER } from "../../io/net/retry.ts";
import { pause } from "../../io/pacing/pause.ts";
import { MEGABYTE } from "../../io/text/quantities.ts";
import { BrokerError, hasCode, type Warn, type Warning } from "../../model/errors.ts";
import { HOUR } from "../../model/time.ts";
import { problemSchema } from "../api/model.ts";
import {
  OPERATIONS,
  type Operation,
  type OperationName,
  PREFIX,
  type ReplyOf,
  type RequestOf,
} from "../api/operations.ts";
import { isErrorCode } from "../api/statuses.ts";
import type { ServerAddress } from "./server.ts";

export interface Sending {
  readonly signal?: AbortSignal;
  /** With one, a request whose reply was lost is sent again. */
  readonly idempotencyKey?: string;
  /** For an operation that takes bytes. Called once for each try. */
  readonly content?: () => Readable;
  /** The longest silence; 0 for no limit. */
  readonly timeoutSeconds?: number;
  /** Hears the reply's warnings in place of the usual listener. */
  readonly warn?: Warn;
}

/** Calls the service's operations, and throws the errors that it reports as they were thrown there. */
export interface Transport {
  call<Name extends OperationName>(name: Name, input: RequestOf<Name>, sending?: Sending): Promise<ReplyOf<Name>>;
  open<Name extends OperationName>(name: Name, input: RequestOf<Name>, sending?: Sending): Promise<Readable>;
  close(): Promise<void>;
}

const MAX_REPLY_BYTES = 500 * MEGABYTE;
const CONNECTIONS = 16;
/** The service answers a submission only once it has passed the inputs on to the sites. */
const WORK_SECONDS = HOUR;
const RETRY_SECONDS = 1;
const TRIES_AFTER_LOST_REPLY = 10;

export function createTransport({ url, token, ca }: ServerAddress, warn: Warn, timeoutSeconds?: number): Transport {
  const client = createHttpClient({ timeoutSeconds, connections: CONNECTIONS, tls: async () => ({ ca }) });

  function sendOnce(operation: Operation, input: object, sending: Sending): Promise<HttpReply> {
    const { method } = operation;
    const { signal, idempotencyKey, content, timeoutSeconds = WORK_SECONDS } = sending;
    const hasBody = method === "POST" || method === "PUT";
    const headers = {
      authorization: `Bearer ${token}`,
      ...(hasBody && { "content-type": content ? "application/octet-stream" : "application/json" }),
      ...(idempotencyKey !== undefined && { "idempotency-key": encodeURIComponent(idempotencyKey) }),
    };
    const body = hasBody ? (content?.() ?? JSON.stringify(input)) : undefined;
    return client.request(url + PREFIX + pathOf(operation, input), { method, headers, body, signal, timeoutSeconds });
  }

  async function send(name: OperationName, input: object, sending: Sending): Promise<HttpReply> {
    const ask = (): Promise<HttpReply> => sendOnce(OPERATIONS[name], input, sending);
    let lostReply: unknown;
    for (let tries = 1; ; tries++) {
      const reply = await patiently(ask, { ...WITH_A_BROKER, signal: sending.signal }).catch((error) => {
        if (hasCode(error, "outcome-unknown")) lostReply = error;
        if (!lostReply || sending.idempotencyKey === undefined || sending.signal?.aborted) throw error;
        if (tries >= TRIES_AFTER_LOST_REPLY) throw lostReply;
      });
      if (reply?.status === 200) return reply;
      if (reply) throw await errorIn(reply, sending.warn ?? warn);
      await pause(RETRY_SECONDS, sending.signal);
    }
  }

  async function errorIn(reply: HttpReply, hear: Warn): Promise<BrokerError> {
    const problem = v.safeParse(problemSchema, await documentIn(reply));
    if (!problem.success) return statusError(reply, url);
    const { code, message, ...details } = problem.output.error;
    for (const warning of problem.output.warnings ?? []) hear(warning);
    return new BrokerError(isErrorCode(code) ? code : "bad-reply", message, details);
  }

  return {
    async call<Name extends OperationName>(name: Name, input: RequestOf<Name>, sending: Sending = {}) {
      const document = await documentIn(await send(name, input, sending));
      if (!isReply<ReplyOf<Name>>(document)) throw new BrokerError("bad-reply", `${url} is not an arcbroker service`);
      for (const warning of document.warnings ?? []) (sending.warn ?? warn)(warning);
      return document;
    },
    open: async (name, input, sending = {}) => (await send(name, input, sending)).stream(),
    close: () => client.close(),
  };
}

/** The service is trusted to act as the user, so its word is taken for the shape, which later releases may extend. */
function isReply<Reply>(document: unknown): document is Reply & { readonly warnings?: readonly Warning[] } {
  return typeof document === "object" && document !== null;
}

async function documentIn(reply: HttpReply): Promise<unknown> {
  const text = await reply.text(MAX_REPLY_BYTES);
  try {
    return JSON.parse(text);
  } catch {
    // Perhaps a proxy's error page, of which only the status matters.
    return undefined;
  }
}

function pathOf({ method, path }: Operation, input: object): string {
  const fields = new Map<string, unknown>(Object.entries(input));
  const filled = path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(String(fields.get(name))));
  const query = new URLSearchParams();
  for (const [name, value] of method === "GET" ? fields : []) {
    if (value === undefined || path.includes(`{${name}}`)) continue;
    for (const item of [value].flat()) query.append(name, String(item));
  }
  return query.size > 0 ? `${filled}?${query}` : filled;
}

import { setMaxListeners } from "node:events";
import { Readable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { ConnectionOptions } from "node:tls";
import type { buildConnector, Dispatcher } from "undici";
import { BrokerError, hasCode, messageOf } from "../../model/errors.ts";
import { formatDuration } from "../../model/format.ts";
import { readBytes } from "../disk/files.ts";
import { type ConnectionAttempts, watchConnectionAttempts } from "./connection-attempts.ts";
import { retryAfterOf } from "./retry.ts";

export interface HttpRequest {
  readonly method?: "GET" | "HEAD" | "POST" | "PUT" | "DELETE" | "PROPFIND" | "MKCOL" | "MOVE";
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array | Readable;
  /** Marks a POST that does no harm when sent twice, so that a lost reply is merely `unreachable`. */
  readonly repeatable?: boolean;
  /** The server is known to send no body in reply to HEAD, so the connection need not be closed after one. */
  readonly keepsConnection?: boolean;
  /** Replaces the client's limit on silence for this request. */
  readonly timeoutSeconds?: number;
  readonly signal?: AbortSignal;
}

/** Call exactly one of the methods, or the connection stays busy. */
export interface HttpReply {
  readonly status: number;
  /** The reason phrase, which is where A-REX explains its errors. */
  readonly reason: string;
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  bytes(maxBytes: number): Promise<Buffer>;
  text(maxBytes: number): Promise<string>;
  stream(): Readable;
  discard(): Promise<void>;
}

export interface HttpClient {
  /**
   * Resolves whatever the status, and follows no redirect. Rejects with the signal's reason, or with a `BrokerError`:
   * `outcome-unknown` for a POST that may have arrived, `credentials` if TLS refused ours, otherwise `unreachable`.
   */
  request(url: string | URL, request?: HttpRequest): Promise<HttpReply>;
  /** Ends all connections and any request under way. Idle connections do not keep the process alive. */
  close(): Promise<void>;
}

export interface HttpOptions {
  /** The longest silence, not the longest request. */
  readonly timeoutSeconds?: number;
  /** Per host; further requests wait. */
  readonly connections?: number;
  /** Called once, before the first HTTPS connection. */
  readonly tls?: () => Promise<ConnectionOptions>;
}

export const DEFAULT_TIMEOUT_SECONDS = 20;
const DEFAULT_CONNECTIONS = 6;

export function createHttpClient(options: HttpOptions = {}): HttpClient {
  const attempts = watchConnectionAttempts();
  let agent: Promise<Dispatcher> | undefined;
  return {
    async request(url, request = {}) {
      agent ??= createAgent(options, attempts);
      const timeoutSeconds = request.timeoutSeconds ?? options.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS;
      // One signal may cover hundreds of requests, which Node would report as a leak.
      if (request.signal) setMaxListeners(0, request.signal);
      // undici frees a connection one turn after its reply, and until then would pay for another handshake.
      await nextTurn();
      const address = new URL(url);
      return attempts.waitFor(address.host, send(await agent, address, { ...request, timeoutSeconds }));
    },
    async close() {
      await (await agent)?.destroy();
    },
  };
}

/** Throws unless the status is 2xx. `service` names the other end in the message. */
export async function expectSuccess(reply: HttpReply, service: string): Promise<HttpReply> {
  if (reply.status >= 200 && reply.status < 300) return reply;
  await reply.discard();
  throw statusError(reply, service);
}

export function statusError(
  reply: Pick<HttpReply, "status" | "reason"> & Partial<HttpReply>,
  service: string,
): BrokerError {
  const { status, reason } = reply;
  const waitSeconds = retryAfterOf(reply);
  const message =
    `${service} answered ${status} ${reason}`.trim() +
    (waitSeconds ? `, and asks us to wait ${formatDuration(waitSeconds)}` : "");
  if (status === 401 || status === 403) return new BrokerError("credentials", message);
  if (status === 404) return new BrokerError("not-found", message);
  return new BrokerError([429, 502, 503, 504].includes(status) ? "unreachable" : "refused", message);
}

async function createAgent(options: HttpOptions, attempts: ConnectionAttempts): Promise<Dispatcher> {
  // In the bundle, a CommonJS package that is imported dynamically has only its default export.
  const { Agent, buildConnector } = (await import("undici")).default;
  const timeout = (options.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS) * 1000;
  const plain = buildConnector({ timeout });
  let secure: Promise<buildConnector.connector> | undefined;
  const connectorFor = async (protocol: string): Promise<buildConnector.connector> => {
    if (protocol !== "https:" || !options.tls) return plain;
    secure ??= options.tls().then((tls) => buildConnector({ ...tls, timeout }));
    return secure;
  };

  return new Agent({
    connections: options.connections ?? DEFAULT_CONNECTIONS,
    // Only here is it certain that a failed request was never sent.
    connect(address, done) {
      const host = address.host ?? address.hostname;
      const fail = (error: unknown): void => done(connectionError(error, host), null);
      const attempt = (connect: buildConnector.connector, mayRepeat: boolean): void =>
        attempts.start(host, (ended) =>
          connect(address, (error, socket) => {
            ended();
            if (!error) done(null, socket);
            // A busy A-REX now and then garbles a handshake, which is no sign that it is down.
            else if (mayRepeat && hasCode(error, "ERR_SSL_UNEXPECTED_MESSAGE")) attempt(connect, false);
            else fail(error);
          }),
        );
      connectorFor(address.protocol)
        .then((connect) => attempt(connect, true))
        .catch(fail);
    },
  });
}

async function send(
  agent: Dispatcher,
  url: URL,
  request: HttpRequest & { timeoutSeconds: number },
): Promise<HttpReply> {
  const { method = "GET", headers, body, signal, timeoutSeconds } = request;
  const explain = (error: unknown): unknown => {
    if (signal?.aborted) return signal.reason;
    if (error instanceof BrokerError) return error;
    const silent = hasCode(error, "UND_ERR_HEADERS_TIMEOUT", "UND_ERR_BODY_TIMEOUT");
    const problem = silent ? `was silent for ${formatDuration(timeoutSeconds)}` : `broke off: ${messageOf(error)}`;
    const code = method === "POST" && !request.repeatable ? "outcome-unknown" : "unreachable";
    return certificateRefusal(error, url.host) ?? new BrokerError(code, `${url.host} ${problem}`, { cause: error });
  };
  const replying = agent.request({
    origin: url.origin,
    path: url.pathname + url.search,
    method,
    headers,
    body,
    signal,
    reset: method === "HEAD" && request.keepsConnection ? false : undefined,
    headersTimeout: timeoutSeconds * 1000,
    bodyTimeout: timeoutSeconds * 1000,
  });
  const reply = await untilAborted(replying, signal).catch((error) => Promise.reject(explain(error)));

  return {
    status: reply.statusCode,
    reason: reply.statusText,
    headers: reply.headers,
    ...readersOf(reply.body, url.host, explain, () => void reply.body.dump({ limit: 0 })),
    discard: () => reply.body.dump(),
  };
}

/** `drop` frees the connection of a body that is streamed no further. */
export function readersOf(
  body: Readable,
  host: string,
  explain: (error: unknown) => unknown,
  drop: () => void,
): Pick<HttpReply, "bytes" | "text" | "stream"> {
  async function* chunks(): AsyncGenerator<Uint8Array> {
    try {
      yield* body;
    } catch (error) {
      throw explain(error);
    }
  }
  const bytes = (maxBytes: number): Promise<Buffer> => readBytes(chunks(), maxBytes, `the reply of ${host}`);
  return {
    bytes,
    text: async (maxBytes) => new TextDecoder().decode(await bytes(maxBytes)),
    stream: () => Readable.from(chunks(), { objectMode: false }).once("close", drop),
  };
}

/** undici heeds a signal only once it has a connection, which a silent host never gives. */
export function untilAborted<Value>(work: Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

export function connectionError(error: unknown, host: string): BrokerError {
  if (error instanceof BrokerError) return error;
  // A host with several addresses fails with one error for each, and no message of its own.
  const reason = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  return (
    certificateRefusal(error, host) ??
    new BrokerError("unreachable", `cannot connect to ${host}: ${reason}`, { cause: error })
  );
}

/** Under TLS 1.3 the refusal comes after the handshake, as if it were the reply to the first request. */
export function certificateRefusal(error: unknown, host: string): BrokerError | undefined {
  const alert = /alert (unknown ca|bad certificate|(unsupported )?certificate ?\w*)/.exec(messageOf(error))?.[1];
  if (!alert) return undefined;
  return new BrokerError("credentials", `${host} refused our certificate (${alert})`, { cause: error });
}

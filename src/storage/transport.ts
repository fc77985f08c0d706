import { type ClientRequest, Agent as HttpAgent, request as httpRequest, type IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import {
  certificateRefusal,
  connectionError,
  DEFAULT_TIMEOUT_SECONDS,
  type HttpClient,
  type HttpOptions,
  type HttpReply,
  type HttpRequest,
  readersOf,
} from "../io/net/http.ts";
import { BrokerError, messageOf } from "../model/errors.ts";
import { formatDuration } from "../model/format.ts";
import { BatchingAgent } from "./batching-agent.ts";

/** How long a large body waits for the server's consent, which old servers never give. */
const CONSENT_WAIT_MS = 5000;

/**
 * An `HttpClient` on Node's own, for two things that undici cannot do. It capitalises the names of headers, without
 * which xrootd 5.5 stores an empty file and calls that success. And it asks before it sends a streamed body, so that a
 * server can redirect or refuse it first.
 */
export function createStorageTransport(options: HttpOptions): HttpClient {
  const plain = new HttpAgent({ keepAlive: true });
  let secure: Promise<HttpAgent> | undefined;
  async function agentFor({ protocol }: URL): Promise<HttpAgent> {
    if (protocol === "http:") return plain;
    secure ??= (async () => new BatchingAgent({ ...(await options.tls?.()), keepAlive: true }))();
    return secure;
  }
  return {
    async request(address, request = {}) {
      const url = new URL(address);
      const timeoutSeconds = request.timeoutSeconds ?? options.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS;
      return send(url, await agentFor(url), { ...request, timeoutSeconds });
    },
    async close() {
      plain.destroy();
      (await secure?.catch(() => undefined))?.destroy();
    },
  };
}

async function send(url: URL, agent: HttpAgent, request: HttpRequest & { timeoutSeconds: number }): Promise<HttpReply> {
  const { method, body, signal, timeoutSeconds } = request;
  const given = Object.entries({ ...request.headers, ...(body instanceof Readable && { expect: "100-continue" }) });
  const headers = Object.fromEntries(given.map(([name, value]) => [capitalised(name), value]));
  // xrootd's `100 Continue` says `Connection: Close` and does not mean it, which the strict parser holds against it.
  const leniency = { insecureHTTPParser: body instanceof Readable };
  const outgoing = httpRequest(url, { agent, method, headers, signal, timeout: timeoutSeconds * 1000, ...leniency });
  let silence: BrokerError | undefined;
  outgoing.once("timeout", () => {
    silence = new BrokerError("unreachable", `${url.host} was silent for ${formatDuration(timeoutSeconds)}`);
    outgoing.destroy(silence);
  });
  const explain = (error: unknown, hasReplied: boolean): unknown => {
    if (signal?.aborted) return signal.reason;
    if (silence || error instanceof BrokerError) return silence ?? error;
    if (!hasReplied && !outgoing.socket?.bytesWritten) return connectionError(error, url.host);
    const message = `${url.host} broke off: ${messageOf(error)}`;
    return certificateRefusal(error, url.host) ?? new BrokerError("unreachable", message, { cause: error });
  };

  const incoming = await new Promise<IncomingMessage>((resolve, reject) => {
    outgoing.once("response", resolve).on("error", (error) => reject(explain(error, false)));
    if (body instanceof Readable) sendOnConsent(outgoing, body);
    else outgoing.end(body);
  });
  // With its body unsent, a request can only be broken off.
  incoming.once("close", () => outgoing.writableEnded || outgoing.destroy());

  const readers = readersOf(
    incoming,
    url.host,
    (error) => explain(error, true),
    () => incoming.destroy(),
  );
  return {
    status: incoming.statusCode ?? 0,
    reason: incoming.statusMessage ?? "",
    headers: incoming.headers,
    ...readers,
    discard: () => readers.bytes(64 * 1024).then(ignore, ignore),
  };
}

function sendOnConsent(outgoing: ClientRequest, body: Readable): void {
  const timer = setTimeout(begin, CONSENT_WAIT_MS);
  function begin(): void {
    clearTimeout(timer);
    outgoing.off("continue", begin);
    body.pipe(outgoing);
  }
  const end = (): void => {
    clearTimeout(timer);
    body.destroy();
  };
  body.on("error", (error) => outgoing.destroy(error));
  outgoing.on("continue", begin).once("response", end).once("close", end);
}

function capitalised(name: string): string {
  return name.replace(/\b[a-z]/g, (letter) => letter.toUpperCase());
}

function ignore(): void {}

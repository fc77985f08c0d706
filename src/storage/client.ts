import { createGridClient, type GridClientOptions } from "../credentials/grid-client.ts";
import { claimsOf, namesHost } from "../credentials/token.ts";
import type { HttpReply, HttpRequest } from "../io/net/http.ts";
import { changesNothing, patiently } from "../io/net/retry.ts";
import { BrokerError } from "../model/errors.ts";
import { MINUTE } from "../model/time.ts";
import { createStorageTransport } from "./transport.ts";

export interface StorageClient {
  /** Follows redirects, waits for a busy server, and calls `prepare` for each request that it sends. */
  request(url: URL, prepare: () => HttpRequest | Promise<HttpRequest>): Promise<HttpReply>;
  /** Those of the token that concern storage. */
  readonly scopes: readonly string[];
  close(): Promise<void>;
}

const PATIENCE_SECONDS = 5 * MINUTE;
const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 307, 308];

/**
 * A token goes only to the host that the user named, and to those that its audience names. A proxy is safe to show to
 * anyone. dCache's doors redirect to plain HTTP, so that is followed, and carries neither.
 */
export function createStorageClient(options: GridClientOptions & { readonly signal?: AbortSignal }): StorageClient {
  const { credentials, signal } = options;
  const trusted = createGridClient({ ...options, createClient: createStorageTransport });
  const { proxy, token = "" } = credentials;
  const foreign = createGridClient({ ...options, credentials: { proxy }, createClient: createStorageTransport });

  return {
    scopes: claimsOf(token).scopes.filter((scope) => scope.startsWith("storage.")),
    async request(first, prepare) {
      for (let url = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
        const client = url.hostname === first.hostname || namesHost(claimsOf(token), url.hostname) ? trusted : foreign;
        const request = { signal, ...(await prepare()) };
        const prepared = [request];
        const send = async () => client.request(url, prepared.pop() ?? { signal, ...(await prepare()) });
        const reply = await patiently(send, {
          isRepeatable: changesNothing(request),
          seconds: PATIENCE_SECONDS,
          signal: request.signal,
        });
        if (client === foreign && token && [401, 403].includes(reply.status)) await refuse(reply, first, url);
        const isRedirect = REDIRECTS.includes(reply.status) || (reply.status === 303 && request.method === "GET");
        if (!isRedirect) return reply;
        await reply.discard();
        url = redirectTarget(reply, url);
      }
      throw new BrokerError("bad-reply", `${first.host} redirected more than ${MAX_REDIRECTS} times`);
    },
    close: async () => void (await Promise.all([trusted.close(), foreign.close()])),
  };
}

function redirectTarget({ headers: { location } }: HttpReply, from: URL): URL {
  const to = typeof location === "string" ? URL.parse(location, from.href) : null;
  if (to && /^https?:$/.test(to.protocol)) return to;
  throw new BrokerError("bad-reply", `${from.host} redirected to something that is no HTTP address`);
}

async function refuse(reply: HttpReply, first: URL, url: URL): Promise<never> {
  await reply.discard();
  throw new BrokerError("credentials", `${first.host} redirected to ${url.host}, which answered ${reply.status}`, {
    suggestion: "a token is not passed on to another host: name that host yourself, or use a proxy",
  });
}

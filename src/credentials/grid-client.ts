import { Readable } from "node:stream";
import type { ConnectionOptions, DetailedPeerCertificate, SecureContext } from "node:tls";
import {
  createHttpClient,
  type HttpClient,
  type HttpOptions,
  type HttpReply,
  type HttpRequest,
  untilAborted,
} from "../io/net/http.ts";
import { hidingSecrets, secretsIn } from "../io/net/secrets.ts";
import { BrokerError, formatProblem, hasCode, messageOf, type Warn } from "../model/errors.ts";
import { type Clock, type EpochSeconds, MINUTE, systemClock } from "../model/time.ts";
import { MAKE_A_PROXY, proxyProblem, tokenProblem } from "./identity.ts";
import { createRevocationCheck, ExpiredList } from "./revocation.ts";
import { currentOf, type RenewableCredentials } from "./token-source.ts";
import { readAuthorities, type Trust } from "./trust.ts";

export interface GridClientOptions {
  readonly credentials: RenewableCredentials;
  readonly trust: Trust;
  readonly timeoutSeconds?: number;
  /** Hears, once for each site, that the proxy goes alone because the token is of no use there. */
  readonly warn?: Warn;
  readonly now?: Clock;
  /** As Node's `ecdhCurve`. TLS 1.3 takes one more round trip at a server that does not accept the first. */
  readonly curves?: string;
  readonly createClient?: (options: HttpOptions) => HttpClient;
}

const TOKENS_IN_QUERY = ["authz", "access_token"];
const HUNG_UP = ["UND_ERR_SOCKET", "ECONNRESET", "EPIPE"];
const UNKNOWN_ISSUER = [
  "UNABLE_TO_GET_ISSUER_CERT",
  "UNABLE_TO_GET_ISSUER_CERT_LOCALLY",
  "UNABLE_TO_VERIFY_LEAF_SIGNATURE",
  "SELF_SIGNED_CERT_IN_CHAIN",
  "DEPTH_ZERO_SELF_SIGNED_CERT",
];

/** An HTTP client that verifies sites and shows them our credentials. It reads nothing before its first request. */
export function createGridClient(options: GridClientOptions): HttpClient {
  const { credentials, trust, timeoutSeconds, warn, now = systemClock, createClient = createHttpClient } = options;
  const client = createClient({ timeoutSeconds, tls: () => tlsOptions(options, now) });
  const warnedAbout = new Set<string>();
  const answered = new Set<string>();

  async function authorization({ protocol, hostname }: URL): Promise<Record<string, string>> {
    if (protocol !== "https:") return {};
    const { token, proxy } = await currentOf(credentials);
    if (!token) return {};
    const problem = tokenProblem(token, hostname, now());
    if (!problem) return { authorization: `Bearer ${token}` };
    if (proxy && !warnedAbout.has(hostname)) warn?.({ code: "token-withheld", message: formatProblem(problem) });
    warnedAbout.add(hostname);
    return {};
  }

  /** By authority. An outcome stands for a minute, so that a server which is down is not asked for each request. */
  const fetches = new Map<string, { readonly at: EpochSeconds; readonly done: Promise<void> }>();

  /** Each authority of a chain may need a new revocation list. */
  async function send(url: URL, request: HttpRequest, renewed: readonly string[] = []): Promise<HttpReply> {
    try {
      return await client.request(url, request);
    } catch (error) {
      if (!(error instanceof ExpiredList) || trust.kind !== "grid" || !trust.fetchedLists) throw error;
      const key = error.authority.toString("base64");
      if (renewed.includes(key)) throw error;
      const { fetchList } = await import("./fetch-list.ts");
      const last = fetches.get(key);
      const fetching =
        last && now() - last.at < MINUTE
          ? last
          : { at: now(), done: fetchList(error, trust.directory, trust.fetchedLists, now()) };
      fetches.set(key, fetching);
      await untilAborted(fetching.done, request.signal);
      // A stream cannot be sent twice, but whoever sends one tries again.
      if (request.body instanceof Readable) throw new BrokerError("unreachable", error.message);
      return send(url, request, [...renewed, key]);
    }
  }

  return {
    async request(address, request = {}) {
      const url = new URL(address);
      const headers = { ...(await authorization(url)), ...request.headers };
      try {
        const reply = await send(url, { ...request, headers });
        answered.add(url.host);
        return hidingSecrets(reply, [
          ...secretsIn(headers.authorization),
          ...TOKENS_IN_QUERY.map((name) => url.searchParams.get(name)),
        ]);
      } catch (error) {
        if (!(error instanceof BrokerError)) throw error;
        if (isFromUnknownAuthority(error)) throw unknownAuthority(url.host, trust, error);
        if (!credentials.proxy || answered.has(url.host) || !hasCode(error.cause, ...HUNG_UP)) throw error;
        // A-REX sends no alert, so its refusal cannot be told from a broken connection.
        const suggestion = "if this persists, the site probably does not trust the proxy or its authority";
        throw new BrokerError(error.code, error.message, { cause: error.cause, suggestion });
      }
    },
    close: client.close,
  };
}

export function isFromUnknownAuthority(error: unknown): boolean {
  return error instanceof BrokerError && hasCode(error.cause, ...UNKNOWN_ISSUER);
}

async function tlsOptions(
  { credentials: { proxy }, trust, curves }: GridClientOptions,
  now: Clock,
): Promise<ConnectionOptions> {
  const tls = await import("node:tls");
  const authorities = trust.kind === "grid" ? readAuthorities(trust.directory) : undefined;
  // A site would end the handshake over an expired proxy, although a token, or nothing at all, may be enough.
  const shown = proxy && !proxyProblem(proxy, now()) ? proxy : undefined;
  // Directories file each authority under two hashes, and parsing is what takes the time.
  const ca = authorities && [...new Set(authorities.map(({ pem }) => pem))];
  const checkRevocation = createRevocationCheck(
    authorities ?? [],
    trust.kind === "grid" ? trust.fetchedLists : undefined,
  );
  return {
    secureContext: explainingBadProxy(() =>
      tls.createSecureContext({ ca, cert: shown, key: shown, ecdhCurve: curves }),
    ),
    rejectUnauthorized: trust.kind !== "insecure",
    checkServerIdentity(hostname, certificate) {
      try {
        // Node passes the whole chain, although its types promise only the leaf.
        checkRevocation(hostname, certificate as DetailedPeerCertificate, now());
      } catch (error) {
        if (error instanceof BrokerError) return error;
        throw error;
      }
      return tls.checkServerIdentity(hostname, certificate);
    },
  };
}

function explainingBadProxy(create: () => SecureContext): SecureContext {
  try {
    return create();
  } catch (cause) {
    const message = `the proxy cannot be used: ${messageOf(cause)}`;
    throw new BrokerError("credentials", message, { cause, suggestion: MAKE_A_PROXY });
  }
}

function unknownAuthority(host: string, trust: Trust, cause: unknown): BrokerError {
  const [place, suggestion] =
    trust.kind === "grid"
      ? [`in ${trust.directory}`, "install its CA there, set X509_CERT_DIR, or use --systemca"]
      : ["that the system trusts", "use --gridca"];
  return new BrokerError("unreachable", `the certificate of ${host} is from no authority ${place}`, {
    cause,
    suggestion,
  });
}

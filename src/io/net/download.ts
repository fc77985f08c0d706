import { BrokerError } from "../../model/errors.ts";
import { createHttpClient, type HttpClient, type HttpReply, statusError } from "./http.ts";
import { hidingSecrets, secretsIn } from "./secrets.ts";

export interface DownloadOptions {
  readonly maxBytes: number;
  /** The longest silence. It also bounds how long a connection attempt outlives the signal. */
  readonly timeoutSeconds: number;
  /** Sent only to the origin first asked, as they may hold a password. */
  readonly headers?: Readonly<Record<string, string>>;
  /** In place of one that trusts the system's authorities alone. It is closed afterwards. */
  readonly client?: HttpClient;
  readonly signal?: AbortSignal;
}

const MAX_EXPLANATION_BYTES = 64 * 1024;
const MAX_EXPLANATION_LENGTH = 300;
const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

export function isWebAddress(text: string): boolean {
  return /^https?:\/\//i.test(text) && URL.canParse(text);
}

/** Fetches one document from an ordinary web server, without grid credentials. Follows redirects. */
export async function download(address: string, options: DownloadOptions): Promise<Buffer> {
  const { maxBytes, timeoutSeconds, signal, client = createHttpClient({ timeoutSeconds }) } = options;
  const first = new URL(address);
  try {
    for (let url = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const headers = url.origin === first.origin ? options.headers : undefined;
      const reply = hidingSecrets(await client.request(url, { headers, signal }), secretsIn(headers?.authorization));
      const { location } = reply.headers;
      if (!REDIRECTS.includes(reply.status) || typeof location !== "string") {
        if (reply.status >= 200 && reply.status < 300) return await reply.bytes(maxBytes);
        const { code, message } = statusError(reply, url.origin + url.pathname);
        throw new BrokerError(code, [message, await explanationIn(reply)].filter(Boolean).join(": "));
      }
      await reply.discard();
      url = redirectTarget(location, url);
    }
    throw new BrokerError("bad-reply", `${first.host} redirected more than ${MAX_REDIRECTS} times`);
  } finally {
    await client.close();
  }
}

/** What a server says of its failure in plain text, or as JSON's `error`. A web page says nothing that the status does not. */
async function explanationIn(reply: HttpReply): Promise<string> {
  const text = (await reply.text(MAX_EXPLANATION_BYTES).catch(() => "")).trim();
  const said = /"error": ?"((?:[^"\\]|\\.)*)"/.exec(text)?.[1]?.replace(/\\(["\\])/g, "$1") ?? text;
  return said.startsWith("<") || said === reply.reason
    ? ""
    : said.replace(/[\s\p{Cc}]+/gu, " ").slice(0, MAX_EXPLANATION_LENGTH);
}

function redirectTarget(location: string, from: URL): URL {
  const to = URL.canParse(location, from.href) ? new URL(location, from) : undefined;
  if (to && (to.protocol === "https:" || to.protocol === from.protocol)) return to;
  throw new BrokerError(
    "bad-reply",
    `${from.host} redirected to ${location.split("?")[0]}, which is malformed or less secure`,
  );
}

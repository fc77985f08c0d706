import { unlessMissing } from "../../io/disk/files.ts";
import { type HttpClient, type HttpReply, type HttpRequest, statusError } from "../../io/net/http.ts";
import { changesNothing, patiently } from "../../io/net/retry.ts";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import { elementsAt, parseXml, textAt, type XmlElement } from "../../io/text/xml.ts";
import { chunksOf } from "../../model/collections.ts";
import { BrokerError, type Failure, hasCode, messageOf } from "../../model/errors.ts";
import type { Credentials } from "../../model/identity.ts";
import { rejectIfForbidden } from "./refusal.ts";

/** Keeps a request far below A-REX's limit of 1 MiB, and its silence while it works below any timeout. */
const IDS_PER_REQUEST = 500;
/** So that the site works on one while we read the reply to another. */
const BULK_REQUESTS_AT_ONCE = 2;
const MAX_REPLY_BYTES = 256 * 1024 * 1024;
/** Other sites may be waiting for the same round. */
const PATIENCE_SECONDS = 20;
const WEB_PAGE = /^\s*<(!doctype )?html/i;

/** How long A-REX may think about a request for many jobs, as ARC's own client allows. */
export const BULK_TIMEOUT_SECONDS = 60;

interface RestRequest extends HttpRequest {
  /** ARC 6 and 7 both serve 1.0, so asking for versions would waste a round trip. */
  readonly version?: "1.0" | "1.1";
}

export type BulkAction = "info" | "status" | "kill" | "clean" | "restart" | "delegations";

export interface RestApi {
  readonly host: string;
  /** Resolves only to a successful reply. */
  send(path: string, request?: RestRequest): Promise<HttpReply>;
  text(path: string, request?: RestRequest): Promise<string>;
  xml(path: string, request?: RestRequest): Promise<XmlElement | undefined>;
  /** What `read` makes of each job's entry, by its ID. Only that is kept, as the entries of thousands are large. */
  bulk<Value>(
    action: BulkAction,
    ids: readonly string[],
    read: (entry: XmlElement) => Value,
    signal?: AbortSignal,
  ): Promise<Map<string, Value>>;
  /** One of A-REX's own files about a job, which are always current. Absent if the job or the file is. */
  diagnose(id: string, item: string, signal?: AbortSignal): Promise<string | undefined>;
}

/** `checkCredentials` runs before each request, as they may expire while the site is in use. */
export function createRestApi(
  endpoint: string,
  client: HttpClient,
  checkCredentials: () => Promise<Credentials>,
): RestApi {
  const host = new URL(endpoint).hostname;

  async function send(path: string, { version = "1.0", ...request }: RestRequest = {}): Promise<HttpReply> {
    const { token } = await checkCredentials();
    // Without this header A-REX answers in HTML.
    const headers = { accept: "application/xml", ...request.headers };
    const isStreamed = typeof request.body === "object" && !(request.body instanceof Uint8Array);
    const ask = (): Promise<HttpReply> =>
      client.request(`${endpoint}/rest/${version}/${path}`, { ...request, headers, keepsConnection: true });
    const isRepeatable = changesNothing(request);
    // One connection that breaks is no sign that the site is down.
    const askTwice = () => ask().catch((error) => (isRepeatable && brokeOff(error) ? ask() : Promise.reject(error)));
    const reply = await patiently(askTwice, {
      isRepeatable,
      seconds: isStreamed ? 0 : PATIENCE_SECONDS,
      signal: request.signal,
    });
    if (reply.status >= 200 && reply.status < 300) return reply;
    await rejectIfForbidden(reply, host, { ...request, path, token });
    await reply.discard();
    throw explainStatus(reply, path, request, host);
  }

  async function text(path: string, request?: RestRequest): Promise<string> {
    const body = await (await send(path, request)).text(MAX_REPLY_BYTES);
    // A gateway's notice of maintenance must not pass for a job's state, or for the reason why it failed.
    if (WEB_PAGE.test(body)) throw new BrokerError("bad-reply", `${host} answered with a web page`);
    return body;
  }

  const xml: RestApi["xml"] = async (path, request) => parseReply(await text(path, request), host);

  return {
    host,
    send,
    text,
    xml,
    async bulk<Value>(
      action: BulkAction,
      ids: readonly string[],
      read: (entry: XmlElement) => Value,
      signal?: AbortSignal,
    ) {
      const entries = new Map<string, Value>();
      const ask = async (chunk: readonly string[]): Promise<void> => {
        const reply = await xml(`jobs?action=${action}`, {
          method: "POST",
          // With any other type, even this one with a charset, A-REX finds no jobs in the request.
          headers: { "content-type": "application/xml" },
          body: `<jobs>${chunk.map((id) => `<job><id>${id}</id></job>`).join("")}</jobs>`,
          repeatable: action !== "restart",
          timeoutSeconds: BULK_TIMEOUT_SECONDS,
          signal,
        });
        for (const entry of elementsAt(reply, "job")) entries.set(textAt(entry, "id") ?? "", read(entry));
        // Taking silence for "no such job" would let a broken reply pass for lost jobs.
        const missing = chunk.find((id) => !entries.has(id));
        if (missing) throw new BrokerError("bad-reply", `${host} left job ${missing} out of its reply`);
      };
      await mapInParallel(chunksOf([...new Set(ids)], IDS_PER_REQUEST), ask, BULK_REQUESTS_AT_ONCE);
      return entries;
    },
    diagnose: (id, item, signal) => unlessMissing(text(`jobs/${id}/diagnose/${item}`, { signal })),
  };
}

/** A successful reply can still hold a failure for each job. */
export function entryFailure(entry: XmlElement | undefined, host: string): Failure | undefined {
  const status = Number(textAt(entry, "status-code"));
  if (status >= 200 && status < 300) return undefined;
  const reason = textAt(entry, "reason") ?? "no reason given";
  return { code: status === 404 ? "not-found" : "refused", message: `${host}: ${reason}` };
}

export function parseReply(text: string, host: string): XmlElement | undefined {
  try {
    return text.trim() ? parseXml(text) : undefined;
  } catch (cause) {
    if (!hasCode(cause, "invalid-input", "limit-exceeded")) throw cause;
    throw new BrokerError("bad-reply", `${host} sent an unreadable reply: ${messageOf(cause)}`, { cause });
  }
}

function brokeOff(error: unknown): boolean {
  return error instanceof BrokerError && hasCode(error.cause, "UND_ERR_SOCKET", "ECONNRESET");
}

function explainStatus(reply: HttpReply, path: string, request: HttpRequest, host: string): BrokerError {
  const error = statusError(reply, host);
  if (error.code === "credentials" || /can't be assigned configuration|not authori[sz]ed/i.test(reply.reason)) {
    return new BrokerError("credentials", `${host} does not admit this identity (${reply.status} ${reply.reason})`, {
      suggestion: "check the VO of the proxy or token",
    });
  }
  // A gateway in front of A-REX may have passed the request on before it gave up.
  const mayHaveArrived = (reply.status === 502 || reply.status === 504) && !changesNothing(request);
  if (mayHaveArrived) return new BrokerError("outcome-unknown", error.message);
  // A-REX refuses new jobs and delegations with a 500. For a job that it has taken, that is a fault which may pass.
  return reply.status === 500 && path.startsWith("jobs/") ? new BrokerError("bad-reply", error.message) : error;
}

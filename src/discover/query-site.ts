import type { AskOptions } from "../io/net/gather.ts";
import { expectSuccess, type HttpClient } from "../io/net/http.ts";
import { BrokerError, type ErrorCode, type Failure, failureOf, hasCode, type Warning } from "../model/errors.ts";
import type { QueryOptions } from "../model/sources.ts";
import type { Target } from "../model/target.ts";
import type { Clock } from "../model/time.ts";
import type { InformationEndpoint } from "./addresses.ts";
import { cleanQueue, type PublishedQueue, STALE_AFTER_SECONDS } from "./cleaning/clean.ts";
import { printable } from "./cleaning/fields.ts";
import { readDocument, readEntries } from "./documents.ts";

export interface SiteQueryContext {
  readonly now: Clock;
  readonly deadlineSeconds: number;
  gridClient(): Promise<HttpClient> | HttpClient;
}

const MAX_DOCUMENT_BYTES = 32 * 1024 * 1024;
/** How long an answer waits for one from a better interface. */
const GRACE_MS = 1000;
const LDAP_FILTERS = {
  // A site may hold 100,000 job entries.
  ldapglue2: "(&(!(GLUE2GroupID=ComputingActivities))(!(objectClass=GLUE2ComputingActivity)))",
  ldapng: "(|(objectClass=nordugrid-cluster)(objectClass=nordugrid-queue))",
};
/** When the interfaces fail in different ways, the first of these is what the user can act on. */
const TELLING_CODES: readonly ErrorCode[] = ["unsupported", "credentials", "refused", "limit-exceeded", "bad-reply"];

interface Attempt {
  readonly url: string;
  readonly warnings: Warning[];
  targets?: readonly Target[];
  failure?: Failure;
}

/** Asks one site through all its `endpoints` at once, best first, and stops as soon as it has a good answer. */
export async function querySite(
  endpoints: readonly InformationEndpoint[],
  context: SiteQueryContext,
  { signal, warn, explainSilence }: AskOptions,
): Promise<readonly Target[]> {
  const finished = new AbortController();
  const attempts: Attempt[] = [];
  let grace: NodeJS.Timeout | undefined;
  await new Promise<void>((resolve, reject) => {
    const review = (): void => {
      const best = attempts.find((attempt) => isPending(attempt) || isGood(attempt));
      if (!best || isGood(best)) resolve();
      else if (attempts.some(isGood)) grace ??= setTimeout(resolve, GRACE_MS);
      else if (attempts.some(({ targets }) => targets)) grace ??= setTimeout(resolve, 2 * GRACE_MS);
      else if (attempts.some(({ failure }) => failure)) explainSilence(combinedFailure(attempts));
    };
    const stop = AbortSignal.any([signal, finished.signal]);
    for (const endpoint of endpoints) {
      const attempt: Attempt = { url: endpoint.url, warnings: [] };
      attempts.push(attempt);
      queryEndpoint(endpoint, context, { signal: stop, warn: (warning) => attempt.warnings.push(warning) })
        .then(
          (targets) => Object.assign(attempt, { targets }),
          (error) => Object.assign(attempt, { failure: failureOf(error) }),
        )
        .then(() => stop.aborted || review(), reject);
    }
    signal.addEventListener("abort", () => reject(signal.reason));
  }).finally(() => {
    clearTimeout(grace);
    if (attempts.some(isPending)) finished.abort();
  });

  const chosen = attempts.find(isGood) ?? attempts.find(({ targets }) => targets);
  // Only the NorduGrid schema would go on guessing at a REST endpoint that GLUE2 has just denied.
  const isDenied = attempts.some(({ failure }) => failure?.code === "unsupported") && chosen !== attempts[0];
  if (!chosen?.targets || isDenied) {
    const { code, message } = combinedFailure(attempts);
    throw new BrokerError(code, message);
  }
  for (const warning of chosen.warnings) warn(warning);
  return chosen.targets;
}

function isPending({ targets, failure }: Attempt): boolean {
  return !targets && !failure;
}

/** Whole and recent. A site's LDAP server can go on serving a copy that nothing updates. */
function isGood({ targets, warnings }: Attempt): boolean {
  const isRecent = ({ fetchedAt, publishedAt }: Target) => fetchedAt - publishedAt <= STALE_AFTER_SECONDS;
  return warnings.length === 0 && targets !== undefined && targets.some(isRecent);
}

function combinedFailure(attempts: readonly Attempt[]): Failure {
  const failed = attempts.flatMap(({ url, failure }) => (failure ? [{ url, ...failure }] : []));
  const lines = failed.map(({ url, message }) => printable(attempts.length > 1 ? `${url}: ${message}` : message));
  const code = TELLING_CODES.find((telling) => failed.some(({ code }) => code === telling)) ?? "unreachable";
  return { code, message: lines.join("; ") };
}

async function queryEndpoint(
  { interface: kind, url }: InformationEndpoint,
  context: SiteQueryContext,
  options: QueryOptions,
): Promise<Target[]> {
  const queues = await (kind === "arcrest" ? queryRest(url, context, options) : queryLdap(url, kind, options));
  if (queues.length === 0) throw new BrokerError("bad-reply", "it publishes no queues");
  const usable = queues.filter(({ lacksRest }) => !lacksRest);
  if (usable.length === 0) {
    throw new BrokerError("unsupported", "it takes no jobs over A-REX REST; EMI-ES and GridFTP are not supported");
  }
  const origin = { source: url, fetchedAt: context.now() };
  return usable.map((queue) => cleanQueue(queue, origin));
}

async function queryLdap(url: string, kind: keyof typeof LDAP_FILTERS, options: QueryOptions) {
  const { searchLdap } = await import("./ldap/search.ts");
  return readEntries(await searchLdap({ url, scope: "sub", filter: LDAP_FILTERS[kind] }, options), url);
}

async function queryRest(url: string, context: SiteQueryContext, { signal }: QueryOptions): Promise<PublishedQueue[]> {
  const client = await context.gridClient();
  // A second more, so that it is the deadline that ends a silence.
  const request = { headers: { accept: "application/xml" }, timeoutSeconds: context.deadlineSeconds + 1, signal };
  // ARC 6 and 7 both serve 1.0, so asking for the list of versions would only cost a round trip.
  let reply = await client.request(`${url}/rest/1.0/info`, request);
  if (reply.status === 404) {
    await reply.discard();
    reply = await client.request(`${url}/rest/1.1/info`, request);
  }
  const text = await (await expectSuccess(reply, "A-REX")).text(MAX_DOCUMENT_BYTES);
  try {
    // The site has just answered over REST, whatever it says of itself.
    return readDocument(text, url).map((queue) =>
      queue.lacksRest ? { ...queue, endpoint: url, lacksRest: false } : queue,
    );
  } catch (cause) {
    if (!hasCode(cause, "invalid-input")) throw cause;
    throw new BrokerError("bad-reply", `the reply is not GLUE2: ${failureOf(cause).message}`, { cause });
  }
}

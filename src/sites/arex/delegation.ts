import { hash } from "node:crypto";
import { expiryOf, readChain } from "../../credentials/certificate.ts";
import { identityOf } from "../../credentials/identity.ts";
import { signDelegation } from "../../credentials/sign.ts";
import { membershipsOf } from "../../credentials/voms.ts";
import type { Cache } from "../../io/cache.ts";
import { unlessMissing } from "../../io/files.ts";
import type { HttpReply } from "../../io/http.ts";
import { elementsAt, textAt } from "../../io/xml.ts";
import { BrokerError, type Failure, failureOf } from "../../model/errors.ts";
import type { Credentials } from "../../model/identity.ts";
import type { Clock, EpochSeconds } from "../../model/time.ts";
import type { RestApi } from "./rest.ts";

/** ARC 7's `-n`, `-X` and `-K`. Unless chosen, a job that needs one gets the token or, failing that, the proxy. */
export type DelegationKind = "none" | "x509" | "token";

export interface DelegationContext {
  readonly api: RestApi;
  readonly endpoint: string;
  /** Those that are of use at this site now. */
  readonly credentials: () => Credentials;
  readonly cache: Cache;
  readonly now: Clock;
}

interface Remembered {
  readonly id: string;
  readonly expiresAt?: EpochSeconds;
}

const MAX_REQUEST_BYTES = 64 * 1024;
const POST = { method: "POST", repeatable: true } as const;

/** A delegation that holds the current credential: the one made earlier if the site still has it, or a new one. */
export async function obtainDelegation(context: DelegationContext, kind?: "x509" | "token"): Promise<string> {
  const { proxy, token } = context.credentials();
  const ofToken = token && kind !== "x509" ? await delegateToken(context, token) : undefined;
  if (ofToken) return ofToken;
  if (proxy && kind !== "token") return delegateProxy(context, proxy);
  if (kind === "x509" || !token) {
    throw new BrokerError("credentials", `there is no ${kind === "x509" ? "proxy" : "token"} to delegate`);
  }
  // Without a proxy, ARC 6 cannot fetch even a public file over HTTPS.
  const message = `the job needs a delegation, and ${context.api.host} cannot take a token as one`;
  throw new BrokerError("unsupported", message, { suggestion: "use a proxy, or a site with ARC 7" });
}

/** Gives each delegation the current credential of its kind, and returns the failures by delegation. */
export async function renewDelegations(
  context: DelegationContext,
  ids: ReadonlySet<string>,
  signal?: AbortSignal,
): Promise<Map<string, Failure>> {
  const failures = new Map<string, Failure>();
  if (ids.size === 0) return failures;
  const listed = elementsAt(await context.api.xml("delegations", { signal }), "delegation");
  const ofTokens = new Set(
    listed.filter((entry) => textAt(entry, "type") === "jwt").map((entry) => textAt(entry, "id")),
  );
  for (const id of ids) {
    const renew = ofTokens.has(id) ? renewToken : renewProxy;
    await renew(context, id, signal).catch((error) => failures.set(id, failureOf(error)));
  }
  return failures;
}

async function delegateProxy(context: DelegationContext, proxy: string): Promise<string> {
  const { api, cache } = context;
  const chain = readChain(proxy);
  const expiresAt = expiryOf(chain);
  // Renewing with a proxy for another VO or role would take the earlier jobs' rights away.
  const key = cacheKey(context, [identityOf({ proxy })?.subject, membershipsOf(chain).map(({ fqans }) => fqans)]);
  const known = await cache.get<Remembered>(key);
  if (known && (known.expiresAt ?? 0) >= expiresAt && (await exists(api, known.id))) return known.id;

  const renewed = known && (await unlessMissing(renewProxy(context, known.id)));
  const id = renewed ?? (await answerRequest(context, await api.send("delegations?action=new", POST)));
  await cache.set<Remembered>(key, { id, expiresAt });
  return id;
}

async function renewProxy(context: DelegationContext, id: string, signal?: AbortSignal): Promise<string> {
  return answerRequest(context, await context.api.send(`${pathOf(id)}?action=renew`, { ...POST, signal }), id, signal);
}

async function answerRequest(
  { api, credentials, now }: DelegationContext,
  reply: HttpReply,
  knownId?: string,
  signal?: AbortSignal,
): Promise<string> {
  const request = await reply.text(MAX_REQUEST_BYTES);
  const id = knownId ?? idIn(reply, api.host);
  const { proxy } = credentials();
  if (!proxy) throw new BrokerError("credentials", "the delegation is of a proxy, and there is no valid proxy");
  await api.text(pathOf(id), { method: "PUT", body: signDelegation(request, proxy, now()), signal });
  return id;
}

/** Absent at a site that lacks version 1.1. Tokens may differ in their rights, so each has a delegation of its own. */
async function delegateToken(context: DelegationContext, token: string): Promise<string | undefined> {
  const { api, cache } = context;
  const key = cacheKey(context, token);
  const known = await cache.get<Remembered>(key);
  if (known && (await exists(api, known.id))) return known.id;
  const reply = await unlessMissing(api.send("delegations?action=new&type=jwt", carrying(token)));
  if (!reply) return undefined;
  await reply.discard();
  const id = idIn(reply, api.host);
  await cache.set<Remembered>(key, { id });
  return id;
}

async function renewToken({ api, credentials }: DelegationContext, id: string, signal?: AbortSignal): Promise<string> {
  const { token } = credentials();
  if (!token) throw new BrokerError("credentials", "the delegation is of a token, and there is no valid token");
  const reply = await api.text(`${pathOf(id)}?action=renew&type=jwt`, { ...carrying(token), signal });
  // Early versions of ARC 7 take every renewal for a proxy's.
  if (reply.includes("CERTIFICATE REQUEST")) throw new BrokerError("unsupported", `${api.host} cannot renew a token`);
  return id;
}

/** A-REX drops unused delegations after a day, and accepts a job that names one of those without complaint. */
async function exists(api: RestApi, id: string): Promise<boolean> {
  return (await unlessMissing(api.text(`${pathOf(id)}?action=get`, POST))) !== undefined;
}

function carrying(token: string) {
  return { ...POST, version: "1.1", headers: { "x-token-delegation": token } } as const;
}

function idIn({ headers: { location } }: HttpReply, host: string): string {
  const id = /\/([\w-]+)$/.exec(String(location))?.[1];
  if (!id) throw new BrokerError("bad-reply", `${host} did not name the delegation that it made`);
  return id;
}

function pathOf(id: string): string {
  return `delegations/${encodeURIComponent(id)}`;
}

/** A digest, as the cache must hold no secret. */
function cacheKey({ endpoint }: DelegationContext, holder: unknown): string {
  return `delegation:${endpoint}:${hash("sha256", JSON.stringify(holder), "base64url")}`;
}

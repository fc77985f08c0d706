import { hash } from "node:crypto";
import { expiryOf, readChain } from "../../credentials/certificate.ts";
import { identityOf } from "../../credentials/identity.ts";
import { signDelegation } from "../../credentials/sign.ts";
import { membershipsOf } from "../../credentials/voms.ts";
import type { Cache } from "../../io/disk/cache.ts";
import { unlessMissing } from "../../io/disk/files.ts";
import type { HttpReply } from "../../io/net/http.ts";
import { elementsAt, textAt, type XmlElement } from "../../io/text/xml.ts";
import { BrokerError, type Failure, failureOf } from "../../model/errors.ts";
import type { Credentials } from "../../model/identity.ts";
import { type Clock, DAY, type EpochSeconds } from "../../model/time.ts";
import { entryFailure, type RestApi } from "./rest.ts";

/** ARC 7's `-n`, `-X` and `-K`. Unless chosen, a job that needs one gets the token or, failing that, the proxy. */
export type DelegationKind = "none" | "x509" | "token";

export interface DelegationContext {
  readonly api: RestApi;
  readonly endpoint: string;
  /** Those that may be delegated to this site now. */
  readonly credentials: () => Promise<Credentials>;
  readonly cache: Cache;
  readonly now: Clock;
}

export interface Delegation {
  readonly id: string;
  /** Absent where it holds a proxy. */
  readonly token?: string;
}

interface Remembered {
  readonly id: string;
  readonly expiresAt?: EpochSeconds;
}

const MAX_REQUEST_BYTES = 64 * 1024;
const MAX_CREDENTIAL_BYTES = 1024 * 1024;
const POST = { method: "POST", repeatable: true } as const;

/** A delegation that holds the current credential: the one made earlier if it still does, or a new one. */
export async function obtainDelegation(context: DelegationContext, kind?: "x509" | "token"): Promise<Delegation> {
  const { proxy, token } = await context.credentials();
  const ofToken = token && kind !== "x509" ? await delegateToken(context, token) : undefined;
  if (ofToken) return { id: ofToken, token };
  if (proxy && kind !== "token") return { id: await delegateProxy(context, proxy) };
  if (kind === "x509" || !token) {
    throw new BrokerError("credentials", `there is no ${kind === "x509" ? "proxy" : "token"} to delegate`);
  }
  // Without a proxy, ARC 6 cannot fetch even a public file over HTTPS.
  const message = `the job needs a delegation, and ${context.api.host} cannot take a token as one`;
  throw new BrokerError("unsupported", message, { suggestion: "use a proxy, or a site with ARC 7" });
}

/** By the job's ID. */
export function delegationsOf(api: RestApi, jobIds: readonly string[], signal?: AbortSignal) {
  const read = (entry: XmlElement) => ({
    delegationIds: elementsAt(entry, "delegation_id").map(({ text }) => text),
    failure: entryFailure(entry, api.host),
  });
  return api.bulk("delegations", jobIds, read, signal);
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
  const { proxy, token } = await context.credentials();
  const renew = async (id: string): Promise<unknown> =>
    ofTokens.has(id)
      ? renewToken(context, id, required(token, "token"), signal)
      : renewProxy(context, id, required(proxy, "proxy"), signal);
  for (const id of ids) await renew(id).catch((error) => failures.set(id, failureOf(error)));
  return failures;
}

/**
 * ARC 7.0 takes every renewal for a proxy's, and so erases the token that the jobs depend on. No site says whether it
 * knows better, so this tries on a delegation that no job uses.
 */
export async function renewsTokens({ api, cache, endpoint }: DelegationContext, token: string): Promise<boolean> {
  const key = `renews-tokens:${endpoint}`;
  const known = await cache.get<boolean>(key);
  if (known !== undefined) return known;
  const id = await newTokenDelegation(api, token);
  if (!id) return false;
  await api.text(`${pathOf(id)}?action=renew&type=jwt`, carrying(token));
  const renews = (await contentOf(api, id)) === token;
  // The token may lack the scope to delete, and A-REX drops what is unused anyway.
  await api.text(`${pathOf(id)}?action=delete`, POST).catch(failureOf);
  await cache.set(key, renews, DAY * 1000);
  return renews;
}

async function delegateProxy(context: DelegationContext, proxy: string): Promise<string> {
  const { api, cache } = context;
  const chain = readChain(proxy);
  const expiresAt = expiryOf(chain);
  // Renewing with a proxy for another VO or role would take the earlier jobs' rights away.
  const key = cacheKey(context, [identityOf({ proxy })?.subject, membershipsOf(chain).map(({ fqans }) => fqans)]);
  const known = await cache.get<Remembered>(key);
  if (known && (known.expiresAt ?? 0) >= expiresAt && (await contentOf(api, known.id))) return known.id;

  const renewed = known && (await unlessMissing(renewProxy(context, known.id, proxy)));
  const id = renewed ?? (await newProxyDelegation(context, proxy));
  await cache.set<Remembered>(key, { id, expiresAt });
  return id;
}

async function newProxyDelegation(context: DelegationContext, proxy: string): Promise<string> {
  const reply = await context.api.send("delegations?action=new", POST);
  const request = await reply.text(MAX_REQUEST_BYTES);
  const id = idIn(reply, context.api.host);
  await context.api.text(pathOf(id), { method: "PUT", body: signDelegation(request, proxy, context.now()) });
  return id;
}

async function renewProxy({ api, now }: DelegationContext, id: string, proxy: string, signal?: AbortSignal) {
  const request = await (await api.send(`${pathOf(id)}?action=renew`, { ...POST, signal })).text(MAX_REQUEST_BYTES);
  await api.text(pathOf(id), { method: "PUT", body: signDelegation(request, proxy, now()), signal });
  return id;
}

/** Absent at a site that lacks version 1.1. Tokens may differ in their rights, so each has a delegation of its own. */
async function delegateToken(context: DelegationContext, token: string): Promise<string | undefined> {
  const { api, cache } = context;
  const key = cacheKey(context, token);
  const known = await cache.get<Remembered>(key);
  if (known && (await contentOf(api, known.id)) === token) return known.id;
  const id = await newTokenDelegation(api, token);
  if (id) await cache.set<Remembered>(key, { id }, DAY * 1000);
  return id;
}

async function newTokenDelegation(api: RestApi, token: string): Promise<string | undefined> {
  const reply = await unlessMissing(api.send("delegations?action=new&type=jwt", carrying(token)));
  await reply?.discard();
  return reply && idIn(reply, api.host);
}

async function renewToken(context: DelegationContext, id: string, token: string, signal?: AbortSignal): Promise<void> {
  const { api } = context;
  if (!(await renewsTokens(context, token))) {
    throw new BrokerError("unsupported", `${api.host} cannot renew a token, so its jobs keep the one that they have`);
  }
  await api.text(`${pathOf(id)}?action=renew&type=jwt`, { ...carrying(token), signal });
}

/**
 * Empty once a renewal has erased it, and absent once A-REX has dropped it, after a day without use. Either way, A-REX
 * accepts a job that names it without complaint.
 */
export async function contentOf(api: RestApi, id: string): Promise<string | undefined> {
  const reply = await unlessMissing(api.send(`${pathOf(id)}?action=get`, POST));
  // As text, it would come with our own token hidden.
  return (await reply?.bytes(MAX_CREDENTIAL_BYTES))?.toString().trim();
}

function required(credential: string | undefined, kind: string): string {
  if (credential) return credential;
  throw new BrokerError("credentials", `the delegation is of a ${kind}, and there is no valid ${kind}`);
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

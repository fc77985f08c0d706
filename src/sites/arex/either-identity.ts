import { untilAborted } from "../../io/net/http.ts";
import { groupBy } from "../../model/collections.ts";
import { hasCode } from "../../model/errors.ts";
import { type Clock, type EpochSeconds, MINUTE } from "../../model/time.ts";
import type { Site } from "../site.ts";
import { jobIdOf } from "../uri.ts";

const LIST_KEPT_SECONDS = MINUTE;

/**
 * One A-REX, for a user who has both a proxy and a token. It shows a job only to the identity that sent it, and knows
 * us by the proxy, but ARC 7's client, and us on a day without a proxy, by the token. So each job is reached by the
 * identity that has it. `openByToken` may fail where the token is of no use.
 */
export function eitherIdentity(byProxy: Site, openByToken: () => Site, now: Clock): Site {
  let byToken: Site | undefined;
  let listed: { readonly sites: Promise<Map<string, Site>>; readonly at: EpochSeconds } | undefined;

  async function askByToken<Item>(ask: (site: Site) => Promise<Iterable<Item>>): Promise<Item[]> {
    try {
      byToken ??= openByToken();
      return [...(await ask(byToken))];
    } catch (error) {
      if (hasCode(error, "credentials", "refused")) return [];
      throw error;
    }
  }

  async function listTokensJobs(): Promise<Map<string, Site>> {
    return new Map(await askByToken(async (site) => (await site.list()).map((uri) => [jobIdOf(uri), site])));
  }

  async function route(signal?: AbortSignal): Promise<(uri: string) => Site> {
    if (!listed || now() - listed.at > LIST_KEPT_SECONDS) {
      listed = { sites: listTokensJobs(), at: now() };
      listed.sites.catch(() => {
        listed = undefined;
      });
    }
    // Callers share the list, so one that gives up must not end it for the others.
    const sites = await untilAborted(listed.sites, signal);
    return (uri) => sites.get(jobIdOf(uri)) ?? byProxy;
  }

  const siteOf = async (uri: string, signal?: AbortSignal): Promise<Site> => (await route(signal))(uri);

  const inBulk =
    <Value>(ask: (site: Site) => (uris: string[], signal?: AbortSignal) => Promise<ReadonlyMap<string, Value>>) =>
    async (uris: readonly string[], signal?: AbortSignal): Promise<Map<string, Value>> => {
      const groups = uris.length > 0 ? [...groupBy(uris, await route(signal))] : [];
      const answers = await Promise.all(groups.map(async ([site, own]) => [...(await ask(site)(own, signal))]));
      return new Map(answers.flat());
    };

  return {
    ...byProxy,
    // A release that is not resumed follows its job's creation.
    release: async (uri, job, options) =>
      (options?.resumed ? await siteOf(uri, options.signal) : byProxy).release(uri, job, options),
    find: async (...query) =>
      new Map([...(await byProxy.find(...query)), ...(await askByToken((s) => s.find(...query)))]),
    async list(signal) {
      listed = undefined;
      return [...new Set([...(await byProxy.list(signal)), ...(await askByToken((site) => site.list(signal)))])];
    },
    status: inBulk((site) => site.status),
    kill: inBulk((site) => site.kill),
    clean: inBulk((site) => site.clean),
    resume: inBulk((site) => site.resume),
    renew: inBulk((site) => site.renew),
    progress: async (uri, job, signal) => (await siteOf(uri, signal)).progress(uri, job, signal),
    description: async (uri, signal) => (await (await siteOf(uri, signal)).description?.(uri, signal)) ?? "",
    files: async (uri, signal, within) => (await siteOf(uri, signal)).files(uri, signal, within),
    read: async (uri, path, signal, part) => (await siteOf(uri, signal)).read(uri, path, signal, part),
    touch: async (uri, name, signal) => (await siteOf(uri, signal)).touch?.(uri, name, signal),
    hidesFiles: async (uri, signal) => (await (await siteOf(uri, signal)).hidesFiles?.(uri, signal)) ?? false,
    log: async (uri, signal) => (await siteOf(uri, signal)).log(uri, signal),
    measureFetches: async (uri, signal) => (await siteOf(uri, signal)).measureFetches?.(uri, signal),
  };
}
